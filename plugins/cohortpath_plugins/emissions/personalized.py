"""Normal features with subject random effects: mu[k] + r[i] + (v[k] + m[i]) d + noise[k]."""

from typing import Literal, Self

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import ConfigError, listing
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Marginal, Normal
from cohortpath.model.parts import Generators, Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions.gaussian import Gaussian

Variance = Literal["per-feature", "shared"] | float
_LEAST = 1e-14
# An effect whose variance is under this share of the noise's is taken to be absent.
_BOUNDARY = 0.02


@attrs.frozen(kw_only=True)
class PersonalizedGaussian(Gaussian):
    """Normal features with each subject's own offsets, and their own response to an input.

    Attributes:
        offset_variance: The offsets' prior variance: learned "per-feature", learned and "shared",
            or fixed at a share of each feature's training variance.
        input: A covariate, such as a dose, with an effect in each state and for each subject.
        response_variance: The same as `offset_variance`, for the subjects' responses to `input`.
    """

    offset_variance: Variance = "per-feature"
    input: str | None = None
    response_variance: Variance = "per-feature"

    def __attrs_post_init__(self) -> None:
        for option in (self.offset_variance, self.response_variance):
            fixed = not isinstance(option, str) and 0 <= option < np.inf
            if not (fixed or option in ("per-feature", "shared")):
                raise ConfigError(
                    "A variance is 'per-feature', 'shared' or a number, zero or more."
                )
        if self.input in self.covariates:
            raise ConfigError(f"{self.input!r} cannot be both the `input` and one of `covariates`.")

    @property
    def has_random_effects(self) -> bool:
        return True

    def state_covariates(self) -> tuple[str, ...]:
        return (self.input,) if self.input else ()

    def covariate_names(self) -> tuple[str, ...]:
        return self.state_covariates() + self.covariates

    def prepare(self, data: Visits) -> Self:
        if self.input and self.n_own(data.layout) != 2:
            raise ConfigError(f"The `input` {self.input!r} must be numeric or have two levels.")
        return self

    def inputs(self, data: Visits) -> Floats:
        """The input is scaled but not centred: at a dose of zero nobody responds."""

        def uncentred() -> Floats:
            inputs = super(PersonalizedGaussian, self).inputs(data).copy()
            for regressor in data.layout.regressors_of(self.state_covariates()):
                inputs[:, 1] += regressor.center / regressor.scale
            return inputs

        return data.remember("uncentred inputs", uncentred)

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        effects = np.full((n_batch, self.n_own(layout), len(layout.features)), 0.05)
        return super().neutral(n_batch, layout) | {"effects": self._constrained(effects)}

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        """Small effects at first, so that the states take what they can explain."""
        params = super().start(data, weights, rngs)
        noise = self.variances(params).mean(axis=1, keepdims=True)
        effects = np.ones(params["effects"].shape) * noise / 5
        return params | {"effects": self._constrained(effects)}

    def local_update(self, params: Params, data: Visits, probability: Floats) -> Local:
        return self.noise.effects(params, data, self.inputs(data), probability, params["effects"])

    def divergence(self, params: Params, data: Visits, local: Local) -> Floats:
        prior = params["effects"].reshape(len(params["effects"]), -1)
        scaled = (_second_moments(local) @ (1 / prior)[..., None])[..., 0]
        constant = np.log(prior).sum(axis=1, keepdims=True) - prior.shape[1]
        return (scaled + constant - local["log determinant"]) / 2

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        found = super().statistics(params, data, posterior, weights)
        if posterior.local:
            found["effects"] = weights[:, None] @ _second_moments(posterior.local)
            found["subjects"] = weights.sum(axis=1)[:, None, None]
        return found

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        effects = params["effects"]
        if "effects" in statistics:
            subjects = statistics["subjects"]
            learned = statistics["effects"].reshape(effects.shape) / (subjects + _LEAST)
            effects = self._constrained(np.where(subjects > 1e-6, learned, effects))
        return super().update(params, statistics, layout) | {"effects": effects}

    def n_free(self, layout: Layout) -> int:
        counts: dict[Variance, int] = {"per-feature": len(layout.features), "shared": 1}
        return super().n_free(layout) + sum(counts.get(option, 0) for option in self._options)

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        spread = np.sqrt(params["effects"][0])
        effects = spread * rng.standard_normal((data.n_subjects, *spread.shape))
        own = np.einsum("vi,vif->vf", self.inputs(data)[:, : len(spread)], effects[data.subject])
        return super().sample(params, data, state, rng) + own

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        own, covariance = self.inputs(data)[:, : len(self._options)], local["covariance"]
        if self.covariance != "diagonal":
            covariance = np.einsum("bnifjf->bnijf", covariance)
        shifts = np.einsum("ni,bnif->fbn", own, local["mean"])[..., None]
        spreads = np.einsum("ni,nj,bnijf->fbn", own, own, covariance)[..., None]
        return [
            Normal(common.mean + shift, common.variance + spread)  # type: ignore[union-attr]
            for common, shift, spread in zip(
                super().marginals(params, data, {}), shifts, spreads, strict=True
            )
        ]

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        spreads = self._in_units(np.sqrt(params["effects"]), layout)
        own = {f"{name}_sd": (("cluster", "feature"), each) for name, each in spreads.items()}
        return super().describe(params, layout).assign(own)

    def describe_local(self, local: Local, layout: Layout) -> dict[str, Floats]:
        return self._in_units(local["mean"], layout)

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        by_state = statistics["count"][0].reshape(data.layout.space.size, -1).sum(axis=1)
        noise = np.average(self.variances(params)[0], axis=0, weights=by_state + _LEAST)
        features = np.array(data.layout.names)
        absent = params["effects"][0] < _BOUNDARY * noise
        return [
            f"The {name} variance is at or near zero for {listing(features[own])}: these data "
            "show no such subject effect."
            for name, own, option in zip(
                ("offset", "response"), absent, self._options, strict=False
            )
            if own.any() and isinstance(option, str)
        ]

    @property
    def _options(self) -> tuple[Variance, ...]:
        return (self.offset_variance, self.response_variance)[: 1 + bool(self.input)]

    def _constrained(self, variances: Floats) -> Floats:
        constrained = variances.copy()
        for effect, option in enumerate(self._options):
            if option != "per-feature":
                shared = variances[:, effect].mean(axis=1, keepdims=True)
                constrained[:, effect] = shared if option == "shared" else option
        return np.maximum(constrained, _LEAST)

    def _in_units(self, effects: Floats, layout: Layout) -> dict[str, Floats]:
        """(..., effects, features) by name."""
        found = {"offset": effects[..., 0, :] * layout.scale}
        for regressor in layout.regressors_of(self.state_covariates()):
            found["response"] = effects[..., 1, :] * layout.scale / regressor.scale
        return found


def _second_moments(local: Local) -> Floats:
    return (local["mean"] ** 2 + local["variance"]).reshape(*local["mean"].shape[:2], -1)
