"""What must not change a result, over random cohorts and compositions."""

from functools import partial

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cohortpath.model import problem
from cohortpath.model.storage import from_json, to_json
from cohortpath.parallel import limit_cores
from compositions import MONOTONE, compose, suited
from simulated import declining

seeded = settings(max_examples=20, derandomize=True, deadline=None, database=None)
close = partial(assert_allclose, rtol=1e-6, atol=1e-6)
SCORED_IN_LEVELS = ("categorical", "ordinal")


@attrs.frozen
class Case:
    name: str
    n_clusters: int
    seed: int
    n_subjects: int
    missing: float
    gaps: tuple | None

    @property
    def frame(self):
        options = {"missing": self.missing, "apart": 2, "gaps": self.gaps}
        return declining(self.n_subjects, 3, self.seed, **options)

    def read(self, frame=None):
        return suited(self.frame if frame is None else frame, MONOTONE[self.name][1])

    def fit(self, cohort, **options):
        model = compose(*MONOTONE[self.name], self.n_clusters, n_starts=2, tol=0, **options)
        return model.fit(cohort, self.seed)

    def results(self, frame=None):
        """The scores, and the cluster and state probabilities, by subject."""
        cohort = self.read(frame)
        fitted, cohort = self.fit(cohort), cohort.select(sorted(cohort.subjects))
        prediction = fitted.predict(cohort)
        names = [name for name in prediction if name.endswith(("probability", "index"))]
        return fitted.score(cohort).values, *(prediction[name].values for name in names)


cases = st.builds(
    Case,
    name=st.sampled_from(list(MONOTONE)),
    n_clusters=st.integers(1, 2),
    seed=st.integers(0, 1000),
    n_subjects=st.integers(15, 40),
    missing=st.sampled_from([0.3, 0.0]),
    gaps=st.sampled_from([None, (1.0,), (0.5, 1.0, 3.0)]),
)


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        close(ours, theirs)


@seeded
@given(cases, st.permutations(["x0", "x1", "x2"]))
def test_the_order_of_rows_and_features_and_an_empty_feature(case, order):
    frame = case.frame
    other = frame[[*frame.columns.drop(order), *order]].sample(frac=1, random_state=case.seed)
    if case.name not in (*SCORED_IN_LEVELS, "censored"):
        other["x3"] = np.nan
    assert_same(case.results(), case.results(other))


@seeded
@given(cases, st.sampled_from([1e-6, 3.7, 1e6]), st.sampled_from([0, -40, 1000]))
def test_units(case, factor, origin):
    frame = case.frame
    other = frame.assign(x0=(frame["x0"] + origin) * factor, dose=frame["dose"] * factor)
    assert_same(case.results()[1:], case.results(other)[1:])


@seeded
@given(cases)
def test_padding_and_the_batch(case):
    long = declining(1, visits=(12, 12)).assign(subject="zzz")
    cohort = case.read(pd.concat([case.frame, long], ignore_index=True))
    fitted, few = case.fit(cohort), cohort.select(cohort.subjects[3:0:-1])
    for ask in (fitted.score, lambda each: fitted.forecast(each, [2]).to_array()):
        close(ask(cohort).sel(subject=few.subjects), ask(few))


@seeded
@given(cases)
def test_the_number_of_workers_and_the_size_of_chunks(case):
    cohort = case.read()
    whole = case.fit(cohort)
    split = problem.Visits.split
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(problem.Visits, "split", lambda data, *_: split(data, 40, 40))
        patch.setattr(problem, "_NUMBERS_A_GROUP", 1)
        with limit_cores(1):
            alone = case.fit(cohort)
        with limit_cores(3):
            assert to_json(case.fit(cohort)) == to_json(alone)
    close(alone.history, whole.history)
    close(alone.score(cohort), whole.score(cohort))


@pytest.mark.parametrize("name", MONOTONE)
def test_the_starts_that_run_beside_a_start(name, monkeypatch):
    case = Case(name, n_clusters=1, seed=0, n_subjects=15, missing=0.3, gaps=(1.0,))
    together = case.fit(case.read()).history
    monkeypatch.setattr(problem, "_NUMBERS_A_GROUP", 1)
    close(case.fit(case.read()).history, together)


@seeded
@given(cases)
def test_objectives_rise_probabilities_sum_to_one_and_saving_is_exact(case):
    cohort = case.read()
    fitted = case.fit(cohort, max_iter=12)
    assert np.diff(fitted.history).min() > -1e-8
    loaded, prediction = from_json(to_json(fitted)), fitted.predict(cohort)
    assert to_json(loaded) == to_json(fitted)
    assert loaded.predict(cohort).identical(prediction)
    assert loaded.parameters.identical(fitted.parameters)
    for name in {"cluster_probability", "state_probability"} & {*prediction}:
        totals = prediction[name].sum({"cluster", "state"} & {*prediction[name].dims}, skipna=False)
        close(totals.values[~np.isnan(totals.values)], 1)
        assert not np.isnan(totals.values.reshape(len(cohort), -1)[:, 0]).any()
