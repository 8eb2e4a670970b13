"""A composition and its training data, as engines see them: an E-step and an M-step."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import FitError, listing
from cohortpath.model.family import Batch
from cohortpath.model.limits import most_visits
from cohortpath.model.partition import subject_profiles
from cohortpath.model.parts import Dynamics, Emission, Generators, Local, Statistics, merge, take
from cohortpath.model.visits import Visits, evenly
from cohortpath.parallel import Threads, gather, stop_if_abandoned

# Chunks and groups depend on the problem alone, so the number of workers cannot change a sum.
_NUMBERS_A_CHUNK, _FEWEST_VISITS = 1_500_000, 2000
_NUMBERS_A_GROUP = 600_000
_MOST_START_SUBJECTS = 4000

# Given (starts, clusters, n) log-likelihoods, which it may overwrite, (starts, clusters) log
# weights and those n subjects' positions: each start's objective, and the subjects' weights.
Assign = Callable[[Floats, Floats, Ints], tuple[Floats, Floats]]


@attrs.frozen(eq=False)
class Estimate:
    """The parameters of some starts. Member `start * n_clusters + cluster` is in `batch`.

    Attributes:
        log_weights: (starts, clusters).
        local: The subjects' random effects, for each chunk of the training data.
    """

    batch: Batch
    log_weights: Floats
    local: tuple[Local, ...] = ()

    def take(self, starts: Ints) -> "Estimate":
        n_clusters = self.log_weights.shape[1]
        members = (starts[:, None] * n_clusters + np.arange(n_clusters)).ravel()
        local = tuple(take(each, members) for each in self.local)
        return Estimate(self.batch.take(members), self.log_weights[starts], local)

    def split(self) -> list["Estimate"]:
        """Each start by itself, without the random effects."""
        size = self.log_weights.shape[1]
        return [
            Estimate(self.batch.take(slice(start * size, (start + 1) * size)), weights[None])
            for start, weights in enumerate(self.log_weights)
        ]


@attrs.frozen(eq=False)
class Expectation:
    """An E-step's result.

    Attributes:
        objective: (starts,) in the user's units, with the log prior.
        sizes: (starts, clusters) the total weight of each cluster's subjects.
    """

    objective: Floats
    sizes: Floats
    dynamics: Statistics
    emission: Statistics
    local: tuple[Local, ...]


@attrs.frozen(eq=False)
class _Chunk:
    """Some subjects, as visits or, for the matrix-product path, as each part's design."""

    subjects: Ints
    data: Visits | None = None
    design: Floats | None = None
    n_dynamics_columns: int = 0


