"""Cohorts that break similar tools. Each test starts with the number of its kind."""

import subprocess
import sys
from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import cohortpath
from cohortpath.errors import DataError, NotEstimable
from cohortpath.model.labels import Order
from compositions import PRESETS, assert_sound, compose, groups, part, sized
from simulated import declining, features, graded, read

every_preset = pytest.mark.parametrize("preset", PRESETS)
FRAME = declining(120, missing=0.1, n_groups=3, visits=(1, 4))
COHORT = read(FRAME)


@cache
def fit(preset):
    return sized(preset, 3, max_iter=30).fit(COHORT)


def with_outcomes(event, death=None):
    """Flags for each subject, whose follow-up ends some time after their last visit."""
    end = FRAME.groupby("number")["time"].transform("max") + 0.5 + FRAME["number"] / 100
    frame = FRAME.assign(event=event[FRAME["number"]] * 1, end=end)
    options = {"event": "event", "event_time": "end"}
    if death is None:
        return read(frame, **options)
    frame["death"] = death[FRAME["number"]] * 1
    return read(frame, **options, death="death", death_time="end")


@every_preset
def test_09_units_do_not_matter(preset):
    other = FRAME.assign(time=FRAME["time"] * 365.25, x0=FRAME["x0"] * 1e6, x1=FRAME["x1"] + 75)
    other = read(other, time_unit="days")
    options = {} if preset == "gmm-baseline" else {"covariates": ["age"]}
    model = sized(preset, 3, max_iter=30, **options)
    ours, theirs = model.fit(COHORT), model.fit(other)
    assert_array_equal(groups(ours.predict(COHORT)), groups(theirs.predict(other)))
    before = ours.forecast(COHORT, [2]) * xr.DataArray([1e6, 1, 1], dims="feature")
    before += xr.DataArray([0, 75, 0], dims="feature")
    xr.testing.assert_allclose(before, theirs.forecast(other, [2]), rtol=1e-6)


@pytest.mark.parametrize("preset", [*PRESETS, "a mixture of chains"])
def test_14_alignment_undoes_permuted_labels(preset):
    mixture = compose(part("markov", n_states=3), "gaussian", 2)
    fitted = fit(preset) if preset in PRESETS else mixture.fit(COHORT)
    order = Order(np.roll(fitted.order.clusters, 1), np.roll(fitted.order.states, 1, axis=1))
    permuted = attrs.evolve(fitted, order=order)
    assert not permuted.parameters.equals(fitted.parameters)
    assert (groups(permuted.predict(COHORT)) != groups(fitted.predict(COHORT))).all()
    aligned = permuted.aligned_to(fitted, COHORT)
    assert aligned.parameters.identical(fitted.parameters)
    assert aligned.predict(COHORT).identical(fitted.predict(COHORT))
    assert aligned.summary() == fitted.summary()


@every_preset
def test_16_one_visit_and_forty_in_one_cohort(preset):
    long = declining(1, seed=1, visits=(40, 40), gaps=(0.25,)).assign(subject="long")
    cohort = read(pd.concat([FRAME, long]))
    fitted = sized(preset, max_iter=10).fit(cohort)
    n_visits = 121 if preset == "gmm-baseline" else len(FRAME) + 40
    assert (fitted.summary().n_subjects, fitted.summary().n_visits) == (121, n_visits)
    assert_sound(fitted, cohort)
    assert_allclose(fitted.score(cohort).sel(subject=COHORT.subjects), fitted.score(COHORT))


@pytest.mark.parametrize("preset", sorted({*PRESETS} - {"gmm-baseline"}))
def test_17_gaps_change_the_likelihood(preset):
    frame = declining(1, seed=1, visits=(3, 3))
    near, far = (
        fit(preset).score(read(frame.assign(time=months), time_unit="months")).item()
        for months in ([0, 6, 12], [0, 6, 48])
    )
    assert abs(near - far) > 1e-3


@every_preset
def test_19_unsorted_and_repeated_times(preset):
    clean = pd.DataFrame(
        {"subject": "a", "time": [70, 72], "x0": [2.0, 2.1], "x1": [20, 21], "x2": [200, 210]}
    )
    halves = [clean[:1].assign(x1=np.nan), clean[:1].assign(x2=np.nan)]
    assert fit(preset).score(read(pd.concat([clean[1:], *halves]))) == fit(preset).score(
        read(clean)
    )
    conflicting = pd.concat([clean[::-1], clean[:1].assign(x1=25)], ignore_index=True)
    with pytest.raises(DataError, match=r"(?s)rows.*duplicates"):
        read(conflicting)


