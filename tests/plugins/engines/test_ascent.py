import numpy as np
import pytest

from compositions import MONOTONE, compose, part, suited
from simulated import declining, read

FRAME = declining(70, missing=0.25, apart=1.5, gaps=None)


@pytest.mark.parametrize(("n_clusters", "prior"), [(1, 1.0), (2, 1.0), (2, 20.0), (1, 0.0)])
@pytest.mark.parametrize("name", MONOTONE)
def test_the_objective_never_falls(name, n_clusters, prior):
    parts = [part(each) if isinstance(each, str) else each for each in MONOTONE[name]]
    parts = [
        each if each["name"] in ("static", "by-feature") else each | {"prior": prior}
        for each in parts
    ]
    model = compose(*parts, n_clusters, max_iter=30, tol=0)
    history = model.fit(suited(FRAME, MONOTONE[name][1])).history
    assert len(history) == 30
    assert history[-1] > history[0]
    assert np.diff(history).min() > -1e-8


@pytest.mark.parametrize("name", ["plain mixture", "student-t", "censored", "ordinal", "measured"])
def test_it_ends_where_the_objective_is_flat(name):
    """An update could climb and still stop short, if it had the wrong fixed point."""
    cohort = suited(FRAME, MONOTONE[name][1])
    fitted = compose(*MONOTONE[name], max_iter=3000, tol=1e-9).fit(cohort)
    rng, parts = np.random.default_rng(0), fitted.estimate.batch.parts()

    def objective():
        priors = (np.sum(each.log_prior(own, fitted.pipeline.layout)) for each, own in parts)
        return fitted.score(cohort).values.sum() + sum(priors)

    assert objective() == pytest.approx(fitted.history[-1])
    for values in (own[key] for _, own in parts for key in own if key != "certain"):
        nudge = 1e-6 * values * rng.normal(size=values.shape)
        if values.shape[-2:] == (values.shape[-1],) * 2:
            nudge = (nudge + nudge.mT) / 2
        before = objective()
        values += nudge
        assert abs(objective() - before) < 5e-8
        values -= nudge


@pytest.mark.parametrize("name", ["plain mixture", "measured", "mixed", "diagonal"])
def test_nor_does_the_hard_objective(name):
    history = compose(*MONOTONE[name], 2, "hard-em", max_iter=30).fit(read(FRAME)).history
    assert len(history) > 3
    assert np.diff(history).min() > -1e-8


@pytest.mark.parametrize("name", ["gaussian", "student-t", "censored-gaussian", "ordinal"])
def test_with_no_prior_the_objective_is_the_score(name):
    cohort = suited(FRAME, name)
    fitted = compose(part("markov", n_states=2, prior=0), part(name, prior=0), 2).fit(cohort)
    summary = fitted.summary()
    assert fitted.history[-1] == pytest.approx(fitted.score(cohort).values.sum(), abs=1e-5)
    assert summary.bic == pytest.approx(summary.n_free * np.log(70) - 2 * fitted.history[-1])


def test_more_starts_keep_the_earlier_ones_and_the_best_wins():
    cohort = read(FRAME)
    few, many = (
        compose(*MONOTONE["measured"], 3, n_starts=n_starts).fit(cohort) for n_starts in (3, 12)
    )
    assert set(few.starts["objective"].round(6)) < set(many.starts["objective"].round(6))
    assert many.history[-1] == many.starts["objective"].max()
