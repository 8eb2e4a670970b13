"""How `predict` reads the data that it is given."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from cohortpath.catalogue import build, registry
from cohortpath.cohort.adapter import Adapter
from cohortpath.errors import CohortpathWarning, ConfigError, listing
from cohortpath.study.config import CohortSpec, load_config
from cohortpath_registry.options import options_of


def as_in_study(study: Path, adapter: str, path: Path, given: Mapping[str, Any]) -> CohortSpec:
    """The study's cohort for this file, or else its first with this adapter. `given` wins."""
    config = load_config(study)
    specs = [config.cohort, *config.external.values()]
    alike = [spec for spec in specs if registry.name_of(spec.adapter) == adapter]
    if not alike:
        used = dict.fromkeys(registry.name_of(spec.adapter) for spec in specs)
        raise ConfigError(f"{study} reads no cohort with {adapter!r}, only with {listing(used)}.")
    spec = next((each for each in alike if each.path.resolve() == path.resolve()), alike[0])
    options = registry.unstructure(spec.adapter) | dict(given)
    reader = build(Adapter, options)  # type: ignore[type-abstract]
    return attrs.evolve(spec, adapter=reader, path=path)


def as_given(model: Path, adapter: str, path: Path, given: Mapping[str, Any]) -> CohortSpec:
    """The adapter with only these options, and no preparation."""
    found: Any = registry.entry("adapter", adapter).load()
    required = [name for name, each in options_of(found).items() if each.default is attrs.NOTHING]
    if required and not given:
        raise ConfigError(
            f"The adapter {adapter!r} needs {listing(required)}. Take them from the study file "
            "with --study STUDY.toml, or give each with --option KEY=VALUE."
        )
    if steps := _steps_before_fitting(model):
        warnings.warn(
            f"The model was fitted to data prepared with {listing(steps)}, and these data are "
            "not. To prepare them alike, add --study STUDY.toml.",
            CohortpathWarning,
            stacklevel=2,
        )
    reader = build(Adapter, adapter, **given)  # type: ignore[type-abstract]
    return CohortSpec(reader, path, (), ())


def _steps_before_fitting(model: Path) -> list[str]:
    """The study's `prepare` steps, if the model still lies among its outputs."""
    try:
        record = json.loads((model.resolve().parent.parent / "provenance.json").read_bytes())
        return [step["name"] for step in record["study"]["cohort"]["prepare"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []
