"""Mixed models of how the groups change."""

from typing import ClassVar, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.groups import column, first_measured
from cohortpath.errors import NotEstimable, listing
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.lines import draw_index_against_change, draw_lines
from cohortpath_plugins.evaluators.shared import grouping, markers, naming
from cohortpath_plugins.evaluators.shared.diagnoses import last_diagnosed
from cohortpath_plugins.evaluators.shared.held_out import LANDMARK
from cohortpath_plugins.evaluators.shared.wording import basis_text, landmark_text, p_text, skipping
from cohortpath_plugins.evaluators.statistics import change
from cohortpath_plugins.evaluators.statistics.slopes import GroupSlopes, group_slopes
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST


@attrs.frozen(kw_only=True)
class Coupling:
    """The yearly change in one marker, set against another.

    Attributes:
        change: The marker whose change is modelled.
        against: The other marker.
        using: The other's "level" at the start of each interval, or its own yearly "change".
    """

    change: str
    against: str
    using: Literal["level", "change"] = "level"


@attrs.frozen(kw_only=True)
class Trends(Evaluator):
    """Mixed models of decline by group, and of one marker's change against another.

    Attributes:
        by: What to group by: by default clusters, or else stages. "diagnosis" is the final one.
        features: The features whose decline is modelled; by default one clinical scale.
        couplings: Pairs of markers, such as `[{ change = "gm", against = "amyloid" }]`; by
            default up to two, from amyloid to atrophy to memory.
        adjust: Covariates to adjust decline for, by their first value; by default age.
        random_slopes: Let subjects' rates of decline differ within a group. Without this, as in
            the MTM paper, standard errors are too small if they do.
        landmark: Groups and indices use data up to this year, and change is measured from it.
        retrospective: Take groups from whole trajectories, as the papers do. Not a prediction.
        original_labels: With `by = "diagnosis"`, use the source's own labels.
    """

    title: ClassVar[str] = "Trends"
    default: ClassVar[bool] = True

    by: Literal["cluster", "stage", "state", "diagnosis"] | None = None
    features: tuple[str, ...] | None = None
    couplings: tuple[Coupling, ...] | None = None
    adjust: tuple[str, ...] | None = None
    random_slopes: bool = True
    landmark: float = attrs.field(default=0.0, validator=LANDMARK)
    retrospective: bool = False
    original_labels: bool = False

    def check(self, cohort: Cohort) -> None:
        markers.require(cohort, "features", self.features or (), numeric=True)
        markers.require(cohort, "adjust", self.adjust or ())
        for each in self.couplings or ():
            markers.require(cohort, "couplings", (each.change, each.against), numeric=True)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, result = study.cohort, Result()
        features = self.features or (markers.scale(cohort),)
        kind, group, basis = self._groups(cohort, run, result)
        age = markers.find(markers.levels_of(cohort), "age")
        adjust = tuple(filter(None, [age])) if self.adjust is None else self.adjust
        terms = _baseline_terms(cohort, adjust)
        if lacking := int(np.isnan(terms).any(axis=1).sum()):
            result.warnings.append(f"{lacking:,} subjects lack {listing(adjust)} and are left out.")
        models, rows = _Models(kind, basis, result), cohort.rows
        years = np.where(rows.time >= self.landmark - TIME_TOLERANCE, rows.time, np.nan)
        years -= self.landmark
        for name in features:
            with skipping(result, f"The trend in {name}"):
                data = column(cohort, name), years, group[rows.subject], rows.subject
                fit = group_slopes(*data, terms[rows.subject], self.random_slopes)
                axes = f"Years since {landmark_text(self.landmark)}", markers.label(cohort, name)
                lead = f"On average, {name} changed by"
                models.add(f"{name} over time", axes, fit, lead, "a year")
        for each in self._couplings(cohort, run):
            on_level = each.using == "level"
            other = each.against if on_level else f"change in {each.against}"
            with skipping(result, f"Change in {each.change} against {other}"):
                x, y = column(cohort, each.against), column(cohort, each.change)
                subject, level, x_rate, y_rate = change.intervals(rows.subject, years, x, y)
                x = level if on_level else x_rate
                fit = group_slopes(y_rate, x, group[subject], subject, within=False)
                x_label = markers.label(cohort, other) if on_level else f"Yearly {other}"
                axes = x_label, f"Yearly change in {each.change}"
                lead, unit = f"Yearly change in {each.change} moved by", f"per unit of {other}"
                models.add(f"change in {each.change} on {other}", axes, fit, lead, unit)
        models.finish()
        if self.retrospective or self.by == "diagnosis":
            result.findings = [f"Retrospective: {finding}" for finding in result.findings]
        with skipping(result, f"The model's indices against later change in {features[0]}"):
            self._indices(cohort, run, features[0], years, terms, result)
        result.method = _METHOD.format(
            basis=basis,
            adjusted=f", adjusted for first {listing(adjust)}" if adjust else "",
            shortest=change.SHORTEST_INTERVAL,
        )
        return result

    def _groups(
        self, cohort: Cohort, run: ModelRun, result: Result
    ) -> tuple[str, pd.Categorical, str]:
        """The kind of group, each subject's group, and a sentence on where they came from."""
        if self.by == "diagnosis":
            at, final = last_diagnosed(cohort, self.original_labels)
            group = pd.Series(final, cohort.rows.subject[at]).reindex(range(len(cohort))).array
            result.warnings.append(basis := "Retrospective: groups are final diagnoses.")
            return "diagnosis", group, basis
        if not (self.by or naming.kinds_of(run.fitted)):
            result.skipped.append("Differences between groups: the model has no groups.")
            return "group", pd.Categorical(["Everyone"] * len(cohort)), "Everyone is in one group."
        kind = naming.kind_of(run.fitted, self.by)
        basis = basis_text(kind, self.landmark, self.retrospective)
        result.warnings += [basis] if self.retrospective else naming.unlike_full_fit(run, kind)
        group = grouping.predictors(run, cohort, kind, self.landmark, self.retrospective)
        return kind, group.remove_unused_categories(), basis

    def _couplings(self, cohort: Cohort, run: ModelRun) -> tuple[Coupling, ...]:
        if self.couplings is not None:
            return self.couplings
        chain = markers.cascade(cohort, run.fitted.features)
        uses: tuple[Literal["level", "change"], ...] = ("level", "change")
        return tuple(
            Coupling(change=later, against=earlier, using=using)
            for earlier, later, using in zip(chain, chain[1:], uses, strict=False)
        )

    def _indices(
        self, cohort: Cohort, run: ModelRun, name: str, years: Floats, terms: Floats, result: Result
    ) -> None:
        found = grouping.at_landmark(run, cohort, self.landmark)
        rate = change.subject_slopes(cohort.rows.subject, years, column(cohort, name), len(cohort))
        rate = change.adjusted(np.where(found["informed"], rate, np.nan), terms)
        indices = {index: found[index].values for index in grouping.INDICES if index in found}
        if not indices:
            raise NotEstimable("the model gives no index")
        tests = {index: change.correlation(values, rate) for index, values in indices.items()}
        result.metrics["index_against_change"] = {"feature": name, **tests}
        result.findings += [
            f"The {index.replace('_', ' ')} at {landmark_text(self.landmark)} had a correlation "
            f"of {test['r']:z.2f} with later change in {name} ({p_text(test['p'])})."
            for index, test in tests.items()
        ]
        what = f"{'adjusted ' * bool(terms.size)}yearly change in {name}"
        caption = f"Out-of-fold indices at {landmark_text(self.landmark)} against later {what}"
        table = pd.DataFrame({"index": index, **test} for index, test in tests.items())
        result.tables["index_against_change"] = Table(table, f"{caption}.")
        bins = pd.concat(
            change.binned_change(values, rate).assign(index=index)
            for index, values in indices.items()
        )
        result.figures["index_against_change"] = Plot(
            draw_index_against_change(bins, what[0].upper() + what[1:]),
            f"{caption}: means with 95% intervals, in bins of equally many subjects.",
        )


