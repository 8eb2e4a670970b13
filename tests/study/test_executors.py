"""The local executors. Work is defined inside the tests, so that it travels by value."""

import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import closing, suppress

import attrs
import psutil
import pytest

from cohortpath.errors import CohortpathWarning, FitError
from cohortpath.parallel import available_cores, gather
from cohortpath.study.processes import Processes, Serial
from cohortpath.study.workers import WorkerLost


@pytest.fixture(scope="module")
def resident():
    @attrs.define
    class Resident:
        payload: list

    return Resident([1, 2, 3])


@pytest.fixture(scope="module")
def processes(resident):
    with closing(Processes(2, [resident])) as executor:
        yield executor


def test_workers_give_the_serial_results(processes):
    def work(shared, task):
        return shared * task

    assert gather(processes, work, 3, range(7)) == gather(Serial(), work, 3, range(7))
    assert gather(processes, work, 3, []) == []


def test_a_worker_gets_the_resident_once_and_each_shared_value_once(processes, resident):
    def work(shared, task):
        held, visits = shared
        visits.append(task)
        held.payload.append(task)
        return os.getpid(), len(held.payload), len(visits)

    first, second = (gather(processes, work, (resident, []), range(6)) for _ in range(2))
    workers = {pid for pid, _, _ in first + second}
    assert len(workers) == 2
    for worker in workers:
        both = [held for pid, held, _ in first + second if pid == worker]
        assert both == list(range(4, 4 + len(both)))
        later = [visits for pid, _, visits in second if pid == worker]
        assert later == list(range(1, 1 + len(later)))


def test_spare_cores_go_to_threads_and_none_is_used_twice(processes):
    def work(shared, task):
        return available_cores(), os.environ["OPENBLAS_NUM_THREADS"]

    assert gather(processes, work, None, [0]) == [(2, "1")]
    assert gather(processes, work, None, range(3)) == [(1, "1")] * 3


def test_errors_and_warnings_reach_the_caller(processes):
    def work(shared, task):
        if task:
            raise FitError("no good")
        warnings.warn("take care", CohortpathWarning, stacklevel=1)

    with pytest.warns(CohortpathWarning, match="take care"):
        gather(processes, work, None, [0])
    with pytest.raises(FitError, match="no good"):
        gather(processes, work, None, [1])


def test_a_task_whose_worker_dies_is_tried_again(processes, tmp_path):
    def work(flag, task):
        if task == 1 and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    assert gather(processes, work, tmp_path / "died", range(4)) == [0, 1, 2, 3]
    assert (tmp_path / "died").exists()


def test_a_task_that_always_kills_its_worker_costs_no_other(processes):
    def work(shared, task):
        return task or os._exit(1)

    finished = {}
    with pytest.raises(WorkerLost):
        for position, value in processes.run(work, None, range(4)):
            finished[position] = value
    assert finished == {1: 1, 2: 2, 3: 3}


ENDLESS = """
import os, time
from contextlib import closing
from cohortpath.study.processes import Processes

def work(shared, task):
    os.write(1, f"{os.getpid()}\\n".encode())
    time.sleep(600)

with closing(Processes(2)) as executor:
    list(executor.run(work, None, range(4)))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_run_that_is_stopped(stop):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.send_signal(stop)
        parent.wait(60)
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            for _ in range(600):
                if worker.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.1)
            assert worker.status() == psutil.STATUS_ZOMBIE
