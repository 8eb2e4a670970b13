import numpy as np
import pytest

from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, DataError
from tables import reasons
from visits import cohort_of, prepared

nan = np.nan


@pytest.fixture
def cohort():
    return cohort_of(
        "aaabbcdd",
        [0, 1, 3, 0, 2, 0, 0, 1],
        {"mmse": [30, 29, 28, 25, 20, 30, 28, 28], "volume": [nan, 1, 2, nan, 3, nan, 4, 5]},
        known=[Feature("volume", "mri")],
        diagnosis=["CN", "MCI", "Dementia", "Dementia", "Dementia", "CN", "MCI", "MCI"],
        outcomes={"event": np.array([1.0, 1, 0, 0]), "event_time": np.array([3.0, 0, 0, 1])},
    )


def test_time_and_events_are_counted_from_the_first_visit_kept(cohort):
    kept = prepared("include", cohort, require=["mri"])
    assert kept.subjects == list("abd")
    assert kept.rows.time.tolist() == [0, 2, 0, 0, 1]
    assert kept.rows.outcomes["event_time"].tolist() == [2, 0, 1]
    assert reasons(kept) == {
        "no mri at the visit": 3,
        "no visit left": 1,
        "kept, with time counted from a later visit": 2,
    }


@pytest.mark.parametrize(
    ("options", "expected", "reason"),
    [
        ({"min_visits": 2}, "abd", "fewer than 2 visits"),
        ({"min_measured": {"mri": 2}}, "ad", "mri at fewer than 2 visits"),
        ({"min_follow_up": 2}, "ab", "followed for under 2 years"),
        ({"where": {"mmse": {"above": 26}}}, "acd", "mmse is not above 26"),
        ({"where": {"baseline_diagnosis": ["CN", "MCI"]}}, "acd", "diagnosis is not CN or MCI"),
        ({"where": {"transition": "CN to AD"}}, "a", "(retrospective: chosen by outcome)"),
    ],
)
def test_each_rule_is_counted(cohort, options, expected, reason):
    kept = prepared("include", cohort, **options)
    assert kept.subjects == list(expected)
    [(given, count)] = reasons(kept).items()
    assert given.endswith(reason)
    assert count == 4 - len(expected)


def test_mistakes_are_named(cohort):
    with pytest.raises(ConfigError, match="Did you mean 'mri'"):
        prepared("include", cohort, require=["MRI"])
    with pytest.raises(DataError, match="fewer than 9 visits"):
        prepared("include", cohort, min_visits=9)


def test_a_rule_on_a_feature_that_a_later_cohort_lacks_is_noted(cohort):
    kept = prepared("include", cohort, cohort.select(features=["mmse"]), require=["mri"])
    assert len(kept.rows.time) == 8
    assert list(reasons(kept)) == ["rule not applied: the cohort has no mri"]
