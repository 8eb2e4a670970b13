"""Checks of restarts and convergence."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import attrs

from cohortpath.model.engine import Run, Status
from cohortpath.model.fitting import set_up
from cohortpath.model.problem import Assign, Estimate, Expectation, Problem
from cohortpath.parallel import Threads
from cohortpath.testing.case import Case
from cohortpath.testing.expect import Inapplicable, require, same


class _Backwards:
    """An executor whose tasks finish last to first."""

    def run(
        self, work: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        for position in reversed(range(len(tasks))):
            yield position, work(shared, tasks[position])


@attrs.frozen(eq=False, slots=False)
class _Sinking(Problem):
    """A problem whose objective falls at every step, as it does with a faulty part."""

    steps: Iterator[int] = attrs.field(factory=count)

    def expect(self, estimate: Estimate, assign: Assign) -> Expectation:
        found = super().expect(estimate, assign)
        fall = 100.0 * self.data.n_visits * next(self.steps)
        return attrs.evolve(found, objective=found.objective - fall)


def returns_a_run_for_each_start(case: Case) -> None:
    runs = case.model.engine.fit(_problem(case), 0, Threads())
    require(
        bool(runs) and all(isinstance(run, Run) and len(run.history) for run in runs),
        "`fit` must return a list of `Run`, each with a history of at least one objective.",
    )
    require(
        [len(run.estimate.log_weights) == 1 for run in runs],
        "Each run's estimate must hold one start. `Estimate.split` separates them.",
    )


def improves_on_its_start(case: Case) -> None:
    history = case.fitted.history
    require(
        history[-1] > history[0],
        "The best start ends no higher than it began. Carry on from what `maximise` returns.",
    )


def reports_a_falling_objective(case: Case) -> None:
    runs = case.model.engine.fit(_problem(case, _Sinking), 0, Threads())
    require(
        [run.status in (Status.DECREASED, Status.COLLAPSED) for run in runs],
        "A start whose objective falls, while `problem.monotone`, must end as `Status.DECREASED`.",
    )


def reports_running_out_of_iterations(case: Case) -> None:
    if not hasattr(case.component, "max_iter"):
        raise Inapplicable("The engine has no option `max_iter`.")
    runs = attrs.evolve(case.model.engine, max_iter=1).fit(_problem(case), 0, Threads())
    require(
        [run.status in (Status.OUT_OF_ITERATIONS, Status.COLLAPSED) for run in runs],
        "A start that `max_iter` stops must end as `Status.OUT_OF_ITERATIONS`.",
    )


def workers_do_not_matter(case: Case) -> None:
    other = case.model.fit_size({}, case.cohort, seed=0, executor=_Backwards())
    require(
        same(other.starts["objective"], case.fitted.starts["objective"]),
        "The result depends on the order in which tasks run. Give each start a generator of its "
        "own, as `np.random.default_rng((seed, start))`, and collect results with `gather`.",
    )


def _problem(case: Case, kind: type[Problem] = Problem) -> Problem:
    model, _, problem, _ = set_up(case.model, case.cohort)
    data = problem.data
    return kind(model.dynamics, model.emission, model.n_clusters, data)


CHECKS = [
    returns_a_run_for_each_start,
    improves_on_its_start,
    reports_a_falling_objective,
    reports_running_out_of_iterations,
    workers_do_not_matter,
]
