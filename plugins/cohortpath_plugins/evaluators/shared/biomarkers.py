"""Amyloid and tau status, from the user's cut-offs or the usual ones."""

from collections.abc import Mapping
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import biomarker_status, first_measured
from cohortpath.errors import ConfigError
from cohortpath.study.evaluator import Result
from cohortpath_plugins.evaluators.shared import markers
from cohortpath_plugins.transforms.cutoffs import CUTOFFS

Cutoffs = dict[str, float | dict[Literal["above", "below"], float]]
STATUSES = ("negative", "positive")

_PATHOLOGIES = ({"amyloid": 1, "abeta": -1}, {"ptau": 1, "tau": 1})
_DIRECTIONS = {name: direction for usual in _PATHOLOGIES for name, direction in usual.items()}
# A usual cut-off that leaves fewer than this on one side belongs to another assay or unit.
_LEAST_SHARE = 0.05


@attrs.frozen
class Biomarker:
    """A feature with its cut-off. `direction` is 1 if high values are positive, else -1."""

    name: str
    cutoff: float
    direction: int

    def status(self, cohort: Cohort) -> pd.Categorical:
        """Each subject's status at their first measurement."""
        status = biomarker_status(cohort, self.name, self.cutoff, self.direction)
        return pd.Categorical.from_codes(pd.Index(STATUSES).get_indexer(status), STATUSES)

    def __str__(self) -> str:
        side = "at or above" if self.direction == 1 else "below"
        return f"Positive is a first {self.name} value {side} {self.cutoff:g}"


def chosen_biomarkers(cohort: Cohort, cutoffs: Cutoffs) -> list[Biomarker]:
    """The biomarkers of a `cutoffs` option, refused if one cannot be applied."""
    markers.require(cohort, "cutoffs", cutoffs, numeric=True)
    chosen = []
    for name, cutoff in cutoffs.items():
        if not isinstance(cutoff, Mapping):
            chosen.append(Biomarker(name, cutoff, _direction(cohort, name)))
        elif len(cutoff) == 1:
            [(side, value)] = cutoff.items()
            chosen.append(Biomarker(name, value, 1 if side == "above" else -1))
        else:
            raise ConfigError(f"cutoffs: give {name!r} one of 'above' and 'below'.")
    return chosen


def biomarkers(cohort: Cohort, cutoffs: Cutoffs, result: Result) -> list[Biomarker]:
    """Those of `cutoffs`, or else the best covered amyloid and tau; notes go in `result`."""
    if cutoffs:
        return chosen_biomarkers(cohort, cutoffs)
    names = [name for name, levels in markers.levels_of(cohort).items() if not levels]
    present = [
        [name for each in usual if (name := markers.find(names, each))] for usual in _PATHOLOGIES
    ]
    if not any(present):
        result.skipped.append(
            "Biomarker status: the cohort has no amyloid, abeta, ptau or tau. Name others in "
            "the option 'cutoffs'."
        )
    found = []
    for candidates in filter(None, present):
        name = max(candidates, key=lambda name: first_measured(cohort, name).count())
        marker = Biomarker(name, CUTOFFS[name.casefold()], _direction(cohort, name))
        counts = marker.status(cohort).value_counts()
        if not counts.sum():
            result.skipped.append(f"Status by {name}: nobody has a value.")
        elif counts.min() < _LEAST_SHARE * np.sum(counts):
            result.skipped.append(
                f"Status by {name}: the usual cut-off of {marker.cutoff:g} puts almost everyone "
                "on one side, so it may be for another assay. Give yours in the option 'cutoffs'."
            )
        else:
            found.append(marker)
    return found


def _direction(cohort: Cohort, name: str) -> int:
    declared = cohort.features[name].direction if name in cohort.features else 0
    if direction := declared or _DIRECTIONS.get(name.casefold()):
        return direction
    raise ConfigError(
        f"cutoffs: it is not known which side is abnormal for {name!r}. Give it as "
        "{ above = ... } or { below = ... }."
    )
