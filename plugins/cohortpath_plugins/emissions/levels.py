"""What the emissions for features with a few levels share."""

from abc import abstractmethod

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.family import choose
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Column, Layout
from cohortpath.model.marginals import Draws, Marginal
from cohortpath.model.options import between
from cohortpath.model.parts import Local, Params, Statistics, batch_size
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths.regression import JITTER

_GRID = (np.arange(1001) + 0.5) / 1001


@attrs.frozen(kw_only=True)
class Levels(DiscreteEmission):
    """Features that are independent in each state. Parameters and statistics are by feature.

    Attributes:
        prior: The visits' worth of data that each state spreads over the levels; 0 turns it off.
    """

    prior: float = attrs.field(default=1.0, validator=between(0, 1e6))

    @abstractmethod
    def table(self, parameters: Floats, column: Column, layout: Layout) -> Floats:
        """(batch, states, levels) probabilities, from one feature's parameters."""

    def values_of(self, column: Column) -> Floats:
        """What each level is recorded as."""
        return np.arange(len(column.feature.levels), dtype=float)

    def handles_heaps(self, feature: str) -> bool:
        return True

    def pseudo_count(self, column: Column) -> float:
        return max(self.prior, JITTER) / len(self.values_of(column))

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        found = np.zeros((batch_size(params), data.n_visits, data.layout.space.size))
        for table, codes in zip(self._tables(params, data.layout), self._codes(data), strict=True):
            # One more level, of probability 1, for a missing cell.
            logs = np.zeros((len(table), table.shape[2] + 1, table.shape[1]))
            with np.errstate(divide="ignore"):
                logs[:, :-1] = np.log(table.mT)
            found += logs.take(codes, axis=1)
        return found

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        """(batch, states, levels) expected counts."""
        weighted = posterior.weighted(data, weights).mT

        def indicators() -> list[Floats]:
            pairs = zip(data.layout.features, self._codes(data), strict=True)
            return [
                (codes[:, None] == np.arange(len(self.values_of(own)))) * 1.0
                for own, codes in pairs
            ]

        pairs = zip(data.layout.names, data.remember("indicators", indicators), strict=True)
        return {name: weighted @ each for name, each in pairs}

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        return sum(
            self.pseudo_count(column) * np.log(np.where(table > 0, table, 1)).sum(axis=(1, 2))
            for column, table in zip(layout.features, self._tables(params, layout), strict=True)
        )

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        pairs = zip(data.layout.features, self._tables(params, data.layout), strict=True)
        return np.column_stack(
            [self.values_of(own)[choose(table[0, state], rng)] for own, table in pairs]
        )

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        pairs = zip(data.layout.features, self._tables(params, data.layout), strict=True)
        return [Draws(self.values_of(own)[_even_draws(table)][:, None]) for own, table in pairs]

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        """Levels are numbered in their declared order; a feature with fewer has NaN beyond them."""
        tables = self._tables(params, layout)
        most_levels = max(table.shape[2] for table in tables)
        found = np.full((*tables[0].shape[:2], len(tables), most_levels), np.nan)
        for feature, table in enumerate(tables):
            found[:, :, feature, : table.shape[2]] = table
        coords = {"feature": layout.names, "level": np.arange(found.shape[3])}
        dims = "cluster", "state", "feature", "level"
        return xr.Dataset({"probability": (dims, found)}, coords)

    def _tables(self, params: Params, layout: Layout) -> list[Floats]:
        return [self.table(params[column.name], column, layout) for column in layout.features]

    def _codes(self, data: Visits) -> list[Ints]:
        """Each cell's nearest level; -1 where it is missing."""

        def find() -> list[Ints]:
            codes = []
            for column, cells in zip(data.layout.features, data.values.T, strict=True):
                values = self.values_of(column)
                nearest = np.searchsorted((values[1:] + values[:-1]) / 2, cells)
                codes.append(np.where(np.isnan(cells), -1, nearest))
            return codes

        return data.remember("codes", find)


def _even_draws(table: Floats) -> Ints:
    """(batch, states, draws) the levels at evenly spaced quantiles."""
    return (table.cumsum(axis=2)[..., :-1, None] < _GRID).sum(axis=2)
