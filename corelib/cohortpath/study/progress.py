"""Shows how far a study has got: bars in a terminal, and plain lines in a log or a notebook."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
from rich import progress
from rich.console import Console

from cohortpath.parallel import Executor, Shared, Task, Threads, Value

_LINES_A_STAGE = 5


def say(text: str) -> None:
    _console().print(text, markup=False, emoji=False, highlight=False, soft_wrap=True)


@attrs.frozen
class Watched:
    """An executor whose progress is shown under `label`."""

    executor: Executor
    label: str

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        if not tasks:
            return
        console, total = _console(), len(tasks)
        results = self.executor.run(work, shared, tasks)
        if console.is_interactive:
            with progress.Progress(*_columns(), console=console) as bars:
                yield from bars.track(results, total, description=self.label)
            return
        say(f"{self.label}: 0 of {total}")
        for done, result in enumerate(results, 1):
            yield result
            if done * _LINES_A_STAGE // total > (done - 1) * _LINES_A_STAGE // total:
                say(f"{self.label}: {done} of {total}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A study that is passed on to a worker uses that worker's threads."""
        return Threads, ()


def _console() -> Console:
    return Console(stderr=True, force_jupyter=False)


def _columns() -> list[progress.ProgressColumn]:
    return [
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description:<32}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    ]
