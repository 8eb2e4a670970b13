"""A level behind each feature, drifting at a personal rate in continuous time.

d level = (B u + W slope) dt + diffusion, and each subject's slope stays as it began. The drift
matrix is nilpotent, so the exact move across any gap is linear in the gap.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.model.gaussian.posterior import GaussianPosterior, Moves
from cohortpath.model.layout import Column, Layout, Space
from cohortpath.model.options import MAX_STATES, between
from cohortpath.model.parts import Generators, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.dynamics.first_state import NormalStart
from cohortpath_plugins.maths import matrices, units
from cohortpath_plugins.maths.components import leading_axes
from cohortpath_plugins.maths.regression import Regression, weighted_moments


@attrs.frozen(kw_only=True)
class LinearSDE(NormalStart):
    """A persistent level and slope behind each feature, in continuous time.

    Attributes:
        rank: The most ways in which people's slopes differ. With more features than this, their
            slopes are mixtures of that many.
    """

    rank: int = attrs.field(default=2, validator=between(0, MAX_STATES))

    def space(self, features: Sequence[Column], measured: Sequence[Column]) -> Space:
        slopes = (f"slope {number + 1}" for number in range(min(self.rank, len(features))))
        return Space((*(column.name for column in features), *slopes), tracks_features=True)

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        layout = data.layout
        size, n_levels, n_inputs = layout.space.size, len(layout.features), self.n_inputs(layout)
        axes = leading_axes(data, size - n_levels)
        first = {
            "initial": np.zeros((size, n_inputs)),
            "initial noise": np.eye(size),
            "drift": np.hstack([np.zeros((n_levels, n_inputs)), 0.07 * axes]),
            "diffusion": 0.01 * np.eye(n_levels),
        }
        return {name: np.tile(values, (len(rngs), 1, 1)) for name, values in first.items()}

    def transitions(self, params: Params, data: Visits) -> Moves:
        gaps, index = data.remember("gaps", lambda: _distinct_gaps(data))
        size, n_inputs = data.layout.space.size, self.n_inputs(data.layout)
        n_batch, n_levels, _ = params["drift"].shape
        rate, noise = np.zeros((2, n_batch, size, size))
        rate[:, :n_levels, n_levels:] = params["drift"][..., n_inputs:]
        noise[:, :n_levels, :n_levels] = params["diffusion"]
        push = np.zeros((n_batch, n_inputs, size))
        push[..., :n_levels] = params["drift"][..., :n_inputs].mT
        shift = (self.interval_inputs(data) * data.gap[:, None]) @ push
        matrix, noise = (np.einsum("g,bij->bgij", gaps, each) for each in (rate, noise))
        matrices.diagonal(matrix)[:] = 1
        return Moves(matrix, shift, noise, index)

    def statistics(
        self, params: Params, data: Visits, posterior: GaussianPosterior, weights: Floats
    ) -> Statistics:
        """A level's change over a gap, divided by the gap, is a regression with weight the gap."""
        rows, size, n_levels = data.later, data.layout.space.size, len(data.layout.features)
        own, gap = weights.take(data.subject[rows], axis=1), data.gap[rows]
        n_inputs = self.n_inputs(data.layout)
        before, after = posterior.mean.take(rows - 1, axis=1), posterior.mean.take(rows, axis=1)
        learned = np.dstack(
            [before[..., n_levels:], (after - before)[..., :n_levels] / gap[:, None]]
        )
        moments = weighted_moments(
            own * gap, (self.interval_inputs(data), rows), (learned, np.arange(len(rows)))
        )
        slope = np.eye(size - n_levels, 2 * size, n_levels)
        change = np.eye(n_levels, 2 * size, size) - np.eye(n_levels, 2 * size)
        slopes, rates = slice(n_inputs, -n_levels), slice(-n_levels, None)
        cross = change @ posterior.pair_spread(rows, own) @ slope.T
        moments[:, rates, slopes] += cross
        moments[:, slopes, rates] += cross.mT
        moments[:, slopes, slopes] += posterior.spread(rows, own * gap)[:, n_levels:, n_levels:]
        moments[:, rates, rates] += change @ posterior.pair_spread(rows, own / gap) @ change.T
        first = self.first_moments(data, posterior, weights)
        return {"initial": first, "drift": moments, "count": own.sum(axis=1)}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        fit, n_inputs = Regression(self.prior).fit, self.n_inputs(layout)
        initial, spread = fit(statistics["initial"], n_inputs)
        drift, diffusion = fit(statistics["drift"], params["drift"].shape[2], statistics["count"])
        return {"initial": initial, "initial noise": spread, "drift": drift, "diffusion": diffusion}

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        prior = Regression(self.prior).log_prior
        first = prior(params["initial"], params["initial noise"])
        return first + prior(params["drift"], params["diffusion"])

    def n_free(self, layout: Layout) -> int:
        n_levels, n_inputs = len(layout.features), self.n_inputs(layout)
        rank, count = layout.space.size - n_levels, Regression().n_free
        # The slopes can be mixed, rescaled and shifted without changing the likelihood.
        unidentified = rank * (rank + 1)
        return count(n_inputs, layout.space.size) + count(n_inputs + rank, n_levels) - unidentified

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        """Levels and yearly rates at the first visit, which unlike the slopes are identified."""
        features, regressors = layout.features, layout.regressors_of(self.covariates)
        n_levels, n_inputs = len(features), self.n_inputs(layout)
        mixing, spread = params["drift"][..., n_inputs:], params["initial noise"]
        rates = params["drift"][..., :n_inputs] + mixing @ params["initial"][:, n_levels:]
        levels = params["initial"][:, :n_levels]
        level, on_level = units.regression_in_units(levels, features, regressors)
        rate, on_rate = units.regression_in_units(rates, features, regressors)
        vector, matrix = ("cluster", "feature"), ("cluster", "feature", "other_feature")
        covariances = {
            "level_covariance": spread[:, :n_levels, :n_levels],
            "rate_covariance": mixing @ spread[:, n_levels:, n_levels:] @ mixing.mT,
            "rate_level_covariance": mixing @ spread[:, n_levels:, :n_levels],
            "diffusion": params["diffusion"],
        }
        variables: dict[str, Any] = {
            "level": (vector, level),
            "rate": (vector, rate - layout.center),
        }
        variables |= {
            name: (matrix, units.covariance_in_units(each, features))
            for name, each in covariances.items()
        }
        coords = dict.fromkeys(matrix[1:], layout.names)
        if regressors:
            variables["level_effect"] = (*vector, "transition_covariate"), on_level
            variables["rate_effect"] = (*vector, "transition_covariate"), on_rate
            # What a later change in a covariate, such as growing older, does to the rate.
            drift = params["drift"][..., :n_inputs]
            on_later = units.regression_in_units(drift, features, regressors)[1]
            variables["rate_change"] = (*vector, "transition_covariate"), on_later
            coords["transition_covariate"] = [each.label for each in regressors]
        return xr.Dataset(variables, coords)


def _distinct_gaps(data: Visits) -> tuple[Floats, Ints]:
    gaps, index = np.unique(data.gap, return_inverse=True)
    return gaps, index