@every_preset
def test_20_alone_as_in_a_batch(preset):
    fitted = fit(preset)
    everyone = read(declining(100_000 if preset == "mtm" else 5000, seed=1, missing=0.1))
    scores = fitted.score(everyone)
    thousand = everyone.select(everyone.subjects[-1000:])
    assert_allclose(fitted.score(thousand), scores[-1000:], rtol=1e-12)
    predictions, forecasts = fitted.predict(thousand), fitted.forecast(thousand, [2])
    for subject in thousand.subjects[::499]:
        alone = thousand.select([subject])
        assert_allclose(fitted.score(alone), scores.sel(subject=subject), rtol=1e-12)
        index = predictions["prognostic_index"].sel(subject=subject)
        assert_allclose(fitted.predict(alone)["prognostic_index"], index)
        xr.testing.assert_allclose(fitted.forecast(alone, [2]), forecasts.sel(subject=[subject]))


def test_21_one_feature_and_one_group_in_a_new_process(tmp_path):
    cohort, expected = COHORT.select(features=["x0"]), []
    cohort.save(tmp_path / "cohort.nc")
    for preset in PRESETS:
        fitted = sized(preset, 1).fit(cohort)
        assert_sound(fitted, cohort)
        fitted.save(tmp_path / f"{preset}.json")
        expected.append(fitted.forecast(cohort, [1]).to_array())
    script = (
        "import sys, cohortpath, numpy\n"
        "cohort = cohortpath.Cohort.load('cohort.nc')\n"
        "models = [cohortpath.load(name + '.json') for name in sys.argv[1:]]\n"
        "numpy.save('found', [each.forecast(cohort, [1]).to_array() for each in models])"
    )
    subprocess.run([sys.executable, "-c", script, *PRESETS], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "found.npy"), expected)


@every_preset
def test_22_the_risks_of_two_causes_and_survival_sum_to_one(preset):
    fate = np.random.default_rng(0).integers(3, size=120)
    fitted = fit(preset).calibrate(with_outcomes(fate == 1, fate == 2))
    risks = [fitted.risk(COHORT, [1, 3, 30], cause=each) for each in ("dementia", "death")]
    assert np.min(risks) > 0
    assert_allclose(sum(risks) + fitted.risk(COHORT, [1, 3, 30], cause="neither"), 1)


@pytest.mark.parametrize("emission", ["categorical", "ordinal"])
def test_23_missing_cells_and_a_level_not_seen_in_training(emission):
    frame, options = graded(FRAME, 4)
    seen = frame.groupby("subject")["x1"].transform("max") != 3
    fitted = compose(part("markov", n_states=2), emission).fit(read(frame[seen], **options))
    held_out = frame[~seen]
    assert held_out["x1"].isna().any()
    scores = fitted.score(read(held_out, **options))
    assert np.isfinite(scores).all()
    assert (scores < fitted.score(read(held_out.replace({"x1": {3: np.nan}}), **options))).all()


@every_preset
def test_25_no_event(preset):
    with pytest.raises(NotEstimable, match="not estimable: 0 of those at risk"):
        fit(preset).calibrate(with_outcomes(np.zeros(120, dtype=bool)))
    one_group = fit(preset).calibrate(with_outcomes(np.arange(120) % 3 == 2))
    assert np.isfinite(one_group.risk(COHORT, [2])).all()


@every_preset
def test_25_a_subject_with_every_cell_missing_gets_the_prior(preset):
    frame = FRAME.copy()
    frame.loc[frame["number"] == 0, features(frame)] = np.nan
    cohort = read(frame)
    fitted = sized(preset, max_iter=10).fit(cohort)
    assert_sound(fitted, cohort)
    assert fitted.score(cohort)[0] == pytest.approx(0, abs=1e-9)
    prediction, parameters = fitted.predict(cohort), fitted.parameters
    if fitted.n_states:
        assert_allclose(prediction["state_probability"][0, 0], parameters["initial_probability"][0])
    else:
        assert_allclose(prediction["cluster_probability"][0], parameters["weight"])


@pytest.mark.parametrize("column", ["x1", "age"])
def test_25_an_infinite_value_is_refused_by_name(column):
    frame = FRAME.copy()
    frame.loc[5, column] = np.inf
    with pytest.raises(DataError, match=rf"(?s)(?=.*{column})(?=.*row \d)(?=.*inf)"):
        read(frame)


@every_preset
def test_25_and_so_is_one_put_into_a_cohort_by_code(preset):
    values = COHORT.rows.measurements.copy()
    values[0, 1] = np.inf
    with pytest.raises(cohortpath.CohortpathError, match=r"(?=.*'x1')(?=.*'s000000')"):
        fit(preset).score(COHORT.with_rows(attrs.evolve(COHORT.rows, measurements=values)))
