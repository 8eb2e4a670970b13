"""How near held-out forecasts come to what was later measured, beside plain baselines."""

from collections import defaultdict

import attrs
import pandas as pd

from cohortpath.errors import NotEstimable, listing
from cohortpath.model.fitted import Population
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study
from cohortpath_plugins.evaluators.figures.forecast_errors import (
    draw_errors_by_feature,
    draw_errors_by_horizon,
)
from cohortpath_plugins.evaluators.shared import held_out
from cohortpath_plugins.evaluators.shared.held_out import Scoring, when
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.forecast_errors import (
    BASELINES,
    COVERAGES,
    ForecastErrors,
    diagnosis_accuracy,
    over_features,
)
from cohortpath_plugins.evaluators.statistics.forecasts import (
    forecast_diagnoses,
    forecast_values,
)
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

CAPTIONS = {
    "errors": "Mean absolute error (MAE) in each feature's units, and the model's over each "
    "baseline's with a paired 95% interval.",
    "intervals": "The share of later values inside the forecast intervals, as they stand and by "
    "the randomised probability integral transform (PIT), which is fair to discrete scores. WES "
    "weights the error by 1 / interval width; CPA is the 50% coverage's distance from a half.",
    "horizons": f"The same by whole years ahead, where at least {FEWEST} people were measured.",
    "diagnosis": "Forecasts of the diagnosis at later visits: multi-class AUC (mAUC) and balanced "
    "classification accuracy (BCA), with 95% intervals.",
}
Tables = dict[str, pd.DataFrame]


