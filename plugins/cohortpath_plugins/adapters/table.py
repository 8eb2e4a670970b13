"""Any table, long or wide, given what its columns mean."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs

from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.assembly import assemble
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.frame import TableColumns
from cohortpath.cohort.joins import Join
from cohortpath.cohort.opening import open_table
from cohortpath_plugins.adapters.guessing import guess_layout


@attrs.frozen(kw_only=True)
class TableAdapter(TableColumns, Adapter):
    """Any table, long or wide: CSV, Excel, Parquet, SPSS, SAS or Stata.

    Attributes:
        join: Other tables to join to the visits: your own, or FreeSurfer's.
    """

    general: ClassVar[bool] = True

    join: tuple[Join, ...] = ()

    def read(self, path: Path) -> Cohort:
        wanted = self.wanted()
        records = self.records(open_table(path, self, wanted[:1], None if self.wide else wanted))
        for join in self.join:
            join.apply(records, wanted[:1], time=(wanted[1], self.time_unit))
        return assemble(records, self.duplicates)

    @classmethod
    def draft(cls, path: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
        return None if path.is_dir() else guess_layout(path, given)
