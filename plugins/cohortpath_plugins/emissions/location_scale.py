"""What the normal emissions and their relatives share: a mean and a noise in each state."""

from typing import Any

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.gaussian.family import draw_noise
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Marginal, Normal
from cohortpath.model.options import between
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths import matrices, units
from cohortpath_plugins.maths.regression import (
    JITTER,
    PRIOR_PRECISION,
    PRIOR_VARIANCE,
    Regression,
    with_ones,
)


@attrs.frozen(kw_only=True)
class LocationScale(DiscreteEmission):
    """Parameters are "mean", (batch, states, features, inputs), and "noise".

    The inputs are 1, then those with an effect for each state, then those whose effect the states
    share. Statistics are weighted sums of the products of inputs and values, and their "count".

    Attributes:
        prior: The strength of the weak priors; 0 turns them off, and the variance floor too.
    """

    prior: float = attrs.field(default=1.0, validator=between(0, 1e6))

    @property
    def noise_kind(self) -> str:
        return "diagonal"

    def state_covariates(self) -> tuple[str, ...]:
        return ()

    def inputs(self, data: Visits) -> Floats:
        return data.remember("inputs", lambda: with_ones(data.covariates(self.covariate_names())))

    def n_own(self, layout: Layout) -> int:
        """How many inputs have an effect for each state."""
        return 1 + len(layout.positions(self.state_covariates()))

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        shape = n_batch, layout.space.size, len(layout.features)
        n_inputs = 1 + len(layout.positions(self.covariate_names()))
        noise = np.ones(shape)
        if self.noise_kind != "diagonal":
            noise = noise[..., None] * np.eye(shape[2])
        return {"mean": np.zeros((*shape, n_inputs)), "noise": noise}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        """The states' own coefficients, then the shared ones, then the noise."""
        strength, n_own, mean = max(self.prior, JITTER), self.n_own(layout), params["mean"].copy()
        inputs = statistics["inputs"] + strength * PRIOR_PRECISION * np.eye(mean.shape[-1])
        cross = statistics["cross"]

        def unexplained() -> Floats:
            return cross - np.einsum("...ij,...j->...i", inputs, mean)

        inverse = matrices.invert(inputs[..., :n_own, :n_own])[0]
        mean[..., :n_own] += np.einsum("...ij,...j->...i", inverse, unexplained()[..., :n_own])
        if mean.shape[-1] > n_own:
            shared = inputs[..., n_own:, n_own:], unexplained()[..., n_own:]
            mean[..., n_own:] += _shared_step(self._precision(params), *shared)[:, None]
        count, explained = statistics["count"] + strength, cross + unexplained()
        if self.noise_kind == "diagonal":
            residual = statistics["squares"] - (mean * explained).sum(axis=-1)
            noise = (np.maximum(residual, 0) + strength * PRIOR_VARIANCE) / count
            floor = layout.variance_floor * bool(self.prior)
            return {"mean": mean, "noise": np.maximum(noise, floor)}
        residual = statistics["squares"] - mean @ explained.mT
        residual = (residual + residual.mT) / 2 + strength * PRIOR_VARIANCE * np.eye(mean.shape[2])
        if self.noise_kind == "tied":
            residual, count = residual.sum(1, keepdims=True), count.sum(1, keepdims=True)
        noise = residual / count
        if self.prior:
            noise = matrices.at_least(noise, layout.variance_floor)
        return {"mean": mean, "noise": np.broadcast_to(noise, params["noise"].shape).copy()}

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        mean, noise = params["mean"], params["noise"]
        if not self.prior:
            return 0.0
        if self.noise_kind != "diagonal":
            return np.sum(Regression(self.prior).log_prior(mean, noise), axis=1)
        size = PRIOR_PRECISION * (mean**2).sum(axis=-1) + PRIOR_VARIANCE
        return -self.prior / 2 * (size / noise + np.log(noise)).sum(axis=(1, 2))

    def n_free(self, layout: Layout) -> int:
        n_states, n_features = layout.space.size - layout.space.mortal, len(layout.features)
        n_own, pairs = self.n_own(layout), n_features * (n_features + 1) // 2
        n_shared = 1 + len(layout.positions(self.covariate_names())) - n_own
        noise = {"diagonal": n_states * n_features, "tied": pairs, "full": n_states * pairs}
        return n_features * (n_states * n_own + n_shared) + noise[self.noise_kind]

    def means(self, params: Params, data: Visits, state: Ints) -> Floats:
        """(visits, features) for a batch of one."""
        return np.einsum("vfi,vi->vf", params["mean"][0, state], self.inputs(data))

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        values = self.means(params, data, state)
        if self.noise_kind == "diagonal":
            return values + np.sqrt(params["noise"][0, state]) * rng.standard_normal(values.shape)
        for own, covariance in enumerate(params["noise"][0]):
            values[state == own] += draw_noise(covariance[None], (state == own).sum(), rng)
        return values

    def variances(self, params: Params) -> Floats:
        """(batch, states, features)."""
        noise = params["noise"]
        return noise if self.noise_kind == "diagonal" else matrices.diagonal(noise)

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        inputs = self.inputs(data) if self.covariate_names() else np.ones((1, 1))
        mean, variance = params["mean"], self.variances(params)
        return [
            Normal(inputs @ mean[:, :, feature].mT, variance[:, None, :, feature])
            for feature in range(len(data.layout.features))
        ]

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        regressors, n_own = layout.regressors_of(self.covariate_names()), self.n_own(layout)
        mean, slopes = units.regression_in_units(params["mean"], layout.features, regressors)
        dims = "cluster", "state", "feature"
        variables: dict[str, Any] = {
            "mean": (dims, mean),
            "sd": (dims, np.sqrt(self.variances(params)) * layout.scale),
        }
        coords = {"feature": layout.names}
        if self.noise_kind != "diagonal":
            covariance = units.covariance_in_units(params["noise"], layout.features)
            variables["covariance"] = (*dims, "other_feature"), covariance
            coords["other_feature"] = layout.names
        if n_own > 1:
            variables["input_effect"] = dims, slopes[..., 0]
        if shared := regressors[n_own - 1 :]:
            effects = slopes[:, 0, :, n_own - 1 :]
            variables["covariate_effect"] = ("cluster", "feature", "covariate"), effects
            coords["covariate"] = [each.label for each in shared]
        for own_dims, values in variables.values():
            # Nothing is measured in death, so its values would be the prior's.
            if layout.space.mortal and "state" in own_dims:
                values[:, -1] = np.nan
        return xr.Dataset(variables, coords)

    def _precision(self, params: Params) -> Floats:
        if self.noise_kind == "diagonal":
            return np.eye(params["noise"].shape[2]) / params["noise"][..., None]
        return matrices.invert(params["noise"])[0]


def _shared_step(precision: Floats, inputs: Floats, unexplained: Floats) -> Floats:
    """(batch, features, inputs) by generalised least squares over all the states."""
    n_batch, _, n_features, n_inputs = unexplained.shape
    inputs = np.broadcast_to(inputs, (*unexplained.shape, n_inputs))
    normal = np.einsum("bkfg,bkfij->bfigj", precision, inputs)
    right = (precision @ unexplained).sum(axis=1).reshape(n_batch, -1, 1)
    inverse = matrices.invert(normal.reshape(n_batch, n_features * n_inputs, -1))[0]
    return (inverse @ right).reshape(n_batch, n_features, n_inputs)
