"""An output folder: one run at a time, whole files, and nobody else's files touched."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import attrs
import filelock

from cohortpath.errors import StorageError, listing
from cohortpath.files import PARTIAL_SUFFIX, replacing

LEDGER = ".cohortpath-files.json"
LOCK = ".cohortpath.lock"
_LONGEST_STEM = 100
_WINDOWS_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


@attrs.define
class Stems:
    """Turns users' names into file stems that are safe everywhere and differ even in one case."""

    _taken: set[str] = attrs.field(factory=set)

    def new(self, *names: str | None) -> str:
        words = re.findall(r"[A-Za-z0-9_]+", " ".join(filter(None, names)))
        stem = base = "-".join(words)[:_LONGEST_STEM] or "unnamed"
        number = 1
        while stem.lower() in self._taken or _WINDOWS_DEVICES.fullmatch(stem):
            number += 1
            stem = f"{base}-{number}"
        self._taken.add(stem.lower())
        return stem


@attrs.frozen
class OutputFolder:
    """A locked folder. A file is ours if the ledger lists it with the content that it has now."""

    path: Path
    inputs: tuple[Path, ...] = ()

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would overwrite anything but our own earlier output."""
        ledger = self._ledger()
        in_the_way = [
            name
            for name in names
            if os.path.lexists(self.path / name) and not self._is_ours(name, ledger)
        ]
        if in_the_way:
            raise StorageError(
                f"{self.path} holds files that cohortpath did not write, or that were changed "
                f"since, and it will not overwrite them: {listing(in_the_way)}. Move them, or "
                "choose another output folder."
            )

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Replace the earlier run's files with these, none of them until all are on the disk."""
        self.check(files)
        before = self._ledger()
        after = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        stale = [name for name in before if name not in after and self._is_ours(name, before)]
        both = {name: before.get(name, []) + after.get(name, []) for name in before | after}
        # Files move into place last to first. Meanwhile the ledger owns to both their versions.
        with ExitStack() as moves:
            self._stage(moves, LEDGER, json.dumps(after).encode())
            for name, content in files.items():
                self._stage(moves, name, content)
            with ExitStack() as first:
                self._stage(first, LEDGER, json.dumps(both).encode())
            for name in stale:
                (self.path / name).unlink()

    def _stage(self, moves: ExitStack, name: str, content: bytes) -> None:
        with moves.enter_context(replacing(self.path / name)).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def _is_ours(self, name: str, ledger: Mapping[str, list[str]]) -> bool:
        path = self.path / name
        if name not in ledger or path.is_symlink() or not path.is_file():
            return False
        if any(each.exists() and path.samefile(each) for each in self.inputs):
            return False
        return hashlib.sha256(path.read_bytes()).hexdigest() in ledger[name]

    def _ledger(self) -> dict[str, list[str]]:
        path = self.path / LEDGER
        try:
            listed = json.loads(path.read_bytes()) if path.exists() else {}
            return {
                name: list(hashes)
                for name, hashes in listed.items()
                if not (Path(name).is_absolute() or ".." in Path(name).parts)
            }
        except (ValueError, TypeError, AttributeError):
            raise StorageError(
                f"{path} is damaged, so it is not known which files there are cohortpath's. "
                "Choose another output folder."
            ) from None


@contextmanager
def locked_folder(path: Path, inputs: Iterable[Path] = ()) -> Iterator[OutputFolder]:
    """The folder, made if need be and cleared of a killed run's scratch files."""
    lock = filelock.FileLock(path / LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise StorageError(
            f"Another run is using {path}. Wait for it, or choose another output folder."
        ) from None
    except OSError as error:
        raise StorageError(f"Cannot use {path} as a folder: {error.strerror}.") from None
    try:
        for scratch in [*path.glob(f".*{PARTIAL_SUFFIX}"), *path.glob(f"*/.*{PARTIAL_SUFFIX}")]:
            with suppress(OSError):
                scratch.unlink()
        yield OutputFolder(path, tuple(inputs))
    finally:
        lock.release()
