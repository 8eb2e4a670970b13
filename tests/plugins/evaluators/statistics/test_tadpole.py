import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

from cohortpath_plugins.evaluators.statistics.forecasts import PROBABILITIES
from cohortpath_plugins.evaluators.statistics.tadpole import (
    balanced_accuracy,
    integral_transform,
    multiclass_auc,
    score_step,
    weighted_error,
)


def test_mauc_and_bca_match_scikit_learn_on_resampled_subjects():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 200)
    truth, subject = rng.multinomial(1, chances).argmax(axis=1), np.arange(200) // 4
    weights = rng.integers(0, 3, (50, 1))
    rows = np.repeat(np.arange(200), weights[subject, 0])
    mauc = roc_auc_score(truth[rows], chances[rows], multi_class="ovo")
    called = chances.argmax(axis=1)
    bca = [recall_score(truth[rows] == c, called[rows] == c, average="macro") for c in range(3)]
    assert multiclass_auc(chances, truth, subject)(1.0 * weights) == pytest.approx(mauc)
    assert balanced_accuracy(chances, truth, subject)(1.0 * weights) == pytest.approx(np.mean(bca))


def test_wes_weights_by_confidence_and_survives_an_interval_of_no_width():
    assert weighted_error(np.array([1.0, -4]), np.array([1.0, 4])) == pytest.approx(2 / 1.25)
    assert weighted_error(np.array([1.0, 4]), np.array([0.0, 4]), step=1) == pytest.approx(2 / 1.25)
    assert weighted_error(np.array([1.0, 4]), np.zeros(2)) == 2.5


def test_steps():
    assert [score_step(np.array(each)) for each in ([1, 30], [0, 0.5], [1, 0.3])] == [1, 0.5, 0]


def test_the_transform_of_a_gaussian_is_its_distribution_function():
    value = np.linspace(-2, 2, 9)
    quantiles = np.tile(stats.norm.ppf(PROBABILITIES), (9, 1))
    found = integral_transform(value, quantiles, PROBABILITIES, 0, np.random.default_rng(0))
    np.testing.assert_allclose(found, stats.norm.cdf(value))


@pytest.mark.parametrize("step", [0, 1])
def test_a_true_forecast_of_a_score_with_a_ceiling_has_a_uniform_transform(step):
    rng = np.random.default_rng(0)
    centre = rng.normal(28.5, 1, 20_000)
    value = np.minimum(centre + rng.normal(size=20_000), 30)
    value = value.round() if step else value
    quantiles = np.minimum(centre[:, None] + stats.norm.ppf(PROBABILITIES), 30)
    found = integral_transform(value, quantiles, PROBABILITIES, step, rng)
    assert stats.kstest(found, "uniform").statistic < 0.03
    narrow = np.minimum(centre[:, None] + stats.norm.ppf(PROBABILITIES) / 2, 30)
    found = integral_transform(value, narrow, PROBABILITIES, step, rng)
    assert stats.kstest(found, "uniform").statistic > 0.08
