"""Any table, long or wide, given what its columns mean."""

from pathlib import Path

import attrs

from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.assembly import assemble
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.frame import Layout
from cohortpath.cohort.opening import open_table


@attrs.frozen(kw_only=True)
class TableAdapter(Layout, Adapter):
    """Any table, long or wide: CSV, Excel, Parquet, SPSS, SAS or Stata."""

    def read(self, path: Path) -> Cohort:
        wanted = self.wanted()
        table = open_table(path, self, wanted[:1], None if self.wide else wanted)
        return assemble(self.records(table), self.duplicates)
