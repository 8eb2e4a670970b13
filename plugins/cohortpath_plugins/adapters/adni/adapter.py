"""Reads ADNIMERGE.csv, or a folder of ADNI's separate tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import pandas as pd

from cohortpath.cohort.diagnoses import filled, harmonised
from cohortpath.cohort.download import Download
from cohortpath.cohort.folders import read_folder
from cohortpath.cohort.forms import Form
from cohortpath.cohort.records import DIAGNOSIS, ORIGINAL, SUBJECT, TIME, VISIT, Records
from cohortpath.cohort.table import Table
from cohortpath_plugins.adapters.adni.conventions import MISSING
from cohortpath_plugins.adapters.adni.merged import ADNIMERGE
from cohortpath_plugins.adapters.adni.tables import TABLES, with_regions
from cohortpath_plugins.adapters.loni import with_age


@attrs.frozen(kw_only=True)
class Adni(Download):
    """ADNI: ADNIMERGE.csv, or a folder of the separate tables.

    Attributes:
        regions: Whether to read the 68 regional thicknesses of a folder's FreeSurfer table.
    """

    form: ClassVar[Form] = ADNIMERGE
    forms: ClassVar[Sequence[Form]] = TABLES
    signature: ClassVar[Sequence[str]] = ("RID", "VISCODE", "EXAMDATE", "DX_bl")

    regions: bool = False

    def from_file(self, path: Path, form: Form) -> Records:
        table = form.open(path, self, also=["DX_bl"])
        records = form.records(table, self)
        _date_and_age(records)
        if VISIT in records.frame:
            records.merge_duplicates(
                [SUBJECT, VISIT], self.duplicates, among=records.frame[VISIT] == 0
            )
            if DIAGNOSIS in records.frame and table.find("DX_bl"):
                self._diagnose_baseline(records, table)
        return records

    def from_folder(self, path: Path, forms: Sequence[Form]) -> Records:
        forms = [with_regions(form) for form in forms] if self.regions else forms
        merged = attrs.evolve(ADNIMERGE, file=r"ADNIMERGE(_\d\d?[a-z]{3}\d{4})?").locate(path)
        if merged and not any(form.diagnosis and form.locate(path) for form in forms):
            base = self.from_file(merged, self.extended(ADNIMERGE))
            by_visit = [form for form in forms if form.role != "subject"]
            return read_folder(path, by_visit, self, self.window, base)
        return with_age(super().from_folder(path, forms))

    def simulate(self, path: Path, n_subjects: int, seed: int) -> None:
        from cohortpath_plugins.adapters.simulation.adni import write

        write(path, n_subjects, seed)

    def _diagnose_baseline(self, records: Records, table: Table) -> None:
        """Where the baseline row has no diagnosis, the one made at screening stands."""
        frame = records.frame
        gaps = ((frame[VISIT] == 0) & frame[ORIGINAL].isna()).to_numpy()
        if not gaps.any():
            return
        rows = table.frame.index.get_indexer(frame.index)
        screened = harmonised(table, "DX_bl", self.diagnoses, [*MISSING, *self.missing_in("DX_bl")])
        offered = [pd.Series(labels.take(rows)).where(gaps).array for labels in screened]
        labels = filled((frame[DIAGNOSIS].array, frame[ORIGINAL].array), (offered[0], offered[1]))
        records.frame = frame.assign(**{DIAGNOSIS: labels[0], ORIGINAL: labels[1]})
        records.note("no DX at baseline; taken from DX_bl", offered[1].notna().sum(), "cells")


def _date_and_age(records: Records) -> None:
    """ADNIMERGE repeats the baseline age on every row, and now and then lacks a date."""
    known = records.frame.reindex(columns=["baseline_date", "years_since_baseline", TIME, VISIT])
    baseline, elapsed, date, visit = (known[name] for name in known)
    if (baseline := baseline.fillna(date - elapsed)).hasnans:
        clues = pd.DataFrame({"given": baseline, "bl": date.where(visit == 0), "any": date})
        clues = clues.groupby(records.frame[SUBJECT]).transform("min")
        baseline = baseline.fillna(clues.bfill(axis=1)["given"])
    new = {TIME: date.fillna(baseline + elapsed)}
    n_dated = (date.isna() & new[TIME].notna()).sum()
    records.note("no EXAMDATE; dated from Years_bl", n_dated, "visits")
    if "age" in records.frame:
        new["age"] = records.frame["age"] + (new[TIME] - baseline)
    records.frame = records.frame.assign(**new)
