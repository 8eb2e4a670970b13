"""The adapters were written apart from the simulators, so each checks the other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cohortpath
from cohortpath.cohort import vocabulary
from cohortpath_plugins.adapters.simulation import adni, aibl, macc

# The simulator, its identifier, the fewest features to expect, and how closely age is written.
FORMATS = {
    "adni": (adni, "rid", 25, 0.01),
    "aibl": (aibl, "rid", 11, 0.51),
    "macc": (macc, "id", 5, 0.01),
}


@pytest.mark.parametrize("name", FORMATS)
def test_the_adapter_reads_the_truth(name, tmp_path):
    simulator, identifier, n_features, age_error = FORMATS[name]
    path = tmp_path / (name if simulator is aibl else f"{name}.csv")
    simulator.write(path, 150, 3)
    truth = simulator.observe(150, simulator.DESIGN.generator(3))
    subjects = truth[identifier].astype(str)
    cohort = cohortpath.read(name, path).select(subjects.unique())
    found = cohort.to_frame()

    assert cohort.synthetic
    assert found["subject"].tolist() == subjects.tolist()
    assert_allclose(found["time"], truth["time"], atol=1e-5)
    assert_allclose(found["age"], truth["age"], atol=age_error)
    assert found["diagnosis"].fillna("").tolist() == truth["diagnosis"].fillna("").tolist()
    assert_allclose(found["female"], truth["female"])
    assert_allclose(found["apoe4"], truth["apoe4"] > 0)
    assert len(cohort.features) >= n_features
    assert cohort.features.keys() <= vocabulary.FEATURES.keys()
    for at, feature in enumerate(cohort.features):
        low, high = adni.CSF_LIMITS.get(feature, (-np.inf, np.inf))
        expected = truth[feature]
        assert_allclose(found[feature], expected.clip(low, high), atol=2e-3, err_msg=feature)
        if feature in adni.CSF_LIMITS:
            assert_allclose(cohort.rows.censoring[:, at], 1 * (expected > high) - (expected < low))
    onset = truth["time"].where(truth["diagnosis"] == "Dementia").groupby(truth["person"]).min()
    outcomes = cohort.rows.outcomes
    assert_allclose(
        np.where(outcomes["event"] == 1, outcomes["event_time"], np.nan), onset, atol=1e-5
    )
