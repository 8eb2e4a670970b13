import pytest

import cohortpath
from cohortpath.errors import DataError
from tables import assert_columns, write, years


def test_the_default_map(tmp_path):
    text = """
        Harmy_ID,visit_date,diagnosis,age,is_female,edu_yrs,apoe4_pos,mmse,amyloid
        H01,2012-05-01,NCI,70,True,6,0,27,12.5
        H01,2014-05-01,VCIND,72,True,6,0,24,
        H02,2013-01-01,None,81,False,0,1,15,
    """
    assert_columns(
        cohortpath.read("macc", write(tmp_path / "m.csv", text)),
        time=[0, years("2012-05-01", "2014-05-01"), 0],
        diagnosis=["CN", "MCI", None],
        diagnosis_original=["NCI", "VCIND", None],
        age=[70, 72, 81],
        female=[1, 1, 0],
        education=[6, 6, 0],
        apoe4=[0, 0, 1],
        amyloid=[12.5, None, None],
    )


def test_a_wide_file_with_a_map_of_its_own(tmp_path):
    text = (
        "code,gender,age,total_y0,total_y2,gm_y0,dx_y0,dx_y2\np,2,70,28,21,-0.1,0,3\nq,1,65,26,,,1,"
    )
    path = write(tmp_path / "m.csv", text)
    options = {
        "wide": "{column}_{visit}",
        "columns": {"subject": "code", "mmse": "total"},
        "extra": {"mri": ["gm"]},
    }
    with pytest.raises(DataError, match=r"row 3, column 'dx': '1'.*`diagnoses`"):
        cohortpath.read("macc", path, **options)
    assert_columns(
        cohortpath.read("macc", path, diagnoses={"1": "MCI"}, **options),
        time=[0, 2, 0],
        age=[70, 72, 65],
        female=[1, 1, 0],
        mmse=[28, 21, 26],
        gm=[-0.1, None, None],
        diagnosis=["CN", "Dementia", "MCI"],
    )


def test_times_as_numbers(tmp_path):
    path = write(tmp_path / "m.csv", "subid,month,MMSE\na,0,28\na,18,27")
    assert_columns(
        cohortpath.read("macc", path, columns={"time": "month"}, time_unit="months"), time=[0, 1.5]
    )
