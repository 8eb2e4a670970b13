"""Model files written by each released format must keep giving the answers they gave.

The files in tests/fixtures/models-format-1 were fitted to simulated data. Never rewrite them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import cohortpath

FOLDER = Path(__file__).parents[1] / "fixtures" / "models-format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def answers(fitted, cohort):
    predicted = fitted.predict(cohort)
    groups = [name for name in ("cluster_probability", "last_state") if name in predicted]
    found = {name: predicted[name] for name in ("prognostic_index", *groups)}
    found |= {"score": fitted.score(cohort), "risk": fitted.risk(cohort, [3], at=1)}
    return found | {"forecast": fitted.forecast(cohort, [2]).to_array()}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_model_gives_the_same_answers(name):
    fitted = cohortpath.load(FOLDER / f"{name}.json")
    for answer, values in answers(fitted, cohortpath.Cohort.load(FOLDER / "cohort.nc")).items():
        np.testing.assert_allclose(values, EXPECTED[name][answer], rtol=1e-6, atol=1e-6)
    assert fitted.parameters["weight"].sum() == pytest.approx(1)
    assert fitted.summary().n_subjects == 150
