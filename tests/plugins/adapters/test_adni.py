# ruff: noqa: E501 (a row of a file is one line)
import pytest

import cohortpath
from cohortpath.errors import ConfigError, DataError
from tables import assert_columns, reasons, rows_kept, write, years

MERGED = """
    RID,SITE,VISCODE,EXAMDATE,DX_bl,AGE,PTGENDER,PTEDUCAT,APOE4,AV45,FBB,ABETA,PTAU,MMSE,ADASQ4,RAVLT_learning,Hippocampus,ICV,DX,EXAMDATE_bl,Years_bl
    45,011,m24,2013-03-20,LMCI,70.5,Female,16,2,,1.2,<200,>120,22,9,-4,6000,1500000,Dementia,2011-03-20,2.00137
    45,011,bl,2011-03-20,LMCI,70.5,Female,16,2,1.11,,812.5,30.1,27,7,-1,6600,1500000,,2011-03-20,0
    45,011,m06,,LMCI,70.5,Female,16,2,,,,,-1,,,6500,,MCI,2011-03-20,0.5
    10002,002,bl,2018-01-15,SMC,66,Male,-4,0,,,>1700, ,,2,5,,,CN,2018-01-15,0
    10002,002,m0,2018-01-02,SMC,66,Male,-4,0,,,,,30,3,,,,,2018-01-15,0
    7,002,f,2006-01-02,,80,Male,12,,,,,,12,,,,,,,
"""


def test_adnimerge(tmp_path):
    cohort = cohortpath.read("adni", write(tmp_path / "ADNIMERGE_02Jan2027.csv", MERGED))
    two = years("2011-03-20", "2013-03-20")
    assert_columns(
        cohort,
        subject=["45", "45", "45", "10002"],
        time=[0, 0.5, two, 0],
        age=[70.5, 71, 70.5 + two, 66],
        female=[1, 1, 1, 0],
        education=[16, 16, 16, None],
        apoe4=[1, 1, 1, 0],
        site=["11", "11", "11", "2"],
        mmse=[27, None, 22, 30],
        ravlt_learning=[-1, None, -4, 5],
        hippocampus=[0.44, None, 0.4, None],
        amyloid=[19.7642, None, 36.71, None],
        abeta=[812.5, None, 200, 1700],
        diagnosis=["MCI", "MCI", "Dementia", "CN"],
        diagnosis_original=["LMCI", "MCI", "Dementia", "CN"],
        event=[1, 1, 1, 0],
        event_time=[two, two, two, 0],
    )
    censoring = cohort.select(features=["abeta", "ptau"]).rows.censoring
    assert censoring.tolist() == [[0, 0], [0, 0], [-1, 1], [1, 0]]
    assert rows_kept(cohort) == {"ADNIMERGE_02Jan2027.csv": (6, 4)}
    assert cohortpath.read("adni", tmp_path).subjects == cohort.subjects


def test_tables_beside_adnimerge_fill_what_it_lacks(tmp_path):
    write(tmp_path / "ADNIMERGE.csv", MERGED)
    write(tmp_path / "UWNPSYCHSUM.csv", "RID,VISCODE2,ADNI_MEM\n45,m24,-1\n46,bl,2")
    write(tmp_path / "MMSE.csv", "RID,VISCODE2,MMSCORE\n45,sc,30\n45,m06,26")
    cohort = cohortpath.read("adni", tmp_path)
    assert_columns(cohort, adni_mem=[None, None, -1, None], mmse=[27, 26, 22, 30])


def test_an_r_export_of_the_tadpole_vintage(tmp_path):
    text = """
        "","PTID","VISCODE","EXAMDATE","DX.bl","AGE","RAVLT.immediate","DX"
        "1","011_S_0003","bl",9/12/2005,"CN",81.3,44,"NL"
        "2","011_S_0003","m12",9/25/2006,"CN",81.3,NA,"NL to MCI"
    """
    assert_columns(
        cohortpath.read("adni", write(tmp_path / "a.csv", text)),
        subject=["3", "3"],
        age=[81.3, 81.3 + years("2005-09-12", "2006-09-25")],
        ravlt_immediate=[44, None],
        diagnosis=["CN", "MCI"],
    )


