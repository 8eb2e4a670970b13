from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from cohortpath import Cohort
from cohortpath.cohort import storage
from cohortpath.errors import StorageError
from tables import assert_columns, reasons

AWKWARD = ["007", 'a"\\n', "\u674e \U0001f600", "nul\0inside", "NA"]


def invented(subjects=("s1", "s2", "s3", "s4", "s5")):
    frame = pd.DataFrame(
        {
            "id": pd.Series([subjects[0], *subjects], dtype=object),
            "t": [0, 1.5, 0, 0, 0, 0],
            "mmse": [29, 99, 27, 30, 24, 21],
            "abeta": [">1700", "812.5", None, None, None, None],
            "arm": list("aabbab"),
            "dx": ["NL", "AD", "sMCI", None, "CN", "CN"],
            "SYNTHETIC": 1,
        }
    )
    modalities = {"cognition": ["mmse"], "csf": ["abeta"]}
    cohort = Cohort.from_frame(
        frame, subject="id", time="t", modalities=modalities, covariates=["arm"], diagnosis="dx"
    )
    rows = attrs.evolve(cohort.rows, modality_time={"csf": cohort.rows.time + 0.25})
    return cohort.with_rows(rows).as_feature("diagnosis")


@pytest.fixture
def saved(tmp_path):
    invented().save(tmp_path / "c.nc")
    return tmp_path / "c.nc"


def bare():
    frame = pd.DataFrame({"id": [1], "t": [0], "x": [0.1]})
    return Cohort.from_frame(frame, subject="id", time="t", modalities={"m": ["x"]})


@pytest.mark.parametrize("make", [lambda: invented(AWKWARD), bare, lambda: bare().select([])])
def test_everything_comes_back(make, tmp_path):
    cohort = make()
    cohort.save(tmp_path / "c.nc")
    loaded = Cohort.load(tmp_path / "c.nc")
    xr.testing.assert_identical(loaded.data, cohort.data)
    assert {name: each.dtype for name, each in loaded.data.items()} == {
        name: each.dtype for name, each in cohort.data.items()
    }
    for name in ("audit", "synthetic", "outcome_features", "features", "covariates", "subjects"):
        assert getattr(loaded, name) == getattr(cohort, name)


def test_xarray_opens_the_file(saved):
    assert xr.load_dataset(saved)["measurements"].sel(subject="s2", feature="mmse", visit=0) == 27


def test_a_damaged_file_is_refused(saved):
    whole = saved.read_bytes()
    places = np.random.default_rng(0).integers(len(whole), size=20)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (b"", b"id,t\n", whole[:-1], whole[: len(whole) // 2], *flipped):
        saved.write_bytes(content)
        with pytest.raises(StorageError, match="damaged"):
            Cohort.load(saved)


def test_a_newer_file_is_refused_as_such(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", storage.FORMAT + 1)
        bare().save(tmp_path / "c.nc")
    with pytest.raises(StorageError, match="newer"):
        Cohort.load(tmp_path / "c.nc")


def test_format_1_still_opens():
    cohort = Cohort.load(Path(__file__).parents[1] / "fixtures" / "cohort-format-1.nc")
    assert_columns(
        cohort, mmse=[29, None, 27, 30, 24, 21], arm=list("aabbab"), event=[1, 1, 0, None, 0, 0]
    )
    assert cohort.rows.censoring[:2, 1].tolist() == [1, 0]
    assert cohort.rows.modality_time["csf"][:2].tolist() == [0.25, 1.75]
    assert cohort.synthetic
    assert cohort.outcome_features == ("diagnosis",)
    assert reasons(cohort) == {"mmse out of range (0 to 30)": 1}
