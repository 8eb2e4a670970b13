"""The contract for adapters."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from cohortpath.catalogue import build, registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import ConfigError


class Adapter(ABC):
    """Reads one kind of download. Subclass it as a frozen attrs class; fields are options."""

    kind: ClassVar[str] = "adapter"

    @abstractmethod
    def read(self, path: Path) -> Cohort:
        """The cohort in a file or folder, which is never changed."""

    def simulate(self, path: Path, n_subjects: int, seed: int) -> None:
        """Write a synthetic download at `path` that `read` accepts. Optional."""
        raise ConfigError(f"The adapter {registry.name_of(self)!r} has no simulator.")


def read(adapter: str | Adapter, path: str | PathLike[str], **options: Any) -> Cohort:
    """Read a cohort with an adapter, given by name with its options or as an instance."""
    return build(Adapter, adapter, **options).read(Path(path))  # type: ignore[type-abstract]
