import numpy as np
from numpy.testing import assert_allclose

import cohortpath
from visits import single_visits


def test_forecasts_are_in_the_user_s_units_and_survive_saving(tmp_path):
    rng = np.random.default_rng(0)
    age = rng.uniform(60, 90, 1500)
    tau = 2 * age + rng.lognormal(3, 0.6, 1500)
    values = {"tau": tau, "rare": np.where(age > 85, age, np.nan)}
    cohort = single_visits(values, covariates={"age": age})
    steps = ["drop-sparse", "impute", "adjust-for-age", "normalise"]
    fitted = cohortpath.Model(dynamics="static", emission="gaussian", transforms=steps).fit(cohort)
    fitted.save(tmp_path / "model.json")
    new = single_visits({"tau": [140, 180]}, covariates={"age": [60, 80]})
    forecast = cohortpath.load(tmp_path / "model.json").forecast(new, [5], population="everyone")
    assert forecast.identical(fitted.forecast(new, [5], population="everyone"))
    for name, z in (("lower", -1.645), ("estimate", 0), ("upper", 1.645)):
        truth = 2 * np.array([65, 85]) + np.exp(3 + 0.6 * z)
        assert_allclose(forecast[name].sel(feature="tau")[:, 0], truth, atol=3)
