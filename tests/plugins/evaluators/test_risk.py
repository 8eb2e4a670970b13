import attrs
import numpy as np
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import brier_score_loss, roc_auc_score

import decliners
from cohortpath.errors import NotEstimable
from cohortpath.figures.style import render
from cohortpath_plugins.evaluators.risk import Risk
from decliners import evaluated

QUICK = Risk(replicates=100)


def test_before_anyone_is_censored_the_scores_are_the_plain_ones():
    result, data = evaluated(attrs.evolve(QUICK, horizons=(2.5,))), decliners.cohort()

    def risk(fold, part):
        return fold.fitted.calibrate(data.select(fold.train)).risk(part, [2.5], at=0)

    own = decliners.run("latent-course").out_of_fold(data, risk).values[:, 0]
    years, event = data.data["event_time"].values, data.data["event"].values
    case = (event == 1) & (years <= 2.5)
    found = result.metrics["cross-validation"]["year-0"]["horizons"]["2.5"]
    assert found["C-index"]["model"]["value"] == pytest.approx(
        concordance_index(years, -own, event)
    )
    assert found["AUC"]["model"]["value"] == pytest.approx(roc_auc_score(case, own))
    assert found["Brier score"]["model"]["value"] == pytest.approx(brier_score_loss(case, own))
    assert found["Brier score"]["model minus training incidence"]["upper"] < 0
    groups = result.tables["calibration"].frame.query("predictor == 'model'")
    np.testing.assert_allclose(
        groups["observed"], case[np.argsort(own)].reshape(5, -1).mean(axis=1)
    )
    assert b"2.5-year risk" in render(result.figures["calibration-year-0"].figure, "svg")


def test_when_deaths_compete_the_risk_falls_and_still_comes_true():
    frame = decliners.visits()
    death = np.repeat(np.random.default_rng(0).exponential(4, 240), 4)
    died = death < frame["event_time"]
    frame = frame.assign(died=1 * died, until=frame["event_time"].where(~died, death))
    frame = frame.assign(event=frame["event"].where(~died, 0), event_time=frame["until"])
    data = decliners.cohort_from(frame[frame["years"] == 0], death="died", death_time="until")
    usual, competing = (
        evaluated(QUICK, data=each).metrics["cross-validation"]["year-0"]["horizons"]["3"]
        for each in (None, data)
    )
    assert competing["predicted"] < usual["predicted"] - 0.05
    assert competing["predicted"] == pytest.approx(competing["observed"]["value"], abs=0.025)


def test_horizons_past_the_follow_up_and_cohorts_with_few_events_are_not_estimable():
    result = evaluated(attrs.evolve(QUICK, horizons=(3, 30)))
    assert "at 30 years is not estimable" in result.skipped[0]
    assert set(result.tables["accuracy"].frame["horizon"]) == {3}
    frame = decliners.visits()
    frame["event"] = 1 * (frame.index < 16)
    with pytest.raises(NotEstimable, match="could be calibrated"):
        evaluated(QUICK, data=decliners.cohort_from(frame))
