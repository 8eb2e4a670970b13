import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics import kaplan_meier as km

rng = np.random.default_rng(0)
GROUP = pd.Categorical(list("A" * 50 + "B" * 50 + "C" * 2))
YEARS = rng.exponential(np.where(GROUP == "A", 6, 2)).round(1) + 0.1
EVENT = rng.random(len(YEARS)) < 0.7


def censored(label):
    return stats.CensoredData.right_censored(YEARS[label == GROUP], ~EVENT[label == GROUP])


def test_curves_match_scipy_and_end_before_they_show_individuals():
    found = km.kaplan_meier(YEARS, EVENT, GROUP)
    assert found.left_out == ["C"]
    for label, curve in found.curves.groupby("group"):
        expected = stats.ecdf(censored(label)).sf.evaluate(curve["years"])
        assert curve["survival"].to_numpy() == approx(expected)
        assert (YEARS[label == GROUP] >= curve["years"].max()).sum() >= 5


def test_everyone_is_at_risk_or_accounted_for():
    table = km.kaplan_meier(YEARS, EVENT, GROUP).at_risk.set_index(["group", "years"])
    assert set(table.sum(axis=1)) == {50}
    group, years = table.index[1]
    assert table.iloc[1]["at risk"] == ((group == GROUP) & (years <= YEARS)).sum()


def test_the_log_rank_test_matches_scipy():
    expected = stats.logrank(censored("A"), censored("B")).pvalue
    assert km.log_rank(YEARS, EVENT, GROUP)["p"] == approx(expected)
    assert list(km.pairwise_log_rank(YEARS, EVENT, GROUP)["q"]) == approx([expected])


def test_a_group_with_no_event_is_flat_and_no_events_at_all_is_no_test():
    found = km.kaplan_meier(YEARS, EVENT & (GROUP == "B"), GROUP)
    assert found.summary["median years"][0] == "not reached"
    assert (found.curves.query("group == 'A'")[["survival", "lower"]] == 1).all(axis=None)
    with pytest.raises(NotEstimable, match="no events"):
        km.log_rank(YEARS, np.zeros(len(YEARS), bool), GROUP)
