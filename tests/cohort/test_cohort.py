"""A cohort does not change, whatever is done to what it hands out."""

import attrs
import pandas as pd
import pytest

from cohortpath import Cohort
from cohortpath.errors import DataError

FRAME = pd.DataFrame({"id": list("abc"), "t": 0, "mmse": [21, 22, 23]})


@pytest.fixture(params=["as read", "derived"])
def cohort(request):
    read = Cohort.from_frame(FRAME, subject="id", time="t", modalities={"cognition": ["mmse"]})
    return read if request.param == "as read" else read.until(1)


def scores(cohort):
    return cohort.to_frame().set_index("subject")["mmse"].to_dict()


def test_reordering_its_list_of_subjects_renames_nobody(cohort):
    cohort.subjects.reverse()
    cohort.features.clear()
    assert scores(cohort.select(["c", "a"], ["mmse"])) == {"c": 23, "a": 21}


def test_only_an_edited_copy_of_its_data_makes_a_change(cohort):
    with pytest.raises(ValueError, match="copy"):
        cohort.data["measurements"][0] = 9
    edited = cohort.data.copy(deep=True)
    edited["measurements"][0] = 9
    assert scores(attrs.evolve(cohort, data=edited))["a"] == 9
    assert scores(cohort)["a"] == cohort.data["measurements"][0].item() == 21


def test_arguments_of_the_wrong_kind_are_named(cohort):
    with pytest.raises(DataError, match="no subject '3'"):
        cohort.select(3)
    with pytest.raises(DataError, match="years since the first visit"):
        cohort.until("a")
    with pytest.raises(DataError, match="from_frame"):
        Cohort(FRAME)
