"""An emission from only its parameters, a log-density and a sampler."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import product
from typing import Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.catalogue import registry
from cohortpath.errors import FitError, PluginError, suggest
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Column, Layout
from cohortpath.model.newton import maximise
from cohortpath.model.parts import Joined, Local, Params, Statistics, batch_size
from cohortpath.model.visits import Visits, evenly

Constraint = Literal["real", "positive", "probability"]

# Each constraint's map from the real line, and its inverse.
_LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "real": (np.copy, np.copy),
    "positive": (lambda free: np.exp(np.clip(free, -50, 50)), np.log),
    "probability": (lambda free: expit(np.clip(free, -25, 25)), logit),
}
_MOST_TRIED = 2000  # distinct values on which first guesses are compared
_ALL_BUT = 0.99


class SimpleEmission(DiscreteEmission):
    """Features that are independent given the state, each with its own parameters in each state.

    Give `parameters`, `log_density` and `draw`. They work element by element, on values in the
    user's units, and never meet a missing cell or the batch. `estimate` is an optional speed-up.
    """

    parameters: ClassVar[dict[str, Constraint]]

    def __init_subclass__(cls) -> None:
        for name, kind in getattr(cls, "parameters", {}).items():
            if kind not in _LINKS:
                raise PluginError(
                    f"{cls.__name__}: {name!r} cannot be {kind!r}. {suggest(kind, _LINKS)}"
                )

    @abstractmethod
    def log_density(self, values: Floats, *args: Any, **parameters: Any) -> Floats:
        """The log-density or log-probability of `values`, broadcast against the parameters.

        It is minus infinity or NaN for a value that cannot occur, which is then refused.
        """

    @abstractmethod
    def draw(self, rng: np.random.Generator, *args: Any, **parameters: Any) -> Floats:
        """One value for each element of the parameters."""

    def estimate(self, values: Floats, weights: Floats) -> dict[str, Floats] | None:
        """Optional. Each parameter's (states,) maximiser for (n,) values, (n, states) weights."""
        return None

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        return 0.0, 1.0

    def prepare(self, data: Visits) -> Self:
        """Refuse, before any fitting, the values that no guess at the parameters allows."""
        for feature, column in enumerate(data.layout.features):
            values = _distinct(data, feature)[0]
            impossible = np.ones(len(values), dtype=bool)
            for guess in self._guesses(column):
                logs = self._logs(values[impossible], guess[None])
                impossible[impossible] = ~np.isfinite(logs[:, 0])
                if not impossible.any():
                    break
            self._refuse(impossible, data, feature)
        return self

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        first = np.array([self._guesses(column)[0] for column in layout.features])
        shape = n_batch, layout.space.size, len(layout.features)
        return {name: np.full(shape, own) for name, own in self._named(first).items()}

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        evidence = np.zeros((batch_size(params), data.n_visits, data.layout.space.size))
        for feature, seen in enumerate(data.observed.T):
            values, index = _distinct(data, feature)
            own = {name: params[name][:, None, :, feature] for name in self.parameters}
            with np.errstate(all="ignore"):
                logs = self.log_density(values[:, None], **own)
            # NaN and an infinite density both spread through `max`.
            self._refuse(~np.isfinite(logs.max(axis=(0, 2))), data, feature)
            evidence[:, seen] += logs[:, index]
        return evidence

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        own = {name: params[name][0, state] for name in self.parameters}
        return np.asarray(self.draw(rng, **own), dtype=float)

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        weighted = posterior.weighted(data, weights)
        return {"values": Joined(data.values[None]), "weights": Joined(weighted)}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        updated = {name: values.copy() for name, values in params.items()}
        # (visits, members x states): each state of each member is a problem of its own.
        every = np.hstack(list(statistics["weights"].rows))
        counted = every.sum(axis=1) > 0
        for feature, cells in enumerate(statistics["values"].rows[0].T):
            order = np.argsort(cells)[: (~np.isnan(cells)).sum()]
            order = order[counted[order]]
            values, starts = np.unique(cells[order], return_index=True)
            if not len(values):
                continue
            weights = np.add.reduceat(every[order], starts)
            before = self._free({name: own[..., feature].ravel() for name, own in params.items()})
            best = self._updated(before, layout.features[feature], values, weights)
            for name, found in self._named(best).items():
                updated[name][..., feature] = found.reshape(-1, layout.space.size)
        return updated

    def n_free(self, layout: Layout) -> int:
        n_living = layout.space.size - layout.space.mortal
        return len(self.parameters) * n_living * len(layout.features)

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        variables = {name: (("cluster", "state", "feature"), each) for name, each in params.items()}
        return xr.Dataset(variables, {"feature": layout.names})

    def _updated(self, before: Floats, column: Column, values: Floats, weights: Floats) -> Floats:
        """(states, parameters) on the real line, as `before` is."""
        guesses, point, totals = self._guesses(column), before.copy(), weights.sum(axis=0)
        fresh = np.flatnonzero(np.isclose(before, guesses[0], 1e-12).all(axis=1))
        if len(fresh):
            # The neutral guess may be far off, so a state with too little data borrows some.
            thin = fresh[weights[:, fresh].max(axis=0) >= _ALL_BUT * totals[fresh]]
            weights[:, thin] += (1 + totals[thin] / 10) / len(values)
            point[fresh] = self._likeliest(guesses, values, weights[:, fresh])
        if len(used := np.flatnonzero(weights.sum(axis=0) > 1e-10)):
            point[used] = self._best(point[used], values, weights[:, used])
        return point

    def _best(self, point: Floats, values: Floats, weights: Floats) -> Floats:
        shares = weights / weights.sum(axis=0)

        def objective(states: Ints, free: Floats) -> Floats:
            own = shares[:, states]
            return np.einsum("ns,ns->s", own, np.where(own > 0, self._logs(values, free), 0))

        with np.errstate(all="ignore"):
            closed = self.estimate(values, weights)
        if closed is not None:
            best = self._free(closed)
        else:
            real = np.array([kind == "real" for kind in self.parameters.values()])
            best = maximise(objective, point, np.where(real, np.ptp(values) + np.abs(point) + 1, 1))
        kept = np.isnan(best).sum(axis=1) > 0
        # A density, unlike a probability, would grow without end on a state with just one value.
        if len(narrow := np.flatnonzero(shares.max(axis=0) > _ALL_BUT)):
            kept[narrow] |= ~(objective(narrow, best[narrow]) <= 1e-9)
        return np.where(kept[:, None], point, best)

    def _guesses(self, column: Column) -> Floats:
        """(guesses, parameters): a parameter may be a location, a scale, a rate or a shape."""
        mean, sd = abs(column.mean) or 1.0, column.sd
        usual: dict[str, Any] = {
            "real": [column.mean, np.log(mean), 0.0],
            "positive": np.log([sd, mean, 1, 1 / mean, sd / mean, sd**2 / mean, (mean / sd) ** 2]),
            "probability": [0.0],
        }
        return np.array(list(product(*(usual[kind] for kind in self.parameters.values()))))

    def _likeliest(self, guesses: Floats, values: Floats, weights: Floats) -> Floats:
        some = evenly(len(values), _MOST_TRIED)
        logs = np.nan_to_num(self._logs(values[some], guesses), nan=-1e200, posinf=-1e200)
        return guesses[((weights[some] + 1e-12).T @ np.maximum(logs, -1e200)).argmax(axis=1)]

    def _logs(self, values: Floats, free: Floats) -> Floats:
        """(values, rows of `free`)."""
        with np.errstate(all="ignore"):
            return self.log_density(values[:, None], **self._named(free))

    def _named(self, free: Floats) -> Params:
        kinds = enumerate(self.parameters.items())
        return {name: _LINKS[kind][0](free[:, position]) for position, (name, kind) in kinds}

    def _free(self, named: Params) -> Floats:
        with np.errstate(all="ignore"):
            links = self.parameters.items()
            return np.column_stack([_LINKS[kind][1](named[name]) for name, kind in links])

    def _refuse(self, impossible: Bools, data: Visits, feature: int) -> None:
        """Name the first of a feature's distinct values that is `impossible`."""
        if impossible.any():
            values, index = _distinct(data, feature)
            rows = np.flatnonzero(data.observed[:, feature])[impossible[index]]
            raise FitError(
                f"{data.layout.names[feature]!r} has {len(rows):,} value(s) that the emission "
                f"{registry.name_of(self)!r} cannot give, such as {values[impossible][0]:g}. If "
                "that is a code, list it under `missing`; if not, leave the feature out with "
                "`features` or give it another emission."
            )


def _distinct(data: Visits, feature: int) -> tuple[Floats, Ints]:
    """Scores and counts repeat, so each distinct value is evaluated once."""
    return data.remember(
        ("distinct values", feature),
        lambda: np.unique(data.values[data.observed[:, feature], feature], return_inverse=True),
    )
