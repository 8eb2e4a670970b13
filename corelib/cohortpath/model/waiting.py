"""Shows that a long fit is going on. A quick one prints nothing."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import attrs

from cohortpath.parallel import Executor, Shared, Task, Value

SECONDS_BETWEEN = 10.0


@attrs.define
class _Counted:
    inner: Executor
    n_given: int = 0
    n_done: int = 0

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        self.n_given += len(tasks)
        for finished in self.inner.run(work, shared, tasks):
            self.n_done += 1
            yield finished


@contextmanager
def showing_progress(executor: Executor) -> Iterator[Executor]:
    counted, finished, start = _Counted(executor), threading.Event(), time.monotonic()

    def show() -> None:
        while not finished.wait(SECONDS_BETWEEN):
            done = f"{counted.n_done} of {counted.n_given} tasks done"
            print(f"Fitting for {time.monotonic() - start:.0f} s: {done}", file=sys.stderr)

    threading.Thread(target=show, daemon=True).start()
    try:
        yield counted
    finally:
        finished.set()
