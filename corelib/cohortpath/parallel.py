"""Running independent tasks. Results never depend on the number of workers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol, TypeVar

import attrs
from threadpoolctl import ThreadpoolController

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Value = TypeVar("Value")

_cores: ContextVar[int | None] = ContextVar("cores", default=None)
# One for each pool that the task is inside, so that a failure stops that pool and no outer one.
_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())


class Executor(Protocol):
    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        """Yield (position, `work(shared, task)`) as each finishes. A worker gets `shared` once."""


def gather(
    executor: Executor, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
) -> list[Value]:
    """The results of all the tasks, in their order."""
    finished = dict(executor.run(work, shared, tasks))
    return [finished[position] for position in range(len(tasks))]


def available_cores() -> int:
    """How many cores the calling task may use."""
    return _cores.get() or _machine_cores()


@contextmanager
def limit_cores(cores: int) -> Iterator[None]:
    """Hold work inside to `cores` threads. A worker uses it so as not to oversubscribe."""
    token = _cores.set(cores)
    try:
        yield
    finally:
        _cores.reset(token)


def single_threaded_blas() -> Any:
    """A context in which sums come out the same on any machine size; our threads do the rest."""
    return _thread_pools().limit(limits=1)


def stop_if_abandoned() -> None:
    """Called in long loops, so that Ctrl-C stops the other threads promptly."""
    if any(event.is_set() for event in _abandoned.get()):
        raise KeyboardInterrupt


@attrs.frozen
class Threads:
    """Threads in this process, for work that spends its time in numpy and numba."""

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        cores = available_cores()
        workers = min(cores, len(tasks))
        if workers <= 1:
            yield from enumerate(work(shared, task) for task in tasks)
            return
        outer, abandoned = _abandoned.get(), threading.Event()

        def guarded(position: int) -> tuple[int, Value]:
            _abandoned.set((*outer, abandoned))
            with limit_cores(cores // workers):
                return position, work(shared, tasks[position])

        with ThreadPoolExecutor(workers) as pool:
            try:
                futures = [pool.submit(guarded, position) for position in range(len(tasks))]
                yield from (future.result() for future in as_completed(futures))
            except BaseException:
                abandoned.set()
                pool.shutdown(cancel_futures=True)
                raise


@cache
def _machine_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
