"""A linear read-out of a Gaussian state: y = H z + B u + noise."""

from typing import Literal

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats
from cohortpath.model.gaussian.parts import LinearEmission
from cohortpath.model.gaussian.posterior import GaussianPosterior, Readout
from cohortpath.model.layout import Column, Layout
from cohortpath.model.options import between, names
from cohortpath.model.parts import Generators, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths import matrices, missing, units
from cohortpath_plugins.maths.components import leading_axes
from cohortpath_plugins.maths.regression import (
    Regression,
    quadratic_form,
    weighted_moments,
    with_ones,
)


@attrs.frozen(kw_only=True)
class LinearReadout(LinearEmission):
    """A linear read-out of a Gaussian state, with normal noise.

    Where the dynamics keep a level for each feature, each feature reads its own level.

    Attributes:
        covariance: The noise across features.
        covariates: Covariates that shift the features.
        intercept: Whether the read-out adds a constant.
        ridge: A penalty on the coefficients, in place of their prior.
        scaling: "paper" puts measured states in [0.1, 1] and leaves the features as they are.
        prior: The strength of the weak priors; 0 turns them off.
    """

    covariance: Literal["full", "diagonal"] = "full"
    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    intercept: bool = True
    ridge: float = attrs.field(default=0.0, validator=between(0, 1e6))
    scaling: Literal["standard", "paper"] = "standard"
    prior: float = attrs.field(default=1.0, validator=between(0, 1e6))

    @property
    def monotone(self) -> bool:
        return not self.ridge

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        if self.scaling == "standard":
            return column.mean, column.sd
        scale = (np.nanmax(values) - np.nanmin(values)) / 0.9 or 1.0
        return (np.nanmin(values) - 0.1 * scale, scale) if measured else (0.0, 1.0)

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        layout = data.layout
        n_features, size, n_measured = len(layout.features), layout.space.size, len(layout.measured)
        read = np.zeros((n_features, self._n_inputs(layout) + size))
        if layout.space.tracks_features:
            read[:, -size:] = np.eye(n_features, size)
        else:
            means = [column.mean for column in layout.features]
            read[:, 0] = (means - layout.center) / layout.scale
            if size > n_measured and n_features:
                read[:, n_measured - size :] = leading_axes(data, size - n_measured)
        noise = np.diag([0.3 * (column.sd / column.scale) ** 2 for column in layout.features])
        noise = noise.reshape(n_features, n_features)
        return {
            "read": np.tile(read, (len(rngs), 1, 1)),
            "noise": np.tile(noise, (len(rngs), 1, 1)),
        }

    def readout(self, params: Params, data: Visits) -> Readout:
        n_inputs = self._n_inputs(data.layout)
        inputs = self._inputs(data) if self.covariates else np.ones((1, 1))
        offset = inputs @ params["read"][..., :n_inputs].mT
        return Readout(params["read"][..., n_inputs:], offset, params["noise"])

    def statistics(
        self, params: Params, data: Visits, posterior: GaussianPosterior, weights: Floats
    ) -> Statistics:
        inputs, own = self._inputs(data), weights.take(data.subject, axis=1)
        blocks, corner = (inputs, posterior.mean, data.values), inputs.shape[1]
        if data.complete:
            rows, state = np.arange(data.n_visits), slice(corner, corner + data.layout.space.size)
            moments = weighted_moments(own, *((block, rows) for block in blocks))
            moments[:, state, state] += posterior.spread(rows, own)
            return {"moments": moments}
        spread = missing.Spread(posterior.covariance, posterior.slots, corner)
        cells = missing.Cells.of(
            data, blocks, params["read"][:, None], params["noise"][:, None], spread
        )
        return {"moments": missing.completed_moments(cells, own[..., None])[:, 0]}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        regression, moments = self._regression(layout), statistics["moments"]
        n_features, width = params["read"].shape[1:]
        if not layout.space.tracks_features:
            read, noise = regression.fit(moments, width)
            return {"read": read, "noise": noise}
        # The levels' loadings are fixed, so regress what they leave on the covariates alone.
        n_inputs, n_columns = self._n_inputs(layout), width + n_features
        rest = np.eye(n_features, n_columns, width) - np.eye(n_features, n_columns, n_inputs)
        change = np.vstack([np.eye(n_inputs, n_columns), rest])
        effects, noise = regression.fit(change @ moments @ change.T, n_inputs)
        return {
            "read": np.concatenate([effects, params["read"][..., n_inputs:]], axis=2),
            "noise": noise,
        }

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        learned = params["read"][..., : self._n_learned(layout)]
        return Regression(self.prior).log_prior(learned, params["noise"])

    def n_free(self, layout: Layout) -> int:
        return self._regression(layout).n_free(self._n_learned(layout), len(layout.features))

    def design(self, data: Visits) -> Floats | None:
        if data.layout.space.size > len(data.layout.measured):
            return None
        rows = np.hstack([self._inputs(data), data.state, data.values])
        return data.by_subject(matrices.outer_products(rows))

    def coefficients(self, params: Params, layout: Layout) -> Floats:
        return quadratic_form(params["read"], params["noise"])

    def design_statistics(self, totals: Floats, layout: Layout) -> Statistics:
        size = self._n_inputs(layout) + layout.space.size + len(layout.features)
        return {"moments": matrices.unfolded(totals, size)}

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        state = [*layout.measured, *[None] * (layout.space.size - len(layout.measured))]
        regressors = layout.regressors_of(self.covariates)
        intercept, slopes = units.regression_in_units(
            params["read"], layout.features, [*regressors, *state]
        )
        noise = units.covariance_in_units(params["noise"], layout.features)
        vector = "cluster", "feature"
        described = xr.Dataset(
            {"noise_covariance": ((*vector, "other_feature"), noise)},
            dict.fromkeys(("feature", "other_feature"), layout.names),
        )
        if not layout.space.tracks_features:
            described["intercept"] = vector, intercept
            described["loading"] = (*vector, "state"), slopes[..., len(regressors) :]
            described["state"] = list(layout.space.names)
        if regressors:
            described["covariate_effect"] = (*vector, "covariate"), slopes[..., : len(regressors)]
            described["covariate"] = [each.label for each in regressors]
        return described

    def _regression(self, layout: Layout) -> Regression:
        intercept = self.intercept and not layout.space.tracks_features
        independent = self.covariance == "diagonal"
        return Regression(self.prior, self.ridge, intercept, layout.variance_floor, independent)

    def _n_inputs(self, layout: Layout) -> int:
        return 1 + len(layout.positions(self.covariates))

    def _n_learned(self, layout: Layout) -> int:
        return self._n_inputs(layout) + (0 if layout.space.tracks_features else layout.space.size)

    def _inputs(self, data: Visits) -> Floats:
        return data.remember("read-out inputs", lambda: with_ones(data.covariates(self.covariates)))
