import numpy as np
from pytest import approx

from cohortpath_plugins.evaluators.trajectories import Trajectories
from three_groups import DECLINE, cohort_from, evaluated, visits


def test_the_paths_are_the_simulated_ones():
    result = evaluated(Trajectories())
    final = result.tables["mean_paths"].frame.query("feature == 'MMSE' and years == 3")
    assert list(final["mean"]) == approx(27 - 3 * np.array(DECLINE), abs=0.5)
    pairs = result.tables["joint_paths"].frame[["x", "y"]].drop_duplicates()
    assert pairs.to_numpy().tolist() == [["Amyloid", "volume"], ["volume", "MMSE"]]


def test_features_never_measured_together_cost_only_their_own_panel():
    frame = visits()
    frame["ptau"] = frame["ptau"].where(frame["years"] < 2)
    frame["MMSE"] = frame["MMSE"].where(frame["years"] >= 2)
    options = Trajectories(features=("ptau",), pairs=(("ptau", "MMSE"),))
    result = evaluated(options, data=cohort_from(frame))
    assert list(result.figures) == ["mean_paths"]
    assert result.skipped[0].startswith("The path of MMSE against ptau: no group has 10")
