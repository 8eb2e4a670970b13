"""Whether a model's indices predict dementia, beside plain baselines."""

from collections import defaultdict

import attrs
import pandas as pd

from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import listing
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study
from cohortpath_plugins.evaluators.figures.discrimination import draw_concordance, draw_roc
from cohortpath_plugins.evaluators.shared import held_out
from cohortpath_plugins.evaluators.shared.held_out import Scoring, when
from cohortpath_plugins.evaluators.shared.markers import require
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.discrimination import Discrimination, Key
from cohortpath_plugins.evaluators.statistics.draws import Estimate
from cohortpath_plugins.evaluators.statistics.follow_up import ENOUGH
from cohortpath_plugins.evaluators.statistics.predictors import (
    ALL_INPUTS,
    COX,
    INDEX,
    MARKER,
    PAIR,
    PROGNOSTIC_INDEX,
    Predictors,
)

MARKERS_DRAWN = 8
CAPTIONS = {
    "accuracy": "The C-index pooled over folds and within them, and the AUC for dementia by the "
    "horizon, with 95% intervals.",
    "differences": "Each index minus each baseline, with paired 95% intervals and the one-sided "
    "Wilcoxon test over folds.",
    "checks": "The AUC of a logistic regression on conversion at any time, which ignores "
    "censoring, and the C-index in samples with as many converters as others.",
}


@attrs.frozen(kw_only=True)
class Prognosis(Evaluator):
    """Cross-validated C-index and AUC at landmarks, beside plain baselines.

    Attributes:
        landmarks: Years since the first visit. Only data up to a landmark are used, and only
            those still free of dementia then are scored.
        horizon: Years after the landmark for the ROC curve and AUC. The default is whichever of
            1, 3, 5 and 10 the follow-up supports best.
        markers: Features or covariates to score alone. The default is all of the cohort's.
        pairs: Pairs of them to score together, beside the two strongest in each training fold.
        retrospective: Also score whole trajectories, counting those who had dementia at the first
            visit. That is not a prediction.
        replicates: Bootstrap replicates behind each interval.
    """

    title = "Prognosis"
    default = True

    landmarks: tuple[float, ...] = attrs.field(default=(0.0,), validator=held_out.LANDMARKS)
    horizon: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(held_out.POSITIVE)
    )
    markers: tuple[str, ...] | None = None
    pairs: tuple[tuple[str, str], ...] = ()
    retrospective: bool = False
    replicates: int = attrs.field(default=1000, validator=held_out.REPLICATES)

    def check(self, cohort: Cohort) -> None:
        require(cohort, "markers", self.markers or ())
        require(cohort, "pairs", [name for pair in self.pairs for name in pair])

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        result, tables = Result(method=self._method()), defaultdict(list)
        landmarks: list[float | None] = [*dict.fromkeys(self.landmarks)]
        for scoring in Scoring.all_of(study, run):
            for landmark in landmarks + [None] * self.retrospective:
                with skipping(result, scoring.where(landmark)):
                    parts = scoring.at_risk(landmark, result.skipped)
                    predictors = Predictors.of(parts, landmark, self.markers, self.pairs)
                    found = Discrimination.of(predictors, self.horizon, self.replicates, study.seed)
                    self._note_gaps(found, scoring, landmark, result)
                    for name, frame in _report(found, scoring, landmark, result).items():
                        tables[name].append(held_out.labelled(frame, scoring, landmark))
        result.tables = held_out.stacked(tables, CAPTIONS, result)
        return result

    def _note_gaps(
        self, found: Discrimination, scoring: Scoring, landmark: float | None, result: Result
    ) -> None:
        where, predictors = scoring.where(landmark), found.predictors
        if (events := predictors.follow_up.event.sum()) < ENOUGH:
            result.warnings.append(f"{where}, the C-index rests on only {events} events.")
        if lacking := len(set(predictors.fold)) - len(found.by_fold):
            result.skipped.append(
                f"{where}: the C-index is not estimable within {lacking} of the folds, which have "
                "no event to compare. Their subjects count in the pooled figure."
            )
        if not found.auc:
            result.skipped.append(
                f"{where}: the AUC at {found.horizon:.3g} years is not estimable. It needs events "
                "before then and people followed until then."
            )
        if "logistic AUC" not in found.checks():
            result.skipped.append(f"{where}: no logistic regression, because everyone converts.")
        wanted = [(MARKER, name) for name in self.markers or scoring.splits[0].fitted.features]
        wanted += [ALL_INPUTS, *((PAIR, " + ".join(pair)) for pair in self.pairs)]
        if absent := [key[1] for key in wanted if key not in found.c_index]:
            result.skipped.append(
                f"{where}: no baseline from what was unmeasured or constant ({listing(absent)})."
            )

    def _method(self) -> str:
        return (
            "Each subject's indices came from a fit that never saw them, using their data up to "
            "the landmark, and were scored on those still at risk. The baselines were learned in "
            "the training subjects from each input's last value, with gaps filled by the training "
            "median: single markers with their sign, and Cox models (ridge penalty 0.01) on pairs "
            "and on all the model's inputs. The AUC is weighted by the inverse probability of "
            "censoring; a death without dementia counts as a control. Intervals are percentiles "
            f"of {self.replicates:,} paired resamples of the scored subjects, with the fits fixed."
        )


