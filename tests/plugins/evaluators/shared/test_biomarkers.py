import pytest

from cohortpath.errors import ConfigError
from cohortpath.study.evaluator import Result
from cohortpath_plugins.evaluators.shared.biomarkers import biomarkers
from visits import single_visits

COHORT = single_visits({"ABETA": [600, 1400], "ptau": [1.1, 1.6], "nfl": [10, 30]})


def test_a_usual_cutoff_applies_only_where_it_divides_the_cohort():
    result = Result()
    [marker] = biomarkers(COHORT, {}, result)
    assert list(marker.status(COHORT)) == ["positive", "negative"]
    assert "ptau: the usual cut-off of 27" in result.skipped[0]


def test_a_cutoff_may_say_which_side_is_positive():
    [marker] = biomarkers(COHORT, {"nfl": {"above": 20}}, Result())
    assert list(marker.status(COHORT)) == ["negative", "positive"]


@pytest.mark.parametrize(
    ("cutoffs", "message"),
    [
        ({"nfl": 20}, "which side"),
        ({"abta": 900}, "Did you mean 'ABETA'"),
        ({"nfl": {"above": 1, "below": 2}}, "one of"),
    ],
)
def test_cutoffs_that_cannot_be_applied_are_refused(cutoffs, message):
    with pytest.raises(ConfigError, match=message):
        biomarkers(COHORT, cutoffs, Result())
