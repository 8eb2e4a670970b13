import attrs
import numpy as np
import pytest

import cohortpath
import decliners
import real_cohorts
from cohortpath.errors import NotEstimable
from cohortpath.figures.style import render
from cohortpath_plugins.evaluators.forecast import Forecast
from decliners import evaluated
from folds import cross_validated

QUICK = Forecast(replicates=100)


@pytest.mark.parametrize("population", ["returners", "everyone"])
def test_errors_and_coverage_are_those_of_the_models_own_forecasts(population):
    result = evaluated(attrs.evolve(QUICK, landmarks=(1,), population=population))
    data = decliners.cohort()
    forecasts = decliners.run("latent-course").out_of_fold(
        data, lambda fold, part: fold.fitted.forecast(part, [1, 2], 0.5, 1, population)
    )
    own = forecasts.sel(feature="memory")
    values = data.data["measurements"].sel(feature="memory").values
    error = np.abs(own["estimate"].values - values[:, 2:])
    covered = (own["lower"].values <= values[:, 2:]) & (values[:, 2:] <= own["upper"].values)
    found = result.metrics["cross-validation"]["year-1"]["features"]["memory"]
    assert found["values"] == 480
    assert found["model MAE"] == pytest.approx(error.mean())
    assert found["last value MAE"] == pytest.approx(np.abs(values[:, 2:] - values[:, 1:2]).mean())
    assert found["CPA"] == pytest.approx(abs(covered.mean() - 0.5))
    width = (own["upper"] - own["lower"]).values
    assert found["WES"] == pytest.approx((error / width).sum() / (1 / width).sum())
    horizons = result.tables["horizons"].frame.query("feature == 'memory'")
    np.testing.assert_allclose(horizons["model MAE"], error.mean(axis=0))


def test_a_sound_model_beats_the_last_value_and_is_calibrated():
    result = evaluated(QUICK)
    metrics = result.metrics["cross-validation"]["year-0"]
    assert metrics["ratio to last value"]["upper"] < 0.9
    assert "beat the last value baseline" in result.findings[1]
    assert metrics["90% coverage by PIT"]["value"] == pytest.approx(0.9, abs=0.04)
    assert metrics["diagnosis"]["mAUC"]["model"]["lower"] > 0.7
    assert not result.warnings + result.skipped
    assert b"volume" in render(result.figures["features-year-0"].figure, "svg")
    assert b"Years ahead" in render(result.figures["horizons-year-0"].figure, "svg")


def test_intervals_that_are_too_narrow_get_a_warning():
    frame = decliners.visits()
    later = frame["years"] > 0
    frame.loc[later, ["volume", "memory"]] += np.random.default_rng(0).normal(
        0, 2, (later.sum(), 2)
    )
    assert "too narrow" in evaluated(QUICK, data=decliners.cohort_from(frame)).warnings[0]


def test_what_cannot_be_scored_is_said_and_costs_nothing_else():
    frame = decliners.visits()
    frame.loc[frame["years"] == 0, "volume"] = np.nan
    data = decliners.cohort_from(frame, diagnosis=None, covariates=[])
    result = evaluated(attrs.evolve(QUICK, landmarks=(0, 3)), "mtm", data)
    assert result.tables["errors"].frame["feature"].tolist() == ["memory", "score"]
    assert "volume" in result.skipped[0]
    assert "no diagnoses" in result.skipped[1]
    assert "nobody has a visit after the landmark" in result.skipped[2]
    with pytest.raises(NotEstimable, match="after the landmark"):
        evaluated(QUICK, data=decliners.cohort().until(0))


def test_a_categorical_feature_has_no_absolute_error():
    data = decliners.cohort_from(decliners.visits(45)).as_feature("diagnosis")
    model = cohortpath.Model(
        dynamics={"name": "markov", "n_states": 2},
        emission="categorical",
        engine={"name": "em", "n_starts": 1, "max_iter": 3},
        features=["diagnosis"],
    )
    result = evaluated(QUICK, cross_validated(model, data, folds=3), data)
    assert list(result.tables) == ["diagnosis"]
    assert "diagnosis is not scored, as it is categorical" in result.skipped[0]


ADNI = {
    "amyloid": (845, "11.32", 10.94),
    "gm": (845, "0.01175", 0.00858),
    "ADNI_MEM": (845, "0.388", 0.394),
    "ADNI_EF": (845, "0.540", 0.538),
    "ADAS13": (845, "4.151", 4.226),
    "MOCA": (845, "2.362", 2.411),
}
PAQUID = {
    "MMSE": (1012, "2.880", 3.244),
    "IST": (919, "4.628", 3.833),
    "BVRT": (829, "2.017", 1.626),
}


@pytest.mark.parametrize(
    ("read", "landmark", "expected"),
    [(real_cohorts.adni, 0, ADNI), (real_cohorts.paquid, 5, PAQUID)],
)
def test_the_baselines_reproduce_the_reference_figures(real_data, read, landmark, expected):
    data = read(real_data)
    result = evaluated(attrs.evolve(QUICK, landmarks=(landmark,)), real_cohorts.run(data), data)
    found = result.tables["errors"].frame.set_index("feature")
    for name, (count, last, mixed) in expected.items():
        assert found.loc[name, "values"] == count
        assert f"{found.loc[name, 'last value MAE']:.{len(last.partition('.')[2])}f}" == last
        assert found.loc[name, "mixed model MAE"] == pytest.approx(mixed, rel=0.003)
