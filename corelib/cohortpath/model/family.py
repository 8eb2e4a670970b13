"""The contract for state families, which own filtering, smoothing and propagation."""

from abc import ABC, abstractmethod
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Marginal
from cohortpath.model.parts import Local, Params, Statistics, take
from cohortpath.model.visits import Visits


@attrs.frozen(eq=False)
class Batch:
    """Both parts, with the parameters of each member of a batch."""

    dynamics: Any
    emission: Any
    dynamics_params: Params
    emission_params: Params

    def parts(self) -> list[tuple[Any, Params]]:
        return [(self.dynamics, self.dynamics_params), (self.emission, self.emission_params)]

    def statistics(self, data: Visits, posterior: Any, weights: Floats) -> dict[str, Statistics]:
        """Each part's, by its kind."""
        return {
            part.kind: part.statistics(params, data, posterior, weights)
            for part, params in self.parts()
        }

    def take(self, members: Any) -> "Batch":
        dynamics, emission = (
            take(self.dynamics_params, members),
            take(self.emission_params, members),
        )
        return Batch(self.dynamics, self.emission, dynamics, emission)


@attrs.frozen(eq=False)
class Belief:
    """What a fitted model makes of some subjects.

    Each cluster may be split into hypotheses that exclude one another; `batch` and `posterior`
    then have one member for each cluster and hypothesis.

    Attributes:
        log_likelihood: (clusters, hypotheses, subjects).
    """

    batch: Batch
    data: Visits
    posterior: Any
    log_likelihood: Floats


class Family(ABC):
    """One kind of latent state."""

    name: str

    @abstractmethod
    def infer(self, batch: Batch, data: Visits, local: Local) -> Any:
        """The posterior, with `log_likelihood` (batch, subjects) and the next `local`."""

    def believe(self, batch: Batch, data: Visits) -> Belief:
        """Inference on subjects met for the first time."""
        posterior = self.infer(batch, data, {})
        return Belief(batch, data, posterior, posterior.log_likelihood[:, None])

    @abstractmethod
    def look_ahead(
        self, belief: Belief, subjects: Ints, years: Floats
    ) -> tuple[Floats, dict[str, Marginal]]:
        """Each feature `years` after each of `subjects`' last visits, as a mixture.

        Returns the (batch, queries, components) weights of being alive in each component, and
        each feature's distribution there.
        """

    @abstractmethod
    def sample(self, batch: Batch, data: Visits, rng: np.random.Generator) -> tuple[Visits, Ints]:
        """Empty visits filled in by a batch of one, and the rows at which the subject is seen."""

    @abstractmethod
    def cost(self, layout: Layout) -> int:
        """About how many numbers inference holds for each visit and member."""
