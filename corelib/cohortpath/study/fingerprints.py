"""What a result depends on: the data, the code of a model's parts, and versions."""

import hashlib
import inspect
import platform
import secrets
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from cohortpath.catalogue import registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.study.cache import digest
from cohortpath.study.nesting import parts_of
from cohortpath_registry.registry import UNPACKAGED

_NUMERICAL = ("cohortpath", "numba", "numpy", "pandas", "scikit-learn", "scipy", "xarray")
_REPORTING = ("lifelines", "matplotlib", "scikit-posthocs", "statsmodels")


def cohort_fingerprint(cohort: Cohort) -> str:
    hashed = hashlib.sha256(repr((cohort.outcome_features, cohort.synthetic)).encode())
    for name in sorted(map(str, cohort.data.variables)):
        values = cohort.data.variables[name].values
        hashed.update(f"{name}{values.shape}".encode())
        if values.dtype.kind in "OTU":
            values = pd.util.hash_array(values.astype(object).ravel())
        hashed.update(np.ascontiguousarray(values).tobytes())
    return hashed.hexdigest()


def code_fingerprint(model: object) -> str:
    """Changes with the versions, and with the source of a plugin that is being written.

    Code given to `register` can change without trace, so its fingerprint is never the same twice.
    """
    sources = set()
    for part in parts_of(model):
        entry = registry.entry_of(part)
        if entry and entry.distribution == UNPACKAGED:
            return secrets.token_hex()
        modules = [inspect.getmodule(base) for base in type(part).__mro__]
        sources |= {getattr(module, "__file__", None) for module in modules}
    files = [Path(source) for source in sources if source and Path(source).is_file()]
    hashes = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return digest(hashes, _versions(_NUMERICAL, model))


def software(components: object) -> dict[str, str]:
    """The versions of Python, the main libraries and the plugins that ship `components`."""
    return _versions(_NUMERICAL + _REPORTING, components) | {"python": platform.python_version()}


def _versions(libraries: Iterable[str], components: object) -> dict[str, str]:
    entries = filter(None, map(registry.entry_of, parts_of(components)))
    plugins = {entry.distribution for entry in entries} - {UNPACKAGED}
    return {name: version(name) for name in [*libraries, *sorted(plugins)]}
