"""The contracts for dynamics and emissions with Gaussian states."""

from abc import abstractmethod
from typing import ClassVar

from cohortpath.model.family import Family
from cohortpath.model.gaussian.family import GAUSSIAN
from cohortpath.model.gaussian.posterior import Initial, Moves, Readout
from cohortpath.model.parts import Dynamics, Emission, Params
from cohortpath.model.visits import Visits


class GaussianDynamics(Dynamics):
    """A state that moves linearly. `statistics` gets a `GaussianPosterior`.

    Any measured features are the state's leading coordinates.
    """

    family: ClassVar[Family] = GAUSSIAN

    @abstractmethod
    def initial(self, params: Params, data: Visits) -> Initial:
        """The state at each subject's first visit."""

    @abstractmethod
    def transitions(self, params: Params, data: Visits) -> Moves:
        """The move across each interval. A gap of zero must move nobody."""


class LinearEmission(Emission):
    """Features that are linear in the state. `statistics` gets a `GaussianPosterior`."""

    family: ClassVar[Family] = GAUSSIAN

    @abstractmethod
    def readout(self, params: Params, data: Visits) -> Readout:
        """How the state shows at each visit."""
