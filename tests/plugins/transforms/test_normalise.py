import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cohortpath.cohort.feature import Feature
from visits import fitted_transform, prepared, single_visits

rng = np.random.default_rng(0)
SCORES = {
    "mmse": np.clip(31 - rng.lognormal(1, 0.8, 2000), 0, 30).round(),
    "cdrsb": np.clip(rng.lognormal(0, 1, 2000) - 1, 0, 18).round(),
    "tau": rng.lognormal(5, 0.5, 2000),
}
BOUNDS = [Feature("mmse", lower=0, upper=30), Feature("cdrsb", lower=0, upper=18)]


def warp_of(values):
    """The fitted warp, its inverse and its log slope, as functions."""
    transform, learned = fitted_transform("normalise", single_visits({"x": values}))
    return (
        lambda x: transform.apply(learned, single_visits({"x": x})).rows.measurements[:, 0],
        lambda y: transform.invert(learned, "x", y[:, None], {})[:, 0],
        lambda x: transform.log_jacobian(learned, single_visits({"x": x}))[:, 0],
    )


def test_skew_shrinks_and_bounds_follow():
    warped = prepared("normalise", single_visits(SCORES, known=BOUNDS))
    frame = warped.to_frame()
    assert abs(stats.skew(frame["mmse"])) < 0.3 < 2 < abs(stats.skew(SCORES["mmse"]))
    assert np.corrcoef(frame["tau"], np.log(SCORES["tau"]))[0, 1] > 0.998
    assert warped.features["mmse"].upper == frame["mmse"].max()
    assert warped.features["cdrsb"].lower == frame["cdrsb"].min()
    assert warped.features["tau"].upper == np.inf


@pytest.mark.parametrize("name", SCORES)
def test_increasing_and_invertible_on_the_whole_line_with_the_stated_slope(name):
    forward, inverse, log_slope = warp_of(SCORES[name])
    x = SCORES[name].std() * np.sinh(np.linspace(-12, 12, 2001)) + SCORES[name].mean()
    assert (np.diff(forward(x)) > 0).all()
    assert_allclose(inverse(forward(x)), x, rtol=1e-10, atol=1e-10)
    h = 1e-6 * (1 + np.abs(x))
    assert_allclose(np.exp(log_slope(x)), (forward(x + h) - forward(x - h)) / (2 * h), rtol=1e-4)
    assert 0 < np.ptp(log_slope(x)) <= np.log(51) + 1e-9
    assert np.isnan(forward([np.nan])[0])
    assert log_slope([np.nan])[0] == 0


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("scale", [1e6, -1e-3])
def test_units_do_not_matter(name, scale):
    x = SCORES[name]
    other = warp_of(scale * x + 7)[0](scale * x + 7)
    assert_allclose((other - 7) / scale, warp_of(x)[0](x), atol=1e-8)


@pytest.mark.parametrize("count", [100, 2000])
@pytest.mark.parametrize("wild", [9999, -9999])
def test_one_wild_value_changes_little(count, wild):
    x = SCORES["mmse"][:count]
    assert_allclose(warp_of(np.append(x, wild))[0](x), warp_of(x)[0](x), atol=0.5)


@pytest.mark.parametrize(
    "values",
    [
        np.append(np.random.default_rng(1).normal(size=300), 9999),
        np.arange(500) % 10 == 0,
        np.ones(50),
        [1, 2, 90],
        [np.nan] * 20,
    ],
)
def test_what_needs_no_warp_or_cannot_show_one_is_left_alone(values):
    assert fitted_transform("normalise", single_visits({"x": values}))[1] == {"warps": {}}


def test_only_the_features_named_and_present_are_warped():
    training = single_visits(SCORES)
    new = prepared("normalise", training, training.select(features=["tau"]), features=["mmse"])
    assert_allclose(new.rows.measurements[:, 0], SCORES["tau"])
