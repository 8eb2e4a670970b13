"""Whether held-out chances of dementia rank people well and come true as often as they say."""

from collections import defaultdict

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.errors import NotEstimable
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study
from cohortpath_plugins.evaluators.figures.calibration import draw_calibration
from cohortpath_plugins.evaluators.shared import held_out
from cohortpath_plugins.evaluators.shared.held_out import Scoring, when
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.absolute_risk import RiskAccuracy, held_out_risks
from cohortpath_plugins.evaluators.statistics.follow_up import FollowUp

CAPTIONS = {
    "accuracy": "The C-index, time-dependent AUC and Brier score (lower is better) of the risk of "
    "dementia by each horizon, with 95% intervals. Differences are paired.",
    "calibration": "The mean predicted risk and the observed incidence, with its 95% interval, in "
    "groups of rising risk. A group that was not followed to the horizon is left out.",
}


@attrs.frozen(kw_only=True)
class Risk(Evaluator):
    """The calibration and accuracy of held-out absolute risks.

    Attributes:
        landmarks: Years since the first visit. Only data up to a landmark are used, and only
            those still free of dementia then are scored.
        horizons: Years after the landmark. The default is those of 1, 3, 5 and 10 that the
            follow-up supports.
        replicates: Bootstrap replicates behind each interval.
    """

    title = "Risk of dementia"
    default = True

    landmarks: tuple[float, ...] = attrs.field(default=(0.0,), validator=held_out.LANDMARKS)
    horizons: tuple[float, ...] = attrs.field(
        default=(), validator=attrs.validators.deep_iterable(held_out.POSITIVE)
    )
    replicates: int = attrs.field(default=1000, validator=held_out.REPLICATES)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        result, tables = Result(method=self._method()), defaultdict(list)
        for scoring in Scoring.all_of(study, run):
            for landmark in dict.fromkeys(self.landmarks):
                with skipping(result, scoring.where(landmark)):
                    risks, follow_up = self._risks(scoring, landmark, result)
                    found = {
                        horizon: RiskAccuracy.of(
                            each, follow_up, horizon, self.replicates, study.seed
                        )
                        for horizon, each in risks.items()
                    }
                    for name, frame in _report(found, follow_up, scoring, landmark, result).items():
                        tables[name].append(held_out.labelled(frame, scoring, landmark))
        result.tables = held_out.stacked(tables, CAPTIONS, result)
        return result

    def _risks(
        self, scoring: Scoring, landmark: float, result: Result
    ) -> tuple[dict[float, Floats], FollowUp]:
        """The pooled held-out risks at each horizon that can be scored, and the outcomes."""
        where, parts = scoring.where(landmark), scoring.at_risk(landmark, result.skipped)
        everyone = FollowUp.joined([part.follow_up for part in parts])
        horizons = sorted(set(self.horizons)) or everyone.usual_horizons()
        risks, outcomes = [], []
        for part in parts:
            with skipping(result, f"{where}, a fold of {len(part.test):,} people is not scored"):
                risks.append(held_out_risks(scoring, part, self.landmarks, landmark, horizons))
                outcomes.append(part.follow_up)
        if not risks:
            raise NotEstimable("No training fold could be calibrated.")
        follow_up = FollowUp.joined(outcomes)
        pooled = dict(zip(horizons, np.concatenate(risks, axis=2), strict=True))
        unsupported = [horizon for horizon in horizons if not follow_up.support(horizon)]
        if unsupported:
            result.skipped.append(
                f"{where}: the risk at {' or '.join(f'{each:.3g}' for each in unsupported)} years "
                "is not estimable. It needs events before then and people followed until then."
            )
        if unsupported == horizons:
            raise NotEstimable("The follow-up supports none of the horizons.")
        return {each: pooled[each] for each in horizons if each not in unsupported}, follow_up

    def _method(self) -> str:
        return (
            "The model's link to risk was calibrated in the training subjects, and applied to each "
            "held-out subject's data up to the landmark. The baselines were cause-specific Cox "
            "models (ridge penalty 0.01) on the last values of the model's inputs, and the "
            "training subjects' incidence. The AUC, Brier score and observed incidence are "
            "weighted by the inverse Kaplan-Meier probability of censoring, with recorded deaths "
            f"as a competing risk. Intervals are percentiles of {self.replicates:,} paired "
            "resamples of the scored subjects, with the fits fixed."
        )


def _report(
    found: dict[float, RiskAccuracy],
    follow_up: FollowUp,
    scoring: Scoring,
    landmark: float,
    result: Result,
) -> dict[str, pd.DataFrame]:
    """Add the findings, metrics and figure of one cohort at one landmark; return its tables."""
    main = max(found, key=follow_up.support)
    result.findings += _findings(found[main], scoring.where(landmark), main)
    metrics = held_out.metrics_of(result, scoring, landmark)
    metrics |= {"subjects": len(follow_up), "events": int(follow_up.event.sum())}
    metrics["main horizon"] = main
    metrics["horizons"] = {
        f"{horizon:g}": {
            metric: {name: each.metric() for name, each in accuracy.estimates(metric).items()}
            for metric in accuracy.draws
        }
        | {"predicted": accuracy.predicted, "observed": accuracy.observed.metric()}
        for horizon, accuracy in found.items()
    }
    tables = {
        "accuracy": {horizon: accuracy.table() for horizon, accuracy in found.items()},
        "calibration": {horizon: accuracy.calibration for horizon, accuracy in found.items()},
    }
    frames = {
        name: pd.concat(parts, names=["horizon"]).reset_index(0) for name, parts in tables.items()
    }
    if scoring.name == held_out.CROSS_VALIDATION:
        result.figures[f"calibration-{held_out.key(landmark)}"] = Plot(
            draw_calibration(frames["calibration"]),
            f"Held-out risks {when(landmark)}, in groups of rising risk, with 95% intervals. "
            "Calibrated risks lie on the dotted line.",
        )
    return frames


def _findings(found: RiskAccuracy, where: str, horizon: float) -> list[str]:
    c_index, (own, cox, incidence) = found.estimates("C-index"), found.draws["Brier score"][:, 0]
    lead = c_index["model minus Cox model"]
    verdict = lead.verdict("is worse", "is better", "cannot be told apart from it")
    return [
        f"{where}, the mean {horizon:.3g}-year risk of dementia is {found.predicted:.1%}, where "
        f"{found.observed:.1%} was observed.",
        f"The risk has a C-index of {c_index['model']:.3f}. A Cox model on the same inputs "
        f"{verdict}, at {c_index['Cox model'].value:.3f}: a difference of {lead:+.3f}. The Brier "
        f"score is {own:.3f} (Cox model {cox:.3f}, incidence alone {incidence:.3f}).",
    ]
