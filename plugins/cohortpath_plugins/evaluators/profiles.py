"""Who is in each cluster, stage or state."""

from itertools import combinations
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import listing
from cohortpath.model.options import between
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.makeup import draw_makeup, draw_pairwise
from cohortpath_plugins.evaluators.shared import grouping, markers, naming
from cohortpath_plugins.evaluators.shared.biomarkers import (
    Biomarker,
    Cutoffs,
    biomarkers,
    chosen_biomarkers,
)
from cohortpath_plugins.evaluators.shared.diagnoses import diagnosis_by_visit, last_diagnosed
from cohortpath_plugins.evaluators.shared.wording import (
    chi_square_text,
    counts_table,
    p_text,
    skipping,
)
from cohortpath_plugins.evaluators.statistics import contingency, summaries

_MOST_PANELS = 4
# A whole-number variable with so few values, such as an allele count, is shown as categories.
_MOST_COUNTED = 3


@attrs.frozen(kw_only=True)
class Profiles(Evaluator):
    """Who is in each cluster or state: diagnosis, biomarkers and a Table 1.

    Attributes:
        by: What to group by; by default, every grouping that the model has.
        original_labels: Use the source's own diagnoses (such as sMCI and pMCI), not CN, MCI and
            Dementia.
        variables: The features and covariates of Table 1 and the rank tests; by default all.
        cutoffs: Biomarkers with their cut-offs, such as `{ amyloid = 24, tau = { above = 1.3 } }`;
            by default the usual ones for amyloid and tau.
        replicates: The resamples of the paired bootstrap that compares two models.
    """

    title: ClassVar[str] = "Profiles"
    default: ClassVar[bool] = True

    by: naming.Kind | None = None
    original_labels: bool = False
    variables: tuple[str, ...] | None = None
    cutoffs: Cutoffs = attrs.field(factory=dict)
    replicates: int = attrs.field(default=2000, validator=between(100, 20_000))

    def check(self, cohort: Cohort) -> None:
        markers.require(cohort, "variables", self.variables or ())
        chosen_biomarkers(cohort, self.cutoffs)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, result = study.cohort, Result(method=_METHOD)
        main = naming.kind_of(run.fitted, self.by)
        kinds = [main] if self.by else naming.kinds_of(run.fitted)
        found = biomarkers(cohort, self.cutoffs, result)
        if blank := int((~grouping.informed(run.fitted, cohort)).sum()):
            result.warnings.append(f"{blank:,} subjects have none of the model's features.")
        for kind in kinds:
            group = grouping.described(run, cohort, kind)
            # Stages are sums of states, and a mixture's states are too many to draw by default.
            drawn = kind == (main if main == "cluster" else kinds[-1])
            section = _Section(cohort, kind, group, result)
            panels = section.diagnosis(self.original_labels) | section.status(found)
            if panels and drawn:
                caption = " ".join([f"The make-up of each {kind}.", *(f"{m}." for m in found)])
                result.figures[f"{kind}_makeup"] = Plot(draw_makeup(panels, kind), caption)
            section.variables(self.variables, run.fitted.features, drawn)
        return result

    def compare(self, study: Study) -> Result | None:
        grouped = {name: run for name, run in study.models.items() if naming.kinds_of(run.fitted)}
        if len(grouped) < 2:
            return None
        result, lines = Result(method=_COMPARISON.format(self.replicates)), []
        at, diagnosis = last_diagnosed(study.cohort, self.original_labels)
        groups = {}
        for name, run in grouped.items():
            kind = self.by if self.by in naming.kinds_of(run.fitted) else None
            groups[name] = grouping.described(run, study.cohort, naming.kind_of(run.fitted, kind))
        for one, two in combinations(groups, 2):
            with skipping(result, f"{one} against {two}"):
                pair = groups[one][at], groups[two][at]
                found = self._compared(*pair, diagnosis, study.seed, result, f"{one} and {two}")
                result.metrics.setdefault(one, {})[two] = found
                result.findings.append(_comparison_finding(one, two, found))
                named = {key.replace("_", " "): value for key, value in found.items()}
                lines.append({"first": one, "second": two, **named})
        if lines:
            caption = "Pairs of models against the final diagnosis; v is Cramér's V."
            result.tables["comparison"] = Table(pd.DataFrame(lines), caption)
        return result

    def _compared(
        self,
        one: pd.Categorical,
        two: pd.Categorical,
        diagnosis: pd.Categorical,
        seed: int,
        result: Result,
        names: str,
    ) -> dict[str, float]:
        both = (one.codes >= 0) & (two.codes >= 0)
        one, two, diagnosis = (x[both].remove_unused_categories() for x in (one, two, diagnosis))
        tables = [contingency.cross_counts(group, diagnosis) for group in (one, two)]
        first, second = (contingency.chi_square(table)["cramers_v"] for table in tables)
        found = {"first_v": first, "second_v": second}
        found |= contingency.paired_bootstrap(one, two, diagnosis, self.replicates, seed)
        if list(one.categories) == list(two.categories):
            found["same_label"] = float(np.mean(one.codes == two.codes))
        with skipping(result, f"The Sharma-Song test of {names}"):
            test = contingency.sharma_song(*tables)
            found |= {"sharma_song": test["statistic"], "df": test["df"], "unpaired_p": test["p"]}
        return found


