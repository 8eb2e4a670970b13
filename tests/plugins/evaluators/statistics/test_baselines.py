import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from cohortpath_plugins.evaluators.statistics.baselines import Baselines, latest_markers
from cohortpath_plugins.evaluators.statistics.follow_up import DEATH, DEMENTIA, FollowUp
from visits import cohort_of, single_visits


def baselines_of(train, test, follow_up):
    return Baselines.of(*(latest_markers(single_visits(each)) for each in (train, test)), follow_up)


def test_the_cox_model_and_its_risks_are_those_of_lifelines():
    rng = np.random.default_rng(0)
    train = {"a": rng.normal(size=300), "b": 1e4 * rng.normal(size=300)}
    test = {"a": np.array([-1.0, 0, 1]), "b": np.array([0, 1e4, -1e4])}
    follow_up = FollowUp(rng.exponential(np.exp(-train["a"])), rng.integers(0, 2, 300))
    frame = pd.DataFrame(train).assign(years=follow_up.duration, event=follow_up.event)
    peer = CoxPHFitter(penalizer=0.01).fit(frame, "years", "event")
    baselines, new = baselines_of(train, test, follow_up), pd.DataFrame(test)
    np.testing.assert_allclose(
        baselines.cox(["a", "b"])[1], peer.predict_log_partial_hazard(new), atol=1e-3
    )
    times = np.sort(follow_up.duration)[[100, 200]] + 1e-12
    expected = 1 - peer.predict_survival_function(new, times)
    np.testing.assert_allclose(baselines.risks(["a", "b"], times), expected, atol=1e-3)


def test_death_competes_with_dementia():
    rng = np.random.default_rng(0)
    frail = rng.integers(0, 2, 20_000)
    dementia, death = rng.exponential(5, 20_000), rng.exponential(np.where(frail, 2, 10))
    follow_up = FollowUp(np.minimum(dementia, death), np.where(dementia < death, DEMENTIA, DEATH))
    baselines = baselines_of({"frail": frail}, {"frail": [0, 1]}, follow_up)
    total = 0.2 + np.array([0.1, 0.5])
    expected = 0.2 / total * (1 - np.exp(-4 * total))
    np.testing.assert_allclose(baselines.risks(["frail"], [4])[0], expected, atol=0.015)
    assert baselines.risks([], [4])[0, 0] == pytest.approx(follow_up.cases(4).mean(), abs=1e-3)


def test_the_sign_and_the_filling_of_gaps_come_from_the_training_subjects():
    train = {"memory": [1, 2, 3, 10, np.nan], "constant": np.ones(5)}
    test = {"memory": [100, np.nan], "constant": [1, 2]}
    baselines = baselines_of(train, test, FollowUp(np.arange(1.0, 6), np.array([1, 1, 1, 0, 0])))
    assert list(baselines.train) == ["memory"]
    (strength,) = baselines.training_concordance(["memory"])
    assert baselines.single("memory", strength).tolist() == [-100, -2.5]


def test_the_last_value_is_the_last_measured_and_levels_match_by_label():
    def markers(levels):
        values = {"x": [1, 2, np.nan, 5], "never": [np.nan] * 4}
        covariates = {"sex": [0, 0, 0, 1]}
        return latest_markers(cohort_of("aaab", [0, 1, 2, 0], values, (), covariates, levels))

    train, test = markers({"sex": ("F", "M")}), markers({"sex": ("M", "F")})
    assert list(train) == ["x", "sex"]
    assert train["x"]["x"].tolist() == [2, 5]
    baselines = Baselines.of(train, test, FollowUp(np.ones(2), np.ones(2)))
    np.testing.assert_array_equal(baselines.test["sex"], baselines.train["sex"][::-1])
