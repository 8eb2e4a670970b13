import numpy as np
import pytest
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from sklearn.metrics import brier_score_loss, roc_auc_score

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.draws import observed
from cohortpath_plugins.evaluators.statistics.follow_up import (
    CENSORED,
    DEATH,
    DEMENTIA,
    FollowUp,
    auc_at,
    brier_at,
    incidence_at,
)
from visits import single_visits


def competing(n):
    """A score, everyone's uncensored outcome, and what a study with dropout would see of it."""
    rng = np.random.default_rng(0)
    score = rng.normal(size=n)
    dementia, death = rng.exponential(6 * np.exp(-score)), rng.exponential(8, n)
    lost = rng.exponential(4, n)
    whole = FollowUp(np.minimum(dementia, death), np.where(dementia < death, DEMENTIA, DEATH))
    seen = np.minimum(whole.duration, lost), np.where(lost < whole.duration, CENSORED, whole.cause)
    return score, whole, FollowUp(*seen)


def test_under_heavy_censoring_the_auc_and_brier_score_are_those_of_the_uncensored_truth():
    score, whole, seen = competing(60_000)
    risk, case = 1 / (1 + np.exp(1 - score)), whole.cases(4)
    auc = observed(auc_at(score[None], seen, 4), len(seen))[0]
    brier = observed(brier_at(risk[None], seen, 4), len(seen))[0]
    assert auc == pytest.approx(roc_auc_score(case, score), abs=0.005)
    assert brier == pytest.approx(brier_score_loss(case, risk), abs=0.003)
    assert abs(roc_auc_score(seen.cases(4), score) - auc) > 0.015


def test_the_incidence_is_aalen_and_johansens():
    _, _, seen = competing(300)
    curve = AalenJohansenFitter(calculate_variance=False).fit(seen.duration, seen.cause, DEMENTIA)
    expected = curve.cumulative_density_.loc[:3].iloc[-1, 0]
    assert incidence_at(seen, 3).value == pytest.approx(expected)


def test_with_tied_times_and_weights_the_incidence_is_kaplan_and_meiers():
    rng = np.random.default_rng(1)
    seen = FollowUp(rng.integers(1, 6, 200).astype(float), rng.integers(0, 2, 200))
    weights = rng.integers(0, 3, 200)
    rows = np.repeat(np.arange(200), weights)
    curve = KaplanMeierFitter().fit(seen.duration[rows], seen.event[rows])
    reweighted = seen.censoring_weights(3)(1.0 * weights[:, None])[:, 0]
    assert reweighted @ seen.cases(3) / weights.sum() == pytest.approx(1 - curve.predict(3))


def test_the_interval_of_an_incidence_covers_the_truth_and_has_width_without_events():
    _, whole, seen = competing(40_000)
    truth = whole.cases(4).mean()
    found = [incidence_at(seen[group], 4) for group in np.arange(40_000).reshape(400, -1)]
    assert 0.93 < np.mean([each.lower < truth < each.upper for each in found]) < 0.99
    assert incidence_at(FollowUp(np.ones(50), np.zeros(50)), 1).upper == pytest.approx(
        0.071, abs=1e-3
    )


def test_follow_up_ends_at_dementia_or_else_at_death():
    outcomes = {
        "event": np.array([1, 0, 0, 1, np.nan]),
        "event_time": np.array([3, 2, 4, 70.3 - 69.3, 5]),
        "death": np.array([1, 1, 0, 0, 1]),
        "death_time": np.array([5, 2.5, 6, 6, 6]),
    }
    found = FollowUp.of(single_visits({"x": np.zeros(5)}, outcomes=outcomes), landmark=1)
    np.testing.assert_array_equal(found.duration, [2, 1.5, 3, 0, np.nan])
    assert found.cause[:4].tolist() == [DEMENTIA, DEATH, CENSORED, DEMENTIA]
    with pytest.raises(NotEstimable, match="no time to dementia"):
        FollowUp.of(single_visits({"x": [0]}), 0)


def test_a_short_study_gets_a_horizon_inside_its_follow_up():
    short = FollowUp(np.linspace(0.1, 0.5, 41), np.arange(41) % 2)
    assert short.usual_horizons() == [pytest.approx(0.3)]
    assert competing(2000)[2].usual_horizons() == [1, 3, 5, 10]
