import numpy as np
import pytest
from statsmodels.stats.power import NormalIndPower

from cohortpath_plugins.evaluators.statistics.draws import observed
from cohortpath_plugins.evaluators.statistics.trial_size import (
    trial_sizes,
    usual_length,
    yearly_change,
)
from visits import cohort_of


def test_sizes_are_those_of_statsmodels_power_analysis():
    worsening = np.random.default_rng(0).normal(np.repeat([2, -1], 100))
    worsening[:20] = np.nan
    first = np.arange(200) < 100
    statistic = trial_sizes(worsening, np.array([first, ~first]), 0.25, 0.9, 0.05)
    randomised, screened = observed(statistic, 200)
    effect = 0.25 * worsening[20:100].mean() / worsening[20:100].std(ddof=1)
    arm = NormalIndPower().solve_power(effect, alpha=0.05, power=0.9)
    assert randomised.tolist() == [2 * np.ceil(arm), np.inf]
    assert screened[0] == 2 * randomised[0]


def test_change_runs_to_the_visit_nearest_the_end_of_the_trial():
    values = {"x": [10, 9, 5, 0, 10, 4, np.nan, 3]}
    cohort = cohort_of("aaaabbcc", [0, 1, 2.5, 4, 0, 6, 0, 2], values)
    np.testing.assert_array_equal(yearly_change(cohort, "x", 0, 2), [-2, np.nan, np.nan])
    assert yearly_change(cohort, "x", 1, 3)[0] == pytest.approx(-3)
    assert [usual_length(cohort, "x", landmark) for landmark in (0, 2, 9)] == [2, 2, 2]
    assert usual_length(cohort.select(["b"]), "x", 0) == 6
