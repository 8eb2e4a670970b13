import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cohortpath import Cohort, CohortpathError, Feature, read
from cohortpath.errors import ConfigError, DataError
from tables import assert_columns, reasons, rows_kept, years


def cohort_of(columns, **options):
    usual = {"subject": "id", "time": "t", "modalities": {"m": ["x"]}}
    return Cohort.from_frame(pd.DataFrame(columns), **usual | options)


def series(**columns):
    size = len(next(iter(columns.values())))
    return {"id": ["a"] * size, "t": range(size), "x": 1.0} | columns


def test_subjects_keep_their_order_and_times_start_at_zero():
    cohort = cohort_of(
        {
            "id": ["b", "007", "b"],
            "t": [72, 60, 70],
            "x": [1, 2, 3],
            "e": [1, 1, 1],
            "at": [75, 58, 75],
        },
        covariates=["t", "x"],
        event="e",
        event_time="at",
    )
    assert_columns(
        cohort,
        subject=["b", "b", "007"],
        time=[0, 2, 0],
        x=[3, 1, 2],
        t=[70, 72, 60],
        event_time=[5, 5, -2],
    )


def test_one_to_forty_visits_are_all_kept():
    ids = np.repeat(list("abcd"), [1, 2, 3, 40])
    cohort = cohort_of({"id": ids, "t": np.arange(46), "x": np.arange(46.0)})
    assert cohort.data["time"].notnull().sum("visit").values.tolist() == [1, 2, 3, 40]
    assert_columns(cohort.select(["b"]), x=[1, 2], time=[0, 1])


def test_a_subject_with_no_value_is_kept_and_rows_with_no_key_are_counted():
    cohort = cohort_of(
        {"id": ["a", None, "b", "b"], "t": [0, 0, np.nan, 1], "x": [np.nan, 1, 2, 3]}
    )
    assert cohort.subjects == ["a", "b"]
    assert rows_kept(cohort) == {"the table": (4, 2)}
    assert reasons(cohort) == {"empty, or with no subject": 1, "no date or time": 1}


def test_duplicates_that_complement_each_other_merge():
    columns = {"id": "a", "t": [72, 70, 70], "x": [3, 1, None], "y": [4, 2, 2]}
    cohort = cohort_of(columns, modalities={"m": ["x", "y"]})
    assert_columns(cohort, time=[0, 2], x=[1, 3], y=[2, 4])
    assert rows_kept(cohort) == {"the table": (3, 2)}


def test_conflicting_duplicates_need_a_rule():
    columns = {"id": "a", "t": [72, 70, 70], "x": [9, 1, 2]}
    with pytest.raises(DataError, match=r"rows 1, 2: .*'a'.* x \(1, 2\).*`duplicates`"):
        cohort_of(columns)
    for rule, value in {"first": 1, "last": 2, "mean": 1.5}.items():
        assert_columns(cohort_of(columns, duplicates=rule), x=[value, 9])


@pytest.mark.parametrize("cell", [np.inf, "-inf", "1e999"])
def test_an_infinite_value_is_refused_by_its_cell(cell):
    with pytest.raises(DataError, match=r"row 1, column 'x'.*infinite"):
        cohort_of(series(x=[1.0, cell]))


def test_a_mistaken_subject_column_is_refused_before_padding():
    ids = np.concatenate([np.zeros(20_000), np.arange(1, 20_001)])
    with pytest.raises(DataError, match=r"past the limit.*Subject '0'"):
        cohort_of({"id": ids, "t": np.arange(40_000.0), "x": 1.0})


def test_days_are_not_taken_for_years():
    columns = series(t=[0, 365.25, 730.5])
    with pytest.raises(DataError, match="`time_unit`"):
        cohort_of(columns)
    assert_columns(cohort_of(columns, time_unit="days"), time=[0, 1, 2])


