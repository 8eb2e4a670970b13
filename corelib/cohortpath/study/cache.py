"""Finished fits, kept as JSON so that a study resumes."""

import hashlib
import json
import re
from pathlib import Path

import attrs

from cohortpath.files import replacing

_ENTRY = re.compile(r"fit-(?P<data>[0-9a-f]{16})-[0-9a-f]{32}\.json")


def digest(*parts: object) -> str:
    """A hash of plain data."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


@attrs.frozen
class Fit:
    """A fitted model as JSON, and the warnings raised in fitting it.

    Every fit takes this form, cached or not, so a resumed study cannot differ from a fresh one.
    """

    model: str
    warnings: list[str]


@attrs.frozen
class Cache:
    """The fits in `folder` that were made from the cohort whose fingerprint is `data`."""

    folder: Path
    data: str

    def get(self, key: str) -> Fit | None:
        """The fit, unless it is absent or damaged."""
        try:
            entry = json.loads(self._path(key).read_bytes())
            fit = Fit(entry["model"], entry["warnings"])
            return fit if entry["checksum"] == digest(key, fit.model, fit.warnings) else None
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None

    def put(self, key: str, fit: Fit) -> None:
        entry = {"checksum": digest(key, fit.model, fit.warnings), **attrs.asdict(fit)}
        with replacing(self._path(key)) as scratch:
            scratch.write_text(json.dumps(entry))

    def forget_other_data(self) -> None:
        """Fits can hold participants' rows, which should not outlive their removal from a study."""
        for path in self.folder.glob("fit-*"):
            if (entry := _ENTRY.fullmatch(path.name)) and entry["data"] != self.data[:16]:
                path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"fit-{self.data[:16]}-{key[:32]}.json"
