import numpy as np
import pytest

from cohortpath.errors import ConfigError, NotEstimable
from cohortpath_plugins.evaluators.shared import grouping
from cohortpath_plugins.evaluators.survival import Survival
from cohortpath_registry.options import structure
from three_groups import cohort, cohort_from, evaluated, run, visits


@pytest.mark.parametrize("landmark", [0, 1])
def test_only_those_free_of_dementia_at_the_landmark_are_followed(landmark):
    found = evaluated(Survival(landmark=landmark)).metrics["dementia"]
    demented = visits().query("dx == 'AD'").groupby("id")["years"].min()
    assert found["at_risk"] == 150 - (demented <= landmark).sum()
    assert found["events"] == (demented > landmark).sum()
    assert found["groups"]["A"]["events"] == 0
    assert found["log_rank"]["by cluster"]["p"] < 1e-6


def test_a_biomarker_measured_after_the_landmark_is_not_used():
    frame = visits()
    frame.loc[(frame["years"] == 0) & (frame.index < 200), "ptau"] = np.nan
    summary = evaluated(Survival(), data=cohort_from(frame)).tables["dementia_summary"].frame
    assert summary.query("curves == 'by ptau'")["subjects"].sum() == 100


def test_time_to_a_state_counts_those_who_enter_it_later():
    found = evaluated(Survival(to=("last state",), by="state"), "states").metrics["last_state"]
    start = grouping.at_landmark(run("states"), cohort(), 0)["state"].values != "3"
    paths = run("states").out_of_fold(cohort(), lambda fold, part: fold.fitted.predict(part))
    assert found["at_risk"] == start.sum()
    assert found["events"] == (paths["state"].values[start, 1:] == 3).any(axis=1).sum() > 0


def test_whole_trajectory_groups_are_labelled():
    result = evaluated(Survival(retrospective=True, to=("dementia", "last state")), "states")
    assert all("not a prediction" in plot.caption for plot in result.figures.values())
    assert all(finding.startswith("Retrospective") for finding in result.findings)


@pytest.mark.parametrize("retrospective", [False, True])
def test_those_already_in_a_state_are_not_at_risk_of_it(retrospective):
    options = Survival(to=("last state",), by="state", retrospective=retrospective)
    frame = visits()
    data = cohort_from(frame[(frame["years"] > 1) | (frame.index < 400)])
    groups = set(evaluated(options, "states", data).metrics["last_state"]["groups"])
    assert groups and not groups & {"3", run("states").fitted.stages().state_names[3]}


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"landmark": 9}, "nobody is at risk"), ({"to": ("stage B",)}, "no discrete states")],
)
def test_what_cannot_be_estimated_says_why(options, reason):
    with pytest.raises(NotEstimable, match=reason):
        evaluated(Survival(**options))


def test_no_outcome_and_no_events_say_so():
    with pytest.raises(NotEstimable, match="no time to dementia"):
        evaluated(Survival(), data=cohort_from(visits(), diagnosis=None))
    with pytest.raises(NotEstimable, match="no events"):
        evaluated(Survival(), data=cohort_from(visits().assign(dx="CN")))


def test_an_unknown_endpoint_is_refused():
    with pytest.raises(ConfigError, match="'dementai'"):
        structure(Survival, {"to": ["dementai"]}, "survival")


def test_a_group_with_nobody_at_risk_is_named():
    frame = visits()
    frame.loc[frame["group"] == 2, "dx"] = "AD"
    result = evaluated(Survival(), data=cohort_from(frame))
    assert list(result.metrics["dementia"]["groups"]) == ["A", "B"]
    assert "Time to dementia by cluster: nobody in cluster C is at risk." in result.skipped