def test_visit_codes_are_times():
    assert_columns(
        cohort_of(series(t=["m18", "bl", "m06"], x=[3, 1, 2])), time=[0, 0.5, 1.5], x=[1, 2, 3]
    )


def test_the_order_of_day_and_month_is_shown_or_asked_for():
    columns = series(t=["03/04/2011", "05/06/2012"])
    with pytest.raises(DataError, match=r"row 0.*'03/04/2011'.*`date_order`"):
        cohort_of(columns)
    day_first = [0, years("2011-04-03", "2012-06-05")]
    assert_columns(cohort_of(columns, date_order="day-first"), time=day_first)
    assert_columns(
        cohort_of(columns | {"died": "25/12/2015"}, death_time="died"), time=day_first, death=[1, 1]
    )
    with pytest.raises(DataError, match=r"row 2.*'04/13/2013' is not a day-first date"):
        cohort_of(series(t=["13/04/2011", "14/04/2012", "04/13/2013"]))


def test_the_decimal_mark_is_shown_or_asked_for():
    with pytest.raises(DataError, match=r"'1,234'.*`decimal`"):
        cohort_of(series(x=["1,234", "7"]))
    assert_columns(cohort_of(series(x=["1,234", "7"]), decimal="."), x=[1234, 7])
    assert_columns(cohort_of(series(x=["1,234", "7,5"])), x=[1.234, 7.5])
    assert_columns(cohort_of(series(x=["1.234", "7"], t=["0", "1,5"])), x=[1234, 7])


def test_text_in_a_score_is_refused_unless_it_is_a_missing_code():
    columns = series(x=["28", "refused", "-9", "n/a"])
    with pytest.raises(DataError, match=r"row 1, column 'x': 'refused'.*`missing`"):
        cohort_of(columns)
    cohort = cohort_of(columns, missing={"x": ["Refused", -9]})
    assert_columns(cohort, x=[28, None, None, None])
    assert reasons(cohort) == {"a missing code in x": 2}


def test_levels():
    columns = series(x=["high", "LOW", None], arm=["b", "None", "B"], site=[11, 2, 11])
    cohort = cohort_of(columns, levels={"x": ["low", "high"]}, covariates=["arm", "site"])
    assert cohort.covariates == {"arm": ("B", "None"), "site": ("2", "11")}
    assert_columns(cohort, x=["high", "low", None], arm=["B", "None", "B"])
    with pytest.raises(DataError, match=r"'high' is not one of low, mid"):
        cohort_of(columns, levels={"x": ["low", "mid"]})


def test_a_known_name_takes_its_range_only_if_the_values_fit():
    def read(values, **options):
        return cohort_of(series(MMSE=values), modalities={"m": ["MMSE"]}, **options)

    assert read([30, 22, 0]).features["MMSE"] == Feature("MMSE", "m", "", 0, 30, -1)
    assert_columns(read([30, 99, 25]), MMSE=[30, None, 25])
    assert reasons(read([30, 99, 25])) == {"MMSE out of range (0 to 30)": 1}
    assert read([-1.2, 0.3, -0.4]).features["MMSE"] == Feature("MMSE", "m")
    assert_columns(read([30.4, 22, 25]), MMSE=[30.4, 22, 25])
    own = {
        "ranges": {"MMSE": [0, 100]},
        "units": {"MMSE": "%"},
        "directions": {"MMSE": "higher-is-worse"},
    }
    assert read([30, 99, 25], **own).features["MMSE"] == Feature("MMSE", "m", "%", 0, 100, 1)


def test_a_column_mostly_out_of_its_declared_range_is_refused():
    with pytest.raises(DataError, match="most values of x are outside"):
        cohort_of(series(x=[7000, 7100, 6900]), ranges={"x": [0, 2]})


