"""What is sent to a worker process, and how the worker runs a task."""

import io
import pickle
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import attrs
import cloudpickle

from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathError
from cohortpath.parallel import limit_cores, single_threaded_blas


class WorkerLost(CohortpathError):
    """Raised once all the other tasks are done, if some kept killing their workers."""

    def __init__(self) -> None:
        super().__init__(
            "A worker process kept dying on one task, most often for lack of memory. "
            "Try fewer workers."
        )


@attrs.define(eq=False)
class Parcel:
    """A value packed for a worker, which unpacks it once. It is never written to a file."""

    payload: bytes
    _value: Any = attrs.field(default=None, init=False)

    def open(self, residents: Sequence[object] = ()) -> Any:
        if self._value is None:
            self._value = _Unpickler(self.payload, residents).load()
        return self._value


@attrs.frozen(eq=False)
class Packer:
    """Packs values so that `residents`, which every worker already holds, are only pointed to."""

    residents: Sequence[Any] = ()

    def home(self) -> Parcel:
        """What a worker needs before its first task."""
        # A fresh copy of an attrs object leaves its cached properties behind.
        copies = [attrs.evolve(resident) for resident in self.residents]
        return Packer().pack((registry.registered, copies))

    def pack(self, value: object) -> Parcel:
        file = io.BytesIO()
        with _registered_code_by_value():
            _Pickler(file, self.residents).dump(value)
        return Parcel(file.getvalue())


@attrs.frozen(eq=False)
class Reply:
    """A task's value, and the warnings that it raised in the worker."""

    value: Any
    warned: list[tuple[str, type[Warning]]]

    def deliver(self) -> Any:
        for text, category in self.warned:
            warnings.warn(text, category, stacklevel=2)
        return self.value


def perform(home: Parcel, job: Parcel, task: Parcel, cores: int) -> Reply:
    """Run one task in a worker. `job` holds the function and what its tasks share."""
    registered, residents = home.open()
    registry.registered.update(registered)
    work, shared = job.open(residents)
    with limit_cores(cores), single_threaded_blas(), warnings.catch_warnings(record=True) as caught:
        value = work(shared, task.open(residents))
    return Reply(value, [(str(each.message), each.category) for each in caught])


@contextmanager
def _registered_code_by_value() -> Iterator[None]:
    """A registered component is in no distribution, so a worker may be unable to import it."""
    registered = list(registry.registered.values())
    installed = {"cohortpath"} | {e.package for e in registry.entries() if e not in registered}
    names = {entry.load().__module__ for entry in registered if entry.package not in installed}
    with ExitStack() as stack:
        for name in (names & set(sys.modules)) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, residents: Sequence[object]) -> None:
        super().__init__(file)
        self.places = {id(resident): place for place, resident in enumerate(residents)}

    def persistent_id(self, value: object) -> int | None:
        return self.places.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, residents: Sequence[object]) -> None:
        super().__init__(io.BytesIO(payload))
        self.residents = residents

    def persistent_load(self, place: int) -> object:
        return self.residents[place]
