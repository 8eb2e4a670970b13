"""What the Markov chains share: their structure, their first state and death."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.errors import ConfigError, listing
from cohortpath.model.discrete.parts import DiscreteDynamics
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Column, Layout, Space
from cohortpath.model.options import MAX_STATES, between, names
from cohortpath.model.parts import Generators, Joined, Params, Statistics
from cohortpath.model.visits import Visits, distinct_rows
from cohortpath_plugins.maths import rates
from cohortpath_plugins.maths.regression import JITTER, with_ones
from cohortpath_plugins.maths.units import scales

# At strength 1, how many times each first state and each move is counted before any data.
PSEUDO_COUNT = 0.1


class Intervals(NamedTuple):
    """The distinct intervals, in groups that have the same covariates.

    Attributes:
        design: (groups, 1 + covariates).
        starts: Group h has the intervals `starts[h]` to `starts[h + 1]`.
        group: (intervals,).
        length: (intervals,) in steps or in years.
        dead: (intervals,) 1 if it is known to end in death, 0 if known not to, else -1.
        of_visit: (visits,) the interval that ends at each.
    """

    design: Floats
    starts: Ints
    group: Ints
    length: Floats
    dead: Floats
    of_visit: Ints


@attrs.frozen(kw_only=True, slots=False)
class Chain(DiscreteDynamics):
    """A Markov chain over states numbered from 0.

    Attributes:
        n_states: The number of states, death included.
        structure: The moves allowed: "free", "forward" (to any higher state) or [from, to] pairs.
        absorbing: States that nobody leaves.
        death: A categorical feature whose last level means dead, such as the one that
            `as_feature("death")` makes. The last state is then death.
        covariates: Covariates that act on the moves.
        initial_covariates: Covariates that act on the first state.
        prior: The strength of the weak priors; 0 turns them off.
    """

    n_states: int = attrs.field(default=4, validator=between(1, MAX_STATES))
    structure: Literal["free", "forward"] | tuple[tuple[int, int], ...] = "free"
    absorbing: tuple[int, ...] = ()
    death: str | None = None
    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    initial_covariates: tuple[str, ...] = attrs.field(default=(), converter=names)
    prior: float = attrs.field(default=1.0, validator=between(0, 1e6))

    def __attrs_post_init__(self) -> None:
        if isinstance(self.structure, str) and self.structure not in ("free", "forward"):
            raise ConfigError("`structure` is 'free', 'forward' or a list of [from, to] pairs.")
        listed = () if isinstance(self.structure, str) else np.ravel(self.structure)
        for state in (*listed, *self.absorbing):
            if not 0 <= state < self.n_states:
                raise ConfigError(f"There is no state {state}: they are 0 to {self.n_states - 1}.")
        if self.death and self.n_states < 2:
            raise ConfigError("With `death`, `n_states` counts death too, so must be at least 2.")

    @cached_property
    def allowed(self) -> Bools:
        """(from, to) the changes of state that can happen."""
        allowed = np.full((self.n_states, self.n_states), isinstance(self.structure, str))
        if self.structure == "forward":
            allowed = np.triu(allowed)
        elif not isinstance(self.structure, str):
            allowed[tuple(np.reshape(self.structure, (-1, 2)).T.astype(int))] = True
        allowed[[*self.absorbing, *[-1] * bool(self.death)]] = False
        return allowed & ~np.eye(self.n_states, dtype=bool)

    @property
    @abstractmethod
    def moves(self) -> tuple[Ints, Ints]:
        """The origin and the destination of each move that has coefficients."""

    @abstractmethod
    def first_moves(self, data: Visits) -> Floats:
        """(moves,) intercepts to start from."""

    @abstractmethod
    def move_statistics(self, params: Params, data: Visits, gradient: Floats) -> Statistics:
        """With at least "counts", (batch, groups, moves), from the gradient in the tables."""

    @abstractmethod
    def update_moves(self, params: Params, design: Floats, statistics: Statistics) -> Floats:
        """The moves' coefficients. `design` ends with a row for the prior's pseudo-counts."""

    @abstractmethod
    def moves_prior(self, params: Params) -> Floats:
        """(batch,) the log prior of the intercepts, at strength 1."""

    @abstractmethod
    def lengths(self, data: Visits) -> Floats:
        """(visits,) the length of the interval that ends at each."""

    def covariate_names(self) -> tuple[str, ...]:
        return self.covariates + self.initial_covariates

    def measured_features(self) -> tuple[str, ...]:
        return (self.death,) if self.death else ()

    def space(self, features: Sequence[Column], measured: Sequence[Column]) -> Space:
        if self.death and len(measured[0].feature.levels) < 2:
            raise ConfigError(
                f"`death` must name a categorical feature, and {self.death!r} is not."
            )
        ordered = self.structure != "free" or bool(self.absorbing)
        return Space(tuple(map(str, range(self.n_states))), ordered, mortal=bool(self.death))

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        on_first, on_moves = self._n_inputs(data.layout)
        first = np.zeros((len(rngs), self._n_living, on_first))
        moves = np.zeros((len(rngs), len(self.moves[0]), on_moves))
        moves[..., 0] = self.first_moves(data)
        return {"initial": first, "moves": moves}

    def initial(self, params: Params, data: Visits) -> Floats:
        design = self._first_design(data)
        found = np.zeros((len(params["initial"]), len(design), self.n_states))
        found[..., : self._n_living] = rates.shares(params["initial"], design, self._one_choice)
        if self.death and (dead := _deaths(data, data.first) == 1).any():
            return found * ~dead[:, None]
        return found

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        design = self._first_design(data)
        first = posterior.probability.take(data.first, axis=1)[..., : self._n_living]
        first = first * weights[..., None] if len(design) > 1 else weights[:, None] @ first
        found = self.move_statistics(params, data, posterior.gradient(weights))
        found |= {
            "first": first,
            "first design": design[None],
            "design": self.intervals(data).design[None],
        }
        return {name: Joined(rows) for name, rows in found.items()}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        rows = {name: joined.rows for name, joined in statistics.items()}
        first = self.with_prior(rows["first"], PSEUDO_COUNT)
        design = _with_origin(rows["first design"][0])
        initial = rates.fit_shares(params["initial"], design, first, self._one_choice, self.prior)
        moves = self.update_moves(params, _with_origin(rows["design"][0]), rows)
        return {"initial": initial, "moves": moves}

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        if not self.prior:
            return 0.0
        logits = params["initial"][..., 0]
        log_shares = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        first = PSEUDO_COUNT * log_shares.sum(axis=1)
        slopes = sum(rates.slope_prior(each, self.prior) for each in params.values())
        return self.prior * (first + self.moves_prior(params)) + slopes

    def n_free(self, layout: Layout) -> int:
        on_first, on_moves = self._n_inputs(layout)
        return (self._n_living - 1) * on_first + int(self.allowed.sum()) * on_moves

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        first = params["initial"]
        probability = np.zeros((len(first), self.n_states))
        at_mean = np.eye(1, first.shape[2])
        probability[:, : self._n_living] = rates.shares(first, at_mean, self._one_choice)[:, 0]
        described = xr.Dataset({"initial_probability": (("cluster", "state"), probability)})
        if regressors := layout.regressors_of(self.initial_covariates):
            effect = np.full((*probability.shape, len(regressors)), np.nan)
            slopes = first[..., 1:]
            effect[:, : self._n_living] = slopes - slopes.mean(axis=1, keepdims=True)
            by_state = "cluster", "state", "initial_covariate"
            described["initial_effect"] = by_state, effect / scales(regressors)
            described["initial_covariate"] = [each.label for each in regressors]
        if regressors := layout.regressors_of(self.covariates):
            effect = self.as_matrices(params["moves"][..., 1:].mT).transpose(0, 2, 3, 1)
            effect = (effect - np.einsum("biic->bic", effect)[:, :, None]) / scales(regressors)
            dims = "cluster", "state", "to_state", "transition_covariate"
            described["transition_effect"] = dims, np.where(self.allowed[..., None], effect, np.nan)
            described["transition_covariate"] = [each.label for each in regressors]
        return described

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        counts = self.as_matrices(statistics["counts"].rows.sum(axis=1))[0]
        unseen = [
            f"{{state:{i}}} to {{state:{j}}}" for i, j in np.argwhere(self.allowed & (counts < 0.5))
        ]
        note = f"The data hold no move from state {listing(unseen)}, so those rest on the prior."
        return [note] if unseen else []

    def intervals(self, data: Visits) -> Intervals:
        def find() -> Intervals:
            rows = data.later if len(data.later) else data.first[:1]
            covariates = data.interval_covariates(self.covariates)[rows]
            dead = _deaths(data, rows) if self.death else np.full(len(rows), -1.0)
            examples, group = distinct_rows(covariates)
            table = np.column_stack([group, self.lengths(data)[rows], dead])
            kinds, index = distinct_rows(table)
            order = np.argsort(group[kinds], kind="stable")
            of_visit = np.zeros(data.n_visits, dtype=np.int64)
            of_visit[rows] = np.argsort(order)[index]
            group, length, dead = np.ascontiguousarray(table[kinds[order]].T)
            starts = np.searchsorted(group, np.arange(len(examples) + 1))
            design = with_ones(covariates[examples])
            return Intervals(design, starts, group.astype(np.int64), length, dead, of_visit)

        return data.remember("intervals", find)

    def agreeing_with_deaths(self, tables: Floats, intervals: Intervals) -> Floats:
        """Zero, in place, the destinations that the death feature rules out."""
        if self.death:
            tables[:, intervals.dead == 1, :, :-1] = 0
            tables[:, intervals.dead == 0, :, -1] = 0
        return tables

    def as_matrices(self, by_move: Floats) -> Floats:
        """(..., moves) as (..., from, to)."""
        matrices = np.zeros((*by_move.shape[:-1], self.n_states, self.n_states))
        matrices[..., *self.moves] = by_move
        return matrices

    def with_prior(self, rows: Floats, pseudo: float | Floats) -> Floats:
        """(batch, rows, outcomes) with one more row, of the prior's amounts."""
        extra = np.full((len(rows), 1, rows.shape[2]), max(self.prior, JITTER) * pseudo)
        return np.concatenate([rows, extra], axis=1)

    @property
    def _n_living(self) -> int:
        return self.n_states - bool(self.death)

    @property
    def _one_choice(self) -> Ints:
        return np.zeros(self._n_living, dtype=np.int64)

    def _n_inputs(self, layout: Layout) -> tuple[int, int]:
        """For the first state and for the moves: an intercept, and the covariates' regressors."""
        first, moves = map(layout.positions, (self.initial_covariates, self.covariates))
        return 1 + len(first), 1 + len(moves)

    def _first_design(self, data: Visits) -> Floats:
        """(subjects or 1, 1 + covariates)."""
        if not data.layout.positions(self.initial_covariates):
            return np.ones((1, 1))
        return with_ones(data.covariates(self.initial_covariates)[data.first])


def _deaths(data: Visits, rows: Ints) -> Floats:
    """1 where the death feature says dead, 0 where it says alive, and -1 where it is missing."""
    last_level = len(data.layout.measured[0].feature.levels) - 1
    return np.where(np.isnan(data.state[rows, 0]), -1.0, data.state[rows, 0] == last_level)


def _with_origin(design: Floats) -> Floats:
    return np.concatenate([design, np.eye(1, design.shape[1])])
