import pandas as pd
import pytest

from cohortpath.errors import StorageError
from cohortpath_plugins.adapters.simulation import adni, aibl, macc

FORMATS = pytest.mark.parametrize("simulator", [adni, aibl, macc])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@FORMATS
def test_marked_seeded_and_replaceable(simulator, tmp_path):
    written = []
    for n_subjects, seed in ((1, 0), (8, 0), (8, 1), (8, 0)):
        simulator.write(tmp_path / "out", n_subjects, seed)
        written.append(contents(tmp_path))
    assert written[1] == written[3] != written[2]
    assert all(pd.read_csv(path)["SYNTHETIC"].eq(1).all() for path in written[3])


@FORMATS
@pytest.mark.parametrize("real", [b"RID,MMSE\n1,30\n", b"RID,SYNTHETIC\n1,1\n2,\n", b"\xff\0", b""])
def test_a_real_file_is_never_overwritten(simulator, real, tmp_path):
    (tmp_path / "imaging.csv").write_bytes(real)
    with pytest.raises(StorageError, match="not a synthetic table"):
        simulator.write(tmp_path if simulator is aibl else tmp_path / "imaging.csv", 3, 0)
    assert contents(tmp_path) == {tmp_path / "imaging.csv": real}


def test_nothing_is_added_to_a_real_download(tmp_path):
    (tmp_path / "aibl_mmse_05-May-2020.csv").write_text("RID,MMSCORE\n1,30\n")
    with pytest.raises(StorageError, match="05-May-2020"):
        aibl.write(tmp_path, 3, 0)
    assert len(contents(tmp_path)) == 1


def test_adnimerge_has_its_columns_and_quirks(tmp_path):
    adni.write(tmp_path / "merge.csv", 200, 0)
    table = pd.read_csv(tmp_path / "merge.csv")
    assert table.shape[1] == 116 + 1
    assert table.groupby("RID")["AGE"].nunique().eq(1).all()
    assert not table["RID"].is_monotonic_increasing
    assert table["DX"].isna().any() and table["ABETA"].eq(">1700").any()
    assert table["AV45"].dropna().between(0.7, 2.4).all()
    baseline = table[table["VISCODE"] == "bl"].set_index("RID")["LDELTOTAL"]
    assert table["RID"].map(baseline).equals(table["LDELTOTAL_BL"])
