import pytest

import cohortpath
from tables import assert_columns, write


@pytest.mark.parametrize("sex", ["M/F", "Sex"])
def test_oasis_2_takes_each_visits_status_from_the_cdr(sex, tmp_path):
    text = f"""
        Subject ID,MRI ID,Group,Visit,MR Delay,{sex},Age,EDUC,MMSE,CDR,nWBV
        OAS2_9001,OAS2_9001_MR1,Converted,1,0,M,81,14,29,0,0.701
        OAS2_9001,OAS2_9001_MR3,Converted,3,1461,M,85,14,,0.5,0.681
        OAS2_9002,OAS2_9002_MR1,Demented,1,0,F,75,12,20,1,0.736
    """
    assert_columns(
        cohortpath.read("oasis", write(tmp_path / "oasis_longitudinal.csv", text)),
        time=[0, 4, 0],
        diagnosis=["CN", "MCI", "Dementia"],
        mmse=[29, None, 20],
        wholebrain=[70.1, 68.1, 73.6],
        female=[0, 0, 1],
    )


def test_oasis_3_with_freesurfer(tmp_path):
    write(
        tmp_path / "OASIS3_UDSb4_cdr.csv",
        """
        OASISID,OASIS_session_label,days_to_visit,age at visit,MMSE,CDRSUM,CDRTOT,dx1
        OAS39001,OAS39001_UDSb4_d0000,0,65.19,28,0,0,Cognitively normal
        OAS39001,OAS39001_UDSb4_d1461,1461,,21,4.5,1,.
        """,
    )
    write(
        tmp_path / "OASIS3_UDSc1_cognitive_assessments.csv",
        "OASISID,days_to_visit,ANIMALS\nOAS39001,30,18\nOAS39001,730.5,95\nOAS39001,2922,9",
    )
    write(
        tmp_path / "OASIS3_demographics.csv",
        "OASISID,AgeatEntry,GENDER,EDUC,APOE\nOAS39001,65.19,2,12,34",
    )
    scans = write(
        tmp_path / "rh.txt",
        "rh.aparc.thickness\trh_cuneus_thickness\trh_MeanThickness_thickness\nOAS39001_MR_d1400\t1.9\t2.4",
    )
    assert_columns(
        cohortpath.read("oasis", tmp_path, join=[{"path": scans}]),
        time=[0, 4, 8],
        age=[65.19, 69.19, 73.19],
        cdrsb=[0, 4.5, None],
        animals=[18, None, 9],
        diagnosis=["CN", "Dementia", None],
        apoe4=[1, 1, 1],
        rh_cuneus_thickness=[None, 1.9, None],
    )
