"""A cohort as one netCDF file, which xarray opens as `cohort.data`."""

import hashlib
import io
import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import cattrs
import h5py
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.cohort.audit import Audit
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import StorageError
from cohortpath.files import replacing

FORMAT = 1
_FORMAT_KEY = "cohortpath_cohort_format"
# HDF5 ignores what follows its own end, so the file ends with a digest of all that comes before.
_SEAL = b"\ncohortpath sha256 "
_SEAL_SIZE = len(_SEAL) + 64


def save(cohort: Cohort, path: str | PathLike[str]) -> None:
    about = {
        "audit": cattrs.unstructure(cohort.audit),
        "synthetic": cohort.synthetic,
        "outcome_features": cohort.outcome_features,
    }
    data = _with_text(cohort.data, _escaped)
    data.attrs = {_FORMAT_KEY: FORMAT, "cohortpath": json.dumps(about)}
    # Built in memory, since HDF5 does not survive a full disk well.
    data.to_netcdf(buffer := io.BytesIO(), engine="h5netcdf")
    content = buffer.getbuffer()
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.write(_seal(content))


def load(path: str | PathLike[str]) -> Cohort:
    path = Path(path)
    try:
        content = memoryview(path.read_bytes())
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    version = _version(path)
    if version is not None and version > FORMAT:
        raise StorageError(
            f"{path} is in cohort format {version}, which is newer than this cohortpath's "
            f"({FORMAT}). Upgrade cohortpath."
        )
    if version is None or content[-_SEAL_SIZE:] != _seal(content[:-_SEAL_SIZE]):
        raise StorageError(
            f"{path} is damaged, was edited, or is not a file that Cohort.save wrote. Read the "
            "cohort from its source and save it again."
        )
    del content  # as large as the cohort
    data = xr.load_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    about = json.loads(data.attrs["cohortpath"])
    return Cohort(
        _with_text(data.drop_attrs(), _unescaped),
        cattrs.structure(about["audit"], Audit),
        about["synthetic"],
        tuple(about["outcome_features"]),
    )


def _version(path: Path) -> int | None:
    try:
        with h5py.File(path, locking=False) as file:
            return int(np.ravel(file.attrs[_FORMAT_KEY])[0])
    except (OSError, KeyError, ValueError, TypeError, RuntimeError):
        return None


def _seal(content: memoryview) -> bytes:
    return _SEAL + hashlib.sha256(content).hexdigest().encode()


def _with_text(data: xr.Dataset, change: Callable[[str], str]) -> xr.Dataset:
    variables = {}
    for name, variable in data.variables.items():
        values = variable.values
        if values.dtype.kind in "OUT":
            index, texts = pd.factorize(values.astype(object).ravel())
            values = np.array([*map(change, texts)], dtype=object)[index].reshape(values.shape)
            # netCDF cannot tell that an empty array of objects is text.
            values = values if values.size or change is _unescaped else values.astype(str)
        variables[name] = variable.dims, values
    coords = {name: variables.pop(name) for name in data.coords}
    return xr.Dataset(variables, coords)


def _escaped(text: str) -> str:
    """Text without what netCDF cannot hold: NUL and lone surrogates."""
    return json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="backslashreplace").decode()


def _unescaped(text: str) -> str:
    return json.loads(f'"{text}"')
