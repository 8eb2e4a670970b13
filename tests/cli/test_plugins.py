import subprocess
import sys

import pytest

from cohortpath.hookspecs import HOOKS
from distributions import command, installed, link_project


def new(folder, name, kind):
    result = command("plugins", "new", name, "--kind", kind, "--out", folder / name)
    assert result.exit_code == 0, result.output
    return folder / name


@pytest.mark.parametrize("kind", HOOKS)
def test_a_new_package_is_found_and_passes_without_pytest(tmp_path, monkeypatch, kind):
    project = new(tmp_path, "my-own", kind)
    with installed(*link_project(project, tmp_path / "site")):
        assert "[cohortpath-my-own]" in command("plugins", "list").output
        assert command("plugins", "show", "my-own").output.startswith(f"{kind} my-own")
        exec((project / "tests" / "test_conformance.py").read_text(), {})
        monkeypatch.setitem(sys.modules, "pytest", None)
        result = command("plugins", "check", "cohortpath_my_own")
    assert result.exit_code == 0, result.output
    assert " 0 failed" in result.output and result.output.count("skipped") <= 2


@pytest.mark.parametrize("name", ["x", "longestnamethatisallowed"])
def test_new_packages_are_tidy(tmp_path, name):
    for kind in HOOKS:
        new(tmp_path / kind, name, kind)
    for arguments in (["check", "--select=E,F,W,I,B,UP,SIM,RUF"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *arguments, "--no-cache"]
        found = subprocess.run(ruff, cwd=tmp_path, capture_output=True, text=True)
        assert found.returncode == 0, found.stdout + found.stderr


def test_check_fails_with_the_remedy(tmp_path):
    project = new(tmp_path, "wide", "emission")
    source = project / "src" / "cohortpath_wide" / "emission.py"
    source.write_text(source.read_text().replace("rng.logistic(mean, ", "rng.normal(mean, "))
    with installed(*link_project(project, tmp_path / "site")):
        result = command("plugins", "check", "cohortpath-wide")
    assert result.exit_code == 1
    assert "FAILED density agrees with samples\n    The sampler puts" in result.output


def test_new_never_overwrites(tmp_path):
    readme = new(tmp_path, "mine", "engine") / "README.md"
    readme.write_text("My notes")
    again = command("plugins", "new", "mine", "--kind", "preset", "--out", readme.parent)
    assert again.exit_code == 2 and "exists already" in again.output
    assert readme.read_text() == "My notes"
    assert list(tmp_path.iterdir()) == [readme.parent]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["new", "My Model", "--kind", "emission"], "cannot be a name"),
        (["new", "up/down", "--kind", "emission"], "cannot be a name"),
        (["new", "gaussian", "--kind", "emission"], "taken by cohortpath"),
        (["new", "registry", "--kind", "emission"], "installed already"),
        (["new", "mine", "--kind", "emision"], "Did you mean 'emission'"),
        (["show", "markof"], "Did you mean 'markov'"),
        (["check", "cohortpat"], "Did you mean 'cohortpath'"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(tmp_path, monkeypatch, arguments, reason):
    monkeypatch.chdir(tmp_path)
    result = command("plugins", *arguments)
    assert result.exit_code == 2 and reason in result.output
    assert not list(tmp_path.iterdir())


def test_show_gives_options_defaults_and_partners():
    shown = command("plugins", "show", "personalized-gaussian").output
    assert 'covariance = "diagonal"' in shown and "input (optional)" in shown
    assert "dynamics: static, markov, continuous-markov\n" in shown
    assert shown.endswith("engine: variational-em\n")
    preset = command("plugins", "show", "mtm").output
    assert "states (required)\n      The features that are the state" in preset
    assert "engine: hard-em" in preset


def test_show_gives_each_kind_that_has_the_name():
    both = command("plugins", "show", "linear-gaussian").output
    one = command("plugins", "show", "linear-gaussian", "--kind", "emission").output
    assert both.startswith("dynamics linear-gaussian") and both.endswith(one)
    assert one.startswith("emission linear-gaussian")
