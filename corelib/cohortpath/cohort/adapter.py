"""The contract for adapters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from cohortpath.catalogue import build, registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import ConfigError


class Adapter(ABC):
    """Reads one kind of download. Subclass it as a frozen attrs class; fields are options."""

    kind: ClassVar[str] = "adapter"
    # An adapter that takes any table is asked for a draft only after the others.
    general: ClassVar[bool] = False

    @abstractmethod
    def read(self, path: Path) -> Cohort:
        """The cohort in a file or folder, which is never changed."""

    @classmethod
    def draft(cls, path: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
        """The options that would read `path`, or None if it is not this adapter's. Optional.

        `given` holds the options that the user has set already.
        """
        return None

    def simulate(self, path: Path, n_subjects: int, seed: int) -> None:
        """Write a synthetic download at `path` that `read` accepts. Optional."""
        raise ConfigError(f"The adapter {registry.name_of(self)!r} has no simulator.")


def read(adapter: str | Adapter, path: str | PathLike[str], **options: Any) -> Cohort:
    """Read a cohort with an adapter, given by name with its options or as an instance."""
    if not isinstance(path, str | PathLike):
        raise ConfigError(
            f"`read` takes a path, not {type(path).__name__}. For a DataFrame, use "
            "Cohort.from_frame."
        )
    return build(Adapter, adapter, **options).read(Path(path))  # type: ignore[type-abstract]


def simulate(
    adapter: str | Adapter, path: str | PathLike[str], n_subjects: int = 600, seed: int = 0
) -> None:
    """Write a synthetic download in an adapter's format."""
    build(Adapter, adapter).simulate(Path(path), n_subjects, seed)  # type: ignore[type-abstract]
