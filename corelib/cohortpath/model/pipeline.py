"""From any cohort to a model's packed view of it, and from model values back to the user's."""

import warnings
from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.cohort.cohort import Cohort, find
from cohortpath.cohort.dataset import take_rows
from cohortpath.errors import AbsentFeatureWarning, FitError, UnitsWarning, listing
from cohortpath.model.layout import AGE, Column, Layout
from cohortpath.model.packing import carried_forward, gather, pack
from cohortpath.model.parts import Emission
from cohortpath.model.transform import Learned, Transform
from cohortpath.model.visits import Visits, evenly


@attrs.frozen(eq=False)
class Pipeline:
    """A model's fitted transforms and scales.

    Attributes:
        reference: Each modelled feature as it was in training, before any transform.
    """

    transforms: tuple[Transform, ...]
    learned: tuple[Learned, ...]
    layout: Layout
    reference: Mapping[str, Column]
    first_visit_only: bool

    def view(self, cohort: Cohort) -> "View":
        stages = [first_visits(cohort) if self.first_visit_only else cohort]
        for transform, learned in zip(self.transforms, self.learned, strict=True):
            stages.append(transform.apply(learned, stages[-1]))
        return View(self, stages, pack(stages[-1], self.layout))

    def checked_view(self, cohort: Cohort) -> "View":
        """The view of a cohort that may differ from the training one, with warnings if it does."""
        require_cohort(cohort)
        view = self.view(cohort)
        wanted = [*self.layout.columns, *(each.covariate for each in self.layout.regressors)]
        absent = [name for name in dict.fromkeys(wanted) if not find(view.stages[-1], name)]
        if set(absent) >= set(self.layout.columns):
            raise FitError(
                f"The cohort has none of the model's features ({listing(self.layout.columns)}). "
                f"It has: {listing(cohort.features)}."
            )
        imputed = [
            name for name in self.layout.columns if name not in absent and not find(cohort, name)
        ]
        if imputed and any(transform.learns for transform in self.transforms):
            warnings.warn(
                f"The cohort lacks {listing(imputed)}, which the model's transforms filled in.",
                AbsentFeatureWarning,
                stacklevel=4,
            )
        if absent:
            covariates = " Absent covariates take their training mean."
            warnings.warn(
                f"The cohort lacks {listing(absent)}. Absent features are marginalised."
                + covariates * bool(set(absent) - set(self.layout.columns)),
                AbsentFeatureWarning,
                stacklevel=4,
            )
        if unseen := _unseen_levels(view.stages[-1], self.layout):
            warnings.warn(
                f"The model was not trained on {listing(unseen)}, so that counts as missing.",
                AbsentFeatureWarning,
                stacklevel=4,
            )
        if odd := [name for name, column in self.reference.items() if _other_units(cohort, column)]:
            warnings.warn(
                f"The values of {listing(odd)} are far from those in training. Check the units.",
                UnitsWarning,
                stacklevel=4,
            )
        return view

    @property
    def inverts(self) -> bool:
        """Whether any transform changes values in a way that forecasts must undo."""
        return any(type(each).invert is not Transform.invert for each in self.transforms)

    def restore(self, name: str, values: Floats, covariates: Mapping[str, Floats]) -> Floats:
        """(rows, any) values of a feature as the parts see it, in the user's units."""
        column = self.layout.columns[name]
        values = values * column.scale + column.center
        for transform, learned in zip(self.transforms[::-1], self.learned[::-1], strict=True):
            values = transform.invert(learned, name, values, covariates)
        return values


@attrs.frozen(eq=False, slots=False)
class View:
    """One cohort as given, after each transform, and packed. All have the same rows."""

    pipeline: Pipeline
    stages: list[Cohort]
    data: Visits

    def log_jacobian(self, emission: Emission) -> Floats:
        """(subjects,) what turns a log-likelihood of packed values into one of the user's."""
        pipeline, data = self.pipeline, self.data
        columns = data.layout.measured + data.layout.features
        dense = data.readings_seen
        if (censored := emission.censored_cells(data)) is not None:
            dense[:, len(data.layout.measured) :] &= ~censored
        total = dense @ -np.log([column.scale for column in columns])
        steps = zip(pipeline.transforms, pipeline.learned, self.stages, strict=False)
        for transform, learned, cohort in steps:
            slopes = gather(
                cohort, transform.log_jacobian(learned, cohort), [c.name for c in columns]
            )
            total += (np.nan_to_num(slopes) * dense).sum(axis=1)
        return data.by_subject(total)

    def given(self, names: list[str]) -> Floats:
        """(visits, names) in the user's units and before any transform; NaN where absent."""
        absent = None, np.full(self.data.n_visits, np.nan)
        return np.column_stack([(find(self.stages[0], name) or absent)[1] for name in names])

    def covariates_after(self, rows: Ints, years: Floats) -> dict[str, Floats]:
        """Each covariate as (rows, 1), `years` on: age advances and the rest carry forward."""
        time = self.data.time[rows] + years
        return {
            name: (values[rows] + (name == AGE) * time)[:, None]
            for name, values in self._steady_covariates.items()
        }

    @cached_property
    def _steady_covariates(self) -> dict[str, Floats]:
        names = list(self.stages[0].covariates) if self.pipeline.inverts else []
        data = self.data
        return {
            name: carried_forward(
                self.given([name])[:, 0] - (name == AGE) * data.time, data.subject
            )
            for name in names
        }


def require_cohort(given: object) -> None:
    if not isinstance(given, Cohort):
        raise FitError(
            f"A model takes a Cohort, not a {type(given).__name__}. Make one with "
            "`cohortpath.read` or `Cohort.from_frame`."
        )
    if not len(given):
        raise FitError("The cohort has no subjects.")


def first_visits(cohort: Cohort) -> Cohort:
    return cohort.with_rows(take_rows(cohort.rows, cohort.rows.time == 0))


def _unseen_levels(cohort: Cohort, layout: Layout) -> list[str]:
    unseen = []
    for name, trained in {each.covariate: each.levels for each in layout.regressors}.items():
        if trained and (found := find(cohort, name)):
            feature, codes = found
            present = [feature.levels[int(code)] for code in np.unique(codes[~np.isnan(codes)])]
            unseen += [f"{name}={level}" for level in present if level not in trained]
    return unseen


def _other_units(cohort: Cohort, column: Column) -> bool:
    feature, values = find(cohort, column.name) or (column.feature, np.empty(0))
    values = values[evenly(len(values), 2000)]
    values = np.sort(values[~np.isnan(values)])
    if feature.levels or len(values) < 20:
        return False
    low, middle, high = values[[len(values) // 10, len(values) // 2, -1 - len(values) // 10]]
    spread = (high - low) / 2.56 / column.sd
    return abs(middle - column.mean) > 5 * column.sd or spread > 8 or 0 < spread < 1 / 50
