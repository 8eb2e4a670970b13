"""No prediction depends on its subject's outcome or on their visits after the landmark."""

import numpy as np
import pandas as pd
import pytest

import decliners
from cohortpath.study.evaluator import ModelRun
from cohortpath_plugins.evaluators.prognosis import Prognosis
from cohortpath_plugins.evaluators.risk import Risk
from cohortpath_plugins.evaluators.shared.held_out import Scoring
from cohortpath_plugins.evaluators.statistics.absolute_risk import held_out_risks
from cohortpath_plugins.evaluators.statistics.forecasts import forecast_diagnoses, forecast_values
from cohortpath_plugins.evaluators.statistics.predictors import Predictors
from cohortpath_plugins.evaluators.statistics.trial_size import screen
from folds import cross_validated, fold_of

LANDMARK = 1
MEASURED = ["volume", "memory", "score"]
each_preset = pytest.mark.parametrize("name", decliners.PRESETS)


def predictions(frame, fold):
    """Everything that any evaluator predicts for one fold's held-out subjects."""
    scoring = Scoring.by_folds(decliners.cohort_from(frame), ModelRun("", None, None, [fold]))
    parts = scoring.at_risk(LANDMARK, [])
    predictors = Predictors.of(parts, LANDMARK, pairs=[("volume", "age")])
    values = pd.concat(forecast_values(scoring, LANDMARK, "returners", 0, []))
    return {
        "indices and baselines": predictors.scores,
        "logistic regressions": predictors.log_odds,
        "risks": held_out_risks(scoring, parts[0], [0, LANDMARK], LANDMARK, [1, 3]),
        "forecasts": values[["model", "5%", "95%", "last value", "mixed model"]],
        "diagnoses": forecast_diagnoses(scoring, LANDMARK)[["CN", "MCI", "Dementia", "last"]],
        "enrolment": screen(scoring, LANDMARK, [0.25, 0.5])[1],
    }


@each_preset
def test_held_out_subjects_outcomes_and_later_visits_change_no_prediction(name):
    frame, fold = decliners.visits(), decliners.run(name).folds[0]
    held_out, changed = frame["id"].isin(fold.test), frame.copy()
    later, at_risk = held_out & (frame["years"] > LANDMARK), frame["event_time"] > LANDMARK
    changed.loc[later, [*MEASURED, "age"]] += 2
    changed.loc[later, "dx"] = "Dementia"
    changed.loc[held_out & at_risk, "event"] ^= 1
    changed.loc[held_out & at_risk, "event_time"] += 0.5
    refitted = fold_of(decliners.model(name), decliners.cohort_from(changed), 0, 3)
    before, after = predictions(frame, fold), predictions(changed, refitted)
    for what in before:
        np.testing.assert_array_equal(after[what], before[what], err_msg=what)


def test_the_comparison_would_notice_a_change_at_the_landmark():
    frame, fold = decliners.visits(), decliners.run("latent-course").folds[0]
    changed, known = frame.copy(), frame["id"].isin(fold.test) & (frame["years"] == LANDMARK)
    changed.loc[known, MEASURED] += 1
    before, after = predictions(frame, fold), predictions(changed, fold)
    assert not any(np.array_equal(after[what], before[what]) for what in before)


@each_preset
def test_with_outcomes_shuffled_every_c_index_is_near_a_half(name):
    frame, outcomes = decliners.visits(900), ["dx", "event", "event_time"]
    people = np.random.default_rng(0).permutation(900)
    frame[outcomes] = (
        frame[outcomes].take((4 * people[:, None] + np.arange(4)).ravel()).set_axis(frame.index)
    )
    data = decliners.cohort_from(frame)
    run = cross_validated(decliners.model(name), data, folds=3)
    options = {"landmarks": (0, LANDMARK), "replicates": 20}
    indices = decliners.evaluated(Prognosis(**options), run, data).tables["accuracy"].frame
    risks = decliners.evaluated(Risk(**options), run, data).tables["accuracy"].frame
    risks = risks[(risks["metric"] == "C-index") & ~risks["predictor"].str.contains("minus")]
    found = np.concatenate([indices["C-index"], indices["fold mean"], risks["value"]])
    # The standard error is about 0.02, and with the true outcomes the indices reach 0.8.
    assert len(found) > 30
    assert np.abs(found - 0.5).max() < 0.06
