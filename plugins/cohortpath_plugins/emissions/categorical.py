"""Features with unordered levels, one of which may be a reading of the state."""

from typing import Self

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError
from cohortpath.model.layout import Column, Layout
from cohortpath.model.parts import Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions.levels import Levels


@attrs.frozen(kw_only=True)
class Categorical(Levels):
    """Features with declared levels, each with its own probabilities in each state.

    Attributes:
        reads_state: A feature whose levels are the states, in order.
        misclassified: Whether that reading can be wrong, or the [true, read] pairs in which it can.
    """

    reads_state: str | None = None
    misclassified: bool | tuple[tuple[int, int], ...] = False

    def named_features(self) -> tuple[str, ...]:
        return (self.reads_state,) if self.reads_state else ()

    def refuses(self, feature: Feature) -> str | None:
        return None if feature.levels else "it has no declared `levels`"

    def prepare(self, data: Visits) -> Self:
        if self.misclassified and not self.reads_state:
            raise ConfigError("`misclassified` needs `reads_state`.")
        if self.reads_state:
            space = data.layout.space
            n_levels = len(data.layout.columns[self.reads_state].feature.levels)
            if n_levels not in (space.size, space.size - space.mortal):
                raise ConfigError(
                    f"{self.reads_state!r} has {n_levels} levels, so reading it as the state needs "
                    f"n_states = {n_levels}, not {space.size}."
                )
            listed = () if isinstance(self.misclassified, bool) else np.ravel(self.misclassified)
            if any(not 0 <= state < n_levels for state in listed):
                raise ConfigError(f"`misclassified` pairs states from 0 to {n_levels - 1}.")
        return self

    def state_reading(self, data: Visits) -> Floats | None:
        if not self.reads_state:
            return None
        return data.values[:, data.layout.names.index(self.reads_state)]

    def table(self, parameters: Floats, column: Column, layout: Layout) -> Floats:
        return parameters

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        nothing = dict.fromkeys(layout.names, np.zeros((n_batch, 1, 1)))
        return self.update({}, nothing, layout)

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        counts = {
            own.name: (statistics[own.name] + self.pseudo_count(own)) * self._possible(own, layout)
            for own in layout.features
        }
        return {name: each / each.sum(axis=2, keepdims=True) for name, each in counts.items()}

    def n_free(self, layout: Layout) -> int:
        living = slice(layout.space.size - layout.space.mortal)
        return sum(
            int((self._possible(own, layout)[living].sum(axis=1) - 1).sum())
            for own in layout.features
        )

    def _possible(self, column: Column, layout: Layout) -> Floats:
        """(states, levels) 1 where the level can be seen."""
        shape = layout.space.size, len(column.feature.levels)
        if column.name != self.reads_state:
            return np.ones(shape)
        possible, n_living = np.eye(*shape), shape[0] - layout.space.mortal
        if self.misclassified is True:
            possible[:n_living, :n_living] = 1
        elif self.misclassified:
            possible[tuple(np.transpose(self.misclassified))] = 1
        # Death, where it is not one of the levels, is never seen beside one.
        possible[shape[1] :] = 1
        return possible
