import numpy as np
import pytest
from pytest import approx

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics import change

SUBJECT = np.array([0, 0, 0, 1, 1, 2])
YEARS = np.array([0, 1, 4, 0, 0.01, 0])
Y = np.array([10, 9, 2, 5, 6, 7.0])


def test_intervals_span_gaps_and_never_two_subjects():
    found = change.intervals(SUBJECT, YEARS, np.array([1, np.nan, 3, 1, 1, 1]), Y)
    assert [list(each) for each in found] == [[0], [1], [0.5], [-2]]


def test_slopes_need_some_follow_up():
    expected = [np.polyfit(YEARS[:3], Y[:3], 1)[0], np.nan, np.nan, np.nan]
    assert change.subject_slopes(SUBJECT, YEARS, Y, 4) == approx(expected, nan_ok=True)


def test_adjusting_removes_a_correlation_that_age_explains():
    age, index, rate = np.random.default_rng(0).normal(size=(3, 2000))
    index, rate = index + age, rate + age + 5
    assert change.correlation(index, rate)["r"] > 0.4
    rate = change.adjusted(rate, age[:, None] + 70)
    assert abs(change.correlation(index, rate)["r"]) < 0.05
    assert rate.mean() == approx(5, abs=0.1)


def test_bins_hold_ten_subjects_or_more():
    bins = change.binned_change(np.arange(35.0), 2 * np.arange(35.0))
    assert list(bins["subjects"]) == [12, 12, 11]
    assert list(bins["change"]) == list(2 * bins["median index"])


def test_a_constant_index_has_no_correlation():
    with pytest.raises(NotEstimable):
        change.correlation(np.ones(20), np.arange(20.0))
