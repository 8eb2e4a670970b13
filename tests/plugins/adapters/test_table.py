import gzip
import hashlib
import io

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cohortpath
from cohortpath.errors import DataError
from tables import assert_columns, rows_kept, write, years

CLEAN = """id,visit_date,mmse,gm,dx
007,2011-03-04,29,-0.25,CN
007,2012-03-24,27,1250.5,MCI
b,2010-11-15,,0.75,Dementia
"""
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def dated(*dates):
    text = CLEAN
    for old, new in zip(("2011-03-04", "2012-03-24", "2010-11-15"), dates, strict=True):
        text = text.replace(old, new)
    return text


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1250", "1.250"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "header": CLEAN.replace(HEADER, " ID,Visit Date ,MMSE,GM,Dx"),
    "title": "Memory clinic, all visits\nid,export 7\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n".join([HEADER, "", ROWS[0], ",,,,", *ROWS[1:], " ", ""]),
    "unsorted": "\n".join([HEADER, ROWS[1], ROWS[2], ROWS[0]]),
    "joined files": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "totals": CLEAN + "Total,,56,1251,\n",
    "trailing separator": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "month first": dated("3/4/2011", "3/24/2012", "11/15/2010"),
    "day first": dated("04.03.11", "24.03.12", "15.11.10"),
    "month names": dated("4-Mar-2011", "24 March 2012", "15NOV2010"),
    "compact": dated("20110304", "20120324", "20101115"),
    "serial": dated("40606", "40992", "40497"),
}


def read(path, **options):
    usual = {
        "subject": "id",
        "time": "visit_date",
        "modalities": {"m": ["mmse", "gm"]},
        "diagnosis": "dx",
    }
    return cohortpath.read("table", path, **usual | options)


def assert_clean(cohort):
    assert_columns(
        cohort,
        subject=["007", "007", "b"],
        time=[0, years("2011-03-04", "2012-03-24"), 0],
        mmse=[29, 27, None],
        gm=[-0.25, 1250.5, 0.75],
        diagnosis=["CN", "MCI", "Dementia"],
    )
    assert cohort.audit.sources[0].rows_kept == 3


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_cohort(way, tmp_path):
    (tmp_path / "v.csv").write_bytes(SAVED[way].encode())
    assert_clean(read(tmp_path / "v.csv"))


def with_title(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(
            book, sheet_name="notes", index=False
        )
        frame.to_excel(book, sheet_name="visits", index=False, startrow=2)


WRITERS = {
    "xlsx": with_title,
    "parquet": pd.DataFrame.to_parquet,
    "dta": pd.DataFrame.to_stata,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
    "csv.gz": lambda _, path: path.write_bytes(gzip.compress(CLEAN.encode())),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(suffix, tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str}, parse_dates=["visit_date"])
    path = tmp_path / f"v.{suffix}"
    WRITERS[suffix](frame, path)
    assert_clean(read(path))
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(DataError, match=r"Cannot read v\."):
        read(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_the_option(encoding, tmp_path):
    path = write(tmp_path / "v.csv", CLEAN.replace("\nb,", "\nJos\xe9,"), encoding)
    with pytest.raises(
        DataError, match=rf"v\.csv, row {4 if encoding == 'cp1252' else 1}.*`encoding`"
    ):
        read(path)
    assert read(path, encoding=encoding).subjects == ["007", "Jos\xe9"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("27", "refused"), r"v\.csv, row 5, column 'mmse'.*`missing`"),
        (dated("03/04/2011", "03/05/2012", "01/01/2010"), r"v\.csv, row 2.*`date_order`"),
        (CLEAN + "b,2010-11-15,,0.5,\n", r"v\.csv, rows 4, 5.*`duplicates`"),
        (CLEAN.replace("0.75", "0,75"), r"v\.csv, row 4: there are more cells"),
        (CLEAN.replace("dx", "gm"), "2 columns named 'gm'"),
        (CLEAN.replace("b,", '"b,'), r"Cannot read v\.csv"),
        (CLEAN.replace("mmse", "mmse_total"), "Did you mean 'mmse_total'"),
        (HEADER, "no row"),
        ("", "is empty"),
    ],
)
def test_what_is_ambiguous_names_the_file_the_row_and_the_option(text, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read(write(tmp_path / "v.csv", text))


def test_the_source_is_recorded_without_its_folder(tmp_path):
    path = write(tmp_path / "v.csv", CLEAN)
    cohort = read(path)
    assert rows_kept(cohort) == {"v.csv": (3, 3)}
    assert cohort.audit.sources[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert not cohort.synthetic


def test_wide_with_visit_codes(tmp_path):
    path = write(
        tmp_path / "w.csv",
        "id,sex,mmse_bl,mmse_m18,gm_bl,dx_bl,dx_m18\na,F,29,25,1,CN,AD\nb,M,30,,,CN,",
    )
    cohort = read(path, wide="{column}_{visit}", time="visit", covariates=["sex"])
    assert_columns(
        cohort,
        time=[0, 1.5, 0],
        mmse=[29, 25, 30],
        gm=[1, None, None],
        sex=list("FFM"),
        event=[1, 1, 0],
    )


def test_wide_with_a_date_for_each_visit(tmp_path):
    text = "id,V1.date,V2.date,V1.mmse,V2.mmse\na,2010-01-01,2011-01-01,29,x"
    options = {
        "wide": "{visit}.{column}",
        "time": "date",
        "modalities": {"m": ["mmse"]},
        "diagnosis": None,
    }
    with pytest.raises(DataError, match="row 2, column 'mmse'"):
        read(write(tmp_path / "w.csv", text), **options)
    assert_columns(
        read(tmp_path / "w.csv", missing=["x"], **options), time=[0, 365 / 365.25], mmse=[29, None]
    )


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;"\n\r\t -.0e>\0\xe9', max_size=3))
def test_any_edit_gives_a_cohort_or_our_own_error(tmp_path_factory, at, cut, inserted):
    path = tmp_path_factory.getbasetemp() / "edited.csv"
    path.write_bytes((CLEAN[:at] + inserted + CLEAN[at + cut :]).encode())
    try:
        cohort = read(path)
    except DataError as error:
        assert "edited.csv" in str(error)
    else:
        assert cohort.audit.sources[0].rows_kept == len(cohort.rows.time)


def test_paquid(real_data):
    options = {"subject": "ID", "time": "age", "event": "dem", "event_time": "agedem"}
    cohort = cohortpath.read(
        "table", real_data / "paquid.csv", modalities={"cognition": ["MMSE"]}, **options
    )
    assert (len(cohort), len(cohort.rows.time)) == (500, 2250)
    assert (cohort.data["event_time"] <= 0).sum() == 80
