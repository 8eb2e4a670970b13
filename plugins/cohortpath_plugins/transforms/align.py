"""Joins modalities that were measured on different days into one visit."""

from typing import ClassVar, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.dataset import Rows
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms import visits
from cohortpath_plugins.transforms.columns import check_names


@attrs.frozen(kw_only=True)
class Align(Transform):
    """Move scans and samples to the nearest visit within a window. They keep their own dates.

    Attributes:
        to: The modality whose visits the others move to.
        within_months: How far a measurement may move.
        unmatched: What becomes of a measurement with no visit near enough, or whose nearest visit
            has a nearer one: "keep" leaves it where it is, "drop" leaves it out.
    """

    learns: ClassVar[bool] = False
    keeps_visits: ClassVar[bool] = False

    to: str = "cognition"
    within_months: float = attrs.field(default=6.0, validator=attrs.validators.ge(0))
    unmatched: Literal["keep", "drop"] = "keep"

    def fit(self, cohort: Cohort) -> Learned:
        check_names([self.to], cohort.modalities, "modality")
        return {}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        rows, audit = cohort.rows, cohort.audit
        modalities = visits.columns_of(rows)
        if self.to not in modalities:
            audit = audit.noting(f"not aligned: no {self.to}", len(rows.time), "visits")
            return attrs.evolve(cohort, audit=audit)
        measured = ~np.isnan(rows.measurements)
        anchors = np.asarray(measured[:, modalities.pop(self.to)].any(axis=1))
        source = np.where(measured, np.arange(len(measured))[:, None], -1)
        went_to = np.full(len(measured), -1)
        dropping = self.unmatched == "drop"
        for modality, columns in modalities.items():
            when = visits.own_time(rows, modality)
            target = _nearest_anchor(rows, anchors, when)
            distance = np.abs(when - rows.time[target])
            near = (target >= 0) & (distance <= self.within_months / 12 + TIME_TOLERANCE)
            block, present = source[:, columns], measured[:, columns].any(axis=1)
            if dropping:
                # Before any move, so that a visit's own distant scan makes way for a near one.
                block[~near] = -1
            moved = _move(block, np.flatnonzero(near & present & ~anchors), target, distance)
            went_to[moved] = target[moved]
            if dropping:
                block[~anchors] = -1
                lost = measured[:, columns].sum() - (block >= 0).sum()
                audit = audit.noting(f"{modality} not aligned to {self.to}", lost, "cells")
            source[:, columns] = block
        merged = (went_to >= 0) & (source < 0).all(axis=1)
        window = f"{self.within_months:g} months"
        audit = audit.noting(
            f"merged into a {self.to} visit within {window}", merged.sum(), "visits"
        )
        kept = ~merged
        if dropping:
            audit = audit.noting(f"no {self.to} at the visit", (kept & ~anchors).sum(), "visits")
            kept = anchors
        distance = np.abs(rows.time - rows.time[went_to])
        rows, audit = visits.with_diagnoses_of(
            visits.gathered(rows, source), np.flatnonzero(merged), went_to, distance, audit
        )
        return visits.keeping(cohort, rows, kept, audit)


def _nearest_anchor(rows: Rows, anchors: Bools, when: Floats) -> Ints:
    """For each row, its subject's anchor row nearest to `when`, or -1. Anchors are their own."""
    table = pd.DataFrame({"subject": rows.subject, "row": np.arange(len(when))})
    # Whole ticks, so that a tie is a tie in any unit of time. It goes to the earlier visit.
    wanted, offered = (
        part.assign(tick=np.round(time / TIME_TOLERANCE).astype(np.int64)).sort_values("tick")
        for part, time in ((table[~anchors], when[~anchors]), (table[anchors], rows.time[anchors]))
    )
    found = pd.merge_asof(wanted, offered, on="tick", by="subject", direction="nearest")
    target = table["row"].to_numpy(copy=True)
    target[found["row_x"]] = found["row_y"].fillna(-1)
    return target


def _move(source: Ints, waiting: Ints, target: Ints, distance: Floats) -> Ints:
    """Move rows of `source` to their targets, nearest first, and return those that moved.

    A row moves whole or not at all, so that one scan is never split between two visits.
    """
    moved = np.zeros(len(source), dtype=bool)
    while True:
        clash = ((source[waiting] >= 0) & (source[target[waiting]] >= 0)).any(axis=1)
        waiting = waiting[~clash & ~moved[waiting]]
        if not waiting.size:
            return np.flatnonzero(moved)
        movers = visits.nearest_of_each(waiting, target, distance)
        source[target[movers]] = np.maximum(source[target[movers]], source[movers])
        source[movers] = -1
        moved[movers] = True
