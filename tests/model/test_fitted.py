"""What a fitted model makes of outcomes, of later data and of other cohorts."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cohortpath.errors import AbsentFeatureWarning, ConfigError, FitError, UnitsWarning
from cohortpath.parallel import Threads, gather, limit_cores
from compositions import PRESETS, compose, groups, part, sized
from simulated import declining, features, read

every_preset = pytest.mark.parametrize("preset", PRESETS)
FRAME = declining(60, missing=0.05, apart=8, visits=(2, 4))
FRAME["site"] = np.array(["east", "north", "west"])[FRAME["number"] % 3]
FRAME["diagnosis"] = np.where(FRAME["group"], "CN", "Dementia")
COHORT = read(FRAME)


@every_preset
def test_labels_run_from_healthiest_until_outcomes_reorder_them(preset):
    labelled, group = read(FRAME, diagnosis="diagnosis"), np.arange(60) % 2
    fitted, labels = sized(preset).fit(labelled), np.array([0, 1] if "hmm" in preset else [*"AB"])
    assert fitted.parameters.identical(sized(preset).fit(COHORT).parameters)
    assert (groups(fitted.predict(COHORT)) == labels[group]).all()
    assert (groups(fitted.relabel(labelled).predict(COHORT)) == labels[1 - group]).all()


@every_preset
def test_data_after_the_landmark_are_ignored(preset):
    fitted, altered = sized(preset, max_iter=5).fit(COHORT), FRAME.copy()
    altered.loc[altered["time"] > 1, features(FRAME)] *= 1.2
    for ask in (fitted.predict, lambda cohort, at: fitted.forecast(cohort, [2], at=at)):
        assert ask(read(altered), at=1).identical(ask(COHORT, at=1))


@every_preset
def test_an_absent_feature_is_marginalised_and_named(preset):
    fitted = sized(preset, max_iter=5).fit(COHORT)
    with pytest.warns(AbsentFeatureWarning, match="lacks x1"):
        absent = fitted.score(COHORT.select(features=["x2", "x0"]))
    assert_allclose(absent, fitted.score(read(FRAME.assign(x1=np.nan))))
    with pytest.warns(UnitsWarning, match="x1"):
        fitted.score(read(FRAME.assign(x1=FRAME["x1"] * 1000)))


class TestACategoricalCovariate:
    @property
    def fitted(self):
        model = compose("static", part("gaussian", covariates=["site"]))
        return model.fit(read(FRAME, covariates=["site"]))

    def score(self, site, **options):
        return self.fitted.score(read(FRAME.assign(site=site), covariates=["site"], **options))

    def test_is_matched_by_name_and_not_by_code(self):
        reordered = self.score(FRAME["site"], levels={"site": ["west", "north", "east"]})
        assert_allclose(reordered, self.score(FRAME["site"]))

    def test_counts_as_missing_at_a_level_not_seen_in_training(self):
        with pytest.warns(AbsentFeatureWarning, match="not trained on site=south"):
            unseen = self.score("south")
        assert_allclose(unseen, self.score(np.nan))
        assert not np.allclose(unseen, self.score("east"))

    def test_cannot_stand_for_a_numeric_one(self):
        fitted = compose("static", part("gaussian", covariates=["dose"])).fit(COHORT)
        with pytest.raises(FitError, match="'dose' is categorical in one"):
            fitted.score(read(FRAME.assign(dose=FRAME["site"])))

    def test_is_sampled_at_known_levels_only(self):
        with pytest.raises(ConfigError, match="Did you mean 'north'"):
            self.fitted.sample(3, [0], covariates={"site": "North"})


def test_a_fit_that_fails_on_threads_stops_no_other():
    frame = declining(1500, 1, visits=(3, 3)).eval("x0 = (visit > 0) * 1")
    impossible = frame.assign(x0=frame["x0"].mask(frame["number"] == 7, 1 - frame["x0"]))
    dynamics = part("markov", n_states=2, structure="forward")
    model = compose(dynamics, part("categorical", reads_state="x0"), 2, n_starts=20, max_iter=2)

    def attempt(_, tables):
        for table in tables:
            with suppress(FitError):
                return model.fit(read(table, levels={"x0": (0, 1)})).summary().n_subjects
        return None

    with limit_cores(4):
        assert gather(Threads(), attempt, None, [[impossible, frame], [frame]]) == [1500, 1500]
