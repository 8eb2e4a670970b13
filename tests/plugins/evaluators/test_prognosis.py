import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import decliners
import real_cohorts
from cohortpath.errors import AbsentFeatureWarning, ConfigError, NotEstimable
from cohortpath.figures.style import render
from cohortpath_plugins.evaluators.prognosis import Prognosis
from cohortpath_plugins.evaluators.statistics.discrimination import signed_rank
from decliners import evaluated

QUICK = Prognosis(replicates=100)


def accuracy(result, cohort="cross-validation", landmark="year 0"):
    frame = result.tables["accuracy"].frame
    return frame[(frame["cohort"] == cohort) & (frame["landmark"] == landmark)].set_index(
        "predictor"
    )


@pytest.mark.parametrize(
    ("name", "index", "sign"),
    [
        ("latent-course", "prognostic_index", -1),
        ("mtm", "health_index", 1),
        ("personalized-hmm", "last_state", -1),
    ],
)
def test_each_index_scores_as_in_lifelines_among_those_at_risk(name, index, sign):
    result = evaluated(attrs.evolve(QUICK, landmarks=(1,)), name)
    run, data = decliners.run(name), decliners.cohort()
    own = run.out_of_fold(data, lambda fold, part: fold.fitted.predict(part, at=1)[index])
    frame = data.data[["event_time", "event"]].to_dataframe().assign(own=sign * own.values)
    frame = frame.assign(fold=np.arange(len(data)) % 3).query("event_time > 1")

    def c_index(rows):
        return concordance_index(rows["event_time"], rows["own"], rows["event"])

    row = accuracy(result, landmark="year 1").loc[index]
    assert row["C-index"] == pytest.approx(c_index(frame))
    assert row["fold mean"] == pytest.approx(
        np.mean([c_index(own) for _, own in frame.groupby("fold")])
    )
    assert 0.5 < row["C-index lower"] < row["C-index"] < row["C-index upper"]
    assert f"{len(frame)} people with {frame['event'].sum():.0f} events" in result.findings[1]


def test_each_index_is_compared_with_each_baseline_in_pairs():
    result = evaluated(attrs.evolve(QUICK, pairs=(("memory", "volume"),)))
    differences = result.tables["differences"].frame.set_index("baseline")
    assert differences.loc["age", "C-index difference lower"] > 0.15
    assert differences.loc["age", "Wilcoxon p"] == 1 / 8
    own, cox = accuracy(result).loc["prognostic_index"], differences.loc["Cox on all inputs"]
    paired = cox["C-index difference upper"] - cox["C-index difference lower"]
    assert paired < (own["C-index upper"] - own["C-index lower"]) / 2
    checks = result.tables["checks"].frame.set_index("predictor")
    assert checks.loc["memory + volume", "logistic AUC"] > 0.8 > checks.loc["age", "logistic AUC"]
    assert checks.loc["prognostic_index", "balanced C-index"] == pytest.approx(
        own["C-index"], abs=0.03
    )
    assert b"memory + volume" in render(result.figures["c-index-year-0"].figure, "svg")
    assert b"Cox on all inputs (AUC" in render(result.figures["roc-year-0"].figure, "svg")


@pytest.mark.parametrize(("marker", "verdict"), [("age", "is worse"), ("oracle", "is better")])
def test_the_findings_say_how_a_baseline_compares(marker, verdict):
    frame = decliners.visits()
    data = decliners.cohort_from(
        frame.assign(oracle=frame["event_time"]), covariates=["age", "oracle"]
    )
    result = evaluated(attrs.evolve(QUICK, markers=(marker,)), data=data)
    assert f"The strongest single marker, {marker}, {verdict}" in result.findings[1]


def test_the_signed_rank_test_counts_sign_flips():
    differences = pd.Series([0.03, -0.01, 0.02, 0.05, 0.04, 0])
    signs = np.array(list(itertools.product([0, 1], repeat=5)))
    assert signed_rank(differences) == (signs @ np.arange(1, 6) >= 14).mean()
    assert signed_rank(0 * differences) == 1