@attrs.define
class _Models:
    """Gathers the mixed models into one table of each kind and one figure."""

    kind: str
    basis: str
    result: Result
    fits: dict[str, GroupSlopes] = attrs.field(factory=dict)
    lines: dict[tuple[str, str], pd.DataFrame] = attrs.field(factory=dict)

    def add(self, name: str, axes: tuple[str, str], fit: GroupSlopes, lead: str, unit: str) -> None:
        self.fits[name], self.lines[axes] = fit, fit.lines
        terms = fit.terms.set_index("term")
        self.result.metrics.setdefault("models", {})[name] = {
            "type_iii": terms.to_dict("index"),
            "trends": fit.trends.set_index("group").to_dict("index"),
            "reml_criterion": fit.fit.criterion,
            "subject_sd": fit.fit.subject_sd.tolist(),
            "residual_sd": fit.fit.residual_sd,
        }
        ends = fit.trends.iloc[sorted({0, len(fit.trends) - 1})]
        slopes = " and ".join(
            f"{row.estimate:.3g} {unit}" + f" in {self.kind} {row.group}" * (self.kind != "group")
            for row in ends.itertuples()
        )
        last = terms.iloc[-1]
        test = f"F({last['df']:.0f}, {last['denominator df']:.0f}) = {last['F']:.1f}"
        about = "difference in slope: " * (len(ends) > 1)
        self.result.findings.append(f"{lead} {slopes} ({about}{test}, {p_text(last['p'])}).")
        if fit.left_out:
            self.result.skipped.append(
                f"The line of {name} for {self.kind} {listing(fit.left_out)}: fewer than "
                f"{FEWEST} subjects with repeated measurements."
            )

    def finish(self) -> None:
        captions = {
            "trends": f"The slope in each {self.kind}, with its 95% interval.",
            "terms": "Type III tests, with Satterthwaite's degrees of freedom.",
            "contrasts": "Differences in slope, with Tukey's adjustment.",
        }
        for part, caption in captions.items():
            tables = {name: getattr(fit, part) for name, fit in self.fits.items()}
            if tables := {name: table for name, table in tables.items() if len(table)}:
                table = pd.concat(tables, names=["model"]).reset_index("model")
                self.result.tables[part] = Table(table, f"{caption} {self.basis}")
        if self.lines:
            caption = f"The mixed models' lines, with 95% bands. {self.basis}"
            self.result.figures["lines"] = Plot(draw_lines(self.lines, self.kind), caption)


def _baseline_terms(cohort: Cohort, names: tuple[str, ...]) -> Floats:
    """(subjects, terms) first values; a categorical has a term for each level but its first."""
    terms = [np.empty((len(cohort), 0))]
    for name in names:
        values = first_measured(cohort, name).to_numpy()[:, None]
        if markers.levels_of(cohort)[name]:
            present = np.unique(values[~np.isnan(values)])
            values = np.where(np.isnan(values), np.nan, values == present[1:])
        terms.append(values)
    return np.hstack(terms)


_METHOD = (
    "{basis} Decline is a linear mixed model of group x years{adjusted}, by REML, with a random "
    "intercept for each subject, and a random slope unless that was turned off or there are no "
    "more than two visits a subject. Change is the yearly rate between successive visits at which "
    "both markers were measured, at least {shortest} years apart, with a random intercept. Tests "
    "are type III, with Satterthwaite's degrees of freedom. Each index was correlated with "
    "subjects' own later least-squares slopes{adjusted}."
)
