"""Removes the part of each feature that age accounts for."""

import math
import warnings
from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort import groups
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.feature import Feature
from cohortpath.errors import AbsentFeatureWarning, FitError
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms.columns import changed, check_names, numeric_features
from cohortpath_plugins.transforms.include import Condition

_FEWEST_SUBJECTS = 3


@attrs.frozen(kw_only=True)
class AdjustForAge(Transform):
    """Remove each feature's linear trend with age, leaving its value at the mean training age.

    The trend is fitted to each subject's first measurement, so that it does not absorb decline
    during follow-up.

    Attributes:
        features: The features to adjust. By default, all the numeric ones.
        among: Learn the trend from these subjects alone, as `{amyloid = {below = 20}}`. The
            conditions are those of `train_on`, but may not read outcomes.
    """

    features: tuple[str, ...] | None = None
    among: dict[str, Condition] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        if groups.reads_outcomes(self.among):
            raise ValueError("'among' may not read outcomes, since fitting is label-free.")

    def fit(self, cohort: Cohort) -> Learned:
        check_names(["age"], cohort.covariates, "covariate")
        names = numeric_features(cohort, self.features)
        cohort = cohort.select(groups.subjects_where(cohort, self.among))
        ages, subject = _ages(cohort), cohort.rows.subject
        trends = {}
        for name in names:
            values = groups.column(cohort, name)
            known = np.flatnonzero(~np.isnan(values + ages))
            first = known[np.diff(subject[known], prepend=-1) != 0]
            if len(first) >= _FEWEST_SUBJECTS and np.ptp(ages[first]) > 1e-6:
                centred = ages[first] - ages[first].mean()
                slope = centred @ (values[first] - values[first][0]) / (centred @ centred)
                trends[name] = {"slope": float(slope), "age": float(ages[first].mean())}
            elif len(first) and self.features:
                raise FitError(f"Too few subjects of different ages to adjust {name!r} for age.")
        if names and not trends:
            raise FitError("Too few subjects of different ages to adjust any feature for age.")
        return {"trends": trends}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        ages = _ages(cohort)
        if "age" not in cohort.covariates:
            message = "The cohort has no covariate 'age', so it is not adjusted for age."
            warnings.warn(message, AbsentFeatureWarning, stacklevel=2)

        def adjust(
            trend: dict[str, float], feature: Feature, values: Floats
        ) -> tuple[Feature, Floats]:
            unbounded = attrs.evolve(feature, lower=-math.inf, upper=math.inf)
            return unbounded, values - _effect(trend, ages)

        audit = cohort.audit.noting("not adjusted: no age", np.isnan(ages).sum(), "visits")
        return cohort.with_rows(changed(cohort.rows, learned["trends"], adjust), audit)

    def invert(
        self, learned: Learned, feature: str, values: Floats, covariates: Mapping[str, Floats]
    ) -> Floats:
        if feature not in learned["trends"] or "age" not in covariates:
            return values
        return values + _effect(learned["trends"][feature], covariates["age"])


def _effect(trend: Mapping[str, float], ages: Floats) -> Floats:
    return trend["slope"] * np.nan_to_num(ages - trend["age"])


def _ages(cohort: Cohort) -> Floats:
    """Age at each visit. Where it is blank, it advances from the last visit that had one."""
    rows = cohort.rows
    if "age" not in cohort.covariates:
        return np.full(len(rows.time), np.nan)
    at_entry = pd.Series(groups.column(cohort, "age") - rows.time).groupby(rows.subject).ffill()
    return at_entry.to_numpy() + rows.time
