"""Tasks on a dask.distributed cluster."""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from typing import Any

from cohortpath.errors import CohortpathError, ConfigError, PluginError
from cohortpath.parallel import Shared, Task, Value
from cohortpath.study.workers import Packer, Parcel, Reply, WorkerLost, perform

try:
    import distributed
except ImportError:
    raise ConfigError('A cluster needs Dask: pip install "cohortpath[dask]".') from None

_CONNECT_SECONDS = 10
# Warnings are caught for a whole process, so a worker runs one task at a time on all its threads.
_one_task = threading.Lock()


class Cluster:
    """The workers of a Dask client, or of the scheduler at an address.

    Each is sent the `residents` (cohorts) once, however many times `run` is called.
    """

    def __init__(self, client: Any, residents: Sequence[object] = ()) -> None:
        self._packer = Packer(residents)
        with ExitStack() as stack:
            self._client = stack.enter_context(_connect(client)) if type(client) is str else client
            self._home = stack.enter_context(self._on_every_worker(self._packer.home()))
            self._open = stack.pop_all()

    def run(
        self, work: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Value]]:
        lost = False
        with self._on_every_worker(self._packer.pack((work, shared))) as job:
            parcels = [self._packer.pack(task) for task in tasks]
            futures = self._client.map(_perform, parcels, home=self._home, job=job, pure=False)
            positions = {future: position for position, future in enumerate(futures)}
            try:
                for future in distributed.as_completed(futures, loop=self._client.loop):
                    try:
                        reply = future.result()
                    except distributed.KilledWorker:
                        lost = True
                        continue
                    except distributed.client.FutureCancelledError:
                        raise CohortpathError(
                            "The Dask scheduler was lost or cancelled the tasks. Run the study "
                            "again to resume."
                        ) from None
                    future.release()
                    yield positions[future], reply.deliver()
            finally:
                for future in futures:
                    future.release()
        if lost:
            raise WorkerLost

    def close(self) -> None:
        self._open.close()

    @contextmanager
    def _on_every_worker(self, parcel: Parcel) -> Iterator[str]:
        """Unlike scattered data, a plugin outlives its workers and reaches those that join late."""
        name = f"cohortpath-{secrets.token_hex(8)}"
        try:
            try:
                self._client.register_plugin(_Holder(parcel), name=name)
            except ImportError as error:
                raise PluginError(f"Install cohortpath on every Dask worker: {error}.") from None
            yield name
        finally:
            with suppress(Exception):  # the scheduler may be gone, and then so is the parcel
                self._client.unregister_worker_plugin(name)


class _Holder(distributed.WorkerPlugin):
    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel
        self.version = version("cohortpath")


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None


def _perform(task: Parcel, home: str, job: str) -> Reply:
    worker: Any = distributed.get_worker()
    if (here := version("cohortpath")) != (there := worker.plugins[home].version):
        raise PluginError(f"A Dask worker has cohortpath {here}, and this run has {there}.")
    parcels = worker.plugins[home].parcel, worker.plugins[job].parcel
    with _one_task:
        return perform(*parcels, task, worker.state.nthreads)
