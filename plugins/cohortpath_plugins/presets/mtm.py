"""Multimodal trajectory modelling (Burkhart and others, 2024)."""

import attrs

from cohortpath.errors import ConfigError
from cohortpath.model.model import Model
from cohortpath.model.options import names, optional_names
from cohortpath.model.preset import Preset


@attrs.frozen(kw_only=True)
class MTM(Preset):
    """A mixture of linear-Gaussian state space models, with biomarkers as the state.

    Attributes:
        states: The features that are the state, such as amyloid and grey matter.
        observations: The features that read it out; by default all the others.
        covariates: Covariates that act on the state.
        step: Years in a step; by default the median gap.
        paper: Follow the published procedure instead of the sound defaults.
    """

    states: tuple[str, ...] = attrs.field(converter=names, validator=attrs.validators.min_len(1))
    observations: tuple[str, ...] | None = attrs.field(default=None, converter=optional_names)
    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    step: float | None = None
    paper: bool = False

    def model(self) -> Model:
        if self.observations is not None and self.features is not None:
            raise ConfigError("Give `observations` or `features`, not both.")
        if both := set(self.states) & set(self.observations or ()):
            raise ConfigError(f"{both.pop()!r} cannot be both a state and an observation.")
        linear = {"name": "linear-gaussian"}
        dynamics = {"states": self.states, "covariates": self.covariates, "step": self.step}
        if not self.paper:
            return self.compose(
                {"name": "hard-em", "n_starts": 50, "max_iter": 200, "tol": 1e-4},
                dynamics=linear | dynamics,
                emission=linear,
                features=self.observations,
                n_clusters=4,
            )
        published = linear | {"intercept": False, "ridge": 1.0, "prior": 0.0}
        return self.compose(
            {"name": "hard-em", "n_starts": 1001, "max_iter": 100, "tol": 1e-9, "init": "random"},
            dynamics=published | dynamics | {"step": "visit" if self.step is None else self.step},
            emission=published | {"scaling": "paper"},
            features=self.observations,
            n_clusters=4,
            health_index="likelihood",
            returners=False,
        )
