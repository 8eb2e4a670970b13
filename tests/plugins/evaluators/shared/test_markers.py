import pytest

from cohortpath.cohort.feature import Feature
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.shared import markers
from visits import cohort_of


def having(*names, cognition=()):
    known = [Feature(name, "Cognition") for name in cognition]
    return cohort_of("aa", [0, 1], {name: [1, 2] for name in (*names, *cognition)}, known)


def test_the_scale_is_a_usual_one_else_cognition_else_anything():
    assert markers.scale(having("gm", "MoCA", "MMSE")) == "MMSE"
    assert markers.scale(having("bmi", cognition=["recall"])) == "recall"
    assert markers.scale(having("bmi")) == "bmi"
    with pytest.raises(NotEstimable):
        markers.scale(cohort_of("ab", [0, 0], {"mmse": [1, 2]}))


def test_the_cascade_prefers_the_models_features_and_fills_in_from_the_rest():
    adni = having("mmse", "ADAS13", "hippocampus", "Amyloid", "faq")
    assert markers.cascade(adni) == ["Amyloid", "hippocampus", "ADAS13"]
    assert markers.cascade(adni, ["mmse"])[-1] == "mmse"
    assert markers.cascade(having("bmi", cognition=["recall"])) == ["bmi", "recall"]
    assert markers.cascade(having("bmi")) == ["bmi"]
