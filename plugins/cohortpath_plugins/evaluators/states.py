"""A discrete model's states: their stages and routes, their moves, and who occupies them."""

from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd

from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import TRANSITION_GROUPS, transition_groups
from cohortpath.errors import NotEstimable, listing
from cohortpath.model.stages import DEATH
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures import graph, transitions
from cohortpath_plugins.evaluators.shared import grouping, naming
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics import paths
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

_MOST_COURSES = 5


@attrs.frozen(kw_only=True)
class States(Evaluator):
    """The state graph with stages and routes, transitions and occupancy over time.

    Attributes:
        stage_names: Your own names for stages, such as `{ A = "neocortical atrophy" }`.
        step: The years between the times at which occupancy is counted; by default the usual gap.
    """

    title: ClassVar[str] = "States, stages and routes"
    default: ClassVar[bool] = True

    stage_names: dict[str, str] = attrs.field(factory=dict)
    step: float | None = attrs.field(default=None, validator=paths.STEP)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        fitted, cohort = run.fitted, study.cohort
        if fitted.n_states < 2:
            raise NotEstimable("The model has no discrete states.")
        result = Result(method=_METHOD)
        for cluster in fitted.clusters:
            self._structure(fitted, cluster, result)
        stages = {name for each in naming.stages_of(fitted) for name in each.of_state}
        if unknown := [name for name in self.stage_names if name not in stages]:
            result.warnings.append(
                f"'stage_names' names {listing(unknown)}, but the stages are "
                f"{listing(sorted(stages))}."
            )
        state = grouping.described(run, cohort, "state")
        self._list_states(fitted, cohort, state, result)
        with skipping(result, "Occupancy over time"):
            self._occupancy(cohort, state, result)
        return result

    def _structure(self, fitted: "FittedModel", cluster: str, result: Result) -> None:
        found, mixed = fitted.stages(cluster), len(fitted.clusters) > 1
        suffix, within = (f"_{cluster}", f" in cluster {cluster}") if mixed else ("", "")
        names = pd.Series(list(found.state_names))
        stages = {stage: list(own) for stage, own in names.groupby(list(found.of_state))}
        order = [name for states in stages.values() for name in states]
        matrix = pd.DataFrame(found.matrix, index=names, columns=names).loc[order, order]
        routes = [" to ".join(map(self._named, route)) for route in found.routes if len(route) > 1]
        living = len(set(stages) - {DEATH})
        formed = f"{living} stage{'s' * (living > 1)}" + " and death" * (DEATH in stages)
        moves = f"; people move from {', or from '.join(routes)}"
        ending = moves if routes else ", with no main route"
        result.findings.append(f"The {len(names)} states{within} form {formed}{ending}.")
        result.metrics[f"stages{suffix}"] = stages
        result.metrics[f"routes{suffix}"] = [list(route) for route in found.routes]
        figure = graph.draw_state_graph(matrix, stages, found.routes, self.stage_names)
        if mixed:
            figure.suptitle(f"Cluster {cluster}", size=10)
        result.figures[f"graph{suffix}"] = Plot(
            figure,
            f"States and stages{within}. Arrows give the probability of each move that takes at "
            f"least {graph.LEAST_SHARE:.0%} of those who leave a state.",
        )
        interval = _interval(fitted)
        caption = f"The probability of each move{within} in {interval}."
        result.figures[f"transitions{suffix}"] = Plot(
            transitions.draw_transition_matrix(matrix, interval), caption
        )
        table = matrix.rename_axis(index="from", columns=None).reset_index()
        result.tables[f"transitions{suffix}"] = Table(table, caption)

    def _named(self, stage: str) -> str:
        return f"{stage} ({self.stage_names[stage]})" if stage in self.stage_names else stage

    def _list_states(
        self, fitted: "FittedModel", cohort: Cohort, state: pd.Categorical, result: Result
    ) -> None:
        seen = pd.Series(cohort.rows.subject).groupby(state, observed=False)
        table = pd.DataFrame(
            {
                "number": np.tile(np.arange(fitted.n_states), len(fitted.clusters)),
                "stage": [self._named(name) for name in naming.names_of(fitted, "stage").ravel()],
            },
            index=pd.Index(naming.names_of(fitted, "state").ravel()),
        ).loc[state.categories]
        table = table.assign(visits=seen.size().to_numpy(), subjects=seen.nunique().to_numpy())
        result.metrics["visits"] = table["visits"].to_dict()
        result.tables["states"] = Table(
            table.rename_axis("state").reset_index(),
            "Each state's number and stage, and the visits and subjects decoded into it.",
        )
        if len(rare := table.index[table["subjects"] < FEWEST]):
            result.warnings.append(
                f"Fewer than {FEWEST} held-out subjects were ever in state {listing(rare)}, so the "
                "model may have more states than the data support."
            )

    def _occupancy(self, cohort: Cohort, state: pd.Categorical, result: Result) -> None:
        step = self.step or paths.time_step(cohort)
        # A death is seen only once, so it has no share among those seen.
        state = state.remove_categories([name for name in state.categories if name.endswith(DEATH)])
        shares = {"Everyone": paths.occupancy(cohort, state, np.ones(len(cohort), bool), step)}
        with skipping(result, "Occupancy by clinical course"):
            course = transition_groups(cohort)
            counts = course[course != ""].value_counts()
            largest = counts[counts >= paths.FEWEST_AT_A_TIME].index[:_MOST_COURSES]
            for name in sorted(largest, key=TRANSITION_GROUPS.index):
                with skipping(result, f"Occupancy among {name}"):
                    shares[name] = paths.occupancy(cohort, state, course.to_numpy() == name, step)
        caption = (
            "The share in each state over time, among those alive and seen. Retrospective: "
            "states and clinical courses both come from whole trajectories."
        )
        table = pd.concat(shares, names=["among"]).reset_index("among")
        result.tables["occupancy"] = Table(table, caption)
        result.figures["occupancy"] = Plot(transitions.draw_occupancy(shares), caption)


def _interval(fitted: "FittedModel") -> str:
    """The time that the transition matrix covers."""
    step = getattr(fitted.model.dynamics, "step", None)
    years = 1 if "intensity" in fitted.parameters else step
    if isinstance(years, int | float):
        return "one year" if f"{years:.2g}" == "1" else f"{years:.2g} years"
    return "one visit" if step == "visit" else "one step"


_METHOD = (
    "Stages and routes were found from the transition matrix of the fit to all the data. Visits "
    "were decoded out of fold by the Viterbi path, with states matched to that fit's."
)
