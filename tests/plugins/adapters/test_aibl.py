import pytest

import cohortpath
from tables import assert_columns, rows_kept, write, years

TABLES = {
    "pdxconv": "RID,SITEID,VISCODE,DXCURREN\n3,1,bl,1\n3,1,m18,2\n3,1,m36,3\n8,2,bl,7\n8,2,m18,-4",
    "mmse": "RID,VISCODE,EXAMDATE,MMSCORE\n3,bl,03/04/2007,29\n3,m18,-4,26\n8,bl,01/02/2008,-4",
    "cdr": "RID,SITEID,VISCODE,EXAMDATE,CDGLOBAL\n8,2,bl,01/02/2008,0.5",
    "mri3meta": "RID,SITEID,VISCODE,EXAMDATE,MMCONDCT\n3,1,m18,09/10/2008,1\n8,2,m36,01/02/2011,1",
    "ptdemog": "RID,SITEID,VISCODE,PTGENDER,PTDOB\n3,1,bl,2,/1937\n8,2,bl,1,/1928",
    "apoeres": "RID,SITEID,VISCODE,APGEN1,APGEN2\n3,1,bl,4,3\n8,2,bl,-4,-4",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in TABLES.items():
        write(tmp_path / "aibl" / "Data_extract_3.3.0" / f"aibl_{name}_01-Jun-2018.csv", text)
    return tmp_path / "aibl"


def test_the_folder_from_loni(folder):
    cohort = cohortpath.read("aibl", folder)
    second, age = years("2007-03-04", "2008-09-10"), years("1937-07-01", "2007-03-04")
    assert_columns(
        cohort,
        subject=["3", "3", "3", "8"],
        time=[0, second, 3, 0],
        age=[age, age + second, age + 3, years("1928-07-01", "2008-01-02")],
        mmse=[29, 26, None, None],
        cdr_global=[None, None, None, 0.5],
        diagnosis=["CN", "MCI", "Dementia", None],
        female=[1, 1, 1, 0],
        apoe4=[1, 1, 1, None],
        event_time=[3, 3, 3, None],
    )
    assert rows_kept(cohort)["aibl_pdxconv_01-Jun-2018.csv"] == (5, 4)


def test_the_imaging_table_by_its_default_name_or_by_option(folder):
    write(folder / "imaging.csv", "RID,VISCODE,Amyloid,hippocampus\n3,m18,-4,0.41\n0008,bl,55,")
    cohort = cohortpath.read("aibl", folder)
    assert_columns(cohort, amyloid=[None, -4, None, 55], hippocampus=[None, 0.41, None, None])
    assert cohort.features["amyloid"].unit == "centiloids"
    own = write(folder.parent / "pet.csv", "RID,EXAMDATE,amyloid\n3,2007-04-01,12")
    assert_columns(cohortpath.read("aibl", folder, imaging=own), amyloid=[12, None, None, None])
