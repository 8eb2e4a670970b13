"""Different emissions for different features, independent of one another given the state."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.catalogue import build
from cohortpath.cohort.feature import Feature
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Column, Layout
from cohortpath.model.marginals import Marginal
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits


def _emission(spec: Any) -> Any:
    return build(DiscreteEmission, spec)  # type: ignore[type-abstract]


def _emissions(specs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _emission(spec) for name, spec in specs.items()}


@attrs.frozen(eq=False)
class _Group:
    """The features that have equal emissions. Its entries in a dictionary start with `prefix`."""

    prefix: str
    emission: DiscreteEmission
    layout: Layout
    columns: list[int]

    def own(self, joined: dict[str, Any]) -> dict[str, Any]:
        prefix = self.prefix
        return {
            name.removeprefix(prefix): each
            for name, each in joined.items()
            if name.startswith(prefix)
        }

    def marked(self, own: dict[str, Any]) -> dict[str, Any]:
        return {self.prefix + name: each for name, each in own.items()}

    def data(self, data: Visits) -> Visits:
        return data.remember(
            ("group", *self.columns), lambda: data.with_features(self.layout.names)
        )


@attrs.frozen(kw_only=True)
class ByFeature(DiscreteEmission):
    """Different emissions for different features of one model.

    Attributes:
        emissions: For each feature, its emission. Features with equal ones are modelled together.
        rest: The emission of every other feature.
    """

    emissions: dict[str, Any] = attrs.field(factory=dict, converter=_emissions)
    rest: Any = attrs.field(default="gaussian", converter=_emission)

    @property
    def monotone(self) -> bool:
        return all(each.monotone for each in self._members)

    @property
    def has_random_effects(self) -> bool:
        return any(each.has_random_effects for each in self._members)

    @property
    def holds_training_rows(self) -> bool:  # type: ignore[override]
        return any(each.holds_training_rows for each in self._members)

    def covariate_names(self) -> tuple[str, ...]:
        return tuple(name for each in self._members for name in each.covariate_names())

    def named_features(self) -> tuple[str, ...]:
        inner = (name for each in self._members for name in each.named_features())
        return (*self.emissions, *inner)

    def refuses(self, feature: Feature) -> str | None:
        return self._of(feature.name).refuses(feature)

    def handles_heaps(self, feature: str) -> bool:
        return self._of(feature).handles_heaps(feature)

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        return self._of(column.name).rescale(column, values, measured)

    def prepare(self, data: Visits) -> Self:
        emissions: dict[str, Any] = {}
        for group in self._groups(data.layout):
            emissions |= dict.fromkeys(group.layout.names, group.emission.prepare(group.data(data)))
        return attrs.evolve(self, emissions=emissions)

    def censored_cells(self, data: Visits) -> Bools:
        cells = np.zeros(data.values.shape, dtype=bool)
        for group in self._groups(data.layout):
            if (own := group.emission.censored_cells(group.data(data))) is not None:
                cells[:, group.columns] = own
        return cells

    def state_reading(self, data: Visits) -> Floats | None:
        readings = (
            group.emission.state_reading(group.data(data)) for group in self._groups(data.layout)
        )
        return next((reading for reading in readings if reading is not None), None)

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        return _joined({g: g.emission.neutral(n_batch, g.layout) for g in self._groups(layout)})

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        groups = self._groups(data.layout)
        parts = [g.emission.evidence(g.own(params), g.data(data), g.own(local)) for g in groups]
        return np.sum(parts, axis=0)

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        return {
            g.prefix: g.emission.statistics(
                g.own(params),
                g.data(data),
                attrs.evolve(posterior, local=g.own(posterior.local)),
                weights,
            )
            for g in self._groups(data.layout)
        }

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        groups = self._groups(layout)
        return _joined(
            {g: g.emission.update(g.own(params), statistics[g.prefix], g.layout) for g in groups}
        )

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        return sum(g.emission.log_prior(g.own(params), g.layout) for g in self._groups(layout))

    def n_free(self, layout: Layout) -> int:
        return sum(group.emission.n_free(group.layout) for group in self._groups(layout))

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        values = np.empty(data.values.shape)
        for g in self._groups(data.layout):
            values[:, g.columns] = g.emission.sample(g.own(params), g.data(data), state, rng)
        return values

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        found: dict[int, Marginal] = {}
        for g in self._groups(data.layout):
            own = g.emission.marginals(g.own(params), g.data(data), g.own(local))
            found |= zip(g.columns, own, strict=True)
        return [found[column] for column in range(len(found))]

    def local_update(self, params: Params, data: Visits, probability: Floats) -> Local:
        groups = self._personal(data.layout)
        return _joined(
            {g: g.emission.local_update(g.own(params), g.data(data), probability) for g in groups}
        )

    def divergence(self, params: Params, data: Visits, local: Local) -> Floats:
        groups = self._personal(data.layout)
        parts = [g.emission.divergence(g.own(params), g.data(data), g.own(local)) for g in groups]
        return np.sum(parts, axis=0)

    def describe_local(self, local: Local, layout: Layout) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for group in self._personal(layout):
            for name, own in group.emission.describe_local(group.own(local), group.layout).items():
                whole = found.setdefault(name, np.zeros((*own.shape[:2], len(layout.features))))
                whole[..., group.columns] = own
        return found

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        """A parameter is NaN for the features whose emission has no such parameter."""
        described = [g.emission.describe(g.own(params), g.layout) for g in self._groups(layout)]
        merged = xr.merge(described, join="outer", compat="no_conflicts")
        return merged.reindex(feature=layout.names)

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        return [
            note
            for g in self._groups(data.layout)
            for note in g.emission.notes(g.own(params), g.data(data), statistics[g.prefix])
        ]

    @property
    def _members(self) -> list[DiscreteEmission]:
        return [*self.emissions.values(), self.rest]

    def _of(self, feature: str) -> DiscreteEmission:
        return self.emissions.get(feature, self.rest)

    def _groups(self, layout: Layout) -> Iterator[_Group]:
        emissions = [self._of(name) for name in layout.names]
        for first, emission in enumerate(emissions):
            columns = [column for column, other in enumerate(emissions) if other == emission]
            if columns[0] == first:
                features = tuple(layout.features[each] for each in columns)
                own = attrs.evolve(layout, features=features)
                yield _Group(f"{first}/", emission, own, columns)

    def _personal(self, layout: Layout) -> list[_Group]:
        return [group for group in self._groups(layout) if group.emission.has_random_effects]


def _joined(parts: dict[_Group, dict[str, Any]]) -> dict[str, Any]:
    return {name: each for group, own in parts.items() for name, each in group.marked(own).items()}
