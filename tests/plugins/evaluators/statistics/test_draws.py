import numpy as np
import pytest

from cohortpath_plugins.evaluators.statistics import draws
from cohortpath_plugins.evaluators.statistics.draws import Estimate, draw


def test_the_interval_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(3, 2, 400)
    estimate = Estimate.of(draw(lambda weights: values @ weights / 400, 400, 4000, seed=1))
    margin = 1.96 * values.std() / 20
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.lower == pytest.approx(values.mean() - margin, abs=0.02)
    assert estimate.upper == pytest.approx(values.mean() + margin, abs=0.02)


def test_each_resample_is_as_large_as_the_data_whatever_the_block_size(monkeypatch):
    whole = draw(lambda weights: weights, 30, 50, seed=0)
    monkeypatch.setattr(draws, "BLOCK_CELLS", 30 * 7)
    assert whole.shape == (30, 51)
    assert (whole.sum(axis=0) == 30).all()
    np.testing.assert_array_equal(draw(lambda weights: weights, 30, 50, seed=0), whole)


def test_undefined_replicates_do_not_count_and_infinite_ones_lift_the_limit():
    estimate = Estimate.of(np.array([2.0, 1, np.nan, 2, 3, np.inf]))
    assert f"{estimate:.0f}" == "2 (95% interval 1 to no limit)"
    assert [estimate.verdict("above", "below", "neither", than) for than in (0, 2)] == [
        "above",
        "neither",
    ]
