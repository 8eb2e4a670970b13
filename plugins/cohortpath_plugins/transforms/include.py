"""Inclusion rules."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Bools
from cohortpath.cohort import groups
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.errors import DataError
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms import visits
from cohortpath_plugins.transforms.columns import check_names

Condition = str | float | tuple[str, ...] | tuple[float, ...] | dict[str, float]


@attrs.frozen(kw_only=True)
class Include(Transform):
    """Keep the visits, and then the subjects, that meet inclusion rules.

    Attributes:
        require: Features or modalities that a visit must have.
        where: Conditions that a subject must meet, as in a model's `train_on`.
        min_visits: The fewest visits that a subject may have.
        min_measured: The fewest visits with each of these features or modalities, as `{mri = 2}`.
        min_follow_up: The fewest years from a subject's first visit to their last.
    """

    learns: ClassVar[bool] = False
    keeps_visits: ClassVar[bool] = False

    require: tuple[str, ...] = ()
    where: dict[str, Condition] = attrs.field(factory=dict)
    min_visits: int = attrs.field(default=1, validator=attrs.validators.ge(1))
    min_measured: dict[str, int] = attrs.field(factory=dict)
    min_follow_up: float = attrs.field(default=0.0, validator=attrs.validators.ge(0))

    def fit(self, cohort: Cohort) -> Learned:
        check_names([*self.require, *self.min_measured], _names(cohort), "feature or modality")
        return {}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        audit, kept = cohort.audit, np.ones(len(cohort.rows.time), dtype=bool)
        for name in dict.fromkeys([*self.require, *self.min_measured]):
            if name not in _names(cohort):
                audit = audit.noting(f"rule not applied: the cohort has no {name}", 1, "features")
            elif name in self.require:
                has = _has(cohort, name)
                audit = audit.noting(f"no {name} at the visit", (kept & ~has).sum(), "visits")
                kept &= has
        cohort = visits.keeping(cohort, cohort.rows, kept, audit)
        audit, kept = cohort.audit, np.ones(len(cohort), dtype=bool)
        for reason, passes in self._rules(cohort):
            audit = audit.noting(reason, (kept & ~passes).sum(), "subjects")
            kept &= passes
            if not kept.any():
                raise DataError(f"No subject is left; the last went for this reason: {reason}.")
        return attrs.evolve(cohort.select(cohort.data["subject"].values[kept]), audit=audit)

    def _rules(self, cohort: Cohort) -> Iterator[tuple[str, Bools]]:
        subject = cohort.rows.subject
        for key, wanted in self.where.items():
            chosen = groups.subjects_where(cohort, {key: wanted})
            note = (
                " (retrospective: chosen by outcome)" if groups.looks_ahead({key: wanted}) else ""
            )
            yield f"{key} is not {_in_words(wanted)}{note}", pd.Index(cohort.subjects).isin(chosen)
        yield f"fewer than {self.min_visits} visits", np.bincount(subject) >= self.min_visits
        for name, least in self.min_measured.items():
            if name in _names(cohort):
                enough = np.bincount(subject, _has(cohort, name)) >= least
                yield f"{name} at fewer than {least} visits", enough
        span = np.nanmax(cohort.data["time"].values, axis=1) + TIME_TOLERANCE
        yield f"followed for under {self.min_follow_up:g} years", span >= self.min_follow_up


def _names(cohort: Cohort) -> list[str]:
    return [*cohort.features, *cohort.modalities]


def _has(cohort: Cohort, name: str) -> Bools:
    features = [name] if name in cohort.features else cohort.modalities[name]
    return np.any([~np.isnan(groups.column(cohort, each)) for each in features], axis=0)


def _in_words(wanted: Condition) -> str:
    if isinstance(wanted, dict):
        return " and ".join(f"{side} {limit:g}" for side, limit in wanted.items())
    return " or ".join(map(str, wanted)) if isinstance(wanted, tuple | list) else str(wanted)
