import numpy as np
import pytest

import cohortpath
import decliners
from cohortpath.parallel import limit_cores
from cohortpath.study.evaluator import ModelRun, Study
from cohortpath_plugins.evaluators.bootstrap import Bootstrap
from cohortpath_plugins.evaluators.statistics.refits import resampled
from visits import single_visits


def bootstrapped(model, data, replicates=20):
    run = ModelRun("model", model, model.fit(data), [])
    return decliners.evaluated(Bootstrap(replicates=replicates), run, data)


def mixture(n_clusters):
    return cohortpath.preset("gmm-baseline", n_clusters=n_clusters, n_starts=2)


def test_standard_errors_are_the_textbook_ones_although_labels_would_switch():
    # The groups are equally severe, so each fit's own order of them is a matter of chance.
    noise = np.random.default_rng(0).normal(size=(2, 200))
    side = np.repeat([-5, 5], 100)
    data = single_visits({"x": side + noise[0], "y": noise[1] - side})
    result = bootstrapped(mixture(2), data, 40)
    table = result.tables["parameters"].frame
    np.testing.assert_allclose(table.query("parameter == 'mean'")["SE"], 0.1, rtol=0.35)
    np.testing.assert_allclose(table.query("parameter == 'weight'")["SE"], 0.035, rtol=0.3)
    assert result.metrics == {"replicates": 40, "used": 40, "failed": {}, "median agreement": 1}


def test_refits_that_lose_a_rare_class_are_counted_and_reported():
    values = np.random.default_rng(0).normal(size=(2, 30))
    values[:, :5] += 12
    result = bootstrapped(mixture(2), single_visits(dict(zip("xy", values, strict=True))))
    failed = sum(result.metrics["failed"].values())
    assert 0 < failed == 20 - result.metrics["used"]
    assert result.warnings[0].startswith(f"{failed} of 20 refits failed")
    assert np.isfinite(result.tables["parameters"].frame.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("state", [{"n_latent": 1}, {"states": ["volume"]}])
def test_only_measured_coordinates_get_intervals(state):
    model = cohortpath.Model(
        dynamics={"name": "linear-gaussian", **state},
        emission="linear-gaussian",
        engine={"name": "em", "n_starts": 1, "max_iter": 5},
        features=["memory", "score"],
    )
    result = bootstrapped(model, decliners.cohort_from(decliners.visits(60)))
    shown, measured = set(result.tables["parameters"].frame["parameter"]), "states" in state
    assert "noise_covariance" in shown
    assert ("loading" in shown, "intercept" in shown) == (measured, measured)
    assert any("rotated" in each for each in result.skipped) != measured


def test_the_number_of_workers_does_not_matter():
    data = decliners.cohort_from(decliners.visits(60))
    with limit_cores(1):
        alone = bootstrapped(mixture(2), data).tables["parameters"].frame
    with limit_cores(2):
        assert bootstrapped(mixture(2), data).tables["parameters"].frame.equals(alone)


def test_a_model_fitted_to_a_subgroup_is_never_refitted_to_everyone():
    data, model = decliners.cohort(), mixture(2)
    subgroup = data.select(data.subjects[:50])
    run = ModelRun("model", model, model.fit(subgroup), [], subgroup.subjects)
    within, alone = (
        Bootstrap(replicates=20).evaluate(Study(cohort, {"model": run}), run).tables["parameters"]
        for cohort in (data, subgroup)
    )
    assert within.frame.equals(alone.frame)


def test_copies_of_a_subject_are_whole_and_distinct():
    data = decliners.cohort_from(decliners.visits(3).drop(index=[1, 2, 7]))
    sample = resampled(data, np.array([2, 0, 0, 1]))
    assert len(set(sample.subjects)) == 4
    expected = data.data.isel(subject=[2, 0, 0, 1]).assign_coords(subject=sample.data["subject"])
    assert sample.data.equals(expected)
