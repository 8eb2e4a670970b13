import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.regression.mixed_linear_model import MixedLM

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.mixed import fit_mixed
from cohortpath_plugins.evaluators.statistics.slopes import group_slopes


def simulated(subjects=60, visits=4, intercept_sd=1.0, slope_sd=0.0, jitter=1.0):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(subjects), visits)
    x = np.tile(np.arange(visits), subjects) + jitter * rng.random(len(subject))
    effects = rng.normal(size=(2, subjects))[:, subject] * [[intercept_sd], [slope_sd]]
    y = effects[0] + (effects[1] - subject % 2) * x + rng.normal(size=len(x))
    return y, x, pd.Categorical.from_codes(subject % 2, ["A", "B"]), subject


def test_matches_lmertest_and_emmeans(real_data):
    visits = pd.read_csv(real_data / "mtm_adni.csv")
    final = visits.groupby("subject")["diagnosis"].transform("last")
    group = pd.Categorical(final, ["CN", "sMCI", "pMCI", "AD"])
    y, x = visits[["MMSE", "years"]].to_numpy().T
    found = group_slopes(y, x, group, pd.factorize(visits["subject"])[0])
    assert found.fit.criterion == approx(6035.352, abs=1e-3)
    assert [*found.fit.subject_sd, found.fit.residual_sd] == approx([1.649398, 1.560686], abs=1e-5)
    assert list(found.terms["F"]) == approx([64.3019, 99.2944, 59.5582], abs=1e-4)
    assert list(found.terms["denominator df"]) == approx([869.08, 903.47, 916.31], rel=1e-4)
    trends, contrast = found.trends, found.contrasts.iloc[-1]
    assert list(trends["estimate"]) == approx([-0.095491, -0.126512, -0.69792, -1.072223], abs=1e-5)
    assert list(trends["se"]) == approx([0.042873, 0.044727, 0.178167, 0.066229], abs=1e-5)
    assert list(trends["df"]) == approx([927.30, 907.03, 897.02, 939.12], rel=1e-4)
    assert list(contrast[["estimate", "se"]]) == approx([0.374303, 0.190079], abs=1e-5)
    assert list(contrast[["df", "Tukey p"]]) == approx([902.07, 0.2005], rel=1e-3)


def test_random_slopes_match_lmertest(real_data):
    # From lmer(MMSE ~ factor(CEP + 2 * male) * years + (1 + years | ID)).
    visits = pd.read_csv(real_data / "paquid.csv")
    years = visits["age"] - visits.groupby("ID")["age"].transform("min")
    group = pd.Categorical((visits["CEP"] + 2 * visits["male"]).astype(str))
    data = visits["MMSE"].to_numpy(), years.to_numpy(), group, visits["ID"].to_numpy()
    found = group_slopes(*data, random_slope=True)
    assert found.fit.criterion == approx(11308.05955, abs=1e-4)
    assert list(found.fit.subject_sd) == approx([1.84585, 0.562665], abs=1e-4)
    assert list(found.terms["F"]) == approx([21.23598, 99.34115, 5.02177], abs=1e-3)
    assert list(found.terms["denominator df"]) == approx([474.212, 303.655, 287.354], rel=1e-3)


@pytest.mark.parametrize("sloped", [False, True])
def test_matches_statsmodels_own_mixed_model(sloped):
    y, x, _, subject = simulated(subjects=30, slope_sd=0.5)
    design = np.column_stack([np.ones(len(x)), x])
    ours = fit_mixed(y, design, subject, x if sloped else None)
    theirs = MixedLM(y, design, subject, design if sloped else None).fit()
    assert ours.criterion == approx(-2 * theirs.llf, abs=1e-5)
    assert ours.fixed.params == approx(theirs.fe_params, abs=1e-4)
    assert ours.subject_sd**2 == approx(np.diag(theirs.cov_re), rel=1e-2)


def test_a_balanced_design_has_the_textbook_degrees_of_freedom():
    y, x, group, subject = simulated(slope_sd=0.5, jitter=0)
    assert list(group_slopes(y, x, group, subject).trends["df"]) == approx([178, 178], rel=1e-4)
    sloped = group_slopes(y, x, group, subject, random_slope=True)
    assert list(sloped.trends["df"]) == approx([58, 58], rel=1e-3)


def test_with_no_subject_effect_it_is_least_squares():
    y, x, group, subject = simulated(intercept_sd=0)
    y -= pd.Series(y + group.codes * x).groupby(subject).transform("mean").to_numpy()
    found = group_slopes(y, x, group, subject)
    assert found.fit.subject_sd[0] < 1e-3
    assert found.trends["estimate"][0] == approx(np.polyfit(x[group == "A"], y[group == "A"], 1)[0])
    assert found.trends["df"][0] == approx(len(y) - 4, rel=1e-3)


def test_units_do_not_matter():
    y, x, group, subject = simulated(slope_sd=0.3)
    usual = group_slopes(y, x, group, subject, random_slope=True).trends
    other = group_slopes(1e6 + 1e4 * y, 365 * x, group, subject, random_slope=True).trends
    assert other[["t", "df"]].to_numpy() == approx(usual[["t", "df"]].to_numpy(), rel=1e-3)


def test_a_tiny_or_empty_group_is_named_and_left_out():
    y, x, group, subject = simulated()
    group = group.add_categories(["tiny", "empty"])
    group[subject < 2] = "tiny"
    found = group_slopes(y, x, group, subject)
    assert found.left_out == ["tiny", "empty"]
    assert list(found.trends["group"]) == ["A", "B"]


def test_what_cannot_be_estimated_says_why():
    y, x, group, subject = simulated()
    with pytest.raises(NotEstimable, match="does not vary"):
        group_slopes(np.full(len(y), 30.0), x, group, subject)
    with pytest.raises(NotEstimable, match="does not vary"):
        group_slopes(subject % 7.0, x, group, subject)
    with pytest.raises(NotEstimable, match="collinear"):
        group_slopes(y, x, group, subject, adjust=group.codes[:, None] * 1.0)
    with pytest.raises(NotEstimable, match="repeated measurements"):
        group_slopes(y, x, group, np.arange(len(y)))
