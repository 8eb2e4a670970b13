import subprocess
import sys
from typing import ClassVar

import attrs
import numpy as np
import pytest
from scipy import stats

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.errors import ConfigError, PluginError, StorageError
from cohortpath.testing.sample import sample_cohort
from distributions import command, installed, write_distribution, write_metadata
from studies import COHORT, FOLDS, write_study

HOOK = """
import cohortpath

@cohortpath.hookimpl
def cohortpath_emissions():
    return {}
"""
GOOD = (
    HOOK.format('{"logistic": Logistic}')
    + """
import attrs
from scipy import stats

@attrs.frozen(kw_only=True)
class Logistic(cohortpath.SimpleEmission):
    "Logistic features."
    parameters = {"mean": "real"}
    def log_density(self, values, mean):
        return stats.logistic.logpdf(values, mean)
    def draw(self, rng, mean):
        return rng.logistic(mean)
"""
)
BROKEN = {
    "import absent_library": "absent_library",
    "raise SystemExit(3)": "SystemExit(3)",
    "def (": "SyntaxError",
    "cohortpath_contract = 2": "contract version 2",
    "def cohortpath_emissions(): return {}": "no hooks",
    HOOK.format("1 / 0"): "ZeroDivisionError",
    HOOK.format('{"odd": 3}'): "must map names to classes",
    HOOK.replace("emissions", "emission"): "unknown hook",
    HOOK.format('{"gaussian": cohortpath.Lazy("a:B", "")}'): "'gaussian' is taken by cohortpath",
}


def fit(emission):
    model = cohortpath.Model(dynamics="static", emission=emission, features=["memory"])
    return model.fit(sample_cohort())


@pytest.mark.parametrize(("source", "reason"), BROKEN.items(), ids=BROKEN.values())
def test_a_broken_plugin_is_named_and_harms_no_other(tmp_path, source, reason):
    built_in = registry.entries()
    write_distribution(tmp_path, "a-broken", source)
    write_distribution(tmp_path, "z-sound", GOOD)
    with installed(tmp_path):
        (problem,) = registry.problems
        assert problem.distribution == "a-broken" and reason in problem.reason
        assert [each.name for each in registry.entries() if each not in built_in] == ["logistic"]
        assert registry.entry("emission", "gaussian").distribution == "cohortpath"
        assert f"left out\n  {problem}" in command("plugins", "list").output
        assert command("plugins", "check", "A_Broken").exit_code == 1
        with pytest.raises(ConfigError, match="a-broken"):
            registry.entry("emission", "whatever")


def test_malformed_entry_points_harm_no_other(tmp_path):
    write_metadata(tmp_path, "garbled", ["no equals sign"])
    with installed(tmp_path):
        assert [problem.distribution for problem in registry.problems] == ["garbled"]
        assert registry.entry("emission", "gaussian")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("raise SystemExit", "failed to import: SystemExit"),
        ("Thing = 3", "is not an attrs class"),
        ("from cohortpath_plugins.dynamics.static import Static as Thing", "is of another kind"),
        (
            "import attrs, cohortpath\n@attrs.frozen\nclass Thing(cohortpath.SimpleEmission): ...",
            "must define: draw, log_density",
        ),
    ],
)
def test_a_lazy_component_fails_only_when_it_is_used(tmp_path, source, reason):
    write_distribution(tmp_path, "lazy", HOOK.format('{"odd": cohortpath.Lazy("heavy:Thing", "")}'))
    (tmp_path / "heavy.py").write_text(source)
    with installed(tmp_path):
        assert "[lazy]" in command("plugins", "list").output
        assert command("plugins", "show", "markov").exit_code == command("schema").exit_code == 0
        with pytest.raises(PluginError, match=f"'odd' from lazy {reason}"):
            cohortpath.Model(dynamics="markov", emission="odd")


def test_a_saved_model_says_what_to_install(tmp_path):
    # The hook names a module that only re-exports the class.
    write_distribution(
        tmp_path, "my-plugin", HOOK.format('{"logistic": cohortpath.Lazy("front:Logistic", "")}')
    )
    (tmp_path / "front.py").write_text("from back import Logistic")
    (tmp_path / "back.py").write_text(GOOD)
    with installed(tmp_path):
        fitted = fit("logistic")
        fitted.save(tmp_path / "model.json")
        assert cohortpath.load(tmp_path / "model.json").parameters.equals(fitted.parameters)
    with pytest.raises(PluginError, match=r"emission 'logistic'.*Install my-plugin"):
        cohortpath.load(tmp_path / "model.json")


def notebook_emission():
    """A class that no worker could import."""

    @attrs.frozen(kw_only=True)
    class Unit(cohortpath.SimpleEmission):
        parameters: ClassVar = {"mean": "real"}

        def log_density(self, values, mean):
            return stats.norm.logpdf(values, mean)

        def draw(self, rng, mean):
            return rng.normal(mean)

    return Unit


def test_register_is_enough_to_fit_save_and_load(tmp_path):
    unit, path = notebook_emission(), tmp_path / "model.json"
    with pytest.raises(StorageError, match=r"cohortpath\.register"):
        fit(unit()).save(path)
    with installed():
        cohortpath.register("unit", notebook_emission())
        cohortpath.register("unit", unit)
        fit("unit").save(path)
        loaded = cohortpath.load(path)
    assert loaded.model.emission == unit()
    assert loaded.parameters["mean"].item() == pytest.approx(
        sample_cohort().to_frame()["memory"].mean()
    )
    with pytest.raises(PluginError, match=r"Call cohortpath\.register"):
        cohortpath.load(path)


@pytest.mark.parametrize(
    ("name", "component", "reason"),
    [
        ("gaussian", notebook_emission(), "taken by cohortpath"),
        ("unit", notebook_emission()(), "not an instance"),
        ("", notebook_emission(), "must be some text"),
        ("unit", dict, "must subclass"),
    ],
)
def test_register_refuses(name, component, reason):
    with pytest.raises(PluginError, match=reason):
        cohortpath.register(name, component)


def test_register_reaches_worker_processes(tmp_path):
    model = '[models.own]\ndynamics = "static"\nemission = "unit"\nn_clusters = 2\n'
    study = write_study(tmp_path, "evaluators = []\n", COHORT, model, FOLDS)
    with installed():
        cohortpath.register("unit", notebook_emission())
        results = cohortpath.run(study, jobs=2)
        run = results.study.models["own"]
        here = run.model.fit(results.study.cohort)
        saved = cohortpath.load(results.folder / "models" / "own.json")
    np.testing.assert_allclose(saved.parameters["mean"], here.parameters["mean"], atol=1e-3)
    assert len(run.folds) == 2


def test_listing_and_scaffolding_load_nothing_heavy(tmp_path):
    script = """
import sys
from cohortpath.cli.app import app
app(["plugins", "list"], standalone_mode=False)
app(["plugins", "new", "mine", "--kind", "emission"], standalone_mode=False)
print(sorted({"numpy", "pandas", "scipy", "xarray", "numba", "cattrs"} & set(sys.modules)))
"""
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "markov" in found and found.endswith("[]\n")


def test_every_public_name_resolves():
    assert all(callable(getattr(cohortpath, name)) for name in dir(cohortpath))
