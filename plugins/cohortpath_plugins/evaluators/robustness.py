"""Whether the groups survive less data, other folds, other starts and other cohorts."""

import warnings
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import AbsentFeatureWarning, CohortpathError
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath.study.notices import noticing
from cohortpath_plugins.evaluators.figures import stability
from cohortpath_plugins.evaluators.shared import grouping, naming
from cohortpath_plugins.evaluators.shared.less_data import (
    AGREEMENT_CAPTION,
    agreement_table,
    with_less_data,
)
from cohortpath_plugins.evaluators.shared.transfer import Transfer
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.agreement import agreement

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

    by: naming.Kind | None = None
    original_labels: bool = False

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        result, kind = Result(method=_METHOD), None
        with skipping(result, "Agreement between assignments"):
            kind = naming.kind_of(run.fitted, self.by)
            _agreement(study.cohort, run, kind, result)
        _starts(run.fitted, result)
        _selection(run, result)
        if study.external:
            self._transfer(study, run, kind, result)
        return result

    def _transfer(
        self, study: Study, run: ModelRun, kind: naming.Kind | None, result: Result
    ) -> None:
        panels = {}
        for number, (name, cohort) in enumerate(study.external.items(), 1):
            transfer = Transfer(name, f"external_{number}", cohort, run.fitted, result)
            # The model's own warnings would not say which cohort they are about.
            with noticing() as warned:
                warnings.simplefilter("ignore", AbsentFeatureWarning)
                try:
                    transfer.score()
                    if kind:
                        panels[name] = transfer.groups(kind, self.original_labels)
                except CohortpathError as reason:
                    result.skipped.append(f"Transfer to {name}: {reason}")
            result.warnings += [f"In {name}: {text}" for text in warned]
        if kind and any(part is not None for pair in panels.values() for part in pair):
            result.figures["transfer"] = Plot(
                stability.draw_transfer(panels, kind),
                f"External cohorts: final diagnoses by the {kind} then, and means with 95% "
                f"intervals by the {kind} at the first visit.",
            )


def _agreement(cohort: Cohort, run: ModelRun, kind: naming.Kind, result: Result) -> None:
    def assign(part: Cohort) -> xr.Dataset:
        return run.out_of_fold(part, lambda fold, own: grouping.assignments(fold.matched, own))

    whole = grouping.described(run, cohort, kind)
    found = with_less_data(cohort, run.fitted, kind, whole, assign, result)
    result.metrics |= {"by": kind, "agreement": found}
    table = agreement_table(found)
    result.tables["agreement"] = Table(table, AGREEMENT_CAPTION.format(kind))
    shares = [f"{row.same:.0%} from {row.data}" for row in table.itertuples()]
    result.findings.append(f"The {kind} stayed the same for {', '.join(shares)}.")
    votes = _across_folds(cohort, run, kind, whole, result)
    result.figures["agreement"] = Plot(
        stability.draw_agreement(table, votes, kind),
        f"How far the held-out {kind} holds with less data, and under the other folds' fits.",
    )


def _across_folds(
    cohort: Cohort, run: ModelRun, kind: naming.Kind, whole: pd.Categorical, result: Result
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
    if naming.kinds_of(fitted):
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


_CRITERIA = {"bic": "BIC (lower is better)", "held-out": "Held-out loss (lower is better)"}
_METHOD = (
    "Each held-out subject was assigned by their fold's fit from all their data, and again from "
    "their first or last measured visit alone and from each modality alone; stages and states are "
    "compared visit by visit. Labels were matched to the fit to all the data, which was applied "
    "unchanged to any external cohort, with absent features marginalised."
)
