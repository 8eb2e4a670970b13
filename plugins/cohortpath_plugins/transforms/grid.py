"""Puts visits on a regular schedule."""

import math
from typing import ClassVar

import attrs
import numpy as np

from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms import visits


@attrs.frozen(kw_only=True)
class SnapToGrid(Transform):
    """Move visits to the nearest point of a regular grid. Measurements keep their own dates.

    Where several visits meet, each modality comes from the nearest visit that has it.

    Attributes:
        step: The years between points.
        within_months: Drop visits that are further than this from a point. By default, none.
    """

    learns: ClassVar[bool] = False
    keeps_visits: ClassVar[bool] = False

    step: float = attrs.field(
        default=1.0, validator=[attrs.validators.ge(0.001), attrs.validators.lt(math.inf)]
    )
    within_months: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(0))
    )

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        rows, count = cohort.rows, len(cohort.rows.time)
        # Halfway goes to the later point: baseline should hold nothing from half a step on.
        point = self.step * np.floor((rows.time + TIME_TOLERANCE) / self.step + 0.5)
        distance = np.abs(rows.time - point)
        reach = math.inf if self.within_months is None else self.within_months / 12
        near = distance <= reach + TIME_TOLERANCE
        starts = (np.diff(rows.subject, prepend=-1) != 0) | (np.diff(point, prepend=-1) != 0)
        slot = np.cumsum(starts) - 1
        leaders = visits.nearest_of_each(np.flatnonzero(near), slot, distance)
        leader_of = np.full(count, -1)
        leader_of[slot[leaders]] = leaders
        target = leader_of[slot]

        measured = ~np.isnan(rows.measurements)
        source = np.full(measured.shape, -1)
        for columns in visits.columns_of(rows).values():
            offers = np.flatnonzero(near & measured[:, columns].any(axis=1))
            best = visits.nearest_of_each(offers, slot, distance)[:, None]
            source[target[best], columns] = np.where(measured[best, columns], best, -1)

        kept = target == np.arange(count)
        merged = np.flatnonzero(near & ~kept)
        unused = measured[near].sum() - (source >= 0).sum()
        audit = (
            cohort.audit.noting("too far from the grid", (~near).sum(), "visits")
            .noting("merged into a visit nearer to the grid", len(merged), "visits")
            .noting("modality also measured nearer to the grid", unused, "cells")
        )
        rows, audit = visits.with_diagnoses_of(
            visits.gathered(rows, source), merged, target, distance, audit
        )
        return visits.keeping(cohort, attrs.evolve(rows, time=point), kept, audit)
