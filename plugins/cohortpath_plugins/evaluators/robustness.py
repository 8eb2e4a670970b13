"""Whether the groups survive less data, other folds, other starts and other cohorts."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import CohortpathError, NotEstimable, listing
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators import grouping, markers
from cohortpath_plugins.evaluators.diagnoses import last_diagnosed
from cohortpath_plugins.evaluators.figures import stability
from cohortpath_plugins.evaluators.statistics import contingency, paths
from cohortpath_plugins.evaluators.statistics.agreement import agreement, visit_alone
from cohortpath_plugins.evaluators.statistics.slopes import group_slopes
from cohortpath_plugins.evaluators.wording import chi_square_text, counts_table, skipping

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel


@attrs.frozen(kw_only=True)
class Robustness(Evaluator):
    """Agreement under reduced data, across folds and starts, and in other cohorts.

    Attributes:
        by: What to compare: by default clusters, or else stages.
        original_labels: Set external cohorts' groups against their own diagnosis labels.
    """

    title: ClassVar[str] = "Robustness"
    default: ClassVar[bool] = True

    by: grouping.Kind | None = None
    original_labels: bool = False

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        result, kind = Result(method=_METHOD), None
        with skipping(result, "Agreement between assignments"):
            kind = grouping.kind_of(run.fitted, self.by)
            _agreement(study.cohort, run, kind, result)
        _starts(run.fitted, result)
        _selection(run, result)
        if study.external:
            self._transfer(study, run, kind, result)
        return result

    def _transfer(
        self, study: Study, run: ModelRun, kind: grouping.Kind | None, result: Result
    ) -> None:
        panels = {}
        for number, (name, cohort) in enumerate(study.external.items(), 1):
            transfer = _Transfer(name, f"external_{number}", cohort, run.fitted, result)
            try:
                transfer.fit()
                if kind:
                    panels[name] = transfer.groups(kind, self.original_labels)
            except CohortpathError as error:
                # Such a message may name a subject, which a report must not.
                reason = str(error) if isinstance(error, NotEstimable) else _CANNOT_APPLY
                result.skipped.append(f"Transfer to {name}: {reason}")
        if kind and any(part is not None for pair in panels.values() for part in pair):
            result.figures["transfer"] = Plot(
                stability.draw_transfer(panels, kind),
                f"External cohorts by {kind}: final diagnoses, and means with 95% intervals.",
            )


def _agreement(cohort: Cohort, run: ModelRun, kind: grouping.Kind, result: Result) -> None:
    def assign(part: Cohort) -> xr.Dataset:
        return run.out_of_fold(part, lambda fold, own: grouping.assignments(fold.matched, own))

    whole = grouping.described(run, cohort, kind)
    found = _with_less_data(cohort, run.fitted, kind, whole, assign, result)
    result.metrics |= {"by": kind, "agreement": found}
    table = _agreement_table(found)
    result.tables["agreement"] = Table(table, _AGREEMENT.format(kind))
    shares = [f"{row.same:.0%} from {row.data}" for row in table.itertuples()]
    result.findings.append(f"The {kind} stayed the same for {', '.join(shares)}.")
    votes = _across_folds(cohort, run, kind, whole, result)
    result.figures["agreement"] = Plot(
        stability.draw_agreement(table, votes, kind),
        f"How far the held-out {kind} holds with less data, and under the other folds' fits.",
    )


def _with_less_data(
    cohort: Cohort,
    fitted: "FittedModel",
    kind: grouping.Kind,
    whole: pd.Categorical,
    assign: Callable[[Cohort], xr.Dataset],
    result: Result,
    where: str = "",
) -> dict[str, dict[str, float]]:
    found = {}
    for name, reduced, own, original in _reductions(cohort, fitted, kind, result, where):
        with skipping(result, f"Agreement from {name.replace('_', ' ')}{where}"):
            group = grouping.by_visit(fitted, assign(reduced), reduced, kind)
            found[name] = agreement(whole[original], group[own])
    return found


def _reductions(
    cohort: Cohort, fitted: "FittedModel", kind: grouping.Kind, result: Result, where: str
) -> Iterator[tuple[str, Cohort, Ints, Ints]]:
    """Each cut-down cohort with its name, the rows to compare, and those rows in `cohort`."""
    measured = grouping.measured(fitted, cohort)
    # Those with nothing measured keep a row, so that both cohorts have the same subjects.
    usable = measured | ~grouping.informed(fitted, cohort)[cohort.rows.subject]
    first, last = (grouping.one_visit(cohort, usable, end) for end in ("first", "last"))
    for name, at in (("first_visit", first), ("last_visit", last)):
        yield name, visit_alone(cohort, at), np.arange(len(at)), at
    used = [name for name, own in cohort.modalities.items() if set(own) & set(fitted.features)]
    if len(used) < 2:
        result.skipped.append(f"Agreement from one modality{where}: the model has only one to use.")
        return
    compared = first if kind == "cluster" else np.flatnonzero(measured)
    for modality in used:
        others = [name for name in used if name != modality]
        yield f"{modality}_alone", cohort.without(*others), compared, compared


def _agreement_table(found: dict[str, dict[str, float]]) -> pd.DataFrame:
    names = {"first_visit": "the first visit", "last_visit": "the last visit"}
    return pd.DataFrame(
        {"data": names.get(name, f"{name.removesuffix('_alone')} alone"), **shares}
        for name, shares in found.items()
    ).rename(columns={"adjusted_rand": "adjusted Rand"})


def _across_folds(
    cohort: Cohort, run: ModelRun, kind: grouping.Kind, whole: pd.Categorical, result: Result
) -> pd.DataFrame:
    """Report each fold's fit against the full one, and return the table of the folds' votes."""
    at = grouping.one_visit(cohort, whole.codes >= 0, "last")

    def everyone(fitted: "FittedModel") -> pd.Categorical:
        return grouping.by_visit(run.fitted, grouping.assignments(fitted, cohort), cohort, kind)[at]

    full, folds = everyone(run.fitted), [everyone(fold.matched) for fold in run.folds]
    # A subject's own fold agrees with itself.
    votes = np.maximum(sum(group.codes == whole.codes[at] for group in folds) - 1, 0)
    table = pd.DataFrame(
        {"fold": number, **fold.fitted.size, **agreement(full, group)}
        for number, (fold, group) in enumerate(zip(run.folds, folds, strict=True), 1)
    ).drop(columns=["compared", "healthier", "worse"])
    stable = float(np.mean(votes) / (len(folds) - 1))
    result.metrics["folds"] = {"same": stable, "adjusted_rand": table["adjusted_rand"].mean()}
    result.tables["folds"] = Table(
        table.rename(columns={"adjusted_rand": "adjusted Rand"}),
        f"Each fold's fit against the fit to all the data, on everyone's {kind} at the last visit.",
    )
    result.findings.append(f"Other folds' fits gave the same {kind} {stable:.0%} of the time.")
    shares = np.bincount(votes, minlength=len(folds)) / len(votes)
    return pd.DataFrame({"other folds that agree": np.arange(len(folds)), "share": shares})


def _starts(fitted: "FittedModel", result: Result) -> None:
    summary, starts = fitted.summary(), fitted.starts.dropna(subset="agreement")
    if len(starts) < 2:
        result.skipped.append("Agreement between starts: the fit had only one that finished.")
        return
    result.metrics["starts"] = {"n_starts": summary.n_starts, "n_best": summary.n_best}
    sentence = f"{summary.n_best:,} of {summary.n_starts:,} starts reached the best objective"
    if grouping.kinds_of(fitted):
        index = result.metrics["starts"]["adjusted_rand"] = float(starts["agreement"][1:].median())
        sentence += f"; the next best had a median adjusted Rand index of {index:.2f} with it"
    else:
        starts = starts.drop(columns="agreement")
    result.findings.append(f"{sentence}.")
    result.tables["starts"] = Table(
        starts, "The best starts. Agreement is the adjusted Rand index with the best."
    )


def _selection(run: ModelRun, result: Result) -> None:
    selection = run.fitted.selection
    if selection is None:
        result.skipped.append("The selection curve: the model's size was given, not selected.")
        return
    size = run.fitted.size
    alike = sum(fold.fitted.size == size for fold in run.folds)
    result.metrics["selection"] = {"chosen": size, "folds_alike": alike / len(run.folds)}
    chosen = " and ".join(f"{value} {name.removeprefix('n_')}" for name, value in size.items())
    result.findings.append(f"Selection chose {chosen}, as did {alike} of {len(run.folds)} folds.")
    for name, value in size.items():
        if value == selection[name].max() > selection[name].min():
            result.warnings.append(
                f"{value} is the most {name.removeprefix('n_')} tried, so more might fit better."
            )
    criterion = _CRITERIA[selection["by"].iloc[0]]
    result.tables["selection"] = Table(
        selection, f"{criterion} by size. Effective counts the groups that are really used."
    )
    result.figures["selection"] = Plot(
        stability.draw_selection(selection, criterion), "The model-selection curve."
    )


@attrs.frozen
class _Transfer:
    """The fit to all the training data, applied unchanged to one external cohort."""

    name: str
    key: str
    cohort: Cohort
    fitted: "FittedModel"
    result: Result

    @property
    def metrics(self) -> dict[str, object]:
        return self.result.metrics.setdefault("external", {}).setdefault(self.name, {})

    def fit(self) -> None:
        known = markers.levels_of(self.cohort)
        present = [name for name in known if not np.isnan(column(self.cohort, name)).all()]
        absent = [name for name in self.fitted.features if name not in present]
        if len(absent) == len(self.fitted.features):
            raise NotEstimable("it has none of the model's features.")
        score = float(self.fitted.score(self.cohort).mean())
        self.metrics.update(subjects=len(self.cohort), absent=absent, mean_log_likelihood=score)
        if absent:
            self.result.warnings.append(
                f"{self.name} lacks {listing(absent)}, so the features that its results use are "
                f"{len(self.fitted.features) - len(absent)} of {len(self.fitted.features)}."
            )

    def groups(
        self, kind: grouping.Kind, original: bool
    ) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        """Profile the cohort's groups; return their counts by diagnosis and their mean path."""
        cohort, fitted, result = self.cohort, self.fitted, self.result

        def assign(part: Cohort) -> xr.Dataset:
            return grouping.assignments(fitted, part)

        group = grouping.by_visit(fitted, assign(cohort), cohort, kind)
        first, counts, path = group[grouping.first_rows(cohort)], None, None
        self.metrics["first_visit_groups"] = first.value_counts().to_dict()
        found = _with_less_data(cohort, fitted, kind, group, assign, result, f" in {self.name}")
        self.metrics["agreement"] = found
        caption = f"{self.name}. {_AGREEMENT.format(kind)}"
        result.tables[f"{self.key}_agreement"] = Table(_agreement_table(found), caption)
        with skipping(result, f"{kind.capitalize()}s against diagnosis in {self.name}"):
            at, final = last_diagnosed(cohort, original)
            counts = contingency.cross_counts(group[at], final)
            caption = f"{self.name}: subjects by final diagnosis and {kind}."
            result.tables[f"{self.key}_diagnosis"] = counts_table(counts, kind, caption)
            test = self.metrics["diagnosis"] = contingency.chi_square(counts)
            result.findings.append(
                f"In {self.name}, Cramér's V of {kind} with final diagnosis was "
                f"{test['cramers_v']:.2f} ({chi_square_text(test)})."
            )
        with skipping(result, f"Decline by {kind} in {self.name}"):
            scale = markers.scale(cohort)
            path = paths.mean_path(cohort, grouping.memberships(first), scale)
            self._decline(kind, scale)
        return counts, path

    def _decline(self, kind: grouping.Kind, scale: str) -> None:
        rows, start = self.cohort.rows, self.cohort.until(0)
        group = grouping.by_visit(
            self.fitted, grouping.assignments(self.fitted, start), start, kind
        )
        values = column(self.cohort, scale)
        fit = group_slopes(values, rows.time, group[rows.subject], rows.subject, random_slope=True)
        self.metrics["trends"] = {scale: fit.trends.set_index("group").to_dict("index")}
        self.result.tables[f"{self.key}_trends"] = Table(
            fit.trends,
            f"{self.name}: yearly change in {scale} by {kind} from the first visit alone.",
        )


_CRITERIA = {"bic": "BIC (lower is better)", "held-out": "Held-out loss (lower is better)"}
_CANNOT_APPLY = "the model cannot be applied to it. `cohortpath predict` gives the cause."
_AGREEMENT = (
    "The shares put in the same {}, a healthier one or a worse one than with all the data. Those "
    "left with no measurement are not compared."
)
_METHOD = (
    "Each held-out subject was assigned by their fold's fit from all their data, and again from "
    "their first or last measured visit alone and from each modality alone; stages and states are "
    "compared visit by visit. Labels were matched to the fit to all the data, which was applied "
    "unchanged to any external cohort, with absent features marginalised."
)