def test_columns_can_be_added_and_remapped(tmp_path):
    path = write(tmp_path / "a.csv", MERGED.replace("MMSE", "total"))
    cohort = cohortpath.read(
        "adni", path, extra={"cognition": ["ADASQ4"]}, columns={"mmse": "total"}
    )
    assert_columns(cohort, ADASQ4=[7, None, 9, 2], mmse=[27, None, 22, 30])
    with pytest.raises(ConfigError, match="Did you mean 'mmse'"):
        cohortpath.read("adni", path, columns={"mms": "total"})
    with pytest.raises(DataError, match="'ADASQ5'"):
        cohortpath.read("adni", path, extra={"cognition": ["ADASQ5"]})


TABLES = {
    "DXSUM_PDXCONV_ADNIALL": """
        Phase,RID,VISCODE,VISCODE2,EXAMDATE,DXCURREN,DXCHANGE,DIAGNOSIS
        ADNI1,45,sc,sc,2006-01-05,2,-4,
        ADNI1,45,bl,bl,2006-02-01,1,-4,
        ADNI2,45,v06,m60,2011-02-01,-4,4,
        ADNI3,45,init,m132,2017-02-01,,,3
        ADNI4,10002,4_bl,bl,2023-06-15,,,2
        TEAM,10002,uns1,,2024-06-15,,,10
    """,
    "All_Subjects_MMSE_7Sep2025": """
        RID,VISCODE,VISCODE2,VISDATE,MMDATE,MMSCORE
        45,sc,sc,2006-01-05,1,29
        45,v06,m60,2011-02-03,1,-1
        45,y1,,2017-03-01,0,19
        10002,4_sc,sc,2023-05-20,1,26
        77,sc,sc,2006-01-01,1,18
        78,f,f,2006-01-01,1,12
    """,
    "ADAS_07Sep2025": "RID,VISCODE2,VISDATE,TOTSCORE,TOTAL13\n45,m60,2011-02-01,9,14.33",
    "ADASSCORES": "RID,VISCODE,EXAMDATE,TOTAL11,TOTALMOD\n45,bl,2006-02-01,4,6.67",
    "ADAS_DICT": "FLDNAME,TEXT\nTOTAL13,Total",
    "CDR": "RID,VISCODE2,VISDATE,CDMEMORY,CDORIENT,CDJUDGE,CDCOMMUN,CDHOME,CDCARE,CDGLOBAL\n45,m60,2011-02-01,.5,.5,1,0,0,0,.5",
    "NEUROBAT": "RID,VISCODE2,VISDATE,AVTOT1,AVTOT2,AVTOT3,AVTOT4,AVTOT5,AVDEL30MIN\n45,bl,2006-02-01,6,5,5,5,5,9",
    "UWNPSYCHSUM": "RID,VISCODE2,ADNI_MEM,ADNI_EF\n45,m60,-1,0.25",
    "PTDEMOG": """
        RID,VISDATE,PTGENDER,PTDOB,PTDOBYY,PTEDUCAT
        45,2006-01-05,2,03/1935,1935-01-01,-4
        45,2011-02-01,2,03/1935,1935-01-01,16
        10002,2023-05-20,1,,1950-01-01,12
        77,2006-01-01,1,01/1930,1930-01-01,8
    """,
    "APOERES": "RID,GENOTYPE\n45,3/4\n10002,2/3",
    "UCBERKELEY_AMY_6MM": """
        RID,VISCODE,SCANDATE,TRACER,qc_flag,CENTILOIDS
        45,v06,2011-03-03,FBP,2,-4
        45,y1,2014-03-03,FBP,2,40
        10002,4_bl,2023-06-20,FBB,0,90
    """,
    "UPENNBIOMK_ROCHE_ELECSYS": """
        RID,VISCODE2,EXAMDATE,ABETA42,TAU,PTAU,COMMENT
        45,bl,2006-02-01,1950,210,,"Abeta42>1700, PTau<8"
        10002,bl,2023-06-15,700,,30,Tau<80
    """,
    "UCSFFSX7_11_08_19_20Nov2023": """
        RID,VISCODE2,EXAMDATE,OVERALLQC,ST10CV,ST29SV,ST88SV,ST24TA,ST83TA,ST130TA
        45,scmri,2006-01-10,,1500000,3000,3600,3.1,3.2,2.9
        45,m60,2011-02-01,Fail,1500000,100,100,1,1,1
    """,
}


