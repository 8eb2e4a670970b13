"""The personalized hidden Markov model (Zhang and others, 2024)."""

from typing import Literal

import attrs

from cohortpath.model.model import Model
from cohortpath.model.options import names
from cohortpath.model.preset import Preset


@attrs.frozen(kw_only=True)
class PersonalizedHMM(Preset):
    """A hidden Markov model in which each subject has their own offsets.

    Attributes:
        n_states: The number of states.
        covariance: The noise across features.
        covariates: Covariates that shift the means.
        input: A covariate, such as a dose, with an effect in each state and for each subject.
        step: Years in a step; by default the median gap. "visit" is one step a visit.
        paper: Follow the published procedure instead of the sound defaults.
    """

    n_states: int = 10
    covariance: Literal["diagonal", "tied", "full"] = "diagonal"
    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    input: str | None = None
    step: float | Literal["visit"] | None = None
    paper: bool = False

    def model(self) -> Model:
        variance = "shared" if self.paper else "per-feature"
        published = [{"name": "drop-sparse", "max_missing": 0.3}, "impute"]
        return self.compose(
            {"name": "variational-em", "n_starts": 6, "tol": 1e-4},
            dynamics={
                "name": "markov",
                "n_states": self.n_states,
                "step": "visit" if self.paper and self.step is None else self.step,
            },
            emission={
                "name": "personalized-gaussian",
                "covariance": self.covariance,
                "covariates": self.covariates,
                "input": self.input,
                "offset_variance": variance,
                "response_variance": variance,
            },
            transforms=published if self.paper else [],
            returners=not self.paper,
        )
