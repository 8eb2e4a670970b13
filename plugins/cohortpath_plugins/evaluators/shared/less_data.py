"""Assigning the same people again from one visit or one modality."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.study.evaluator import Result
from cohortpath_plugins.evaluators.shared import grouping, naming
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.agreement import agreement, visit_alone

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel


AGREEMENT_CAPTION = (
    "The shares put in the same {}, a healthier one or a worse one than with all the data. Those "
    "left with no measurement are not compared."
)


def with_less_data(
    cohort: Cohort,
    fitted: "FittedModel",
    kind: naming.Kind,
    whole: pd.Categorical,
    assign: Callable[[Cohort], xr.Dataset],
    result: Result,
    where: str = "",
) -> dict[str, dict[str, float]]:
    """Agreement with `whole` when `assign` is given one visit or one modality."""
    found = {}
    for name, reduced, own, original in _reductions(cohort, fitted, kind, result, where):
        with skipping(result, f"Agreement from {name.replace('_', ' ')}{where}"):
            group = grouping.by_visit(fitted, assign(reduced), reduced, kind)
            found[name] = agreement(whole[original], group[own])
    return found


def _reductions(
    cohort: Cohort, fitted: "FittedModel", kind: naming.Kind, result: Result, where: str
) -> Iterator[tuple[str, Cohort, Ints, Ints]]:
    """Each cut-down cohort with its name, the rows to compare, and those rows in `cohort`."""
    measured = grouping.measured(fitted, cohort)
    # Those with nothing measured keep a row, so that both cohorts have the same subjects.
    usable = measured | ~grouping.informed(fitted, cohort)[cohort.rows.subject]
    first, last = (grouping.one_visit(cohort, usable, end) for end in ("first", "last"))
    for name, at in (("first_visit", first), ("last_visit", last)):
        yield name, visit_alone(cohort, at), np.arange(len(at)), at
    used = [name for name, own in cohort.modalities.items() if set(own) & grouping.inputs(fitted)]
    if len(used) < 2:
        result.skipped.append(f"Agreement from one modality{where}: the model has only one to use.")
        return
    compared = first if kind == "cluster" else np.flatnonzero(measured)
    for modality in used:
        others = [name for name in used if name != modality]
        yield f"{modality}_alone", cohort.without(*others), compared, compared


def agreement_table(found: dict[str, dict[str, float]]) -> pd.DataFrame:
    """The findings of `with_less_data` as a table."""
    names = {"first_visit": "the first visit", "last_visit": "the last visit"}
    return pd.DataFrame(
        {"data": names.get(name, f"{name.removesuffix('_alone')} alone"), **shares}
        for name, shares in found.items()
    ).rename(columns={"adjusted_rand": "adjusted Rand"})