@attrs.frozen(kw_only=True)
class Forecast(Evaluator):
    """The accuracy and coverage of held-out forecasts, beside plain baselines.

    Attributes:
        landmarks: Years since the first visit. Every later value is forecast from the data up to
            a landmark.
        population: Whose forecast to score: that for people who return for a visit, or that for
            everyone. Only those who return can be scored.
        replicates: Bootstrap replicates behind each interval.
    """

    title = "Forecasts"
    default = True

    landmarks: tuple[float, ...] = attrs.field(default=(0.0,), validator=held_out.LANDMARKS)
    population: Population = "returners"
    replicates: int = attrs.field(default=1000, validator=held_out.REPLICATES)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        result, tables = Result(method=self._method()), defaultdict(list)
        for scoring in Scoring.all_of(study, run):
            for landmark in dict.fromkeys(self.landmarks):
                found: Tables = {}
                with skipping(result, scoring.where(landmark)):
                    found |= self._values(scoring, landmark, study.seed, result)
                with skipping(result, f"{scoring.where(landmark)}, forecasts of diagnosis"):
                    found |= self._diagnoses(scoring, landmark, study.seed, result)
                for name, frame in found.items():
                    tables[name].append(held_out.labelled(frame, scoring, landmark))
        result.skipped = list(dict.fromkeys(result.skipped))
        result.tables = held_out.stacked(tables, CAPTIONS, result)
        return result

    def _values(self, scoring: Scoring, landmark: float, seed: int, result: Result) -> Tables:
        where = scoring.where(landmark)
        values = forecast_values(scoring, landmark, self.population, seed, result.skipped)
        usable = {
            name: frame
            for name, frame in values.items()
            if frame["subject"].nunique() >= FEWEST
            and (frame["value"] != frame["last value"]).any()
        }
        if not usable:
            raise NotEstimable(f"No feature changes in {FEWEST} people measured before and after.")
        if unusable := [name for name in values if name not in usable]:
            result.skipped.append(
                f"{where}: not scored, as they never change or fewer than {FEWEST} people were "
                f"measured before and after: {listing(unusable)}."
            )
        found = ForecastErrors.of(usable, self.replicates, seed)
        (errors, intervals), horizons = found.by_feature(), found.by_horizon()
        result.findings += _findings(found, where)
        _warn_of_coverage(found, where, result)
        by_feature = errors.merge(intervals).set_index("feature")
        held_out.metrics_of(result, scoring, landmark).update(
            {f"ratio to {name}": found.overall(name).metric() for name in BASELINES},
            **{name: found.coverage(name).metric() for name in COVERAGES},
            features=by_feature.filter(regex="^(?!ratio)").to_dict("index"),
        )
        if scoring.name == held_out.CROSS_VALIDATION:
            result.figures[f"features-{held_out.key(landmark)}"] = Plot(
                draw_errors_by_feature(errors, intervals),
                f"Held-out forecasts {when(landmark)}: the error beside the baselines', with "
                "paired 95% intervals, and the coverage by probability integral transform.",
            )
        if scoring.name == held_out.CROSS_VALIDATION and len(horizons):
            result.figures[f"horizons-{held_out.key(landmark)}"] = Plot(
                draw_errors_by_horizon(over_features(horizons), found.histogram()),
                f"Held-out forecasts {when(landmark)}, over all features: the geometric mean of "
                "the error ratios, the coverage, and where values fell in their forecasts.",
            )
        return {"errors": errors, "intervals": intervals, "horizons": horizons}

    def _diagnoses(self, scoring: Scoring, landmark: float, seed: int, result: Result) -> Tables:
        forecasts = forecast_diagnoses(scoring, landmark)
        accuracy = diagnosis_accuracy(forecasts, self.replicates, seed)
        held_out.metrics_of(result, scoring, landmark)["diagnosis"] = {
            name: {who: estimate.metric() for who, estimate in each.items()}
            for name, each in accuracy.items()
        }
        auc = accuracy["mAUC"]
        verdict = auc["difference"].verdict("is worse", "is better", "is as good")
        result.findings.append(
            f"{scoring.where(landmark)}, forecasts of {len(forecasts):,} later diagnoses have an "
            f"mAUC of {auc['model']:.3f}. Carrying the last diagnosis forward {verdict}, at "
            f"{auc['last diagnosis'].value:.3f}."
        )
        rows = [
            {"forecast": who, **auc[who].columns("mAUC"), **accuracy["BCA"][who].columns("BCA")}
            for who in auc
        ]
        return {"diagnosis": pd.DataFrame(rows)}

    def _method(self) -> str:
        return (
            "From each held-out subject's data up to the landmark, the model forecast every later "
            f"value of a feature that those data also had, for the population of {self.population}."
            " The baselines were the last value, and a mixed model for each feature (quadratic in "
            "age, or in time if there are no ages, with a random intercept and slope) fitted by "
            "REML to the training subjects' whole histories. Diagnoses were forecast after "
            "calibrating in the training subjects. Intervals are percentiles of "
            f"{self.replicates:,} paired resamples of the scored subjects, with the fits fixed."
        )


def _findings(found: ForecastErrors, where: str) -> list[str]:
    half, most = (found.coverage(name).value for name in COVERAGES[:2])
    worst = max(found.overall(baseline).value for baseline in BASELINES)
    headline = (
        f"{where}, forecasts have {worst:.2f} times the error of the better plain baseline, and "
        f"their 90% intervals cover {most:.0%}."
    )
    sentences = [
        f"Of {found.counts[:, 0].sum():,.0f} later values, the 50% intervals cover {half:.0%}."
    ]
    for baseline in BASELINES:
        relative = found.overall(baseline)
        verdict = relative.verdict("do worse than", "beat", "do about as well as", than=1)
        sentences.append(
            f"The forecasts {verdict} the {baseline} baseline, with {relative:.2f} times its error."
        )
    return [headline, " ".join(sentences)]


def _warn_of_coverage(found: ForecastErrors, where: str, result: Result) -> None:
    covered = found.coverage("90% coverage")
    if covered.upper < 0.85:
        result.warnings.append(
            f"{where}, the forecast intervals are too narrow: the 90% ones cover {covered:.0%}."
        )
