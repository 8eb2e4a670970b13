import numpy as np
import pytest
from statsmodels.regression.mixed_linear_model import MixedLM

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.growth_curve import GrowthCurve


def measurements(spread=1.0):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), rng.integers(1, 7, 60))
    age = rng.uniform(65, 80, 60)[subject] + rng.uniform(0, 12, len(subject))
    when, own = (age - 75) / 10, spread * rng.normal(size=(60, 2)) @ [[2, 0.8], [0, 1.5]]
    value = 25 - 2 * when - when**2 + own[subject, 0] + own[subject, 1] * when
    return subject, age, value + rng.normal(size=len(subject))


def test_predictions_are_those_of_statsmodels():
    subject, age, value = measurements()
    design = np.vander((age - 75) / 10, 3, increasing=True)
    peer = MixedLM(value, design, subject, exog_re=design[:, :2]).fit(gtol=1e-8)
    ages = np.tile([70.0, 85, 95], (61, 1))
    found = GrowthCurve.fit(subject, age, value).predict(subject, age, value, ages)
    # The last subject has no history, and so gets the population's curve.
    own = np.array([*peer.random_effects.values(), np.zeros(2)])
    future = np.vander((ages[0] - 75) / 10, 3, increasing=True)
    np.testing.assert_allclose(found, future @ peer.fe_params + own @ future[:, :2].T, atol=2e-3)


def test_units_do_not_matter():
    subject, age, value = measurements()
    ages = np.full((60, 1), 90.0)
    usual = GrowthCurve.fit(subject, age, value).predict(subject, age, value, ages)
    scaled = subject, age * 365, value * 1e6
    np.testing.assert_allclose(GrowthCurve.fit(*scaled).predict(*scaled, ages * 365), usual * 1e6)


def test_values_that_never_change_are_carried_forward_even_from_two_times():
    subject, time = np.repeat(np.arange(20), 2), np.tile([0.0, 2], 20)
    value = np.repeat(np.arange(20.0), 2)
    found = GrowthCurve.fit(subject, time, value).predict(subject, time, value, np.full((20, 1), 4))
    np.testing.assert_allclose(found[:, 0], np.arange(20), atol=0.01)


def test_a_constant_cannot_be_fitted():
    subject, age, value = measurements()
    with pytest.raises(NotEstimable, match="no variation"):
        GrowthCurve.fit(subject, age, np.ones_like(value))
