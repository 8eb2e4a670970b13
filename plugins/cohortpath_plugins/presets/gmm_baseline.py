"""The MTM paper's comparison: clusters from first visits alone."""

from typing import Literal

import attrs

from cohortpath.model.model import Model
from cohortpath.model.preset import Preset


@attrs.frozen(kw_only=True)
class GMMBaseline(Preset):
    """A Gaussian mixture of first visits.

    Attributes:
        covariance: The noise across features.
    """

    covariance: Literal["diagonal", "full"] = "full"

    def model(self) -> Model:
        return self.compose(
            {"name": "em", "n_starts": 10, "tol": 1e-4},
            dynamics="static",
            emission={"name": "gaussian", "covariance": self.covariance},
            n_clusters=4,
            visits="first",
        )
