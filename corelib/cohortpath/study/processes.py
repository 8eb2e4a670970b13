"""Tasks on this machine's cores."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import attrs
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from cohortpath.parallel import Shared, Task, Value, limit_cores, single_threaded_blas
from cohortpath.study.workers import Packer, Parcel, Reply, WorkerLost, perform

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# In a worker: the parcels that it has been sent.
_held: dict[str, Parcel] = {}


@attrs.frozen
class Serial:
    """One task after another, in this process and on one core."""

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        for position, task in enumerate(tasks):
            with limit_cores(1), single_threaded_blas():
                value = work(shared, task)
            yield position, value

    def close(self) -> None:
        return


class Processes:
    """Up to `jobs` worker processes, started when needed and kept until `close`.

    Each is sent the `residents` (cohorts) once, however many times `run` is called.
    """

    def __init__(self, jobs: int, residents: Sequence[object] = ()) -> None:
        self._packer = Packer(residents)
        self._home = self._packer.home()
        self._workers = [_Worker() for _ in range(jobs)]

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        parcels = {"home": self._home, "job": self._packer.pack((work, shared))}
        idle = self._workers[: len(tasks)]
        cores = len(self._workers) // max(len(idle), 1)
        waiting = deque(range(len(tasks)))
        running: dict[Future[Reply | None], tuple[_Worker, int]] = {}
        deaths = [0] * len(tasks)
        try:
            while waiting or running:
                while waiting and idle:
                    worker, position = idle.pop(), waiting.popleft()
                    task = self._packer.pack(tasks[position])
                    running[worker.submit(parcels, task, cores)] = worker, position
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                worker, position = running.pop(future)
                idle.append(worker)
                try:
                    reply = future.result()
                except TerminatedWorkerError:
                    deaths[position] += 1
                    reply = None
                if reply:
                    yield position, reply.deliver()
                    continue
                worker.stop()
                if deaths[position] < 2:
                    waiting.appendleft(position)
        finally:
            for worker, _ in running.values():
                worker.stop()
        if 2 in deaths:
            raise WorkerLost

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


@attrs.define(eq=False)
class _Worker:
    """A pool of one, so that we know what it holds and its death harms no other task."""

    pool: Any = None
    sent: dict[str, Parcel] = attrs.field(factory=dict)

    def submit(self, parcels: dict[str, Parcel], task: Parcel, cores: int) -> Future[Reply | None]:
        if self.pool is None:
            self.pool = ProcessPoolExecutor(
                1, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        new = {name: each for name, each in parcels.items() if self.sent.get(name) is not each}
        try:
            future = self.pool.submit(_perform, new, task, cores)
        except TerminatedWorkerError:  # it died while idle
            self.stop()
            return self.submit(parcels, task, cores)
        self.sent = parcels
        return future

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
        self.pool, self.sent = None, {}


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _perform(new: dict[str, Parcel], task: Parcel, cores: int) -> Reply | None:
    _held.update(new)
    if "home" not in _held:  # loky replaces a worker whose memory has grown
        return None
    return perform(_held["home"], _held["job"], task, cores)
