"""How those who come back for a visit differ from the model's forecast for everyone.

People who decline leave, so later scores are better than a correct model of everyone expects.
On the training histories, each cut at each visit, a median regression learns that difference, a
second regression learns how the errors' size varies, and their scaled quantiles give the shape.
No diagnosis is used.
"""

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from cohortpath.arrays import Floats
from cohortpath.model.layout import AGE
from cohortpath.model.outlook import Queries, forecast_features, outlook, standardised
from cohortpath.model.packing import carried_forward
from cohortpath.model.pipeline import View
from cohortpath.model.problem import Estimate

# A large cohort is sampled: 2,000 cut histories, or more where there are few features.
_FEWEST_ORIGINS, MOST_ORIGINS, _MOST_TARGETS = 2000, 16_000, 8
_FEWEST_SUBJECTS, _MOST_CUTS = 50, 20
_SCORES = np.linspace(-2.5, 2.5, 21)
_CENTRAL = ndtr(np.array([-1.0, 0.0, 1.0]))
# The prior on each standardised coefficient is worth this many subjects.
_SHRINKAGE = 20


@attrs.frozen(eq=False)
class Correction:
    """One feature's adjustment, in training standard deviations.

    Attributes:
        limits: (2, terms) the range seen in training, outside which the terms are held.
        shift: (terms,) coefficients of the change to the median.
        log_scale: (terms,) coefficients of the log of the factor on the model's spread.
        shape: The scaled errors' quantiles at evenly spaced normal scores.
    """

    limits: Floats
    shift: Floats
    log_scale: Floats
    shape: Floats


Adjustment = dict[str, Correction]


@attrs.frozen(eq=False)
class _Basis:
    """The model's forecasts and what may explain their errors, as (queries, features)."""

    median: Floats
    spread: Floats
    now: Floats
    latest: Floats
    years: Floats
    context: Floats

    def terms(self, feature: int) -> Floats:
        """(queries, terms), with the intercept first."""
        now, years = self.now[:, feature], self.years
        level = np.column_stack([now, self.now.mean(axis=1), self.context])
        surprise = np.nan_to_num(self.latest[:, feature] - now)
        own = [self.median[:, feature] - now, surprise, np.log(self.spread[:, feature])]
        return np.column_stack([np.ones(len(now)), years, *own, level, level * years[:, None]])


