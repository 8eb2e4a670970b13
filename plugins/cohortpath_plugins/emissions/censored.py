"""Normal features that pile up at a floor, a ceiling or an assay's limit."""

from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse
from scipy.special import log_ndtr

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.errors import listing
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Layout
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits, distinct_rows
from cohortpath_plugins.emissions import diagonal_noise
from cohortpath_plugins.emissions.location_scale import LocationScale
from cohortpath_plugins.maths.regression import LOG_2PI


class _Limits(NamedTuple):
    """The data without the censored cells, and the distinct limits that those lie beyond."""

    plain: Visits
    feature: Ints
    value: Floats
    side: Floats
    at_visit: sparse.csr_array


@attrs.frozen(kw_only=True)
class CensoredGaussian(LocationScale):
    """Normal features, independent in each state, with floors, ceilings and limits of detection.

    A value at an end of its feature's valid range, or marked as censored, means "there or beyond".
    """

    def censored_cells(self, data: Visits) -> Bools:
        return _sides(data) != 0

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        unlimited = np.isinf(_bounds(data.layout)).all(axis=0) & ~data.censoring.any(axis=0)
        names = listing(np.array(data.layout.names)[unlimited])
        note = f"Nothing is censored in {names}, for want of a valid range. Declare `ranges`."
        return [note] if names else []

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        limits = _limits(data)
        found = diagonal_noise.evidence(params, limits.plain, self.inputs(data), {})
        beyond = log_ndtr(_depth(params, limits))
        return found + np.array([limits.at_visit @ own.T for own in beyond])

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        """A censored cell adds the moments of the normal's tail beyond its limit."""
        limits, weighted = _limits(data), posterior.weighted(data, weights)
        plain = diagonal_noise.moments(params, limits.plain, self.inputs(data), {}, weighted)
        mean, variance = _normals(params, limits)
        depth = _depth(params, limits)
        push = limits.side * np.sqrt(variance) * np.exp(-(depth**2 + LOG_2PI) / 2 - log_ndtr(depth))
        own = np.array([(limits.at_visit.T @ each).T for each in weighted])
        to_feature = np.eye(data.values.shape[1])[limits.feature]
        count = own @ to_feature
        squares = own * (mean**2 + variance + push * (mean + limits.value))
        return {
            "inputs": plain["inputs"] + count[..., None, None],
            "cross": plain["cross"] + (own * (mean + push) @ to_feature)[..., None],
            "squares": plain["squares"] + squares @ to_feature,
            "count": plain["count"] + count,
        }

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        return np.clip(super().sample(params, data, state, rng), *_bounds(data.layout))


def _bounds(layout: Layout) -> Floats:
    ends = [(column.feature.lower, column.feature.upper) for column in layout.features]
    return (np.array(ends).T - layout.center) / layout.scale


def _sides(data: Visits) -> Array:
    lower, upper = _bounds(data.layout)
    at_end = (data.values >= upper - 1e-9) * 1 - (data.values <= lower + 1e-9)
    return np.where(data.censoring, data.censoring, at_end) * data.observed


def _limits(data: Visits) -> _Limits:
    def find() -> _Limits:
        sides = _sides(data)
        rows, features = np.nonzero(sides)
        cells = np.column_stack([features, data.values[rows, features], sides[rows, features]])
        examples, index = distinct_rows(cells)
        at_visit = sparse.csr_array(
            (np.ones(len(rows)), (rows, index)), (data.n_visits, len(examples))
        )
        plain = attrs.evolve(data, values=np.where(sides, np.nan, data.values))
        return _Limits(plain, features[examples], cells[examples, 1], cells[examples, 2], at_visit)

    return data.remember("limits", find)


def _normals(params: Params, limits: _Limits) -> tuple[Floats, Floats]:
    """(batch, states, limits) the mean and the variance of each limit's feature."""
    return params["mean"][:, :, limits.feature, 0], params["noise"][..., limits.feature]


def _depth(params: Params, limits: _Limits) -> Floats:
    """(batch, states, limits) how far past each limit the mean lies, in standard deviations."""
    mean, variance = _normals(params, limits)
    return limits.side * (mean - limits.value) / np.sqrt(variance)
