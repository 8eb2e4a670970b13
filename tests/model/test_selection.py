"""Choosing a size, and mixtures of chains."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cohortpath.errors import FitWarning
from compositions import compose, part
from simulated import hidden_chain, read

STICKY = np.full((3, 3), 0.1) + 0.7 * np.eye(3)
MEANS = np.array([[0, 0], [4, 2], [8, 6]])


@pytest.mark.parametrize("by", ["bic", "held-out"])
def test_the_true_number_of_states_is_chosen(by):
    cohort = read(hidden_chain(0, 120, STICKY, MEANS, missing=0.1, visits=(3, 6)))
    select = {"n_states": [2, 3, 7], "by": by, "folds": 3}
    fitted = compose("markov", "gaussian", model={"select": select}, max_iter=40).fit(cohort)
    table = fitted.selection
    assert fitted.size == {"n_states": 3}
    assert list(table["n_states"][table["chosen"]]) == [3]
    assert table["criterion"].idxmin() == 1
    # For each state, two means and two variances; then the first state and the moves.
    assert fitted.summary().n_free == 3 * 4 + 2 + 6


def test_a_mixture_of_chains_finds_subtypes_that_differ_only_in_how_they_move():
    forwards = 0.2 * np.eye(3) + 0.8 * np.roll(np.eye(3), 1, axis=1)
    frames = [
        hidden_chain(seed, 150, matrix, MEANS, missing=0.1, visits=(6, 9))
        for seed, matrix in enumerate([STICKY, forwards])
    ]
    frames[1]["subject"] += "b"
    cohort = read(pd.concat(frames), directions={"x0": 1, "x1": 1})
    model = compose(part("markov", n_states=3), "gaussian", 2, n_starts=4, max_iter=200, tol=1e-4)
    fitted = model.fit(cohort)
    truth = [name.endswith("b") for name in cohort.subjects]
    assert adjusted_rand_score(truth, fitted.predict(cohort)["cluster"]) > 0.8
    matrices = sorted(fitted.parameters["transition_matrix"].values, key=np.trace)
    np.testing.assert_allclose(matrices, [forwards, STICKY], atol=0.08)


def test_a_size_at_which_every_start_collapses_is_not_chosen():
    frame = hidden_chain(0, 40, np.eye(1), [[0, 0]], visits=(6, 6))
    frame.loc[frame["number"] < 2, "x0"] += 30
    model = compose(
        "static", "gaussian", engine="hard-em", model={"select": {"n_clusters": [1, 2]}}
    )
    with pytest.warns(FitWarning, match="lost a cluster"):
        fitted = model.fit(read(frame))
    assert fitted.selection["criterion"].idxmin() == 1
    assert fitted.size == {"n_clusters": 1}
