"""Singapore's Memory, Ageing and Cognition Centre. No schema is public, so columns are mapped."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs

from cohortpath.cohort import vocabulary
from cohortpath.cohort.download import Download
from cohortpath.cohort.fields import (
    CARRIER_BY_COUNT,
    SEX_IS_FEMALE,
    Column,
    Diagnosis,
    Times,
    first_of,
)
from cohortpath.cohort.forms import Form, columns
from cohortpath.cohort.frame import FLAGS
from cohortpath.cohort.records import SUBJECT, TIME, Records
from cohortpath.cohort.times import TimeUnit
from cohortpath.cohort.wide import unfolded

_KNOWN_CODES = {"0": "CN", "3": "Dementia"}


_TIME = Times(("visit_date", "EXAMDATE", "date", "years", "time", "VISCODE", "age"))
_FORM = Form(
    subject=("Harmy_ID", "subid", "RID", "subject", "id"),
    time=_TIME,
    dated=False,
    diagnosis=Diagnosis({"diagnosis": _KNOWN_CODES, "dx": _KNOWN_CODES}, ("None",)),
    fields={
        **{name: Column(name) for name in vocabulary.FEATURES},
        **columns(
            cdrsb=("cdrsb", "cdrsum", "cdr_sb"),
            cdr_global=("cdr_global", "cdrglobal"),
            age="age",
            education=("edu_yrs", "education"),
            site="site",
        ),
        "female": first_of(
            Column(("is_female", "female"), codes=FLAGS | {"m": 0, "f": 1, "male": 0, "female": 1}),
            Column(("gender", "sex"), codes=SEX_IS_FEMALE),
        ),
        "apoe4": Column(("apoe4_pos", "apoe4"), codes=FLAGS | CARRIER_BY_COUNT),
    },
)


@attrs.frozen(kw_only=True)
class Macc(Download):
    """MACC: one table, long or wide, with a map of its columns.

    Attributes:
        columns: The column for `subject`, `time`, `diagnosis` or any name in the vocabulary.
        time_unit: The unit of times that are numbers.
        wide: For one row a subject, the pattern of the headers, such as "{column}_{visit}".
    """

    form: ClassVar[Form] = _FORM
    signature: ClassVar[Sequence[str]] = ("Harmy_ID",)

    time_unit: TimeUnit = "years"
    wide: str | None = None

    def from_file(self, path: Path, form: Form) -> Records:
        table = form.open(path, self, also=None if self.wide else ())
        if self.wide:
            table = unfolded(table, self.wide, [*form.columns, *self.columns.values()])
        names = [self.columns["time"]] if "time" in self.columns else [*_TIME.names]
        if self.wide and len(names) > 1 and table.holds("visit") == "visits":
            names.insert(-1, "visit")
        column = table.require(*names)
        dated = table.holds(column, self.missing_in("time", column)) == "dates"
        form = attrs.evolve(form, time=Times(column, unit=self.time_unit), dated=dated)
        records = form.records(table, self)
        _age_at_visit(records)
        return records

    def simulate(self, path: Path, n_subjects: int, seed: int) -> None:
        from cohortpath_plugins.adapters.simulation.macc import write

        write(path, n_subjects, seed)


def _age_at_visit(records: Records) -> None:
    """An age that never changes, in people seen for more than a year, is the age at baseline."""
    if "age" not in records.frame:
        return
    groups = records.frame.groupby(SUBJECT)
    elapsed = records.frame[TIME] - groups[TIME].transform("min")
    later = records.frame["age"].notna() & (elapsed > 1)
    if groups["age"].nunique().max() == 1 and later.any():
        records.frame = records.frame.assign(age=records.frame["age"] + elapsed)
        records.note("age was the baseline's; advanced to the visit", (elapsed > 0).sum(), "cells")
