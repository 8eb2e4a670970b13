import numpy as np
import pytest

from cohortpath.errors import ConfigError
from cohortpath.model.stages import find_stages
from simulated import TABLE_ONE

STAGES = np.array(list("AAAABBCCCC"))


def test_table_one_has_three_stages_and_two_routes():
    stages = find_stages(TABLE_ONE)
    assert stages.state_names[2:7] == ("A-III", "A-IV", "B-I", "B-II", "C-I")
    assert list(stages.of_state) == list(STAGES)
    assert stages.routes == (("A", "C"), ("B", "C"))


def test_whatever_the_order_of_its_states():
    rng = np.random.default_rng(0)
    for _ in range(50):
        order = rng.permutation(10)
        stages = find_stages(TABLE_ONE[np.ix_(order, order)])
        meanings = set(zip(stages.of_state, STAGES[order], strict=True))
        assert len(meanings) == len(set(stages.of_state)) == 3
        routes = {"".join(dict(meanings)[stage] for stage in route) for route in stages.routes}
        assert routes == {"AC", "BC"}


def test_names_replace_the_letters():
    assert find_stages(TABLE_ONE, {"C": "late"}).routes == (("A", "late"), ("B", "late"))
    with pytest.raises(ConfigError, match="3 different names"):
        find_stages(TABLE_ONE, ["early", "late"])


def test_states_that_nobody_leaves_are_stages_with_no_route():
    stages = find_stages(np.eye(3), mortal=True)
    assert (stages.of_state, stages.routes) == (("A", "B", "Death"), ())