@attrs.frozen
class _Section:
    """The profile by one kind of group. `group` is by row, and what is found goes in `result`."""

    cohort: Cohort
    kind: str
    group: pd.Categorical
    result: Result

    @property
    def metrics(self) -> dict[str, object]:
        return self.result.metrics.setdefault(self.kind, {})

    def diagnosis(self, original: bool) -> dict[str, pd.DataFrame]:
        """Set the groups against the diagnosis, and return the counts to draw."""
        kind, panel = self.kind, {}
        with skipping(self.result, f"{kind.capitalize()}s against diagnosis"):
            at, final = last_diagnosed(self.cohort, original)
            counts = contingency.cross_counts(self.group[at], final)
            then = "" if kind == "cluster" else " at that visit"
            self._table("diagnosis", counts, f"Subjects by final diagnosis and {kind}{then}.")
            panel = {"Final diagnosis": counts}
            if kind != "cluster":
                every = diagnosis_by_visit(self.cohort, original)
                visits = contingency.cross_counts(self.group, every)
                panel = {"Diagnosis at every visit": visits}
                self._table("diagnosis_visits", visits, f"Visits by diagnosis and {kind}.")
            test = self.metrics["diagnosis"] = self._tested(counts, "diagnosis")
            sizes = counts.sum(axis=1)
            shares = (counts.iloc[:, -1] / sizes)[sizes >= min(summaries.FEWEST, sizes.max())]
            self.result.findings.append(
                f"The share with a final diagnosis of {counts.columns[-1]} ran from "
                f"{shares.min():.0%} in {kind} {shares.idxmin()} to {shares.max():.0%} in {kind} "
                f"{shares.idxmax()} ({chi_square_text(test)})."
            )
        return panel

    def status(self, found: list[Biomarker]) -> dict[str, pd.DataFrame]:
        """Set the groups against each biomarker and all together; return the counts to draw."""
        cohort, panels, measured = self.cohort, {}, []
        for number, marker in enumerate(found, 1):
            at = grouping.one_visit(cohort, ~np.isnan(column(cohort, marker.name)), "first")
            status = marker.status(cohort)[cohort.rows.subject[at]]
            counts = contingency.cross_counts(self.group[at], status)
            panels[f"Status by {marker.name}"] = counts
            caption = f"Subjects by {self.kind} when {marker.name} was first measured. {marker}."
            self._status_table(f"biomarker_{number}", at, status, counts, caption)
            with skipping(self.result, f"{self.kind.capitalize()}s against {marker.name} status"):
                test = self._tested(counts, f"{marker.name} status")
                self.result.metrics[self.kind].setdefault("biomarkers", {})[marker.name] = test
            measured.append(pd.DataFrame({"at": at, "code": status.codes}, cohort.rows.subject[at]))
        if len(found) > 1:
            both = measured[0].join(measured[1].add_suffix("2"), how="inner")
            signs = [f"{found[0].name}{a} {found[1].name}{b}" for b in "-+" for a in "-+"]
            profile = pd.Categorical.from_codes(both["code"] + 2 * both["code2"], signs)
            counts = contingency.cross_counts(self.group[both[["at", "at2"]].max(axis=1)], profile)
            caption = f"Subjects by {self.kind} and both biomarkers, once both had been measured."
            self._table("biomarker_profile", counts, caption)
        return panels

    def variables(self, wanted: tuple[str, ...] | None, fitted: list[str], drawn: bool) -> None:
        """Table 1 and the rank tests."""
        kind, result = self.kind, self.result
        outcomes = self.cohort.outcome_features
        names = wanted or [name for name in markers.levels_of(self.cohort) if name not in outcomes]
        samples = {name: self._sample(name) for name in names}
        table, untested = summaries.table_one(samples)
        table.insert(1, "in model", np.where(table["variable"].isin(fitted), "yes", ""))
        which = "first" if kind == "cluster" else "one randomly drawn"
        result.tables[f"{kind}_table_one"] = Table(
            table,
            f"Mean (SD) or count (%) by {kind}, from each subject's {which} measurement. "
            "Variables in the model differ by construction, so their p-values only describe.",
        )
        for reason in dict.fromkeys(untested.values()):
            affected = listing(name for name, own in untested.items() if own == reason)
            result.skipped.append(f"The test of {affected} by {kind}: {reason}.")
        with skipping(result, f"Rank tests by {kind}"):
            overall, pairs = summaries.rank_tests(samples)
            caption = f"Kruskal-Wallis tests by {kind}; q is p after Benjamini-Hochberg correction."
            result.tables[f"{kind}_kruskal_wallis"] = Table(overall, caption)
            self.metrics["kruskal_wallis"] = overall.set_index("variable").to_dict("index")
            differing = overall[overall["q"] < 0.05].sort_values("H", ascending=False)["variable"]
            result.findings.append(
                f"{len(differing)} of {len(overall)} numeric variables differed by {kind}"
                + (f", most of all {listing(differing[:3])}." if len(differing) else ".")
            )
            if pairs.empty:
                return
            wide = pairs.pivot_table("q", ["group", "against"], "variable", sort=False)
            caption = (
                f"Nemenyi's p-values for pairs of {kind}s, Benjamini-Hochberg corrected. A {kind} "
                f"with fewer than {summaries.FEWEST} values is not tested."
            )
            table = wide.rename_axis(columns=None).reset_index(allow_duplicates=True)
            result.tables[f"{kind}_pairwise"] = Table(table, caption)
            if drawn and len(self.group.categories) > 2:
                shown = pairs[pairs["variable"].isin(self._representative(list(wide), wanted))]
                figure = draw_pairwise(shown, list(self.group.categories), kind)
                result.figures[f"{kind}_pairwise"] = Plot(figure, caption)

    def _representative(self, tested: list[str], wanted: tuple[str, ...] | None) -> list[str]:
        usual = [markers.find(tested, "age"), markers.find(tested, "mmse")]
        ranked = dict.fromkeys(wanted or [*usual, *markers.cascade(self.cohort)[:2], *tested])
        return [name for name in ranked if name in tested][:_MOST_PANELS]

    def _sample(self, name: str) -> summaries.Sample:
        values, levels = column(self.cohort, name), markers.levels_of(self.cohort)[name]
        known = ~np.isnan(values) & (self.group.codes >= 0)
        # First visits would leave the late states empty.
        at = grouping.one_visit(self.cohort, known, "first" if self.kind == "cluster" else "any")
        distinct, codes = np.unique(values[at], return_inverse=True)
        if not levels and 1 < len(distinct) <= _MOST_COUNTED and not (distinct % 1).any():
            counted = tuple(f"{value:g}" for value in distinct)
            return summaries.Sample(codes.astype(float), self.group[at], counted)
        return summaries.Sample(values[at], self.group[at], levels)

    def _status_table(
        self, name: str, at: Ints, status: pd.Categorical, counts: pd.DataFrame, caption: str
    ) -> None:
        if self.cohort.rows.diagnosis is not None and (self.cohort.rows.diagnosis != "").any():
            diagnosis = diagnosis_by_visit(self.cohort)[at]
            for label in diagnosis.remove_unused_categories().categories:
                has = diagnosis == label
                split = contingency.cross_counts(self.group[at][has], status[has])
                counts = counts.join(split.add_prefix(f"{label}, "))
        self._table(name, counts, caption)

    def _table(self, name: str, counts: pd.DataFrame, caption: str) -> None:
        self.result.tables[f"{self.kind}_{name}"] = counts_table(counts, self.kind, caption)

    def _tested(self, counts: pd.DataFrame, against: str) -> dict[str, float]:
        self.result.metrics.setdefault(self.kind, {})
        test = contingency.chi_square(counts)
        if test["sparse_cells"] > 0.2:
            self.result.warnings.append(
                f"In the table of {self.kind}s against {against}, {test['sparse_cells']:.0%} of "
                "cells expect fewer than 5 subjects, so its p-value is approximate."
            )
        return test


