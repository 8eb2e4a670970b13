"""How a check fails or stands aside."""

from typing import Any

import attrs
import numpy as np
import xarray as xr


class Failure(AssertionError):
    """A breach of the contract. The message says what to change."""


class Inapplicable(Exception):
    """Why a check has nothing to say about this component."""


def require(holds: Any, remedy: str) -> None:
    if not np.all(holds):
        raise Failure(remedy)


def same(first: Any, second: Any, tolerance: float = 1e-7) -> bool:
    """Whether two values agree but for rounding, however they are nested. NaN equals NaN."""
    first, second = _opened(first), _opened(second)
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            same(first[key], second[key], tolerance) for key in first
        )
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    if {first.dtype.kind, second.dtype.kind} <= set("biuf"):
        return bool(np.allclose(first, second, tolerance, tolerance, equal_nan=True))
    return bool((first == second).all())


def _opened(value: Any) -> Any:
    if isinstance(value, xr.Dataset):
        return {name: each.values for name, each in value.variables.items()}
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return attrs.asdict(value, recurse=False) if attrs.has(type(value)) else value
