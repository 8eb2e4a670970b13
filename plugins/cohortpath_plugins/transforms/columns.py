"""Chooses a cohort's features and changes their values."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import attrs

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import Rows
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, suggest


def check_names(names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse a name that the training cohort lacks. Later cohorts may lack it."""
    for name in names:
        if name not in known:
            raise ConfigError(f"The cohort has no {what} {name!r}. {suggest(name, known)}")


def numeric_features(cohort: Cohort, wanted: Iterable[str] | None) -> list[str]:
    """The features named, or else all the numeric ones, in an order that is not the cohort's."""
    numeric = [name for name, feature in cohort.features.items() if not feature.levels]
    check_names(wanted or (), numeric, "numeric feature")
    return sorted(numeric if wanted is None else set(wanted))


def changed(
    rows: Rows,
    learned: Mapping[str, Any],
    change: Callable[[Any, Feature, Floats], tuple[Feature, Floats]],
) -> Rows:
    """`rows`, with `change(what was learned, feature, values)` made to each feature learned."""
    features, measurements = list(rows.features), rows.measurements.copy()
    for at, feature in enumerate(rows.features):
        if feature.name in learned:
            features[at], measurements[:, at] = change(
                learned[feature.name], feature, measurements[:, at]
            )
    return attrs.evolve(rows, features=features, measurements=measurements)