@attrs.frozen(eq=False, slots=False)
class Problem:
    """What is to be fitted. `log_jacobian` brings the objective into the user's units."""

    dynamics: Dynamics
    emission: Emission
    n_clusters: int
    data: Visits
    log_jacobian: float = 0.0

    @property
    def monotone(self) -> bool:
        return self.dynamics.monotone and self.emission.monotone

    @cached_property
    def profiles(self) -> Floats:
        """(subjects, columns) a complete, standardised summary of each subject."""
        return subject_profiles(self.data)

    def groups(self, n_starts: int) -> list[Ints]:
        """The starts in groups that are worth running as one batch."""
        size = max(
            len(chunk.subjects) if chunk.data is None else chunk.data.n_visits * self._cost
            for chunk in self._chunks
        )
        n_groups = -(-n_starts * self.n_clusters * size // _NUMBERS_A_GROUP)
        return np.array_split(np.arange(n_starts), min(n_groups, n_starts))

    def start(self, weights: Floats, rngs: Generators) -> Estimate:
        """First parameters, from (starts, clusters, subjects) weights and a generator a start."""
        subjects, data = self._start_sample
        own = weights.reshape(-1, weights.shape[2])[:, subjects]
        rngs = [rng for rng in rngs for _ in range(self.n_clusters)]
        params = self.dynamics.start(data, own, rngs), self.emission.start(data, own, rngs)
        log_weights = np.full(weights.shape[:2], -np.log(self.n_clusters))
        return Estimate(Batch(self.dynamics, self.emission, *params), log_weights)

    def expect(self, estimate: Estimate, assign: Assign) -> Expectation:
        positions = range(len(self._chunks))
        parts = gather(Threads(), self._expect_chunk, (estimate, assign), positions)
        local = tuple(part.pop("local") for part in parts)
        total = merge(parts)
        batch, layout = estimate.batch, self.data.layout
        prior = np.zeros(estimate.log_weights.size)
        prior += self.dynamics.log_prior(batch.dynamics_params, layout)
        prior += self.emission.log_prior(batch.emission_params, layout)
        prior = prior.reshape(-1, self.n_clusters).sum(axis=1)
        total["objective"] = total["objective"] + prior + self.log_jacobian
        return Expectation(**total, local=local)

    def maximise(self, estimate: Estimate, expectation: Expectation) -> Estimate:
        batch, layout = estimate.batch, self.data.layout
        dynamics = self.dynamics.update(batch.dynamics_params, expectation.dynamics, layout)
        emission = self.emission.update(batch.emission_params, expectation.emission, layout)
        log_weights = np.log(np.maximum(expectation.sizes / self.data.n_subjects, 1e-300))
        batch = Batch(self.dynamics, self.emission, dynamics, emission)
        return Estimate(batch, log_weights, expectation.local)

    @property
    def _cost(self) -> int:
        return self.dynamics.family.cost(self.data.layout)

    @cached_property
    def _start_sample(self) -> tuple[Ints, Visits]:
        subjects = evenly(self.data.n_subjects, _MOST_START_SUBJECTS)
        return subjects, self.data.take(subjects)

    @cached_property
    def _chunks(self) -> list[_Chunk]:
        chunks = []
        most = most_visits(self.dynamics, self.emission, self.data.layout, self.n_clusters)
        usual = max(_NUMBERS_A_CHUNK // self._cost, _FEWEST_VISITS)
        for subjects in self.data.split(usual, most):
            data = self.data.take(subjects)
            direct = np.zeros(len(subjects), dtype=bool)
            first = self.dynamics.design(data)
            if first is not None and (second := self.emission.design(data)) is not None:
                design = np.hstack([first, second])
                direct[:] = ~np.isnan(design).any(axis=1)
                if direct.any():
                    chunks.append(_Chunk(subjects[direct], None, design[direct], first.shape[1]))
            if not direct.all():
                chunks.append(_Chunk(subjects[~direct], self.data.take(subjects[~direct])))
        return chunks

    def _expect_chunk(self, given: tuple[Estimate, Assign], position: int) -> dict[str, Any]:
        stop_if_abandoned()
        (estimate, assign), chunk = given, self._chunks[position]
        batch, layout = estimate.batch, self.data.layout
        local = estimate.local[position] if estimate.local else {}
        if chunk.data is None:
            assert chunk.design is not None
            coefficients = [part.coefficients(params, layout) for part, params in batch.parts()]
            log_likelihood = np.hstack(coefficients) @ chunk.design.T
        else:
            posterior = self.dynamics.family.infer(batch, chunk.data, local)
            log_likelihood, local = posterior.log_likelihood.copy(), posterior.local
            refuse_impossible(log_likelihood, chunk.data)
        shape = (*estimate.log_weights.shape, -1)
        objective, weights = assign(
            log_likelihood.reshape(shape), estimate.log_weights, chunk.subjects
        )
        result = {
            "objective": objective,
            "sizes": weights @ np.ones(weights.shape[2]),
            "local": local,
        }
        weights = weights.reshape(log_likelihood.shape)
        if chunk.data is None:
            assert chunk.design is not None
            totals = np.split(weights @ chunk.design, [chunk.n_dynamics_columns], axis=1)
            for (part, _), own in zip(batch.parts(), totals, strict=True):
                result[part.kind] = part.design_statistics(own, layout)
        else:
            result |= batch.statistics(chunk.data, posterior, weights)
        return result


def refuse_impossible(log_likelihood: Floats, data: Visits) -> None:
    """Name the subjects whom no member of the (batch, subjects) array can explain."""
    impossible = (log_likelihood == -np.inf).all(axis=0)
    if impossible.any():
        raise FitError(
            f"The data of subject {listing(map(repr, data.subjects[impossible]))} are impossible "
            "under this model. Check them, allow the moves that they make, or allow for "
            "misclassification."
        )