def _comparison_finding(one: str, two: str, found: dict[str, float]) -> str:
    sentence = (
        f"Cramér's V with the final diagnosis was {found['first_v']:.2f} for {one} and "
        f"{found['second_v']:.2f} for {two} (difference {found['v_difference']:.2f}, 95% interval "
        f"{found['v_lower']:.2f} to {found['v_upper']:.2f})"
    )
    if "sharma_song" in found:
        sentence += (
            f"; Sharma-Song statistic {found['sharma_song']:.1f} on {found['df']} df, paired "
            f"bootstrap {p_text(found['sharma_song_p'])}"
        )
    return f"{sentence}."


_METHOD = (
    "Groups come from whole trajectories, out of fold, with labels matched to the fit to all the "
    "data. Every test takes one visit a subject. Associations are Pearson's chi-square; Table 1 "
    "uses one-way ANOVA and chi-square. Kruskal-Wallis tests are corrected over the variables by "
    "Benjamini and Hochberg's method, and those that remain significant at 0.05 are followed by "
    "Nemenyi's pairwise tests, corrected over the pairs."
)
_COMPARISON = (
    "Each model's coarsest groups were set against the final diagnosis. The Sharma-Song test "
    "assumes two independent samples, so its statistic was also referred to {:,} paired bootstrap "
    "resamples of the subjects, which give the interval for the difference in Cramér's V too."
)