def _report(
    found: Discrimination, scoring: Scoring, landmark: float | None, result: Result
) -> dict[str, pd.DataFrame]:
    """Add the findings, metrics and figures of one cohort at one landmark; return its tables."""
    follow_up, accuracy = found.predictors.follow_up, found.accuracy()
    rivals = [key for key in (ALL_INPUTS, *found.strongest(MARKER)[:1]) if key in found.c_index]
    counts = {"subjects": len(follow_up), "events": int(follow_up.event.sum())}
    result.findings += _findings(found, rivals, scoring.where(landmark), **counts)
    metrics = held_out.metrics_of(result, scoring, landmark)
    metrics |= counts
    for key, draws in found.c_index.items():
        own = metrics.setdefault(key[0], {}).setdefault(key[1], {})
        own["c_index"] = Estimate.of(draws).metric()
        if len(found.by_fold):
            own["c_index_within_folds"] = float(found.by_fold[key].mean())
        if found.auc:
            own["auc"] = {"horizon": found.horizon, **Estimate.of(found.auc[key]).metric()}
        if key[0] == INDEX:
            own["lead"] = {rival[1]: found.lead(key, rival).metric() for rival in rivals}
    if scoring.name == held_out.CROSS_VALIDATION:
        result.figures |= _figures(found, accuracy, rivals, landmark)
    return {"accuracy": accuracy, "differences": found.differences(), "checks": found.checks()}


def _findings(
    found: Discrimination, rivals: list[Key], where: str, subjects: int, events: int
) -> list[str]:
    own = Estimate.of(found.c_index[PROGNOSTIC_INDEX])
    beside = "".join(
        f"; a Cox model on the same inputs has {found.c_index[rival][0]:.3f}"
        for rival in rivals
        if rival[0] != MARKER
    )
    headline = f"{where}, the prognostic index has a C-index for dementia of {own:.3f}{beside}."
    sentences = [f"That is among {subjects:,} people with {events:,} events."]
    for rival in rivals:
        lead = found.lead(PROGNOSTIC_INDEX, rival)
        name = f"The strongest single marker, {rival[1]}," if rival[0] == MARKER else None
        verdict = lead.verdict("is worse", "is better", "cannot be told apart from it")
        sentences.append(
            f"{name or 'A Cox model on the same inputs'} {verdict}, at "
            f"{found.c_index[rival][0]:.3f}: a difference of {lead:+.3f}."
        )
    return [headline, " ".join(sentences)]


def _figures(
    found: Discrimination, accuracy: pd.DataFrame, rivals: list[Key], landmark: float | None
) -> dict[str, Plot]:
    shown = [key for kind in (INDEX, COX, PAIR) for key in found.strongest(kind)]
    shown += found.strongest(MARKER)[:MARKERS_DRAWN]
    rows = accuracy.set_index(["kind", "predictor"]).loc[shown].reset_index()
    figures = {
        f"c-index-{held_out.key(landmark)}": Plot(
            draw_concordance(rows, found.by_fold[shown]),
            f"The held-out C-index {when(landmark)}: the model's indices in blue, then the "
            f"baselines, with up to {MARKERS_DRAWN} of the strongest single markers.",
        )
    }
    if found.auc:
        curves = {
            f"{key[1]} (AUC {found.auc[key][0]:.3f})": found.curve(key)
            for key in [*(key for key in found.auc if key[0] == INDEX), *rivals]
        }
        figures[f"roc-{held_out.key(landmark)}"] = Plot(
            draw_roc(curves, found.horizon),
            f"Held-out ROC curves {when(landmark)}, weighted for censoring.",
        )
    return figures