def learn_adjustment(estimate: Estimate, view: View, first_only: bool) -> Adjustment:
    """Corrections for the numeric features that enough came back for. All here came back."""
    data, names = view.data, forecast_features(estimate.batch, view.pipeline)
    numeric = [name for name in names if not view.pipeline.reference[name].feature.levels]
    if data.n_subjects < _FEWEST_SUBJECTS or not numeric:
        return {}
    origins = data.first if first_only else data.later - 1
    # Each cut repeats the history before it, and one long history must not outweigh the rest.
    origins = origins[origins - data.first[data.subject[origins]] < _MOST_CUTS]
    most = max(_FEWEST_ORIGINS, MOST_ORIGINS // len(names))
    origins = origins[np.sort(np.random.default_rng(0).permutation(len(origins))[:most])]
    targets = origins[:, None] + np.arange(1, _MOST_TARGETS + 1)
    origin, step = np.nonzero(targets <= data.last[data.subject[origins], None])
    targets = targets[origin, step]
    queries = Queries(origins, origin, data.time[targets] - data.time[origins[origin]])
    basis = _basis(estimate, view, queries, names)
    errors = standardised(view.given(names)[targets], names, view.pipeline) - basis.median
    adjustment = {}
    for feature, name in enumerate(names):
        seen = ~np.isnan(errors[:, feature])
        n_subjects = len(np.unique(data.subject[targets[seen]]))
        if n_subjects >= _FEWEST_SUBJECTS and name in numeric:
            given = basis.terms(feature)[seen], errors[seen, feature], basis.spread[seen, feature]
            adjustment[name] = _learn(*given, _SHRINKAGE / n_subjects)
    return adjustment


def adjusted_quantiles(
    adjustment: Adjustment, estimate: Estimate, view: View, queries: Queries, probabilities: Floats
) -> Floats:
    """(queries, features, probabilities) in the user's units."""
    names = forecast_features(estimate.batch, view.pipeline)
    if set(names) - set(adjustment):
        found = outlook(estimate, view, queries, probabilities)
    else:
        found = np.empty((len(queries.years), len(names), len(probabilities)))
    basis = _basis(estimate, view, queries, names)
    scores = ndtri(probabilities)
    for feature, name in enumerate(names):
        if correction := adjustment.get(name):
            column = view.pipeline.reference[name]
            terms = np.clip(basis.terms(feature), *correction.limits)
            middle = basis.median[:, feature] + terms @ correction.shift
            spread = basis.spread[:, feature] * np.exp(terms @ correction.log_scale)
            shape = _extended(correction.shape, scores * column.feature.direction)
            standard = middle[:, None] + spread[:, None] * shape
            values = column.mean + standard * column.sd * column.feature.direction
            # Scores pile up at a bound, so a quantile that would round to one is at it.
            for bound in (column.feature.lower, column.feature.upper):
                values[np.abs(values - bound) < column.resolution / 2] = bound
            found[:, feature] = values
    return found


def _basis(estimate: Estimate, view: View, queries: Queries, names: list[str]) -> _Basis:
    data, n_origins = view.data, len(queries.origins)
    origin = np.concatenate([np.arange(n_origins), queries.origin])
    years = np.concatenate([np.zeros(n_origins), queries.years])
    order = np.argsort(origin, kind="stable")
    found = outlook(estimate, view, Queries(queries.origins, origin[order], years[order]), _CENTRAL)
    columns = [view.pipeline.reference[name] for name in names]
    low, median, high = standardised(
        np.moveaxis(found[np.argsort(order)], 2, 0), names, view.pipeline
    )
    least = np.array([max(column.resolution / column.sd / 4, 1e-3) for column in columns])
    given = standardised(view.given(names), names, view.pipeline)
    latest = np.column_stack(
        [carried_forward(each, data.subject)[queries.rows] for each in given.T]
    )
    is_first = queries.rows == data.first[data.subject[queries.rows]]
    return _Basis(
        median=median[n_origins:],
        spread=np.maximum(np.abs(high - low)[n_origins:] / 2, least),
        now=median[queries.origin],
        latest=latest,
        years=queries.years,
        context=np.column_stack([data.covariates([AGE])[queries.rows], is_first]),
    )


def _learn(terms: Floats, errors: Floats, spread: Floats, shrinkage: float) -> Correction:
    # Quantiles rather than extremes, which would be one participant's values.
    limits = np.quantile(terms, [0.005, 0.995], axis=0)
    terms = np.clip(terms, *limits)
    center, scale = terms.mean(axis=0), terms.std(axis=0)
    scale = np.where(scale > 1e-9, scale, np.inf)
    center[0], scale[0] = 0, 1
    design = (terms - center) / scale
    ridge = np.diag(np.r_[1e-9, np.full(len(center) - 1, shrinkage * len(errors))])
    shift, log_scale = np.zeros(len(center)), np.zeros(len(center))
    unit = spread.mean()
    size_step = np.linalg.inv(design.T @ design + 2 * ridge)
    for _ in range(25):
        # Reweighted least squares on absolute errors, smoothed near zero; then Fisher scoring
        # for the scale of a Laplace distribution.
        width = spread * np.exp(design @ log_scale)
        scaled = np.abs(errors - design @ shift) / width
        weighted = design.T / (width**2 * np.maximum(scaled, 0.2))
        shift = np.linalg.solve(weighted @ design + ridge / unit**2, weighted @ errors)
        log_scale += (
            size_step @ (design.T @ (np.minimum(scaled, 6) - 1) - 2 * ridge @ log_scale) / 2
        )
    scaled = (errors - design @ shift) / (spread * np.exp(design @ log_scale))

    def raw(coefficients: Floats) -> Floats:
        slopes = coefficients / scale
        return np.r_[slopes[0] - slopes @ center, slopes[1:]]

    return Correction(limits, raw(shift), raw(log_scale), np.quantile(scaled, ndtr(_SCORES)))


def _extended(shape: Floats, scores: Floats) -> Floats:
    """The quantiles at `scores`, continued in straight lines past the learned ones."""
    slopes = (shape[[3, -1]] - shape[[0, -4]]) / (_SCORES[3] - _SCORES[0])
    beyond = scores - np.clip(scores, _SCORES[0], _SCORES[-1])
    return np.interp(scores, _SCORES, shape) + beyond * slopes[(beyond > 0).astype(int)]
