import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.preprocessing import StandardScaler

from cohortpath.cohort.feature import Feature
from tables import reasons
from visits import fitted_transform, prepared, single_visits

nan = np.nan


def draw(seed, count=200):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, 1)) + 0.4 * rng.normal(size=(count, 4))
    values[:, 1:][rng.random((count, 3)) < 0.25] = nan
    return values * [1, 2, 3, 4] + 10


def cohort(values, names="abcd", **rest):
    return single_visits(dict(zip(names, values.T, strict=True)), **rest)


@pytest.mark.filterwarnings("ignore:.*Early stopping")
def test_equals_scikit_learn_on_new_subjects():
    training, new = np.minimum(draw(0), [99, 11, 99, 99]), draw(1)
    new[:20, 0] = nan
    new = new[~np.isnan(new).all(axis=1)]
    scaler = StandardScaler().fit(training)
    imputer = IterativeImputer(max_value=scaler.transform([[1e9, 11, 1e9, 1e9]])[0])
    imputer.fit(scaler.transform(training))
    expected = scaler.inverse_transform(imputer.transform(scaler.transform(new)))
    filled = prepared("impute", cohort(training, known=[Feature("b", upper=11)]), cohort(new))
    assert_allclose(filled.rows.measurements, expected, rtol=1e-9)
    assert_array_equal(filled.rows.measurements[~np.isnan(new)], new[~np.isnan(new)])
    assert filled.rows.measurements[np.isnan(new[:, 1]), 1].max() == pytest.approx(11)
    assert reasons(filled) == {"imputed": np.isnan(new).sum()}


def test_units_order_and_batch_do_not_matter():
    values, units = draw(0), np.array([1e6, 1e-4, -3, 1])
    expected = prepared("impute", cohort(values)).rows.measurements
    other = prepared("impute", cohort((values * units + 5)[::-1, ::-1], "dcba"))
    assert_allclose((other.rows.measurements[::-1, ::-1] - 5) / units, expected, rtol=1e-7)
    row = np.isnan(values).sum(axis=1).argmax()
    alone = prepared("impute", cohort(values), cohort(values[[row]]))
    assert_allclose(alone.rows.measurements[0], expected[row], rtol=1e-12)


def test_an_absent_feature_is_filled_and_an_empty_visit_is_not():
    known = Feature("d", "mri", "percent", lower=0, direction=-1)
    new = draw(1)
    new[0] = nan
    filled = prepared("impute", cohort(draw(0), known=[known]), cohort(new[:, :3], "abc"))
    assert filled.features["d"] == known
    assert np.isnan(filled.rows.measurements[0]).all()
    assert filled.to_frame()["d"].corr(cohort(new).to_frame()["d"]) > 0.8


def test_constant_empty_and_categorical_features():
    values = {"a": [1, 2, 3, nan], "same": [0.1, 0.1, nan, 0.1], "never": [nan] * 4}
    known = [Feature("kind", levels=("x", "y"))]
    filled = prepared("impute", single_visits(values | {"kind": [0, 1, nan, 1]}, known=known))
    assert_allclose(filled.rows.measurements[2:], [[3, 0.1, nan, nan], [2, 0.1, nan, 1]])


def test_covariates_can_be_filled_from():
    values = draw(0)
    values[:, 0] = np.random.default_rng(2).normal(size=200)
    training = cohort(values[:, :2], "ab", covariates={"age": draw(0)[:, 0]})
    filled = prepared("impute", training, covariates=["age"]).rows.measurements[:, 1]
    gaps = np.isnan(values[:, 1])
    assert np.corrcoef(filled[gaps], draw(0)[gaps, 0])[0, 1] > 0.95


def test_what_is_saved_does_not_grow_with_the_cohort():
    small, large = (fitted_transform("impute", cohort(draw(0, n)), max_iter=2) for n in (50, 2000))
    assert len(str(large[1])) < 1.1 * len(str(small[1]))
