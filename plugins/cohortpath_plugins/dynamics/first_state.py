"""What the Gaussian dynamics share: a first state that is linear in covariates."""

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.model.gaussian.parts import GaussianDynamics
from cohortpath.model.gaussian.posterior import GaussianPosterior, Initial
from cohortpath.model.layout import Layout
from cohortpath.model.options import between, names
from cohortpath.model.parts import Params
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths.regression import weighted_moments, with_ones


@attrs.frozen(kw_only=True)
class NormalStart(GaussianDynamics):
    """Dynamics whose parameters include "initial" coefficients and "initial noise".

    Attributes:
        covariates: Covariates that act on the first state and on its change.
        prior: The strength of the weak priors; 0 turns them off.
    """

    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    prior: float = attrs.field(default=1.0, validator=between(0, 1e6))

    def n_inputs(self, layout: Layout) -> int:
        return 1 + len(layout.positions(self.covariates))

    def first_inputs(self, data: Visits) -> Floats:
        """(subjects, inputs)."""
        return data.remember(
            "first", lambda: with_ones(data.covariates(self.covariates)[data.first])
        )

    def interval_inputs(self, data: Visits) -> Floats:
        """(visits, inputs) for the interval that ends at each."""
        return data.remember("during", lambda: with_ones(data.interval_covariates(self.covariates)))

    def initial(self, params: Params, data: Visits) -> Initial:
        inputs = self.first_inputs(data) if self.covariates else np.ones((1, 1))
        return Initial(inputs @ params["initial"].mT, params["initial noise"])

    def first_moments(self, data: Visits, posterior: GaussianPosterior, weights: Floats) -> Floats:
        inputs = self.first_inputs(data)
        everyone = np.arange(data.n_subjects)
        moments = weighted_moments(weights, (inputs, everyone), (posterior.mean, data.first))
        moments[:, inputs.shape[1] :, inputs.shape[1] :] += posterior.spread(data.first, weights)
        return moments

    def pair_moments(
        self, data: Visits, posterior: GaussianPosterior, rows: np.ndarray, weights: Floats
    ) -> Floats:
        """Of (inputs, previous state, state) at `rows`, with (batch, rows) weights."""
        inputs, mean = self.interval_inputs(data), posterior.mean
        moments = weighted_moments(weights, (inputs, rows), (mean, rows - 1), (mean, rows))
        moments[:, inputs.shape[1] :, inputs.shape[1] :] += posterior.pair_spread(rows, weights)
        return moments
