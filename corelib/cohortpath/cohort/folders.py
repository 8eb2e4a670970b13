"""Makes one set of visits from a folder of separate tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cohortpath.cohort.alignment import attach_by_subject, attach_by_visit, nearest_visit
from cohortpath.cohort.forms import Form
from cohortpath.cohort.reading import Reading
from cohortpath.cohort.records import KEYS, SCREENING, SUBJECT, TIME, VISIT, Records
from cohortpath.errors import DataError, listing


def read_folder(
    folder: Path,
    forms: Sequence[Form],
    options: Reading,
    window: float,
    base: Records | None = None,
) -> Records:
    """The visits in a folder. A visit takes its date from the first of `forms` that gives one.

    Given `base`, the visits are its own, and the tables only fill what it lacks.
    """
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. This adapter reads a folder of tables.")
    found = [(form, form.read(path, options)) for form in forms if (path := form.locate(folder))]
    clinical = [records for form, records in found if form.role == "visit"]
    for records in clinical:
        _tidy(records, options)
    if base is None:
        _keep_enrolled(folder, clinical)
        base = _schedule(folder.resolve().name, clinical, window)
    for form, records in found:
        if form.role == "subject":
            # Demographics are asked again in each phase; the first answer stands.
            records.merge_duplicates([SUBJECT], "first")
            attach_by_subject(base, records)
            continue
        if form.role == "scan":
            # One scan is often processed twice, and one sample run in two batches.
            records.merge_repeats("mean" if options.duplicates == "refuse" else options.duplicates)
        attach_by_visit(base, records, window, own_time=form.role == "scan")
    return base


def _keep_enrolled(folder: Path, clinical: list[Records]) -> None:
    if not any(map(_has_values, clinical)):
        seen = listing(sorted(path.name for path in folder.iterdir())) or "nothing"
        raise DataError(
            f"{folder} has none of the clinical tables that this adapter reads. It holds {seen}."
        )
    enrolled = pd.concat([each.frame[SUBJECT][~each.frame[SCREENING]] for each in clinical])
    for records in clinical if len(enrolled) else ():
        records.drop(~records.frame[SUBJECT].isin(enrolled), "screened but never enrolled")


def _has_values(records: Records) -> bool:
    return not records.frame.columns.isin(KEYS).all()


def _tidy(records: Records, options: Reading) -> None:
    if VISIT not in records.frame:
        records.frame = records.frame.assign(**{VISIT: float("nan"), SCREENING: False})
    if _has_values(records):
        records.drop(records.frame.drop(columns=KEYS).isna().all(axis=1), "no value")
    records.merge_duplicates([SUBJECT, VISIT], options.duplicates)
    records.merge_duplicates([SUBJECT, TIME], options.duplicates, among=records.frame[VISIT].isna())


def _schedule(name: str, clinical: list[Records], window: float) -> Records:
    """Every visit that some table has a value for, with its date."""
    keys = [SUBJECT, VISIT]
    valued = [each.frame[KEYS] for each in clinical if _has_values(each)]
    dates = pd.concat([each.frame[KEYS] for each in clinical]).dropna()
    dates = dates.sort_values(SCREENING, kind="stable").drop_duplicates(keys)[[*keys, TIME]]
    visits = pd.concat(valued)[keys].dropna().drop_duplicates().merge(dates, how="left")
    # A visit that no table dates lies its nominal months from the earliest one that has a date.
    earliest = dates.sort_values(VISIT, kind="stable").drop_duplicates(SUBJECT).set_index(SUBJECT)
    start = earliest[TIME] - earliest[VISIT] / 12
    nominal = visits[SUBJECT].map(start).astype(float) + visits[VISIT] / 12
    n_nominal = (visits[TIME].isna() & nominal.notna()).sum()
    visits = visits.fillna({TIME: nominal}).dropna()
    for rows in valued:
        uncoded = rows[rows[VISIT].isna() & rows[TIME].notna()]
        alone = nearest_visit(visits, uncoded, window)[0] < 0
        visits = pd.concat([visits, uncoded[alone][visits.columns]], ignore_index=True)
    base = Records(visits.astype({SUBJECT: object}), name, dated=clinical[0].dated, unit="visits")
    base.note("no date in any table; dated from the visit code", n_nominal, "visits")
    return base
