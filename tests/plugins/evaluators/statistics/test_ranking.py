import numpy as np
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from cohortpath_plugins.evaluators.statistics.draws import observed
from cohortpath_plugins.evaluators.statistics.ranking import Ranking, auc, concordance


@pytest.mark.parametrize("decimals", [0, 6])
def test_a_weighted_c_index_is_lifelines_on_the_repeated_rows(decimals):
    rng = np.random.default_rng(decimals)
    scores = rng.normal(size=(2, 120)).round(decimals)
    duration = (3 * rng.exponential(np.exp(-scores[0]))).round(decimals)
    event, weights = rng.random(120) < 0.6, rng.integers(0, 4, (120, 3))
    found = concordance(scores, duration, event)(weights.astype(float))
    for column, counts in enumerate(weights.T):
        rows = np.repeat(np.arange(120), counts)
        expected = [concordance_index(duration[rows], -each[rows], event[rows]) for each in scores]
        np.testing.assert_allclose(found[:, column], expected, rtol=1e-12)


def test_with_no_event_there_is_no_c_index():
    statistic = concordance(np.array([[1.0, 2, 3]]), np.arange(3.0), np.zeros(3, dtype=bool))
    assert np.isnan(observed(statistic, 3)).all()


def test_the_auc_is_scikit_learns_and_the_area_under_the_curve():
    rng = np.random.default_rng(0)
    score, weights = rng.normal(size=150).round(1), rng.random(150)
    case = score + rng.normal(size=150) > 0.5
    ranking, expected = Ranking(score), roc_auc_score(case, score, sample_weight=weights)
    assert auc(score, case)(weights[:, None]).item() == pytest.approx(expected)
    false, true = ranking.roc(weights * case, weights * ~case)
    assert np.trapezoid(true, false) == pytest.approx(expected)