def test_only_the_retrospective_variant_counts_prevalent_cases_and_it_says_what_it_is():
    frame = decliners.visits()
    frame.loc[:39, ["event", "event_time"]] = 1, 0
    result = evaluated(attrs.evolve(QUICK, retrospective=True), data=decliners.cohort_from(frame))
    counts = {key: each["subjects"] for key, each in result.metrics["cross-validation"].items()}
    assert counts == {"year-0": 230, "retrospective": 240}
    assert ["not a prediction" in each for each in result.findings] == [False, False, True, False]


def test_external_cohorts_are_scored_with_what_they_have():
    other = decliners.cohort_from(decliners.visits(seed=1)).select(features=["memory", "score"])
    silent = decliners.cohort_from(
        decliners.visits(seed=2), diagnosis=None, event=None, event_time=None
    )
    with pytest.warns(AbsentFeatureWarning):
        result = evaluated(QUICK, external={"other": other, "silent": silent})
    first = other.data.isel(visit=0)
    expected = concordance_index(first.event_time, first.measurements[:, 0], first.event)
    found = accuracy(result, "other (external)")["C-index"]
    assert found["memory"] == pytest.approx(expected)
    assert found["prognostic_index"] > 0.7
    assert "(volume)" in result.skipped[0]
    assert "silent (external)" in result.skipped[1]


def test_folds_without_events_are_named_as_not_estimable():
    frame = decliners.visits()
    fold = frame.index // 4 % 3
    frame.loc[fold == 0, "event"] = 0
    result = evaluated(QUICK, data=decliners.cohort_from(frame))
    assert "not estimable within 1 of the folds" in result.skipped[0]
    assert not result.tables["accuracy"].frame.isna().any(axis=None)
    frame.loc[fold == 1, "event"] = 0
    with pytest.raises(NotEstimable, match="fold 3 is not scored"):
        evaluated(QUICK, data=decliners.cohort_from(frame))
    with pytest.raises(NotEstimable, match="0 later events"):
        evaluated(QUICK, data=decliners.cohort_from(frame.assign(event=0)))


def test_a_horizon_past_the_follow_up_costs_only_the_auc():
    result = evaluated(attrs.evolve(QUICK, horizon=30))
    assert "AUC at 30 years is not estimable" in result.skipped[0]
    assert list(result.figures) == ["c-index-year-0"]


def test_the_order_of_rows_does_not_move_the_intervals():
    backwards = decliners.cohort_from(decliners.visits().iloc[::-1])
    assert evaluated(QUICK, data=backwards).findings == evaluated(QUICK).findings


def test_a_misspelt_marker_is_refused_before_fitting():
    with pytest.raises(ConfigError, match="Did you mean 'memory'"):
        Prognosis(pairs=(("memry", "age"),)).check(decliners.cohort())


@pytest.mark.parametrize(
    ("read", "landmark", "counts", "expected"),
    [
        (real_cohorts.adni, 0, (545, 68), {"ADNI_MEM": 0.837, "Cox on the features alone": 0.8845}),
        (
            real_cohorts.paquid,
            5,
            (290, 94),
            {"IST": 0.650, "age": 0.695, "Cox on all inputs": 0.741},
        ),
    ],
)
def test_the_baselines_reproduce_the_reference_figures(real_data, read, landmark, counts, expected):
    data = read(real_data)
    result = evaluated(attrs.evolve(QUICK, landmarks=(landmark,)), real_cohorts.run(data), data)
    metrics = result.metrics["cross-validation"][f"year-{landmark}"]
    assert (metrics["subjects"], metrics["events"]) == counts
    found = accuracy(result, landmark=f"year {landmark}")["C-index"]
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=5e-4)
