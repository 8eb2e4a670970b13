import cohortpath
from tables import assert_columns, write, years

UDS = """
    NACCID,NACCADC,VISITYR,VISITMO,VISITDAY,BIRTHYR,BIRTHMO,SEX,EDUC,NACCNE4S,NACCUDSD,CDRSUM,NACCMMSE,NACCMOCA,TRAILB,NACCDIED,NACCYOD,NACCMOD
    NACC000011,186,2006,4,17,1944,2,2,16,9,1,0,29,-4,88,0,8888,88
    NACC000011,186,2016,6,18,1944,2,2,16,9,2,0.5,-4,24,996,0,8888,88
    NACC000034,490,2015,7,16,1935,10,1,99,2,3,2.5,95,88,97,1,2017,3
    NACC000034,490,2017,3,20,1935,10,1,99,2,4,99,18,99,300,1,2017,3
"""


def test_the_investigator_file(tmp_path):
    first, second = years("2006-04-17", "2016-06-18"), years("2015-07-16", "2017-03-20")
    ages = years("1944-02-15", "2006-04-17"), years("1935-10-15", "2015-07-16")
    assert_columns(
        cohortpath.read("nacc", write(tmp_path / "investigator_nacc71.csv", UDS)),
        time=[0, first, 0, second],
        age=[ages[0], ages[0] + first, ages[1], ages[1] + second],
        diagnosis=["CN", None, "MCI", "Dementia"],
        diagnosis_original=list("1234"),
        mmse=[29, None, None, 18],
        moca=[None, 24, None, None],
        trails_b=[88, None, 97, 300],
        cdrsb=[0, 0.5, 2.5, None],
        female=[1, 1, 0, 0],
        education=[16, 16, None, None],
        apoe4=[None, None, 1, 1],
        event=[0, 0, 1, 1],
        event_time=[first, first, second, second],
        death=[0, 0, 1, 1],
        death_time=[first, first, second, second],
    )


def test_an_extract_with_days_for_dates_and_a_choice_for_code_2(tmp_path):
    path = write(
        tmp_path / "n.csv",
        "NACCID,NACCFDYS,NACCAGE,NACCUDSD,MOCATOTS\nN1,0,88,1,27\nN1,1461,92,2,25",
    )
    assert_columns(
        cohortpath.read("nacc", path, diagnoses={"2": "MCI"}),
        time=[0, 4],
        age=[88, 92],
        diagnosis=["CN", "MCI"],
        moca=[27, 25],
    )
