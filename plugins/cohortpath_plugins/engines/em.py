"""The one EM loop, with its restarts, and the engines that share it."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.engine import Engine, Run, Status
from cohortpath.model.options import MAX_STARTS, between
from cohortpath.model.problem import Estimate, Problem
from cohortpath.parallel import Executor, gather, single_threaded_blas
from cohortpath_plugins.engines import assignment

# A fall of less than this for each visit is rounding.
_ROUNDING = 1e-7
_STATUSES = Status.COLLAPSED, Status.DECREASED, Status.CONVERGED, Status.OUT_OF_ITERATIONS


@attrs.frozen(kw_only=True)
class EM(Engine):
    """Expectation-maximisation, from several starts.

    Attributes:
        n_starts: How many starts to try; just one where nothing about a start is random.
        max_iter: The most iterations in a start.
        tol: A start has converged when its objective has less than this to gain for each visit.
        init: After a k-means start, "random" assigns subjects to clusters at random, and "centres"
            alternates that with groups around random subjects.
    """

    default: ClassVar[bool] = True

    n_starts: int = attrs.field(default=10, validator=between(1, MAX_STARTS))
    max_iter: int = attrs.field(default=500, validator=between(1, 1_000_000))
    tol: float = attrs.field(default=1e-6, validator=between(0, 1e6))
    init: assignment.Init = "centres"

    def assign(self, scores: Floats, log_weights: Floats, subjects: Ints) -> tuple[Floats, Floats]:
        return assignment.soft(scores, log_weights, subjects)

    def too_small(self, sizes: Floats) -> np.ndarray:
        """Which starts must stop, from their (starts, clusters) sizes."""
        return np.zeros(len(sizes), dtype=bool)

    def fit(self, problem: Problem, seed: int, executor: Executor) -> list[Run]:
        n_starts = self.n_starts if self.n_starts > 1 and _starts_differ(problem) else 1
        groups = gather(executor, _run_group, (self, problem, seed), problem.groups(n_starts))
        return [run for group in groups for run in group]

    def run(self, problem: Problem, starts: Ints, seed: int) -> list[Run]:
        """These starts as one batch, from which each drops out when it ends."""
        estimate, n_visits = self._first_estimate(problem, starts, seed), problem.data.n_visits
        active, runs = np.arange(len(starts)), {}
        previous, last_gain = np.full(len(starts), -np.inf), np.full(len(starts), np.inf)
        histories: list[Floats] = []
        while len(active):
            expectation = problem.expect(estimate, self.assign)
            histories.append(np.full(len(starts), np.nan))
            histories[-1][active] = objective = expectation.objective
            gain = (objective - previous) / n_visits
            reasons = np.array(
                [
                    ~np.isfinite(objective) | self.too_small(expectation.sizes),
                    (gain < -_ROUNDING) & problem.monotone,
                    _still_to_gain(gain, last_gain) < self.tol,
                    np.full(len(active), len(histories) == self.max_iter),
                ]
            )
            ended = reasons.any(axis=0)
            if ended.any():
                history, done = np.array(histories).T, np.flatnonzero(ended)
                for own, start, reason in zip(
                    estimate.take(done).split(),
                    active[done],
                    reasons.argmax(axis=0)[done],
                    strict=True,
                ):
                    runs[start] = Run(own, history[start].copy(), _STATUSES[reason])
                going = np.flatnonzero(~ended)
                active, previous, last_gain = active[going], objective[going], gain[going]
                if len(going):
                    estimate = problem.maximise(estimate, expectation).take(going)
            else:
                previous, last_gain = objective, gain
                estimate = problem.maximise(estimate, expectation)
        return [runs[start] for start in range(len(starts))]

    def _first_estimate(self, problem: Problem, starts: Ints, seed: int) -> Estimate:
        rngs = _generators(seed, starts)
        weights = assignment.first_weights(problem, starts, rngs, self.init)

        def given(scores: Floats, _: Floats, subjects: Ints) -> tuple[Floats, Floats]:
            return np.zeros(len(scores)), weights.take(subjects, axis=2)

        estimate = problem.start(weights, rngs)
        return problem.maximise(estimate, problem.expect(estimate, given))


@attrs.frozen(kw_only=True)
class HardEM(EM):
    """EM with each subject wholly in one cluster, as in the MTM paper.

    Attributes:
        fewest_members: A start collapses when a cluster has fewer subjects than this.
    """

    default: ClassVar[bool] = False

    fewest_members: int = attrs.field(default=4, validator=between(0, 1_000_000))

    def assign(self, scores: Floats, log_weights: Floats, subjects: Ints) -> tuple[Floats, Floats]:
        return assignment.hard(scores, log_weights, subjects)

    def too_small(self, sizes: Floats) -> np.ndarray:
        return (sizes.min(axis=1) < self.fewest_members) & (sizes.shape[1] > 1)


@attrs.frozen(kw_only=True)
class VariationalEM(EM):
    """EM on a lower bound in which states and random effects are independent."""

    handles_random_effects: ClassVar[bool] = True


def _run_group(shared: tuple[EM, Problem, int], starts: Ints) -> list[Run]:
    engine, problem, seed = shared
    # A collapsed start is found by its objective, so its arithmetic need not warn.
    with single_threaded_blas(), np.errstate(all="ignore"):
        return engine.run(problem, starts, seed)


def _still_to_gain(gain: Floats, last_gain: Floats) -> Floats:
    """Aitken's estimate: EM's gains shrink geometrically, so a slow one has far to go."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.abs(gain) / (1 - np.fmin(np.fmax(gain / last_gain, 0), 0.95))


def _generators(seed: int, starts: Sequence[int] | Ints) -> list[np.random.Generator]:
    return [np.random.default_rng((seed, int(start))) for start in starts]


def _starts_differ(problem: Problem) -> bool:
    """With one cluster, whether the parts draw any random numbers."""
    if problem.n_clusters > 1:
        return True
    rng = np.random.default_rng(0)
    before = rng.bit_generator.state
    problem.start(np.ones((1, 1, problem.data.n_subjects)), [rng])
    return rng.bit_generator.state != before
