import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics import paths
from visits import cohort_of

# Forty subjects are seen at 0, 0.9 and 1.3 years; the last two visits share a time on the grid.
X, Y = np.random.default_rng(0).normal(size=(2, 40, 3))
COHORT = cohort_of(np.repeat(range(40), 3), [0, 0.9, 1.3] * 40, {"x": X.ravel(), "y": Y.ravel()})
EVERYONE = {"all": np.ones(40)}


def test_a_subject_counts_once_at_a_time_by_their_nearest_visit():
    path = paths.mean_path(COHORT, EVERYONE, "x", step=1)
    assert list(path["subjects"]) == [40, 40]
    assert list(path["mean"]) == approx(X[:, :2].mean(axis=0))
    interval = stats.ttest_1samp(X[:, 1], 0).confidence_interval()
    assert list(path.iloc[1][["lower", "upper"]]) == approx(list(interval))


def test_means_are_weighted_and_small_groups_are_not_shown():
    weight = np.linspace(0, 1, 40)
    path = paths.mean_path(COHORT, {"soft": weight, "rare": 1.0 * (weight > 0.9)}, "x", step=1)
    assert set(path["group"]) == {"soft"}
    assert path["mean"][0] == approx(weight @ X[:, 0] / weight.sum())
    with pytest.raises(NotEstimable):
        paths.mean_path(COHORT, {"nobody": np.zeros(40)}, "x")


def test_a_joint_path_has_the_covariance():
    first = paths.joint_path(COHORT, EVERYONE, "x", "y", step=1).iloc[0]
    assert first["covariance"] == approx(np.cov(X[:, 0], Y[:, 0])[0, 1])
    assert first["y sd"] == approx(Y[:, 0].std(ddof=1))


def test_occupancy_is_the_share_of_those_seen():
    state = pd.Categorical(np.where(X.ravel() > 0, "high", "low"), ["low", "high", "unused"])
    shares = paths.occupancy(COHORT, state, np.arange(40) < 20, step=1)
    assert list(shares["high"]) == approx((X[:20, :2] > 0).mean(axis=0))
    assert list(shares["unused"]) == [0, 0]


def test_the_step_is_a_round_number_near_the_usual_gap():
    assert paths.time_step(cohort_of("aaabb", [0, 1.9, 4.1, 0, 2.2], {"x": range(5)})) == 2
