import pytest

import cohortpath
from cohortpath.errors import DataError
from tables import assert_columns, reasons, rows_kept, write, years


@pytest.fixture
def joined(tmp_path):
    visits = write(
        tmp_path / "visits.csv",
        "id,date,mmse\n007,2010-01-01,30\n007,2011-01-01,28\nb,2012-06-01,25",
    )

    def read(text, **options):
        join = {"path": write(tmp_path / "own.tsv", text)} | options
        return cohortpath.read(
            "table",
            visits,
            subject="id",
            time="date",
            modalities={"cognition": ["mmse"]},
            join=[join],
        )

    return read


def test_a_scan_goes_to_the_nearest_visit_and_keeps_its_date(joined):
    cohort = joined("""
        id,date,gm,Amyloid
        007,2010-02-01,0.5,
        007,2010-04-01,0.4,-4
        007,2010-05-01,0.3,
        007,2010-12-01,0.2,
        b,2013-06-01,0.1,50
        c,2010-01-01,0.0,
    """)
    assert cohort.modalities == {"cognition": ["mmse"], "pet": ["amyloid"], "imaging": ["gm"]}
    assert_columns(cohort, gm=[0.5, 0.2, None], amyloid=[-4, None, None])
    assert cohort.rows.modality_time["imaging"][:2] == pytest.approx(
        [years("2010-01-01", "2010-02-01"), years("2010-01-01", "2010-12-01")]
    )
    assert_columns(cohort.until(0.1), gm=[0.5, None], amyloid=[None, None])
    assert rows_kept(cohort)["own.tsv"] == (6, 3)


def test_visit_codes_and_numbers_count_from_the_first_visit(joined):
    assert_columns(joined("id,visit,gm\n007,m12,1\nb,bl,2"), gm=[None, 1, 2])
    assert_columns(joined("id,d,gm\n007,360,1", time="d", time_unit="days"), gm=[None, 1, None])


def test_a_table_with_no_time(joined):
    text = "id,score,arm\nb,3,drug\n007,4,placebo"
    assert_columns(joined(text, covariates=["arm"]), arm=["placebo", "placebo", "drug"])
    assert_columns(joined(text, at="bl"), score=[4, None, 3])
    with pytest.raises(DataError, match="no column of dates"):
        joined(text)


def test_a_feature_of_the_same_name_is_replaced_whole(joined):
    cohort = joined("id,date,mmse\nb,2012-06-01,20")
    assert_columns(cohort, mmse=[None, None, 20])
    assert reasons(cohort) == {"replaced the cohort's own of the same name": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,date,gm\n7,2010-01-01,1", r"shares no subject.*'7'.*'007'"),
        ("id,date,gm\nb,2020-01-01,1", "No row of own.tsv"),
        ("id,date,gm\nb,2012-06-01,1\nb,2012-06-01,2", "own.tsv, rows 2, 3"),
        (
            "id,date,hippocampus\n007,2010-01-01,7000\n007,2011-01-01,6900\nb,2012-06-01,6000",
            "% of ICV",
        ),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(joined, text, message):
    with pytest.raises(DataError, match=message):
        joined(text)


def test_aparcstats2table(joined):
    cohort = joined("""
        lh.aparc.a2009s.thickness\tlh_G&S_frontomargin_thickness\tlh_Lat_Fis-post_thickness\teTIV
        007_2011-01-05.long.007\t2.31\t0.0\t1500000
        b_2012-06-01\t2.12\t2.5\t1400000
    """)
    assert cohort.modalities["regions"] == [
        "lh_g_and_s_frontomargin_thickness",
        "lh_lat_fis-post_thickness",
    ]
    assert_columns(
        cohort,
        **{
            "lh_g_and_s_frontomargin_thickness": [None, 2.31, 2.12],
            "lh_lat_fis-post_thickness": [None, None, 2.5],
        },
    )


def test_asegstats2table(joined):
    text = """
        Measure:volume Left-Hippocampus Right-Hippocampus Left-Thalamus-Proper eTIV
        007_m12 3000 3600 7500 1500000
    """
    assert_columns(
        joined(text), hippocampus=[None, 0.44, None], lh_thalamus_volume=[None, 0.5, None]
    )
    assert_columns(joined(text.replace("007_m12", "007"), at="bl"), hippocampus=[0.44, None, None])
    own = joined(
        text.replace("007_m12", "m12of007"), scan_pattern=r"(?P<time>m\d+)of(?P<subject>.+)"
    )
    assert_columns(own, hippocampus=[None, 0.44, None])
    with pytest.raises(DataError, match=r"row 2.*`scan_pattern`"):
        joined(text.replace("007_m12", "007"))
