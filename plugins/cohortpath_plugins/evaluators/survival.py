"""Time to dementia, or to a stage or state, by group and by biomarker status."""

import re
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Bools, Floats
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.errors import NotEstimable, listing
from cohortpath.study.evaluator import Evaluator, Fold, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.curves import draw_survival
from cohortpath_plugins.evaluators.shared import grouping, naming
from cohortpath_plugins.evaluators.shared.biomarkers import (
    STATUSES,
    Cutoffs,
    biomarkers,
    chosen_biomarkers,
)
from cohortpath_plugins.evaluators.shared.held_out import LANDMARK
from cohortpath_plugins.evaluators.shared.wording import basis_text, landmark_text, p_text, skipping
from cohortpath_plugins.evaluators.statistics import kaplan_meier as km
from cohortpath_plugins.evaluators.statistics.follow_up import DEATH, FollowUp
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

_ENDPOINT = r"dementia|last stage|last state|stage [A-Z]+|state (\d+|[A-Z]+-[IVXL]+)"


@attrs.frozen(kw_only=True)
class Survival(Evaluator):
    """Kaplan-Meier curves and log-rank tests by group and by biomarker status.

    Attributes:
        by: What to group by: by default clusters, or else stages.
        to: The endpoints: "dementia", "last stage", "last state", or one such as "stage C",
            "state 7" or "state C-IV". By default dementia, and the last stage if there are stages.
        landmark: Groups and statuses use data up to this year, and time is counted from it.
        cutoffs: Biomarkers with their cut-offs, such as `{ amyloid = 24, tau = { above = 1.3 } }`;
            by default the usual ones for amyloid and tau.
        retrospective: Take groups from whole trajectories, as the papers do. Not a prediction.
    """

    title: ClassVar[str] = "Survival"
    default: ClassVar[bool] = True

    by: naming.Kind | None = None
    to: tuple[str, ...] | None = attrs.field(default=None)
    landmark: float = attrs.field(default=0.0, validator=LANDMARK)
    cutoffs: Cutoffs = attrs.field(factory=dict)
    retrospective: bool = False

    @to.validator
    def _endpoints_are_known(self, _: object, endpoints: tuple[str, ...] | None) -> None:
        for endpoint in endpoints or ():
            if not re.fullmatch(_ENDPOINT, endpoint):
                raise ValueError(
                    f"'to' cannot hold {endpoint!r}. Choose from 'dementia', 'last stage', "
                    "'last state', or one such as 'stage C', 'state 7' or 'state C-IV'."
                )

    def check(self, cohort: Cohort) -> None:
        chosen_biomarkers(cohort, self.cutoffs)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, result = study.cohort, Result()
        kinds, basis = naming.kinds_of(run.fitted), "The model has no groups."
        kind, group = "group", pd.Categorical(["Everyone"] * len(cohort))
        if self.by or kinds:
            kind = by = naming.kind_of(run.fitted, self.by)
            basis = basis_text(kind, self.landmark, self.retrospective)
            result.warnings += [basis] if self.retrospective else naming.unlike_full_fit(run, by)
            group = grouping.predictors(run, cohort, by, self.landmark, self.retrospective)
        known = cohort.until(self.landmark)
        found = biomarkers(known, self.cutoffs, result)
        statuses = {marker.name: marker.status(known) for marker in found}
        earlier = len(result.skipped)
        for endpoint in self.to or ("dementia", *["last stage"] * ("stage" in kinds)):
            with skipping(result, f"Time to {_named(endpoint)}"):
                years, event = self._follow_up(cohort, run, endpoint, result)
                analysis = _Analysis(endpoint, years, event, self.landmark, basis, result)
                analysis.by_group(kind, group)
                analysis.by_status(kind, group, statuses)
                analysis.finish()
        if not result.tables:
            raise NotEstimable(" ".join(result.skipped[earlier:]))
        if self.retrospective:
            result.findings = [f"Retrospective: {finding}" for finding in result.findings]
        cutoffs = "".join(f" {marker}, measured by then." for marker in found)
        result.method = _METHOD.format(basis, landmark_text(self.landmark), cutoffs)
        return result

    def _follow_up(
        self, cohort: Cohort, run: ModelRun, endpoint: str, result: Result
    ) -> tuple[Floats, Bools]:
        """Years from the landmark, positive for those at risk, and whether they end in it."""
        if endpoint == "dementia":
            outcome = FollowUp.of(cohort, self.landmark)
            years, event = outcome.duration, outcome.event
            if deaths := int(((outcome.cause == DEATH) & (years > 0)).sum()):
                result.warnings.append(
                    f"{deaths:,} deaths without dementia are censored, so one minus a curve "
                    "overstates the share who will develop dementia."
                )
        else:
            if run.fitted.n_states < 2:
                raise NotEstimable("the model has no discrete states")
            entry = run.out_of_fold(
                cohort, lambda fold, part: self._entry(run, fold, part, endpoint)
            )
            years, event = entry["years"].values, entry["event"].values
            if not self.retrospective:
                # A state named like "C-IV" is found by its stage.
                staged = "stage" in endpoint or "-" in endpoint
                unlike = naming.unlike_full_fit(run, "stage" if staged else "state")
                result.warnings += [text for text in unlike if text not in result.warnings]
        if not (years > 0).any():
            raise NotEstimable(f"nobody is at risk after {landmark_text(self.landmark)}")
        if not event[years > 0].any():
            raise NotEstimable(f"there are no events after {landmark_text(self.landmark)}")
        return years, event

    def _entry(self, run: ModelRun, fold: Fold, cohort: Cohort, endpoint: str) -> xr.Dataset:
        """When a fold's subjects are first decoded into the endpoint, if not there already."""
        fitted = fold.matched if self.retrospective else fold.fitted
        # Matched states take the full fit's stages, as their groups do.
        target = naming.endpoint_states(run.fitted if self.retrospective else fitted, endpoint)
        path = grouping.assignments(fitted, cohort)
        cluster = grouping.cluster_numbers(fitted, path)
        inside = target[cluster[:, None], path["state"].values]
        time = cohort.data["time"].values - self.landmark
        later = time > TIME_TOLERANCE
        if self.retrospective:
            already = inside[np.arange(len(cohort)), (time <= TIME_TOLERANCE).sum(axis=1) - 1]
        else:
            then = fitted.predict(cohort, at=self.landmark)
            already = target[grouping.cluster_numbers(fitted, then), then["last_state"].values]
        reached = np.where(inside & later, time, np.inf).min(axis=1)
        years = np.minimum(reached, np.where(later, time, 0).max(axis=1)).round(9)
        found = {"years": np.where(already, 0, years), "event": np.isfinite(reached)}
        variables = {name: ("subject", values) for name, values in found.items()}
        return xr.Dataset(variables, {"subject": cohort.data["subject"].values})


