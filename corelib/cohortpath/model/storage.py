"""Fitted models as versioned JSON. Reading one builds installed components, and no more."""

import hashlib
import json
import math
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, get_origin

import attrs
import cattrs
import numpy as np

from cohortpath.arrays import Array, Floats
from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathError, PluginError, StorageError
from cohortpath.files import replacing
from cohortpath.model.family import Batch
from cohortpath.model.fitted import FittedModel
from cohortpath.model.labels import Order
from cohortpath.model.layout import Column, Layout
from cohortpath.model.model import Model
from cohortpath.model.pipeline import Pipeline
from cohortpath.model.problem import Estimate
from cohortpath.model.record import Record
from cohortpath.model.returners import Correction
from cohortpath.model.risk import Calibration
from cohortpath_registry.options import structure
from cohortpath_registry.registry import UNPACKAGED

FORMAT, FORMAT_VERSION = "cohortpath-model", 1


@attrs.frozen
class _Contents:
    """Everything in a fitted model that is data rather than a component."""

    learned: tuple[dict[str, Any], ...]
    layout: Layout
    reference: dict[str, Column]
    dynamics: dict[str, Array]
    emission: dict[str, Array]
    log_weights: Floats
    order: Order
    record: Record
    outcome_features: tuple[str, ...]
    adjustment: dict[str, Correction]
    calibration: Calibration | None


def save(fitted: FittedModel, path: str | PathLike[str], include_training_rows: bool) -> None:
    text = to_json(fitted, include_training_rows)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def load(path: str | PathLike[str]) -> FittedModel:
    """A fitted model that `save` wrote."""
    try:
        return from_json(Path(path).read_bytes())
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except CohortpathError as error:
        raise type(error)(f"{path}: {error}") from None


def to_json(fitted: FittedModel, include_training_rows: bool = False) -> str:
    model, pipeline, batch = fitted.model, fitted.pipeline, fitted.estimate.batch
    for part, _ in batch.parts():
        if part.holds_training_rows and not include_training_rows:
            raise StorageError(
                f"The {part.kind} {registry.name_of(part)!r} keeps participants' rows. To save "
                "them with the model, pass include_training_rows=True."
            )
    contents = _Contents(
        pipeline.learned,
        pipeline.layout,
        dict(pipeline.reference),
        batch.dynamics_params,
        batch.emission_params,
        fitted.estimate.log_weights,
        fitted.order,
        fitted.record,
        fitted.outcome_features,
        fitted.adjustment,
        fitted.calibration,
    )
    body = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": version("cohortpath"),
        "plugins": _plugins(model),
        "model": registry.unstructure(model),
        "fit": _converter.unstructure(contents),
    }
    body = _strict(body)
    return json.dumps(body | {"sha256": _digest(body)}, allow_nan=False)


def from_json(text: str | bytes) -> FittedModel:
    body = _verified(text)
    try:
        for plugin in body["plugins"]:
            _require(**plugin)
        model = structure(Model, body["model"], "The saved model")
        fitted = _assembled(model, _converter.structure(body["fit"], _Contents))
        # Describing the parameters shows that they have the names and shapes that the parts expect.
        _ = fitted.parameters
    except CohortpathError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise StorageError(
            f"The model file is damaged, or is from another version of a plugin ({error!r})."
        ) from None
    return fitted


def _assembled(model: Model, fit: _Contents) -> FittedModel:
    first_only = model.visits == "first"
    return FittedModel(
        model,
        Pipeline(model.transforms, fit.learned, fit.layout, fit.reference, first_only),
        Estimate(
            Batch(model.dynamics, model.emission, fit.dynamics, fit.emission), fit.log_weights
        ),
        fit.order,
        fit.record,
        fit.outcome_features,
        fit.adjustment,
        fit.calibration,
    )


def _verified(text: str | bytes) -> dict[str, Any]:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StorageError(f"This is not a model file, or it is cut short ({error}).") from None
    if not isinstance(body, dict) or body.get("format") != FORMAT:
        raise StorageError("This is not a cohortpath model file.")
    if isinstance(found := body.get("format_version"), int) and found > FORMAT_VERSION:
        raise StorageError(
            f"The model is in format {found}, newer than this release's {FORMAT_VERSION}. "
            "Upgrade cohortpath."
        )
    if body.pop("sha256", None) != _digest(body):
        raise StorageError("The model file was edited or damaged after it was saved.")
    return _relaxed(body)


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _plugins(value: Any) -> list[dict[str, str]]:
    """Every component in `value`, however deep, with the distribution that ships it."""
    if isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [plugin for item in items for plugin in _plugins(item)]
    if not attrs.has(type(value)):
        return []
    inner = _plugins(attrs.asdict(value, recurse=False))
    if entry := registry.entry_of(value):
        return [
            {"kind": entry.kind, "name": entry.name, "distribution": entry.distribution},
            *inner,
        ]
    if hasattr(value, "kind"):
        raise StorageError(
            f"The {value.kind} {type(value).__name__} has no name to be saved under. Give it one "
            "with cohortpath.register, or ship it as a plugin."
        )
    return inner


def _require(kind: str, name: str, distribution: str) -> None:
    found = {entry.name: entry.distribution for entry in registry.entries(kind)}.get(name)
    if found is None:
        unpackaged = distribution == UNPACKAGED
        remedy = "Call cohortpath.register for it" if unpackaged else f"Install {distribution}"
        raise PluginError(
            f"The model needs the {kind} {name!r}. {remedy}, then load it again."
            + registry.left_out()
        )
    if found != distribution and UNPACKAGED not in (found, distribution):
        raise PluginError(
            f"The model needs the {kind} {name!r} from {distribution}, and the one installed is "
            f"from {found}."
        )


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are spelt out."""
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return (
        {"$float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value
    )


def _relaxed(value: Any) -> Any:
    if isinstance(value, dict):
        if value.get("$float") in ("nan", "inf", "-inf"):
            return float(value["$float"])
        return {key: _relaxed(item) for key, item in value.items()}
    return [_relaxed(item) for item in value] if isinstance(value, list) else value


def _is_array(hint: Any) -> bool:
    return np.ndarray in (hint, get_origin(hint)) or get_origin(hint) is np.typing.NDArray


def _write_array(array: Array) -> dict[str, Any]:
    return {"kind": array.dtype.kind, "shape": array.shape, "values": array.ravel().tolist()}


def _read_array(saved: dict[str, Any], _: Any) -> Array:
    dtype = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_}[saved["kind"]]
    return np.array(saved["values"], dtype=dtype).reshape(saved["shape"])


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_unstructure_hook_func(_is_array, _write_array)
_converter.register_structure_hook_func(_is_array, _read_array)
