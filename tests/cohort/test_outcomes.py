import pandas as pd
import pytest

from cohortpath import Cohort
from cohortpath.errors import DataError
from tables import assert_columns


def cohort(died_at):
    frame = pd.DataFrame(
        {
            "id": list("aab"),
            "age": [70, 71, 80],
            "x": [1, 2, 3],
            "dx": ["CN", "AD", None],
            "died": [died_at, died_at, None],
        }
    )
    return Cohort.from_frame(
        frame,
        subject="id",
        time="age",
        modalities={"m": ["x"]},
        covariates=["age"],
        diagnosis="dx",
        death_time="died",
    )


def test_diagnosis_becomes_a_categorical_feature():
    seen = cohort(73).as_feature("diagnosis")
    assert seen.modalities["outcome"] == ["diagnosis"]
    assert seen.rows.measurements[:, 1].tolist() == pytest.approx([0, 2, float("nan")], nan_ok=True)


def test_a_death_adds_an_otherwise_empty_row():
    before = cohort(73.5)
    assert_columns(
        before.as_feature("death"),
        time=[0, 1, 3.5, 0],
        death_feature=["alive", "alive", "dead", "alive"],
        x=[1, 2, None, 3],
        age=[70, 71, 73.5, 80],
        diagnosis=["CN", "Dementia", None, None],
    )
    assert_columns(before, x=[1, 2, 3])


def test_a_death_on_the_day_of_a_visit_follows_it_and_an_earlier_one_is_refused():
    assert_columns(cohort(71).as_feature("death"), time=[0, 1, 1 + 0.5 / 365.25, 0])
    with pytest.raises(DataError, match="'a' has a visit after their death"):
        cohort(70.5).as_feature("death")
