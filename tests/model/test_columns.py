import numpy as np
import pytest

from cohortpath.model.columns import learn_columns
from visits import single_visits

NORMAL = np.random.default_rng(0).normal(25, 4, 1000)


def resolution(values):
    return learn_columns(single_visits({"x": values}), ["x"])["x"].resolution


def test_a_whole_number_score_has_a_resolution_of_one():
    assert resolution(NORMAL.round().clip(0, 30)) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lonely_value_in_a_tail_does_not_coarsen_a_continuous_feature(sign):
    assert resolution(sign * np.append(NORMAL, 0)) < 0.05
