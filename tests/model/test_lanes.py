"""Subjects who share a pack, or follow each other down a lane, against each by themselves."""

import numpy as np
import pandas as pd
import pytest

from cohortpath import Cohort
from cohortpath.errors import FitError
from cohortpath.model.fitting import set_up
from cohortpath.model.lanes import lanes_of
from cohortpath.model.parts import Joined, merge
from cohortpath.packs import WIDTH
from compositions import compose, part
from simulated import declining, read

DOSED = {"input": "dose", "covariates": ["age"]}
MODELS = {
    "diagonal": ("continuous-markov", part("gaussian", covariates=["age", "dose"])),
    "full": (part("markov", initial_covariates=["age"]), part("gaussian", covariance="full")),
    "effects": ("markov", part("personalized-gaussian", **DOSED)),
    "full effects": ("markov", part("personalized-gaussian", covariance="full", **DOSED)),
    "steps": (part("linear-gaussian", states=["x0"], n_latent=2), "linear-gaussian"),
    "sde": (part("linear-sde", covariates=["age"]), part("linear-gaussian", covariates=["dose"])),
}


def uneven(missing):
    """One long history, many that are alike, and some of every other length."""
    groups = (
        declining(1, visits=(23, 23), missing=missing),
        declining(45, visits=(3, 3), seed=1),
        declining(30, visits=(1, 7), seed=2, gaps=(1, 1, 2), missing=missing),
    )
    return read(
        pd.concat(each.assign(subject=each["subject"] + str(n)) for n, each in enumerate(groups))
    )


def summed(statistics):
    """Only what adds over subjects, since joined rows come in groups of their own."""
    rows = {name: each.rows for name, each in statistics.items() if isinstance(each, Joined)}
    counts = {name: rows[name].sum(axis=1) for name in ("first", "counts") if name in rows}
    return {name: each for name, each in statistics.items() if name not in rows} | counts


@pytest.mark.parametrize("missing", [0, 0.25])
@pytest.mark.parametrize("name", MODELS)
def test_each_subject_is_as_if_alone(name, missing):
    model, _, problem, _ = set_up(compose(*MODELS[name], 2), uneven(missing))
    batch, data = model.fit(uneven(missing)).estimate.batch, problem.data
    weights, infer = (
        np.random.default_rng(0).random((2, data.n_subjects)),
        batch.dynamics.family.infer,
    )

    def found(subjects):
        own = data.take(subjects)
        posterior = infer(batch, own, infer(batch, own, {}).local)
        return {"score": Joined(posterior.log_likelihood)} | {
            each.kind: each.statistics(params, own, posterior, weights[:, subjects])
            for each, params in batch.parts()
        }

    everyone = np.arange(data.n_subjects)
    together, alone = found(everyone), [found(subject) for subject in everyone[:, None]]
    np.testing.assert_allclose(together["score"].rows, merge([a["score"] for a in alone]).rows)
    for kind in ("dynamics", "emission"):
        for key, values in summed(together[kind]).items():
            np.testing.assert_allclose(values, sum(summed(a[kind])[key] for a in alone), atol=1e-8)


def test_a_long_history_leaves_few_lanes_idle():
    frame = pd.concat([declining(1, visits=(500, 500)).assign(subject="long"), declining(2000)])
    data = set_up(compose("markov", "gaussian"), read(frame))[2].data
    lanes = lanes_of(data)
    assert sorted(lanes.rows[lanes.live > 0]) == list(range(data.n_visits))
    assert len(lanes.rows) * WIDTH < 1.01 * data.n_visits


def test_one_subjects_overflow_reaches_nobody_else_in_the_lane():
    rng, quarters = np.random.default_rng(0), np.arange(12) / 4

    def growing(times):
        frame = pd.concat(
            pd.DataFrame({"id": name, "years": own, "x0": 1.25 ** np.arange(len(own))})
            for name, own in times.items()
        )
        frame["x0"] += rng.normal(0, 0.05, len(frame))
        frame["x1"] = frame["x0"] + rng.normal(0, 0.3, len(frame))
        columns = {"subject": "id", "time": "years", "modalities": {"all": ["x0", "x1"]}}
        return Cohort.from_frame(frame, **columns)

    model = compose(part("linear-gaussian", states=["x0"]), "linear-gaussian")
    fitted = model.fit(growing(dict.fromkeys(range(60), quarters[:5])))
    times = dict.fromkeys("abcdef", quarters[:3]) | {"long": quarters, "typo": [0, 1, 450, 451]}
    with np.errstate(all="ignore"), pytest.raises(FitError, match="subject 'typo' is beyond"):
        fitted.score(growing(times))
