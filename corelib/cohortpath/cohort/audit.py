"""The record of everything that was left out of a cohort or changed in it."""

from typing import Literal

import attrs

Unit = Literal["rows", "cells", "visits", "subjects", "features"]


@attrs.frozen
class Exclusion:
    """A count and its reason. The reason names no subject, since the report prints it."""

    reason: str
    count: int
    unit: Unit = "rows"
    source: str = ""


@attrs.frozen
class Source:
    """One input table. Its rows read equal its rows kept plus its exclusions of rows."""

    name: str
    rows_read: int
    rows_kept: int
    sha256: str = ""


@attrs.frozen
class Audit:
    """Where a cohort came from, and what happened to it on the way."""

    sources: tuple[Source, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()

    def noting(self, reason: str, count: int, unit: Unit = "rows", source: str = "") -> "Audit":
        """This audit with one more entry, unless the count is zero."""
        entry = (Exclusion(reason, int(count), unit, source),) if count else ()
        return attrs.evolve(self, exclusions=self.exclusions + entry)