@pytest.fixture
def folder(tmp_path):
    for name, text in TABLES.items():
        write(tmp_path / f"{name}.csv", text)
    return tmp_path


def test_a_folder_of_tables(folder):
    cohort = cohortpath.read("adni", folder, regions=True)
    dates = ["2006-02-01", "2011-02-01", "2017-02-01"]
    assert_columns(
        cohort,
        subject=["45"] * 3 + ["10002"] * 2,
        time=[*(years(dates[0], each) for each in dates), 0, years("2023-06-15", "2024-06-15")],
        age=[
            *(years("1935-03-15", each) for each in dates),
            years("1950-07-01", "2023-06-15"),
            years("1950-07-01", "2024-06-15"),
        ],
        diagnosis=["CN", "MCI", "Dementia", "MCI", None],
        mmse=[29, None, 19, 26, None],
        adas13=[6.67, 14.33, None, None, None],
        cdrsb=[None, 2, None, None, None],
        ravlt_immediate=[26, None, None, None, None],
        ravlt_learning=[-1, None, None, None, None],
        ravlt_forgetting=[-4, None, None, None, None],
        adni_mem=[None, -1, None, None, None],
        amyloid=[None, -4, None, None, None],
        abeta=[1700, None, None, 700, None],
        tau=[210, None, None, 80, None],
        ptau=[8, None, None, 30, None],
        hippocampus=[0.44, None, None, None, None],
        rh_entorhinal_thickness=[3.2, None, None, None, None],
        rh_insula_thickness=[2.9, None, None, None, None],
        female=[1, 1, 1, 0, 0],
        education=[16, 16, 16, 12, 12],
        apoe4=[1, 1, 1, 0, 0],
    )
    censoring = cohort.select(features=["abeta", "tau", "ptau"]).rows.censoring
    assert censoring[[0, 3]].tolist() == [[1, 0, -1], [0, -1, 0]]
    assert cohort.rows.modality_time["pet"][1] == pytest.approx(years("2006-02-01", "2011-03-03"))


def test_every_row_of_a_folder_is_accounted_for(folder):
    cohort = cohortpath.read("adni", folder)
    kept = rows_kept(cohort)
    assert kept["DXSUM_PDXCONV_ADNIALL.csv"] == (6, 5)
    assert kept["All_Subjects_MMSE_7Sep2025.csv"] == (6, 3)
    assert kept["UCBERKELEY_AMY_6MM.csv"] == (3, 1)
    assert kept["PTDEMOG.csv"] == (4, 2)
    assert reasons(cohort)["screened but never enrolled"] == 1


def test_two_downloads_of_one_table_are_refused(folder):
    write(folder / "ADAS_01Jan2020.csv", TABLES["ADAS_07Sep2025"])
    with pytest.raises(DataError, match=r"ADAS_01Jan2020\.csv, ADAS_07Sep2025\.csv"):
        cohortpath.read("adni", folder)


def test_a_folder_with_no_table_is_refused(tmp_path):
    write(tmp_path / "notes.csv", "a,b")
    with pytest.raises(DataError, match=r"none of the clinical tables.*notes\.csv"):
        cohortpath.read("adni", tmp_path)
