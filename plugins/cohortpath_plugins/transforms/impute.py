"""Chained-equation imputation, learned by scikit-learn and applied from its coefficients."""

import math
import warnings
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import Rows
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.groups import column
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms.columns import check_names, numeric_features

# Every equation of every round is a regression on all the visits, and more change little.
MAX_TRAINING_VISITS = 20_000


@attrs.frozen(kw_only=True)
class Impute(Transform):
    """Fill gaps by chained equations, from the same visit alone and within the valid range.

    Attributes:
        features: The features to fill, and to fill from. By default, all the numeric ones.
        covariates: Numeric covariates to fill from as well. They are not filled.
        max_iter: The most rounds of equations.
    """

    features: tuple[str, ...] | None = None
    covariates: tuple[str, ...] = ()
    max_iter: int = attrs.field(default=10, validator=attrs.validators.ge(1))

    def fit(self, cohort: Cohort) -> Learned:
        numeric = [name for name, levels in cohort.covariates.items() if not levels]
        check_names(self.covariates, numeric, "numeric covariate")
        names = numeric_features(cohort, self.features)
        covariates = sorted(set(self.covariates) - set(names))
        values = _training_values(cohort, names, covariates)
        seen = np.isfinite(values).sum(axis=0) > 0
        columns = [name for name, used in zip(names + covariates, seen, strict=True) if used]
        features = [cohort.features[name] for name in columns if name in names]
        values = values[:, seen]
        if not features:
            return {"features": []}
        # The regressions shrink their coefficients, so they would depend on units unless scaled.
        varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
        mean, scale = np.nanmean(values, axis=0), np.where(varies, np.nanstd(values, axis=0), 1)
        learned = {
            "features": [_plain(feature) for feature in features],
            "columns": columns,
            "mean": mean.tolist(),
            "scale": scale.tolist(),
        }
        standard = (values - mean) / scale
        return learned | {"equations": self._equations(standard, *_standard_range(learned))}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        features = [Feature(**plain) for plain in learned["features"]]
        if not features:
            return cohort
        values = _values(cohort, learned["columns"])
        missing = np.isnan(values[:, : len(features)])
        incomplete = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
        mean, scale = np.array(learned["mean"]), np.array(learned["scale"])
        filled = mean + scale * _solve(learned, (values[incomplete] - mean) / scale)
        rows = _widened(
            cohort.rows, [each for each in features if each.name not in cohort.features]
        )
        names = [feature.name for feature in rows.features]
        for at, feature in enumerate(features):
            gaps = missing[incomplete, at]
            # Undoing the scaling can round a value at its bound to just outside it.
            inside = np.clip(filled[gaps, at], feature.lower, feature.upper)
            rows.measurements[incomplete[gaps], names.index(feature.name)] = inside
        audit = cohort.audit.noting("imputed", missing[incomplete].sum(), "cells")
        return cohort.with_rows(rows, audit)

    def _equations(self, standard: Floats, lower: Floats, upper: Floats) -> list[dict[str, Any]]:
        # Imported here, so that a saved model is applied without loading scikit-learn.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        imputer = IterativeImputer(max_iter=self.max_iter, min_value=lower, max_value=upper)
        with warnings.catch_warnings():
            # A fixed number of rounds is the usual practice, not a failure.
            warnings.simplefilter("ignore", ConvergenceWarning)
            imputer.fit(standard)
        equations = []
        for target, predictors, regression in imputer.imputation_sequence_:
            weights = np.zeros(standard.shape[1])
            weights[predictors] = regression.coef_
            intercept = float(regression.intercept_)
            equations.append(
                {"column": int(target), "intercept": intercept, "weights": weights.tolist()}
            )
        return equations


def _solve(learned: Learned, standard: Floats) -> Floats:
    """Start each gap at the training mean, and run the equations in order."""
    gaps = [np.flatnonzero(each) for each in np.isnan(standard).T]
    filled, (lower, upper) = np.nan_to_num(standard), _standard_range(learned)
    for equation in learned["equations"]:
        at = equation["column"]
        estimate = filled[gaps[at]] @ np.array(equation["weights"]) + equation["intercept"]
        filled[gaps[at], at] = np.clip(estimate, lower[at], upper[at])
    return filled


def _values(cohort: Cohort, names: list[str]) -> Floats:
    values = np.full((len(cohort.rows.time), len(names)), np.nan)
    for at, name in enumerate(names):
        if name in cohort.features or name in cohort.covariates:
            values[:, at] = column(cohort, name)
    return values


def _training_values(cohort: Cohort, features: list[str], covariates: list[str]) -> Floats:
    """The visits with something measured, in an order that is not the file's."""
    rank = np.argsort(np.argsort(cohort.subjects))
    order = np.argsort(rank[cohort.rows.subject], kind="stable")
    values = _values(cohort, features + covariates)[order]
    values = values[~np.isnan(values[:, : len(features)]).all(axis=1)]
    # At random, since every nth row could be the same visit of each subject.
    chosen = np.random.default_rng(0).permutation(len(values))[:MAX_TRAINING_VISITS]
    return values[np.sort(chosen)]


def _standard_range(learned: Learned) -> tuple[Floats, Floats]:
    ends = np.tile([-np.inf, np.inf], (len(learned["columns"]), 1))
    features = [Feature(**plain) for plain in learned["features"]]
    ends[: len(features)] = [(each.lower, each.upper) for each in features]
    lower, upper = (ends.T - np.array(learned["mean"])) / np.array(learned["scale"])
    return lower, upper


def _widened(rows: Rows, absent: list[Feature]) -> Rows:
    """A copy of `rows` with empty columns for these features."""
    extra = (0, 0), (0, len(absent))
    return attrs.evolve(
        rows,
        features=[*rows.features, *absent],
        measurements=np.pad(rows.measurements, extra, constant_values=np.nan),
        censoring=None if rows.censoring is None else np.pad(rows.censoring, extra),
    )


def _plain(feature: Feature) -> dict[str, Any]:
    """JSON has no infinity, so open ends are left to the defaults."""
    return attrs.asdict(feature, filter=lambda _, value: value not in (-math.inf, math.inf, ()))
