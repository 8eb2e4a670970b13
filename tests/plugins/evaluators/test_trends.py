import numpy as np
import pandas as pd
import pytest
from pytest import approx

import cohortpath
from cohortpath.errors import ConfigError
from cohortpath.study.evaluator import Study
from cohortpath_plugins.evaluators.trends import Coupling, Trends
from folds import cross_validated
from three_groups import DECLINE, cohort, cohort_from, evaluated, visits


def slopes(result, model="MMSE over time"):
    return [each["estimate"] for each in result.metrics["models"][model]["trends"].values()]


def test_the_simulated_decline_is_recovered_from_first_visit_clusters():
    result = evaluated(Trends())
    assert slopes(result) == approx(-np.array(DECLINE), abs=0.15)
    assert result.metrics["index_against_change"]["prognostic_index"]["r"] < -0.7
    assert not result.warnings


def test_groups_from_whole_trajectories_are_labelled_retrospective():
    result = evaluated(Trends(retrospective=True, couplings=()))
    assert "not a prediction" in result.warnings[0]
    assert "not a prediction" in result.figures["lines"].caption


@pytest.mark.parametrize("using", ["level", "change"])
def test_a_known_coupling_is_recovered(using):
    frame = visits()
    driver = (
        frame["ptau"] if using == "change" else frame.groupby("id")["ptau"].cumsum() - frame["ptau"]
    )
    frame["other"] = 0.3 * driver + np.random.default_rng(1).normal(0, 0.05, len(frame))
    data = cohort_from(frame, covariates=["other"])
    coupling = Coupling(change="other", against="ptau", using=using)
    result = evaluated(Trends(couplings=(coupling,)), data=data)
    assert slopes(result, list(result.metrics["models"])[1]) == approx([0.3] * 3, abs=0.01)


def test_change_is_measured_from_the_landmark():
    frame = visits()
    frame.loc[frame["years"] == 0, "MMSE"] = 0
    result = evaluated(Trends(landmark=1, couplings=(), adjust=("site",)), data=cohort_from(frame))
    assert slopes(result)[0] == approx(0, abs=0.15)


def test_a_model_without_groups_still_gets_one_trend():
    result = evaluated(Trends(couplings=()), "ungrouped")
    assert slopes(result) == approx([-np.mean(DECLINE)], abs=0.05)
    assert "no groups" in result.skipped[0]


def test_a_categorical_feature_is_refused():
    with pytest.raises(ConfigError, match="categorical"):
        Trends(features=("site",)).check(cohort())


def test_the_reference_model_can_be_run_as_an_evaluator(real_data):
    frame = pd.read_csv(real_data / "mtm_adni.csv")
    data = cohortpath.Cohort.from_frame(
        frame, subject="subject", time="years", modalities={"c": ["MMSE"]}, diagnosis="diagnosis"
    )
    model = cohortpath.Model(dynamics="static", emission="gaussian")
    options = Trends(by="diagnosis", original_labels=True, random_slopes=False)
    result = options.evaluate(Study(data, {}), cross_validated(model, data, folds=2))
    assert slopes(result) == approx([-0.095491, -0.126512, -0.69792, -1.072223], abs=1e-5)
