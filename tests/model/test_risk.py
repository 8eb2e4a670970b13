"""Calibrated risks against known hazards, and the Cox fit against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import cohortpath
from cohortpath.errors import ConfigError, NotEstimable
from cohortpath.model.cox import fit_cox
from simulated import read

DEATH_RATE = 0.06


def at_risk(seed, n_subjects, effect=0.9):
    """A steady level, read almost exactly, that sets a constant hazard of dementia."""
    rng = np.random.default_rng(seed)
    level = rng.normal(size=n_subjects)
    rate = 0.05 * np.exp(effect * level)
    onset, death = rng.exponential(1 / rate), rng.exponential(1 / DEATH_RATE, n_subjects)
    end = np.minimum(death, rng.uniform(4, 12, n_subjects))
    people = pd.DataFrame(
        {
            "subject": [f"s{each:05}" for each in range(n_subjects)],
            "level": level,
            "event": (onset < end) * 1,
            "event_time": np.minimum(onset, end),
            "death": (death == end) * 1,
            "death_time": end,
        }
    )
    frame = people.merge(pd.DataFrame({"time": [0.0, 1.0, 2.0]}), how="cross")
    frame = frame[frame["time"] < frame["death_time"]].copy()
    frame["x0"] = frame["level"] + rng.normal(0, 0.05, len(frame))
    frame["dx"] = np.where(frame["level"] + rng.logistic(0, 0.5, len(frame)) > 0.5, "MCI", "CN")
    outcomes = {name: name for name in ("event", "event_time", "death", "death_time")}
    return read(frame, diagnosis="dx", **outcomes), rate, level


@pytest.fixture(scope="module")
def calibrated():
    cohort = at_risk(0, 5000)[0]
    model = cohortpath.preset("latent-course", n_clusters=1, returners=False)
    return model.fit(cohort).calibrate(cohort, landmarks=[0, 2])


@pytest.mark.parametrize("at", [0, 2])
def test_risk_is_the_cumulative_incidence_with_death_competing(calibrated, at):
    cohort, rate, _ = at_risk(1, 300)
    horizons, total = np.array([1.0, 3.0, 6.0]), (rate + DEATH_RATE)[:, None]
    leaving = 1 - np.exp(-total * horizons)
    for cause, own in (("dementia", rate[:, None]), ("death", DEATH_RATE)):
        found = calibrated.risk(cohort, horizons, at=at, cause=cause)
        assert np.abs(found.values - own / total * leaving).mean() < 0.012


def test_the_causes_sum_to_one_and_risk_rises_with_the_horizon(calibrated):
    cohort, horizons = at_risk(1, 50)[0], [0, 0.1, 5, 40]
    causes = ("dementia", "death", "neither")
    risks = [calibrated.risk(cohort, horizons, cause=cause) for cause in causes]
    np.testing.assert_allclose(sum(risks), 1, atol=1e-12)
    assert (risks[0][:, 0] == 0).all()
    assert (risks[0].diff("horizon") > 0).all()


def test_diagnosis_probabilities_recover_the_logistic_truth(calibrated):
    cohort, _, level = at_risk(1, 300)
    found = calibrated.diagnosis_probability(cohort, [2], at=0).squeeze()
    truth = 1 / (1 + np.exp(-(level - 0.5) / 0.5))
    assert np.abs(found.sel(diagnosis="MCI").values - truth).mean() < 0.02
    assert (found.sel(diagnosis="Dementia") == 0).all()


def test_risk_says_what_it_lacks():
    cohort = at_risk(0, 8)[0]
    fitted = cohortpath.preset("latent-course", n_clusters=1).fit(cohort)
    with pytest.raises(ConfigError, match="calibrate"):
        fitted.risk(cohort, [1])
    with pytest.raises(NotEstimable, match="not estimable"):
        fitted.calibrate(cohort)


def test_the_cox_fit_matches_statsmodels_with_tied_times():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(300, 3))
    duration = np.ceil(4 * rng.exponential(np.exp(-design @ [0.8, -0.5, 0])))
    event = rng.random(300) < 0.7
    expected = PHReg(duration, design, status=event, ties="breslow").fit().params
    np.testing.assert_allclose(fit_cox(design, duration, event, 0.0), expected, atol=1e-6)
