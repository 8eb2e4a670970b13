"""Slips that people make with the Python interface, and what a fit tells them as it goes."""

import time

import pytest

from cohortpath.errors import AbsentFeatureWarning, ConfigError, FitError
from cohortpath.model import waiting
from cohortpath.parallel import Threads, gather
from compositions import compose, notes, sized
from simulated import declining, graded, read


@pytest.fixture(scope="module")
def fitted():
    return sized("latent-course", 1).fit(read(declining()))


def test_a_table_is_not_a_cohort(fitted):
    for call in (fitted.model.fit, fitted.predict, fitted.score, fitted.calibrate):
        with pytest.raises(FitError, match="from_frame"):
            call(declining())
    with pytest.raises(FitError, match="from_frame"):
        fitted.forecast(declining(), [1])


def test_an_age_is_not_a_landmark(fitted):
    with pytest.raises(ConfigError, match="not ages"):
        fitted.forecast(read(declining()), [1], at=75)


def test_censoring_without_a_range_is_pointed_out():
    assert "Declare `ranges`" in notes(
        compose("markov", "censored-gaussian").fit(read(declining()))
    )


def test_a_floor_is_noted_only_where_the_emission_does_not_expect_one():
    cohort = read(graded(declining())[0])
    assert "floor" in notes(compose("markov", "gaussian").fit(cohort))
    assert "floor" not in notes(compose("markov", "ordinal").fit(cohort))


def test_a_long_fit_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(waiting, "SECONDS_BETWEEN", 0.01)
    with waiting.showing_progress(Threads()) as executor:
        gather(executor, lambda _, task: task, None, [1, 2])
        for _ in range(1000):
            time.sleep(0.01)
            if "2 of 2 tasks done" in capsys.readouterr().err:
                return
    pytest.fail("No progress was shown.")


def test_a_fit_on_a_dask_client_equals_the_local_one():
    distributed = pytest.importorskip("distributed")
    cohort, model = read(declining()), sized("mtm")
    options = {"processes": False, "protocol": "tcp://", "dashboard_address": None}
    with distributed.Client(n_workers=1, host="127.0.0.1", **options) as client:
        assert (
            model.fit(cohort, client=client).score(cohort).equals(model.fit(cohort).score(cohort))
        )


def test_a_presets_own_choices_can_be_switched_off_and_on():
    assert sized("latent-course", transforms=[]).transforms == ()
    assert sized("latent-course").transforms
    assert sized("mtm", paper=True, returners=True).returners


def test_a_feature_that_is_wholly_imputed_is_named():
    cohort = read(declining(missing=0.1))
    fitted = sized("personalized-hmm", paper=True).fit(cohort)
    with pytest.warns(AbsentFeatureWarning, match="x2.*filled in"):
        fitted.predict(cohort.select(features=["x0", "x1"]))
