import json
import runpy
import shutil
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import cohortpath
from cohortpath.errors import DataError, PluginError
from cohortpath.study.config import load_config
from cohortpath.study.inputs import read_inputs
from cohortpath.study.schema import study_schema
from distributions import command, installed, link_project

EXAMPLES = Path(__file__).parent.parent / "examples"
COUNTS = EXAMPLES / "cohortpath-counts"
EXPECTED = {
    "walkthrough.py": lambda made: 0 < made["risk"].mean() < 1,
    "programmatic_adapter.py": lambda made: len(made["cohort"]) == 40,
    "custom_composition.py": lambda made: np.allclose(made["mean_seconds"], [40, 120], rtol=0.06),
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_the_script_runs_and_leaves_nothing_behind(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with installed():
        assert EXPECTED[script.name](runpy.run_path(str(script), run_name="__main__"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("study", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_the_study_file_is_valid(study):
    jsonschema.validate(tomllib.loads(study.read_text(encoding="utf-8")), study_schema())


@pytest.fixture
def counts(tmp_path):
    return link_project(COUNTS, tmp_path / "site")


def test_the_example_plugin_conforms(counts):
    with installed(*counts):
        assert command("plugins", "list").output.count("[cohortpath-counts]") == 3
        result = command("plugins", "check", "cohortpath-counts")
        own_tests = runpy.run_path(str(COUNTS / "tests" / "test_conformance.py"))
    assert result.exit_code == 0, result.output
    assert result.output.count(" 0 failed") == 3 and result.output.count(" 0 skipped") == 2
    assert sum(name.startswith("test_") for name in own_tests) == 3


def test_the_example_plugin_gets_a_whole_study(counts, tmp_path):
    data, saved = tmp_path / "tallies.csv", tmp_path / "results/study/models/counts.json"
    with installed(*counts):
        assert command("simulate", "tally", "--out", data, "--subjects", 200).exit_code == 0
        results = cohortpath.run(shutil.copy(COUNTS / "study.toml", tmp_path), jobs=1)
        loaded, cohort = cohortpath.load(saved), cohortpath.read("tally", data)
        forecast = loaded.forecast(cohort, [1, 3])
        assert forecast.equals(results.study.models["counts"].fitted.forecast(cohort, [1, 3]))
        rates = loaded.parameters["rate"].sel(cluster="A", feature="omissions")
    np.testing.assert_allclose(rates, [2, 7, 15], rtol=0.1)
    assert (forecast["lower"] >= 0).all()
    assert [section.crash for section in results.sections if section.crash] == []
    assert results.section("dispersion", "counts").metrics["omissions"] == pytest.approx(1, abs=0.2)
    assert results.section("forecast", "counts").tables
    assert len(results.predictions[0].subjects) == 200
    assert "Dispersion of counts" in results.report.read_text(encoding="utf-8")
    with pytest.raises(PluginError, match="Install cohortpath-counts"):
        cohortpath.load(saved)


def test_the_example_adapter_refuses_counts_that_conflict(counts, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("person,date,task,count\n007,2020-01-31,slips,1\n007,2020-01-31,slips,2\n")
    with installed(*counts), pytest.raises(DataError, match="slips"):
        cohortpath.read("tally", log)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_real_data_study_is_valid_against_its_data(path, real_data):
    assert len(read_inputs(load_config(path)).cohort) >= 500


def test_the_papers_protocol_reproduces_its_figures(real_data, tmp_path):
    cohortpath.run(EXAMPLES / "mtm_paper.toml", tmp_path, jobs=1)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    found = {name: own["paper"] for name, own in metrics["evaluators"].items()}
    assert 270 < found["profiles"]["cluster"]["diagnosis"]["chi_square"] < 350
    agreement = found["robustness"]["agreement"]
    assert 0.76 < agreement["first_visit"]["same"] < 0.86
    assert 0.50 < agreement["cognition_alone"]["same"] < 0.68
    index = found["prognosis"]["cross-validation"]["year-0"]["index"]["health_index"]
    assert 0.82 < index["c_index"]["value"] < 0.85
    held_out = {name: own["held_out_log_likelihood"] for name, own in metrics["models"].items()}
    assert held_out["defaults"] > held_out["paper"] + 1.4
