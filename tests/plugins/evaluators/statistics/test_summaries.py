import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.summaries import Sample, rank_tests, table_one

GROUP = pd.Categorical(list("A" * 6 + "B" * 6 + "C" * 6 + "D"))
RISING = Sample(np.r_[np.arange(18.0), 777], GROUP)


def test_table_one_gives_means_and_counts_but_never_one_persons_value():
    sex = Sample(np.r_[np.zeros(9), np.ones(10)], GROUP, ("male", "female"))
    table, untested = table_one({"score": RISING, "sex": sex})
    assert table[["variable", "A", "B", "D"]].to_numpy().tolist() == [
        ["score", "2.5 (1.9)", "8.5 (1.9)", "n < 5"],
        ["sex", "", "", ""],
        ["sex = male", "6 (100%)", "3 (50%)", "n < 5"],
        ["sex = female", "0 (0%)", "3 (50%)", "n < 5"],
    ]
    # Mean squares: 6 x (36 + 0 + 36) / 2 between the groups and 3.5 within.
    assert table["statistic"][0] == approx(216 / 3.5)
    assert not untested


def test_a_constant_has_a_reason_in_place_of_a_test():
    constant = {"flat": Sample(np.ones(19), GROUP)}
    table, untested = table_one(constant)
    assert table["test"][0] == "not estimable"
    assert "does not vary" in untested["flat"]
    with pytest.raises(NotEstimable):
        rank_tests(constant)


def test_only_variables_that_differ_get_corrected_pairwise_tests():
    alike = Sample(np.arange(19.0) % 6, GROUP)
    overall, pairs = rank_tests({"score": RISING, "alike": alike})
    assert list(overall["q"]) == approx([2 * overall["p"][0], 1])
    assert set(pairs["variable"]) == {"score"}
    # Mean ranks are 6 or 12 apart, with variance N (N + 1) / 12 x (1 / 6 + 1 / 6).
    near, far = stats.chi2.sf(np.array([36, 144]) / 9.5, 2)
    assert list(pairs["p"]) == approx([near, far, near])
    assert list(pairs["q"]) == approx([near, 3 * far, near])
