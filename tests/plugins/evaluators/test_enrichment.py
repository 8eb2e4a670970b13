import numpy as np
import pytest

import decliners
from cohortpath.errors import ConfigError, NotEstimable
from cohortpath.figures.style import render
from cohortpath_plugins.evaluators.enrichment import Enrichment
from decliners import evaluated


def test_enrolling_those_who_decline_faster_shrinks_the_trial():
    result = evaluated(Enrichment(outcome="volume"))
    sizes = result.tables["sizes"].frame.set_index("share")
    volume = decliners.cohort().data["measurements"].sel(feature="volume").values
    change = (volume[:, 2] - volume[:, 0]) / 2
    arm = 2 * 2.8016**2 * change.var(ddof=1) / (0.25 * change.mean()) ** 2
    assert sizes.loc[1, "to randomise"] == sizes.loc[1, "to screen"] == 2 * np.ceil(arm)
    assert sizes.loc[0.25, "to randomise"] < sizes.loc[1, "to randomise"] / 2
    np.testing.assert_allclose(sizes["enrolled"], sizes.index, atol=0.03)
    np.testing.assert_allclose(
        sizes["to screen"] * sizes["enrolled"], sizes["to randomise"], atol=1
    )
    assert result.findings[0].endswith("a saving.")
    assert b"Worst 25%" in render(result.figures["sizes"].figure, "svg")


def test_those_with_dementia_at_screening_are_not_candidates():
    result = evaluated(Enrichment(landmark=1, shares=(0.5, 0.01), replicates=50))
    assert result.metrics["outcome"] == "memory"
    at_risk = (decliners.cohort().data["event_time"] > 1).sum()
    assert result.metrics["shares"]["1"]["followed"] == at_risk
    assert "the 1% with the worst prognostic index: not estimable" in result.skipped[0]


def test_no_trial_can_slow_an_outcome_that_improves_or_is_not_followed():
    improving = decliners.cohort_from(decliners.visits(), directions={"memory": 1})
    with pytest.raises(NotEstimable, match="do not decline"):
        evaluated(Enrichment(outcome="memory"), data=improving)
    with pytest.raises(NotEstimable, match="about 20 years later"):
        evaluated(Enrichment(years=20))
    with pytest.raises(ConfigError, match="Did you mean 'memory'"):
        Enrichment(outcome="memroy").check(decliners.cohort())
