"""What a model knows of its training cohort's columns, and of its own state."""

from collections.abc import Iterable
from functools import cached_property

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.feature import Feature

AGE = "age"


@attrs.frozen
class Column:
    """A feature as it was in training. Parts see `(value - center) / scale`.

    Attributes:
        feature: Its declaration, with the direction of worsening always filled in.
        mean: The training mean, wild values apart.
        sd: The training standard deviation, wild values apart; never zero.
        resolution: The width that its commonest value stands for: 1 for a whole-number score.
    """

    feature: Feature
    mean: float
    sd: float
    resolution: float
    center: float = 0.0
    scale: float = 1.0

    @property
    def name(self) -> str:
        return self.feature.name


@attrs.frozen
class Regressor:
    """A numeric covariate, or one level of a categorical one. Parts see it standardised.

    Attributes:
        levels: All the levels seen in training. The first has no regressor.
    """

    covariate: str
    level: str | None
    center: float
    scale: float
    levels: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate}={self.level}"


@attrs.frozen
class Space:
    """The latent state, as the dynamics define it.

    Attributes:
        names: One for each discrete state, or for each coordinate of a Gaussian state.
        ordered: Whether the discrete states' numbers mean something, so must not be sorted.
        mortal: Whether the last discrete state is death, in which nothing is measured.
        tracks_features: Whether the leading Gaussian coordinates are the features without noise.
    """

    names: tuple[str, ...]
    ordered: bool = False
    mortal: bool = False
    tracks_features: bool = False

    @property
    def size(self) -> int:
        return len(self.names)


@attrs.frozen(slots=False)
class Layout:
    """The columns of the packed data.

    Attributes:
        features: What the emission explains.
        measured: The features that are readings of the state itself, explained by the dynamics.
        regressors: The covariates that any part uses.
        space: The latent state.
    """

    features: tuple[Column, ...]
    measured: tuple[Column, ...]
    regressors: tuple[Regressor, ...]
    space: Space

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.measured + self.features}

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.features]

    @cached_property
    def center(self) -> Floats:
        return np.array([column.center for column in self.features])

    @cached_property
    def scale(self) -> Floats:
        return np.array([column.scale for column in self.features])

    @cached_property
    def variance_floor(self) -> Floats:
        return variance_floor(self.features)

    @cached_property
    def ageing(self) -> Floats:
        """How much each regressor grows in a year."""
        return np.array([(each.label == AGE) / each.scale for each in self.regressors])

    def positions(self, covariates: Iterable[str]) -> list[int]:
        """Where the regressors made from these covariates are."""
        return [
            position
            for name in covariates
            for position, regressor in enumerate(self.regressors)
            if regressor.covariate == name
        ]

    def regressors_of(self, covariates: Iterable[str]) -> list[Regressor]:
        return [self.regressors[position] for position in self.positions(covariates)]


def variance_floor(columns: Iterable[Column]) -> Floats:
    """The variances below which a normal density would give one score a probability above 1."""
    widths = np.array([column.resolution / column.scale for column in columns])
    return np.maximum(widths**2 / (2 * np.pi), 1e-10)
