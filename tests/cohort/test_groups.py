import numpy as np
import pytest

from cohortpath.cohort import groups
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, NotEstimable
from visits import cohort_of

nan = np.nan
# Each subject's visits as (time, diagnosis), then progression label and transition group.
COURSES = {
    "a": ([(0, "CN"), (1, ""), (4, "CN")], "CN", "stable CN"),
    "b": ([(0, "CN"), (2, "MCI"), (3, "")], "CN", "CN to MCI"),
    "c": ([(0, "MCI"), (3.05, "Dementia")], "pMCI", "MCI to AD"),
    "d": ([(0, "MCI"), (2.95, "MCI"), (5, "Dementia")], "sMCI", "MCI to AD"),
    "e": ([(0, "MCI"), (1, "MCI")], "", "stable MCI"),
    "f": ([(0, "Dementia")], "AD", ""),
    "g": ([(0, ""), (2, "")], "", ""),
    "h": ([(0, "CN"), (1, "MCI"), (2, "CN")], "CN", "fluctuating"),
    "i": ([(0, "MCI"), (6, "Dementia")], "", "MCI to AD"),
    "j": ([(0, ""), (3, "Dementia")], "", ""),
}


@pytest.fixture
def diagnosed():
    visits = [(name, *visit) for name, course in COURSES.items() for visit in course[0]]
    subject, time, diagnosis = zip(*visits, strict=True)
    original = [{"MCI": "LMCI", "Dementia": "AD"}.get(label, label) for label in diagnosis]
    return cohort_of(subject, time, {"x": time}, diagnosis=diagnosis, diagnosis_original=original)


@pytest.fixture
def measured():
    return cohort_of(
        "aabbcd",
        [0, 1, 0, 1, 0, 0],
        {"amyloid": [nan, 50, 10, 60, nan, 20], "abeta": [700, 1200, 980, nan, nan, 1500]},
        known=[Feature("amyloid", direction=1)],
        covariates={"sex": [0, 0, 1, 1, 1, nan], "apoe4": [2, 2, 0, 0, 1, 1]},
        levels={"sex": ("female", "male")},
    )


def test_first_and_last_diagnoses_skip_blanks_but_baseline_does_not_look_ahead(diagnosed):
    assert groups.final_diagnosis(diagnosed)[list("bdg")].tolist() == ["MCI", "Dementia", ""]
    assert groups.final_diagnosis(diagnosed, original=True)["d"] == "AD"
    assert groups.baseline_diagnosis(diagnosed)[list("bdj")].tolist() == ["CN", "MCI", ""]


def test_progression_and_transitions(diagnosed):
    assert groups.progression_labels(diagnosed).tolist() == [each[1] for each in COURSES.values()]
    assert groups.transition_groups(diagnosed).tolist() == [each[2] for each in COURSES.values()]
    assert groups.progression_labels(diagnosed, within=1)[list("de")].tolist() == ["sMCI"] * 2


def test_follow_up_after_the_last_visit_counts():
    outcomes = {"event": np.array([1.0, 0]), "event_time": np.array([2.0, 4])}
    cohort = cohort_of("ab", [0, 0], {"x": [1, 2]}, diagnosis=["MCI"] * 2, outcomes=outcomes)
    assert groups.progression_labels(cohort).tolist() == ["pMCI", "sMCI"]
    assert groups.transition_groups(cohort).tolist() == ["MCI to AD", ""]


def test_status_is_that_of_the_first_measured_value(measured):
    status = groups.biomarker_status(measured, "amyloid", 20)
    assert status.tolist() == ["positive", "negative", "", "positive"]
    status = groups.biomarker_status(measured, "abeta", 980, direction=-1)
    assert status.tolist() == ["positive", "negative", "", "negative"]
    with pytest.raises(NotEstimable, match="direction"):
        groups.biomarker_status(measured, "abeta", 980)
    with pytest.raises(NotEstimable, match="no diagnoses"):
        groups.final_diagnosis(measured)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"diagnosis": ["MCI", "Dementia"]}, "bcdefhij"),
        ({"diagnosis": "LMCI", "baseline_diagnosis": "CN"}, "bh"),
        ({"final_diagnosis": ["CN"]}, "ah"),
        ({"progression": ["sMCI", "pMCI"]}, "cd"),
        ({"transition": ["CN to MCI", "MCI to AD"]}, "bcdi"),
    ],
)
def test_conditions_on_outcomes(diagnosed, conditions, expected):
    assert groups.subjects_where(diagnosed, conditions) == list(expected)
    assert groups.reads_outcomes(conditions)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, "abcd"),
        ({"amyloid": {"above": 20}}, "a"),
        ({"amyloid": {"above": 10, "below": 50}}, "d"),
        ({"sex": "male", "apoe4": [1, 2]}, "c"),
    ],
)
def test_conditions_on_first_values(measured, conditions, expected):
    assert groups.subjects_where(measured, conditions) == list(expected)
    assert not groups.reads_outcomes(conditions)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"amyliod": {"above": 1}}, "Did you mean 'amyloid'"),
        ({"amyloid": {"abov": 1}}, "Did you mean 'above'"),
        ({"amyloid": {}}, "above, below"),
        ({"amyloid": "positive"}, "is numeric"),
        ({"amyloid": {"above": "20"}}, "is numeric"),
        ({"sex": ["Female"]}, "Did you mean 'female'"),
        ({"transition": "MCI to Dementia"}, "Did you mean 'MCI to"),
    ],
)
def test_mistaken_conditions_are_named(measured, diagnosed, conditions, message):
    with pytest.raises(ConfigError, match=message):
        groups.subjects_where(diagnosed if "transition" in conditions else measured, conditions)