def test_the_event_is_the_first_dementia_diagnosis():
    labels = ["pMCI", "AD", "MCI", "nl", "sMCI", None, None]
    cohort = cohort_of({"id": list("aaabbbc"), "t": range(7), "x": 1, "dx": labels}, diagnosis="dx")
    assert_columns(
        cohort,
        diagnosis=["MCI", "Dementia", "MCI", "CN", "MCI", None, None],
        diagnosis_original=labels,
        event=[1, 1, 1, 0, 0, 0, None],
        event_time=[1, 1, 1, 1, 1, 1, None],
    )


def test_unknown_diagnoses_are_not_guessed():
    with pytest.raises(DataError, match=r"row 0.*`diagnoses`"):
        cohort_of(series(dx=[1, 3]), diagnosis="dx")
    cohort = cohort_of(series(dx=[1, 3]), diagnosis="dx", diagnoses={1: "CN", "3": "Dementia"})
    assert_columns(cohort, diagnosis=["CN", "Dementia"])


def test_an_event_needs_a_time_unless_it_is_a_status_at_each_visit():
    assert_columns(cohort_of(series(e=[0, 1, 1]), event="e"), event_time=[1, 1, 1])
    with pytest.raises(DataError, match="`event_time`"):
        cohort_of(series(e=[1, 1, 1]), event="e")
    with pytest.raises(DataError, match=r"rows 0, 1.*more than one value"):
        cohort_of(series(e=[1, 1], at=[2, 3]), event="e", event_time="at")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"modalities": {"m": ["scores"]}}, DataError, "no column 'scores'. Did you mean 'score'"),
        ({"covariate": ["t"]}, ConfigError, "Did you mean 'covariates'"),
        ({"modalities": {"m": ["x"], "n": ["x"]}}, ConfigError, "named twice"),
        ({"ranges": {"score": [0, 1]}}, ConfigError, "not read"),
        ({"missing": {"y": [9]}}, ConfigError, "not read"),
    ],
)
def test_mistaken_options(options, error, message):
    with pytest.raises(error, match=message):
        cohort_of(series(score=[1, 2]), **options)


def test_the_frame_is_not_changed():
    frame = pd.DataFrame(series(x=[1.0, -9.0]))
    Cohort.from_frame(frame, subject="id", time="t", modalities={"m": ["x"]}, missing=[-9])
    assert frame["x"].tolist() == [1, -9]


def test_the_notebook_display_escapes_text():
    page = cohort_of(series(x=[1, 2]), modalities={"<script>": ["x"]})._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


cell = st.sampled_from(
    [None, "", "1", "2,5", "1.234", "03/04/2011", "2011-13-04", "m06", ">3", "CN", 1.5, True]
)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), *[cell | st.text(max_size=3)] * 3), max_size=3))
def test_any_cells_give_a_cohort_that_adds_up_or_our_own_error(rows):
    try:
        cohort = cohort_of(pd.DataFrame(rows, columns=["id", "t", "x", "c"]), covariates=["c"])
    except CohortpathError:
        return
    assert rows_kept(cohort) == {"the table": (len(rows), len(cohort.rows.time))}
    assert np.isfinite(cohort.rows.time).all()


@pytest.mark.parametrize(
    "seen",
    [
        {"covariates": ["when"]},
        {"modalities": {"m": ["x", "E"]}},
        {"covariates": ["onset"], "columns": {"onset": "when"}},
    ],
)
def test_an_outcome_cannot_also_be_a_feature_or_covariate(seen):
    frame = pd.DataFrame(series(e=[1, 1], when=[3, 3]))
    options = {"subject": "id", "time": "t", "modalities": {"m": ["x"]}}
    options |= {"event": "e", "event_time": "when"}
    with pytest.raises(ConfigError, match="is the outcome"):
        Cohort.from_frame(frame, **options | seen)


def test_read_points_a_frame_to_from_frame():
    with pytest.raises(ConfigError, match="from_frame"):
        read("table", pd.DataFrame(series(x=[1])), subject="id", time="t", modalities={"m": ["x"]})
