"""The preset for forecasts."""

import attrs

from cohortpath.model.model import Model
from cohortpath.model.options import names
from cohortpath.model.preset import Preset


@attrs.frozen(kw_only=True)
class LatentCourse(Preset):
    """A level and a slope behind each feature, in continuous time, with clusters chosen by BIC.

    Attributes:
        covariates: Covariates that act on the levels and on the rates.
        rank: The most ways in which people's slopes differ.
    """

    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    rank: int = 2

    def model(self) -> Model:
        return self.compose(
            {"name": "em", "n_starts": 2, "tol": 2e-3},
            dynamics={"name": "linear-sde", "covariates": self.covariates, "rank": self.rank},
            emission="linear-gaussian",
            transforms=[{"name": "normalise", "only_bounded": True}],
            select=None if self.n_clusters else {"n_clusters": [1, 2, 3], "by": "bic"},
        )
