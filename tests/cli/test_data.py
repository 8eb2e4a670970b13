import tomllib
from pathlib import Path

import pytest

from cohortpath.cli.data import adapter_options, init, inspect, simulate
from cohortpath.errors import ConfigError, DataError, StorageError
from cohortpath.study.config import load_config
from tables import write

VISITS = """
    Patient,Months,Age,Sex,MMSE,[b]grip "L",converted,months_to_conversion,mmse_bl,birth_cohort
    a,0,70,F,29,31.5,1,30,29,3
    a,12,71,F,99,30.0,1,30,29,3
    b,0,80,M,25,22.0,0,24,25,2
    b,24,82,M,24,20.5,0,24,25,2
    ,,,,,,,,,
"""


def drafted_cohort(study):
    config = load_config(study)
    return config.cohort.adapter.read(config.cohort.path)


def test_options_are_toml_or_plain_text():
    pairs = [
        "time=Visit date",
        "window=0.25",
        'modalities.m=["a"]',
        "modalities.n=['b']",
        "wide={column}_{visit}",
    ]
    assert adapter_options(pairs) == {
        "time": "Visit date",
        "window": 0.25,
        "modalities": {"m": ["a"], "n": ["b"]},
        "wide": "{column}_{visit}",
    }


@pytest.mark.parametrize("pairs", [["time"], ["covariates=[age]"], ["a=1", "a=2"], ["a b=1"]])
def test_mistaken_options(pairs):
    with pytest.raises(ConfigError, match="--option"):
        adapter_options(pairs)


def test_inspect_says_what_it_guessed_and_what_it_left_out(tmp_path, capsys):
    inspect("table", write(tmp_path / "v.csv", VISITS))
    shown = " ".join(capsys.readouterr().out.split())
    for part in (
        'subject = "Patient" time = "Months" time_unit = "months"',
        "subjects 2 visits 4",
        "gaps (years) median 1.5, from 1 to 2",
        "cognition 1 2 (100%) 3 (75%)",
        '[b]grip "L" 4 (100%)',
        "v.csv 5 4 1",
        "MMSE out of range (0 to 30) 1 cells",
        'Columns not read: ["mmse_bl", "birth_cohort"]',
    ):
        assert part in shown


def test_inspect_accounts_for_those_never_at_risk(tmp_path, capsys):
    rows = "id,age,mmse,dem,agedem\na,70,29,1,75\na,72,28,1,75\nb,80,20,1,79\nc,66,30,0,66"
    inspect("table", write(tmp_path / "v.csv", rows))
    assert "1 among 1 at risk; 1 by the first visit; 1 not followed" in capsys.readouterr().out


def test_init_drafts_no_outcome_as_a_feature_and_finds_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Path("studies/s.toml")
    init(write(Path("v.csv"), VISITS), study)
    cohort = drafted_cohort(study)
    assert list(cohort.features) == ["MMSE", '[b]grip "L"']
    assert cohort.data["event_time"].values.tolist() == [2.5, 2]
    before = study.read_bytes()
    assert b'# Columns not read: ["mmse_bl", "birth_cohort"]' in before
    with pytest.raises(StorageError, match="exists already"):
        init(None, study)
    assert study.read_bytes() == before


def test_init_keeps_options_and_moves_their_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("gm.csv"), "Patient,Months,gm\na,12,0.5")
    init(
        write(Path("v.csv"), VISITS, "utf-16"),
        Path("studies/s.toml"),
        None,
        ["encoding=utf-16", "join=[{path='gm.csv'}]"],
    )
    cohort = tomllib.loads(Path("studies/s.toml").read_text(encoding="utf-8"))["cohort"]
    assert (cohort["encoding"], cohort["join"]) == ("utf-16", [{"path": "../gm.csv"}])


def test_init_recognises_a_wide_file(tmp_path):
    init(
        write(tmp_path / "w.csv", "id,sex,mmse_bl,mmse_m12\na,F,29,28\nb,M,27,"),
        tmp_path / "s.toml",
    )
    assert drafted_cohort(tmp_path / "s.toml").rows.time.tolist() == [0, 1, 0]


def test_init_asks_for_a_time_that_it_cannot_find(tmp_path):
    with pytest.raises(DataError, match="--option time="):
        init(write(tmp_path / "v.csv", "id,x\na,1\na,2"), tmp_path / "s.toml")
    assert not (tmp_path / "s.toml").exists()


def test_init_without_data_writes_a_template(tmp_path):
    init(None, tmp_path / "s.toml")
    write(
        tmp_path / "visits.csv", "id,visit_date,mmse,moca,age,diagnosis\na,2010-01-01,29,27,70,CN"
    )
    assert list(drafted_cohort(tmp_path / "s.toml").features) == ["mmse", "moca"]


@pytest.mark.parametrize(("name", "out"), [("adni", "a.csv"), ("aibl", "aibl"), ("macc", "m.csv")])
def test_a_simulated_download_is_recognised_and_marked(name, out, tmp_path):
    simulate(name, tmp_path / out, subjects=30)
    init(tmp_path / out, tmp_path / "s.toml")
    assert f'adapter = "{name}"\npath' in (tmp_path / "s.toml").read_text(encoding="utf-8")
    cohort = drafted_cohort(tmp_path / "s.toml")
    load_config(tmp_path / "s.toml").models["course"].model.check(cohort)
    assert cohort.synthetic
    assert len(cohort) == 30
    assert {"mmse", "amyloid", "hippocampus"} <= set(cohort.features)


def test_an_adapter_without_a_simulator_says_so(tmp_path):
    with pytest.raises(ConfigError, match="no simulator"):
        simulate("table", tmp_path / "t.csv")
