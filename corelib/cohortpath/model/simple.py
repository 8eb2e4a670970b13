"""An emission from only its parameters, a log-density and a sampler."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from cohortpath.arrays import Floats, Ints
from cohortpath.model.ascent import step_uphill
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Column, Layout
from cohortpath.model.parts import Joined, Local, Params, Statistics, batch_size
from cohortpath.model.visits import Visits

Constraint = Literal["real", "positive", "probability"]

# Each constraint's map from the real line, and its inverse.
_LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "real": (np.copy, np.copy),
    "positive": (lambda free: np.exp(np.clip(free, -25, 50)), np.log),
    "probability": (lambda free: expit(np.clip(free, -25, 25)), logit),
}
_MOST_STEPS = 30


class SimpleEmission(DiscreteEmission):
    """Features that are independent given the state, each with its own parameters in each state.

    Give `parameters`, `log_density` and `draw`. They work element by element, on values in the
    user's units, and never meet a missing cell or the batch. `estimate` is an optional speed-up.
    """

    parameters: ClassVar[dict[str, Constraint]]

    @abstractmethod
    def log_density(self, values: Floats, *args: Any, **parameters: Any) -> Floats:
        """The log-density or log-probability of `values`, broadcast against the parameters."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, *args: Any, **parameters: Any) -> Floats:
        """One value for each element of the parameters."""

    def estimate(self, values: Floats, weights: Floats) -> dict[str, Floats] | None:
        """Optional. Each parameter's (states,) maximiser for (n,) values, (n, states) weights."""
        return None

    def rescale(self, column: Column, values: Floats, measured: bool) -> tuple[float, float]:
        return 0.0, 1.0

    def neutral(self, n_batch: int, layout: Layout) -> Params:
        shape = n_batch, layout.space.size, len(layout.features)
        usual = {
            "real": [column.mean for column in layout.features],
            "positive": [column.sd for column in layout.features],
            "probability": 0.5,
        }
        return {name: np.full(shape, usual[kind]) for name, kind in self.parameters.items()}

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        evidence = np.zeros((batch_size(params), data.n_visits, data.layout.space.size))
        for feature, seen in enumerate(data.observed.T):
            # Scores and counts repeat, so each distinct value is evaluated once.
            values, index = np.unique(data.values[seen, feature], return_inverse=True)
            own = {name: params[name][:, None, :, feature] for name in self.parameters}
            evidence[:, seen] += self.log_density(values[:, None], **own)[:, index]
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
        for feature, column in enumerate(statistics["values"].rows[0].T):
            order = np.argsort(column)[: (~np.isnan(column)).sum()]
            values, starts = np.unique(column[order], return_index=True)
            if not len(values):
                continue
            for member, own in enumerate(statistics["weights"].rows):
                weights = np.add.reduceat(own[order], starts)
                before = {name: params[name][member, :, feature] for name in self.parameters}
                for name, best in self._best(before, values, weights).items():
                    used = weights.sum(axis=0) > 1e-10
                    updated[name][member, used, feature] = best[used]
        return updated

    def n_free(self, layout: Layout) -> int:
        n_living = layout.space.size - layout.space.mortal
        return len(self.parameters) * n_living * len(layout.features)

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        variables = {name: (("cluster", "state", "feature"), each) for name, each in params.items()}
        return xr.Dataset(variables, {"feature": layout.names})

    def _best(self, before: Params, values: Floats, weights: Floats) -> Params:
        links = {name: _LINKS[kind] for name, kind in self.parameters.items()}
        with np.errstate(all="ignore"):
            if (closed := self.estimate(values, weights)) is not None:
                # Through the link and back, which keeps a rate of zero just inside its range.
                return {name: to(back(closed[name])) for name, (to, back) in links.items()}

        def constrained(free: Floats) -> Params:
            return {name: to(free[:, i]) for i, (name, (to, _)) in enumerate(links.items())}

        def objective(free: Floats) -> Floats:
            return (weights * self.log_density(values[:, None], **constrained(free))).sum(axis=0)

        point = np.column_stack([back(before[name]) for name, (_, back) in links.items()])
        units = np.array(
            [np.ptp(values) or 1 if kind == "real" else 1 for kind in self.parameters.values()]
        )
        for _ in range(_MOST_STEPS):
            previous, point = point, step_uphill(objective, point, _newton(objective, point, units))
            if np.abs((point - previous) / units).max() < 1e-3:
                break
        return constrained(point)


def _newton(objective: Callable[[Floats], Floats], point: Floats, units: Floats) -> Floats:
    """An uphill step for each row of `point`, from finite differences in `units`."""
    width, size = 1e-4, point.shape[1]
    nudges = width * np.diag(units)
    middle = objective(point)[:, None]
    up = np.column_stack([objective(point + nudge) for nudge in nudges]) - middle
    down = np.column_stack([objective(point - nudge) for nudge in nudges]) - middle
    curvature = (up + down)[:, :, None] * np.eye(size)
    for i, j in combinations(range(size), 2):
        both = objective(point + nudges[i] + nudges[j]) - middle[:, 0]
        curvature[:, i, j] = curvature[:, j, i] = both - up[:, i] - up[:, j]
    strengths, axes = np.linalg.eigh(np.nan_to_num(curvature) / width**2)
    along = np.einsum("sij,si->sj", axes, np.nan_to_num(up - down) / (2 * width))
    step = np.einsum("sij,sj->si", axes, along / (np.abs(strengths) + 1e-9))
    return units * step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1)
