"""What dynamics and emissions have in common.

Parameters are dictionaries of arrays, never changed in place, whose leading axis is the batch:
one member for each start and cluster. Statistics are dictionaries too, and merge over subjects.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Array, Bools, Floats
from cohortpath.cohort.feature import Feature
from cohortpath.model.layout import Column, Layout, Space
from cohortpath.model.visits import Visits

if TYPE_CHECKING:
    from cohortpath.model.family import Family

Params = dict[str, Array]
Statistics = dict[str, Any]
# Each subject's random effects: arrays of (batch, subjects, ...). Empty where there are none.
Local = dict[str, Array]
Generators = Sequence[np.random.Generator]


@attrs.frozen(eq=False)
class Joined:
    """A statistic with no closed form: (batch or 1, rows, ...), merged by joining the rows."""

    rows: Array


def merge(parts: Sequence[Any]) -> Any:
    """The statistics of several groups of subjects as those of all of them."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, dict):
        return {name: merge([part[name] for part in parts]) for name in first}
    if isinstance(first, Joined):
        return Joined(np.concatenate([part.rows for part in parts], axis=1))
    return sum(parts[1:], first)


def take(params: Params, members: Any) -> Params:
    """Some members of the batch."""
    return {name: values[members] for name, values in params.items()}


def batch_size(params: Params) -> int:
    return len(next(iter(params.values())))


class Part(ABC):
    """Half of a model. Subclass one of the state families' classes, as a frozen attrs class."""

    kind: ClassVar[str]
    family: ClassVar["Family"]
    holds_training_rows: ClassVar[bool] = False

    @property
    def monotone(self) -> bool:
        """Whether `update` never lowers the objective. Only then is the part held to that."""
        return True

    def covariate_names(self) -> tuple[str, ...]:
        """The covariates that the part reads; by default its option `covariates`."""
        return getattr(self, "covariates", ())

    def prepare(self, data: Visits) -> Self:
        """The part with any defaults that come from the training data filled in."""
        return self

    @abstractmethod
    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        """First parameters. Member b has `rngs[b]`, and the subjects weighted by `weights[b]`."""

    @abstractmethod
    def statistics(
        self, params: Params, data: Visits, posterior: Any, weights: Floats
    ) -> Statistics:
        """What `update` needs, from the family's posterior and (batch, subjects) weights."""

    @abstractmethod
    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        """Parameters that raise the expected log-likelihood plus the log prior."""

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        """(batch,), up to a constant."""
        return 0.0

    @abstractmethod
    def n_free(self, layout: Layout) -> int:
        """The number of free parameters in one cluster."""

    @abstractmethod
    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        """The parameters by name and in the user's units, with the batch as `cluster`."""

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        """What a user should know about the final fit. `{state:2}` prints as that state's label."""
        return []

    def design(self, data: Visits) -> Floats | None:
        """Optional. (subjects, m) such that the log-likelihood is `design @ coefficients.T`.

        A subject for whom that does not hold has a NaN in their row.
        """
        return None

    def coefficients(self, params: Params, layout: Layout) -> Floats:
        """(batch, m), to go with `design`."""
        raise NotImplementedError

    def design_statistics(self, totals: Floats, layout: Layout) -> Statistics:
        """The statistics, from (batch, m) weighted sums of the rows of `design`."""
        raise NotImplementedError


class Dynamics(Part):
    """How the latent state starts and moves."""

    kind: ClassVar[str] = "dynamics"

    def measured_features(self) -> tuple[str, ...]:
        """The features that are readings of the state itself. They arrive as `data.state`."""
        return ()

    @abstractmethod
    def space(self, features: Sequence[Column], measured: Sequence[Column]) -> Space:
        """The state, given the emission's features and the measured ones."""


class Emission(Part):
    """How a state shows in the measurements."""

    kind: ClassVar[str] = "emission"

    def named_features(self) -> tuple[str, ...]:
        """The features that the options name, and that the cohort must therefore have."""
        return ()

    def refuses(self, feature: Feature) -> str | None:
        """Why the emission cannot explain `feature`, or None if it can."""
        return "it is categorical" if feature.levels else None

    def refuses_dynamics(self, dynamics: Dynamics) -> str | None:
        """Why the emission cannot go with these dynamics of its family, or None if it can."""
        return None

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        """The center and scale with which the parts should see a numeric feature."""
        return column.mean, column.sd

    def handles_heaps(self, feature: str) -> bool:
        """Whether many values at a floor or a ceiling are expected, and so need no note."""
        return False

    def censored_cells(self, data: Visits) -> Bools | None:
        """The cells whose evidence is a probability, which a change of units leaves alone."""
        return None

    @property
    def has_random_effects(self) -> bool:
        return False
