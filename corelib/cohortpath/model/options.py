"""The options that every model and every preset has."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
from attrs import validators

from cohortpath.catalogue import build
from cohortpath.errors import ConfigError
from cohortpath.model.transform import Transform

MAX_CLUSTERS = 100
MAX_STATES = 200
MAX_STARTS = 100_000


def between(low: float, high: float) -> Any:
    """An attrs validator for a closed range."""

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        if value is not None and (isinstance(value, str) or not low <= value <= high):
            raise ConfigError(f"{field.name!r} must be from {low:,} to {high:,}, not {value!r}.")

    return check


def names(given: Iterable[str]) -> tuple[str, ...]:
    """An attrs converter for a list of distinct names."""
    listed = (given,) if isinstance(given, str) else tuple(given)
    for name in listed:
        if listed.count(name) > 1:
            raise ConfigError(f"{name!r} is named twice.")
    return listed


def optional_names(given: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if given is None else names(given)


def _transforms(specs: Any) -> tuple[Any, ...]:
    specs = [specs] if isinstance(specs, str | Mapping | Transform) else specs
    return tuple(build(Transform, spec) for spec in specs)  # type: ignore[type-abstract]


@attrs.frozen(kw_only=True)
class ModelOptions:
    """What can be chosen whatever the parts.

    Attributes:
        features: The features to model, which may name covariates. By default, all that suit.
        transforms: Steps fitted on the training data and applied to every cohort, in order.
        select: Sizes to choose among on the training data, such as
            `{n_clusters = [2, 3, 4], by = "bic"}` or `{n_states = [4, 6], by = "held-out"}`.
        returners: Whether to learn how those who come back differ from the forecast for everyone.
        index_features: The features behind `prognostic_index`. By default the modality
            "cognition", or else all.
        index_horizon: How many years ahead `prognostic_index` looks.
    """

    features: tuple[str, ...] | None = attrs.field(default=None, converter=optional_names)
    transforms: tuple[Any, ...] = attrs.field(default=(), converter=_transforms)
    select: dict[str, Any] | None = None
    returners: bool = attrs.field(default=True, validator=validators.instance_of(bool))
    index_features: tuple[str, ...] | None = attrs.field(default=None, converter=optional_names)
    index_horizon: float = attrs.field(default=4.0, validator=between(0, 100))
