"""Forecasts for those who return and for everyone, on simulated informative dropout."""

import numpy as np
import pandas as pd
import pytest

import cohortpath
from simulated import read

YEARS = np.arange(0, 10, 2.0)


def ageing(seed, n_subjects, leaving):
    """Everyone's scores, and whether they were seen. The worse the day's score, the fewer come."""
    rng = np.random.default_rng(seed)
    level, slope = rng.normal(size=(2, n_subjects, 1))
    scores = level - (0.2 + 0.15 * slope) * YEARS + rng.normal(0, 0.5, (n_subjects, len(YEARS)))
    stays = rng.random(scores.shape) > leaving(scores)
    stays[:, 0] = True
    frame = pd.DataFrame(
        {
            "subject": np.repeat([f"s{each:05}" for each in range(n_subjects)], len(YEARS)),
            "time": np.tile(YEARS, n_subjects),
            "x0": scores.ravel(),
        }
    )
    seen = np.logical_and.accumulate(stays, axis=1)
    return read(frame[seen.ravel()]), scores, seen


def after_a_bad_visit(scores):
    return 0.8 * (np.roll(scores, 1, axis=1) < -1.2)


def nobody(scores):
    return np.zeros(scores.shape)


def forecasts(leaving):
    fitted = cohortpath.preset("latent-course", n_clusters=1).fit(ageing(0, 2500, leaving)[0])
    cohort, scores, seen = ageing(1, 4000, leaving)
    found = {
        population: fitted.forecast(cohort, [8], at=0, population=population).squeeze()
        for population in ("returners", "everyone")
    }
    return found, scores[:, -1], seen[:, -1]


def bias(forecast, truth, among):
    return np.median((forecast["estimate"].values - truth)[among])


def coverage(forecast, truth, among):
    return ((forecast["lower"].values <= truth) & (truth <= forecast["upper"].values))[among].mean()


def test_each_forecast_is_right_for_its_own_population_and_wrong_for_the_other():
    found, truth, returned = forecasts(after_a_bad_visit)
    everyone = np.ones(len(truth), dtype=bool)
    assert 0.3 < returned.mean() < 0.7
    for population, among in (("returners", returned), ("everyone", everyone)):
        assert abs(bias(found[population], truth, among)) < 0.15
        assert coverage(found[population], truth, among) == pytest.approx(0.9, abs=0.035)
    assert bias(found["everyone"], truth, returned) < -0.5
    assert bias(found["returners"], truth, everyone) > 0.5


def test_with_no_dropout_the_two_agree():
    found, truth, returned = forecasts(nobody)
    gap = found["returners"] - found["everyone"]
    assert all(np.abs(gap[name]).mean() < 0.1 * truth.std() for name in gap)
    assert coverage(found["returners"], truth, returned) == pytest.approx(0.9, abs=0.025)


def test_quantiles_do_not_cross_even_far_outside_the_training_range():
    cohort = ageing(0, 300, after_a_bad_visit)[0]
    fitted = cohortpath.preset("latent-course", n_clusters=1).fit(cohort)
    assert fitted.adjustment
    found = fitted.quantiles(cohort, [0, 0.1, 3, 60], [1e-4, 0.01, 0.3, 0.5, 0.99, 0.9999])
    assert (found.diff("probability") > 0).all()


def test_too_few_returners_leave_the_models_own_forecast():
    cohort = ageing(0, 30, nobody)[0]
    fitted = cohortpath.preset("latent-course", n_clusters=1).fit(cohort)
    assert fitted.forecast(cohort, [2]).equals(fitted.forecast(cohort, [2], population="everyone"))
