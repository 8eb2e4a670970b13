import numpy as np
import pytest
from numpy.testing import assert_allclose

from cohortpath.cohort.feature import Feature
from cohortpath.errors import AbsentFeatureWarning, ConfigError, FitError
from tables import reasons
from visits import cohort_of, fitted_transform, prepared, single_visits

TIME = np.tile([0, 2], 3)
AGE = np.repeat([60.0, 70, 80], 2) + TIME
# A tenth of a point for each year of age, and a point for each year of disease.
MMSE = 28 - 0.1 * (AGE - 70) - TIME
TRAINING = cohort_of("aabbcc", TIME, {"mmse": MMSE}, [Feature("mmse", upper=30)], {"age": AGE})


def test_age_goes_and_decline_stays():
    transform, learned = fitted_transform("adjust-for-age", TRAINING)
    adjusted = transform.apply(learned, TRAINING)
    assert_allclose(adjusted.rows.measurements[:, 0], 28 - TIME)
    assert adjusted.features["mmse"].upper == np.inf
    back = transform.invert(learned, "mmse", adjusted.rows.measurements, {"age": AGE[:, None]})
    assert_allclose(back[:, 0], MMSE)


def test_a_blank_age_advances_and_an_unknown_one_is_counted():
    values = {"other": [1, 2, 3], "mmse": [20, 20, 20]}
    new = cohort_of("aab", [0, 10, 0], values, covariates={"age": [80, np.nan, np.nan]})
    adjusted = prepared("adjust-for-age", TRAINING, new)
    assert_allclose(adjusted.rows.measurements, [[1, 21], [2, 22], [3, 20]])
    assert reasons(adjusted) == {"not adjusted: no age": 1}
    with pytest.warns(AbsentFeatureWarning):
        prepared("adjust-for-age", TRAINING, single_visits(values))


def test_the_trend_can_come_from_a_subgroup_but_not_from_outcomes():
    values = {"mmse": [29, 28, 27, 10], "amyloid": [0, 0, 0, 90]}
    cohort = single_visits(values, covariates={"age": [60, 70, 80, 90]})
    adjusted = prepared("adjust-for-age", cohort, among={"amyloid": {"below": 20}})
    assert_allclose(adjusted.rows.measurements[:, 0], [28, 28, 28, 12])
    with pytest.raises(ConfigError, match="outcomes"):
        prepared("adjust-for-age", cohort, among={"diagnosis": "CN"})
    with pytest.raises(FitError, match="Too few"):
        prepared("adjust-for-age", cohort, among={"amyloid": {"above": 200}})