@attrs.define
class _Analysis:
    """The curves and tests for one endpoint, among those at risk of it."""

    endpoint: str
    years: Floats
    event: Bools
    landmark: float
    basis: str
    result: Result
    curves: dict[str, km.Curves] = attrs.field(factory=dict)
    tests: dict[str, dict[str, float]] = attrs.field(factory=dict)

    pairs: Table | None = None

    @property
    def key(self) -> str:
        return self.endpoint.replace(" ", "_")

    def by_group(self, kind: str, group: pd.Categorical) -> None:
        name, outcome = f"by {kind}", _named(self.endpoint)
        summary = self._curves(name, group).summary
        present = self._at_risk(group)[2].categories
        if empty := [label for label in group.categories if label not in present]:
            self.result.skipped.append(
                f"Time to {outcome} {name}: nobody in {kind} {listing(empty)} is at risk."
            )
        figure = self._draw([name], f"Time to {outcome} {name}, with 95% bands.")
        self.result.figures[self.key] = figure
        self.result.metrics[self.key] = {
            "at_risk": int((self.years > 0).sum()),
            "events": int(self.event[self.years > 0].sum()),
            "groups": summary.set_index("group")[["subjects", "events"]].to_dict("index"),
        }
        ends = summary.iloc[sorted({0, len(summary) - 1})]
        counts = " and ".join(
            f"{row.events:,} of {row.subjects:,}" + f" in {kind} {row.group}" * (kind != "group")
            for row in ends.itertuples()
        )
        sentence = f"Of those at risk at {landmark_text(self.landmark)}, {counts} reached {outcome}"
        if len(summary) > 1 and (test := self._test(name, group)):
            sentence += f" (log-rank {p_text(test['p'])})"
            self.pairs = Table(
                km.pairwise_log_rank(*self._at_risk(group)),
                f"Log-rank tests of time to {outcome} for each pair of {kind}s that has an event; "
                "q is p after Benjamini-Hochberg correction.",
            )
        self.result.findings.append(f"{sentence}.")

    def by_status(
        self, kind: str, group: pd.Categorical, statuses: dict[str, pd.Categorical]
    ) -> None:
        panels = []
        for marker, status in statuses.items():
            with skipping(self.result, f"Time to {_named(self.endpoint)} by {marker}"):
                self._curves(f"by {marker}", status)
                self._test(f"by {marker}", status)
                panels.append(f"by {marker}")
                if kind != "group":
                    labels = [f"{name}, {each}" for name in group.categories for each in STATUSES]
                    both = (group.codes >= 0) & (status.codes >= 0)
                    codes = np.where(both, 2 * group.codes.astype(int) + status.codes, -1)
                    crossed = pd.Categorical.from_codes(codes, labels)
                    self._curves(f"by {kind} and {marker}", crossed)
                    panels.append(f"by {kind} and {marker}")
                    self._tests_within(kind, marker, crossed)
        if panels:
            caption = f"Time to {_named(self.endpoint)} by biomarker status; dashed is negative."
            self.result.figures[f"{self.key}_biomarkers"] = self._draw(panels, caption)

    def finish(self) -> None:
        outcome, tables = _named(self.endpoint), self.result.tables
        for part, caption in {
            "summary": f"Subjects at risk, events and median time to {outcome}. {self.basis}",
            "at_risk": f"Subjects at risk of {outcome}, and events and censorings until then.",
        }.items():
            parts = {name: getattr(curves, part) for name, curves in self.curves.items()}
            table = pd.concat(parts, names=["curves"]).reset_index("curves")
            tables[f"{self.key}_{part}"] = Table(table, caption)
        if self.tests:
            self.result.metrics[self.key]["log_rank"] = self.tests
            table = pd.DataFrame({"curves": name, **test} for name, test in self.tests.items())
            tables[f"{self.key}_log_rank"] = Table(table, f"Log-rank tests of time to {outcome}.")
        if self.pairs:
            tables[f"{self.key}_pairs"] = self.pairs

    def _at_risk(self, group: pd.Categorical) -> tuple[Floats, Bools, pd.Categorical]:
        kept = self.years > 0
        return self.years[kept], self.event[kept], group[kept].remove_unused_categories()

    def _curves(self, name: str, group: pd.Categorical) -> km.Curves:
        curves = self.curves[name] = km.kaplan_meier(*self._at_risk(group))
        if curves.left_out:
            self.result.skipped.append(
                f"Time to {_named(self.endpoint)} {name}: fewer than {FEWEST} at risk in "
                f"{listing(f'({label})' if ',' in label else label for label in curves.left_out)}."
            )
        return curves

    def _test(self, name: str, group: pd.Categorical) -> dict[str, float] | None:
        with skipping(self.result, f"The log-rank test of time to {_named(self.endpoint)} {name}"):
            self.tests[name] = km.log_rank(*self._at_risk(group))
        return self.tests.get(name)

    def _tests_within(self, kind: str, marker: str, crossed: pd.Categorical) -> None:
        untested = []
        for name in self.curves[f"by {kind}"].summary["group"]:
            within = crossed.set_categories([f"{name}, {each}" for each in STATUSES])
            try:
                self.tests[f"by {marker} in {kind} {name}"] = km.log_rank(*self._at_risk(within))
            except NotEstimable:
                untested.append(name)
        if untested:
            self.result.skipped.append(
                f"The log-rank test of time to {_named(self.endpoint)} by {marker} in {kind} "
                f"{listing(untested)}: no events, or fewer than {FEWEST} at risk with one status."
            )

    def _draw(self, names: list[str], caption: str) -> Plot:
        panels = {name[0].upper() + name[1:]: self.curves[name] for name in names}
        figure = draw_survival(panels, _named(self.endpoint), landmark_text(self.landmark))
        return Plot(figure, f"{caption} {self.basis}")


def _named(endpoint: str) -> str:
    return f"the {endpoint}" if endpoint.startswith("last") else endpoint


_METHOD = (
    "{} Kaplan-Meier curves and log-rank tests are among those followed beyond {} who had not "
    "reached the endpoint by then.{} A stage or state is reached at the first later visit that "
    "the Viterbi path puts in it, so that endpoint is the model's own and no independent outcome. "
    "A curve ends when fewer than five remain at risk."
)
