import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.cli.app import app
from cohortpath.study import runner
from cohortpath_registry.entries import Problem
from studies import CHAIN, COHORT, FOLDS, MIXTURE, visits, write_study

COLUMNS = ["-o", "subject=id", "-o", "time=years", "-o", 'modalities.cognition=["memory"]']


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study = write_study(folder, "evaluators = []", COHORT, MIXTURE, FOLDS)
    done = command("run", study, "--out", folder / "out", "--jobs", 1)
    assert done.exit_code == 0
    assert done.stdout == f"Report: {folder / 'out/report.html'}\n"
    assert "Fitting: 3 of 3" in done.stderr
    return folder


def predict(folder, out, *more):
    model, data = folder / "out/models/mix.json", folder / "visits.csv"
    return command("predict", model, "table", data, *COLUMNS, "--out", out, *more)


def test_predict_writes_what_the_python_interface_gives(folder, tmp_path):
    done = predict(folder, tmp_path / "p.csv", "--horizons", "0.5,2", "--at", 0)
    assert done.exit_code == 0
    assert done.stderr.startswith("Warning: ")
    assert done.stderr.count("volume") == 1
    table, fitted = pd.read_csv(tmp_path / "p.csv"), cohortpath.load(folder / "out/models/mix.json")
    layout = {"subject": "id", "time": "years", "modalities": {"cognition": ["memory"]}}
    cohort = cohortpath.read("table", folder / "visits.csv", **layout)
    with pytest.warns(cohortpath.CohortpathWarning):
        upper = fitted.forecast(cohort, [0.5], at=0)["upper"].sel(feature="memory")
        risk = fitted.risk(cohort, [2], at=0)
    assert table["cluster"].tolist() == ["A", "B"] * 30
    np.testing.assert_allclose(table["memory_0.5y_upper"], upper[:, 0])
    np.testing.assert_allclose(table["dementia_risk_2y"], risk[:, 0])


def test_predict_reads_and_prepares_new_data_as_the_study_did(tmp_path):
    prepare = 'prepare = [{ name = "include", min_visits = 3 }, { name = "snap-to-grid" }]\n'
    study = write_study(tmp_path, "evaluators = []", COHORT, prepare, CHAIN, FOLDS)
    assert command("run", study, "--out", tmp_path / "out", "--jobs", 1).exit_code == 0
    on_time = visits(6, seed=1).drop(columns="dx")
    on_time.iloc[3:].to_csv(tmp_path / "on-time.csv", index=False)
    on_time.assign(years=on_time["years"].replace(2, 2.4)).iloc[1:].to_csv(tmp_path / "late.csv")

    def predicted(name, *more):
        words = tmp_path / "out/models/chain.json", "table", tmp_path / name
        return command("predict", *words, "--out", tmp_path / f"from-{name}", "--at", 3, *more)

    assert "--study" in predicted("on-time.csv").stderr
    both = *COLUMNS, "-o", 'modalities.biomarker=["volume"]'
    assert "prepared with include, snap-to-grid" in predicted("on-time.csv", *both).stderr
    done = predicted("late.csv", "--study", study, "-o", "diagnosis=")
    assert (done.stderr, "left out 1 more" in done.stdout) == ("", True)
    late, expected = (pd.read_csv(tmp_path / f"from-{n}.csv") for n in ("late", "on-time"))
    pd.testing.assert_frame_equal(late, expected)


def test_predict_refuses_a_study_that_has_no_such_adapter(folder, tmp_path):
    words = folder / "out/models/mix.json", "adni", folder / "visits.csv"
    done = command("predict", *words, "--out", tmp_path / "p.csv", "--study", folder / "study.toml")
    assert (done.exit_code, "only with table" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["visits.csv", "out/../out/models/mix.json"])
def test_predict_never_overwrites_an_input(folder, name):
    before = (folder / name).read_bytes()
    assert predict(folder, folder / name).exit_code == 2
    assert (folder / name).read_bytes() == before


@pytest.mark.parametrize("horizons", ["soon", "-1", "nan"])
def test_predict_refuses_horizons_that_are_not_years(folder, tmp_path, horizons):
    done = predict(folder, tmp_path / "p.csv", f"--horizons={horizons}")
    assert (done.exit_code, "--horizons" in done.stderr) == (2, True)


def test_a_users_error_is_one_plain_line(tmp_path):
    done = command("run", write_study(tmp_path, '"[/bold] :smile:" = 1', COHORT, MIXTURE))
    assert done.exit_code == 2
    assert done.stderr.count("\n") == 1
    assert "unknown option '[/bold] :smile:'" in done.stderr


def test_ctrl_c_gives_no_traceback(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "run", interrupted)
    done = command("run", "study.toml")
    assert (done.exit_code, done.stderr) == (130, "Interrupted.\n")


def test_plugins_list_shows_components_and_problems(monkeypatch):
    monkeypatch.setattr(type(registry), "problems", [Problem("bad-plugin", "failed [to] load")])
    listed = command("plugins", "list").stdout
    assert all(entry.name in listed for entry in registry.entries())
    assert "bad-plugin: failed [to] load" in listed


def test_schema_and_version():
    assert "cohort" in json.loads(command("schema").stdout)["required"]
    assert command("--version").stdout == f"cohortpath {cohortpath.__version__}\n"


def test_help_and_listing_load_no_heavy_library():
    script = (
        "import sys; from cohortpath.cli.app import app\n"
        "for words in (['--help'], ['plugins', 'list']): app(words, standalone_mode=False)\n"
        "sys.exit(', '.join({'numpy', 'pandas', 'xarray', 'numba'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
