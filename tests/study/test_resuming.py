"""One answer, however a study is interrupted and wherever it runs."""

import multiprocessing
import os
import signal

import pytest

import cohortpath
from cohortpath.model.model import Model
from cohortpath.study.cache import Cache
from studies import CHAIN, COHORT, FOLDS, MIXTURE, PROBE, outputs, visits, write_study

pytestmark = pytest.mark.usefixtures("with_probes")

MODELS = MIXTURE + CHAIN + 'transforms = ["unchanged"]'
EVALUATORS = f'{PROBE}act = "die once"\nflag = "died"\n[[evaluators]]\nname = "spread"\n'


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, COHORT, MODELS, FOLDS, EVALUATORS)


@pytest.fixture(scope="module")
def serial(tmp_path_factory, with_probes):
    folder = tmp_path_factory.mktemp("serial")
    (folder / "died").touch()
    results = cohortpath.run(write_study(folder, COHORT, MODELS, FOLDS, EVALUATORS), jobs=1)
    assert not results.metrics["failed"]
    assert results.section("spread", "mix").metrics == {"sizes": [60, 120, 180]}
    assert results.html.count("From a refit.") == 1
    return outputs(results.folder)


@pytest.fixture
def fits(monkeypatch):
    """Grows by one with each fit in this process."""
    calls, fit_size = [], Model.fit_size
    monkeypatch.setattr(Model, "fit_size", lambda *given: calls.append(1) or fit_size(*given))
    return calls


def test_two_workers_write_the_same_files_as_one(study, serial):
    (study.parent / "died").touch()
    assert outputs(cohortpath.run(study, jobs=2).folder) == serial


def test_a_dask_cluster_writes_the_same_files_though_a_worker_is_killed(study, serial):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        results = cohortpath.run(study, scheduler=cluster.scheduler_address)
        assert not [name for name in cluster.scheduler.worker_plugins if "cohortpath" in name]
    assert (study.parent / "died").exists()
    assert outputs(results.folder) == serial


def run_until_killed(study, n_fits):
    puts, put = iter(range(n_fits)), Cache.put

    def dying(*given):
        if next(puts, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        put(*given)

    Cache.put = dying
    cohortpath.run(study, jobs=1)


def test_a_killed_study_resumes_to_the_same_files(study, serial, fits):
    (study.parent / "died").touch()
    killed = multiprocessing.get_context("fork").Process(target=run_until_killed, args=(study, 2))
    killed.start()
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    assert outputs(study.parent / "results/study") == {}
    assert outputs(cohortpath.run(study, jobs=1).folder) == serial
    assert len(fits) == 6 - 2


def test_only_what_changed_is_fitted_again(tmp_path, fits):
    def refits(*parts, frame=None):
        fits.clear()
        cohortpath.run(write_study(tmp_path, *parts, frame=frame), out=tmp_path / "out", jobs=1)
        return len(fits)

    assert refits(COHORT, MIXTURE, FOLDS, PROBE) == 3
    assert refits(COHORT, MIXTURE, "relabel = true", FOLDS, PROBE, 'text = "other"') == 0
    assert [path.name for path in tmp_path.glob("out/tables/probe*")] == ["probe-mix-other.csv"]
    assert refits(COHORT, MIXTURE, FOLDS.replace("2", "3"), PROBE) == 3
    assert refits(COHORT, MIXTURE.replace("3", "4"), FOLDS, PROBE) == 3
    for sizes in ("[1]", "[1, 2]"):
        selecting = MIXTURE.replace("n_clusters = 2", f"select = {{ n_clusters = {sizes} }}")
        assert refits(COHORT, selecting, FOLDS, PROBE) == 3
    assert refits("seed = 1", COHORT, MIXTURE, FOLDS, PROBE) == 3
    # Registered code may have been edited since.
    assert [refits(COHORT, MODELS, FOLDS, PROBE) for _ in range(2)] == [3, 3]
    changed = visits()
    changed.loc[0, "memory"] += 0.001
    assert refits(COHORT, MIXTURE, FOLDS, PROBE, frame=changed) == 3
