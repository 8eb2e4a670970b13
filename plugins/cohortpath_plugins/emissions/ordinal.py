"""Ordered levels: P(y <= level) = logistic(threshold[level] - location[state])."""

from typing import Self

import attrs
import numpy as np
from scipy.special import expit, logit

from cohortpath.arrays import Floats
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError
from cohortpath.model.ascent import step_uphill
from cohortpath.model.layout import Column, Layout
from cohortpath.model.parts import Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions.levels import Levels

_MOST_LEVELS = 100


@attrs.frozen(kw_only=True)
class Ordinal(Levels):
    """Ordered items and short scales, by cumulative logits with a location for each state.

    Attributes:
        values: The possible values of numeric features; by default those seen in training. Any
            other counts as the nearest.
    """

    values: dict[str, tuple[float, ...]] = attrs.field(factory=dict)

    def refuses(self, feature: Feature) -> str | None:
        return None

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        return 0.0, 1.0

    def prepare(self, data: Visits) -> Self:
        values = {}
        for column, cells in zip(data.layout.features, data.values.T, strict=True):
            if not column.feature.levels:
                distinct = np.unique(self.values.get(column.name) or cells[~np.isnan(cells)])
                if len(distinct) > _MOST_LEVELS:
                    raise ConfigError(
                        f"{column.name!r} has {len(distinct):,} distinct values, and an ordinal "
                        f"feature at most {_MOST_LEVELS}. Use 'by-feature' to give it another."
                    )
                values[column.name] = tuple(distinct.tolist())
        return attrs.evolve(self, values=values)

    def values_of(self, column: Column) -> Floats:
        if column.feature.levels:
            return super().values_of(column)
        return np.array(self.values[column.name])

    def table(self, parameters: Floats, column: Column, layout: Layout) -> Floats:
        """`parameters` is (batch, states + levels - 1): the locations, then the thresholds."""
        return np.diff(_cumulative(parameters, layout.space.size), axis=2, prepend=0, append=1)

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        def even(n_levels: int) -> Floats:
            return np.r_[np.zeros(layout.space.size), logit(np.arange(1, n_levels) / n_levels)]

        return {
            own.name: np.tile(even(len(self.values_of(own))), (n_batch, 1))
            for own in layout.features
        }

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        return {
            own.name: self._fit(
                params[own.name], statistics[own.name] + self.pseudo_count(own), own, layout
            )
            for own in layout.features
        }

    def n_free(self, layout: Layout) -> int:
        n_living = layout.space.size - layout.space.mortal
        return sum(max(n_living + len(self.values_of(own)) - 2, 0) for own in layout.features)

    def _fit(self, point: Floats, counts: Floats, column: Column, layout: Layout) -> Floats:
        """Fisher scoring. Crossed thresholds give a NaN, which is never uphill."""
        n_states, n_cuts = counts.shape[1], counts.shape[2] - 1
        # (states, thresholds, parameters) the derivative of threshold less location.
        basis = np.eye(n_states + n_cuts)
        margin = basis[None, n_states:] - basis[:n_states, None]

        def objective(trial: Floats) -> Floats:
            return (counts * np.log(self.table(trial, column, layout))).sum(axis=(1, 2))

        # Each member of the batch stops alone, so that the others do not change its result.
        going = np.ones((len(point), 1), dtype=bool)
        for _ in range(10):
            below, table = _cumulative(point, n_states), self.table(point, column, layout)
            slopes = np.diff((below * (1 - below))[..., None] * margin, axis=2, prepend=0, append=0)
            scores = (slopes / table[..., None]).reshape(len(point), -1, point.shape[1])
            expected = (counts.sum(axis=2, keepdims=True) * table).reshape(len(point), -1, 1)
            information = (scores * expected).mT @ scores + 1e-6 * np.eye(point.shape[1])
            step = np.linalg.solve(information, scores.mT @ counts.reshape(expected.shape))[..., 0]
            point = step_uphill(objective, point, step * going)
            going &= np.abs(step).max(axis=1, keepdims=True) >= 0.05
            if not going.any():
                break
        return point


def _cumulative(parameters: Floats, n_states: int) -> Floats:
    return expit(parameters[:, None, n_states:] - parameters[:, :n_states, None])
