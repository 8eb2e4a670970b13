import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats.contingency import association

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics import contingency

FIRST = [[30, 10, 2], [12, 25, 8], [3, 9, 21]]
SECOND = [[22, 15, 9], [14, 18, 12], [9, 11, 14]]


def noisy_copy(codes, noise, rng):
    changed = np.where(rng.random(len(codes)) < noise, rng.integers(3, size=len(codes)), codes)
    return pd.Categorical.from_codes(changed, list("ABC"))


def test_sharma_song_matches_diffxtables():
    found = contingency.sharma_song(FIRST, SECOND)
    assert found == approx({"statistic": 12.290338, "df": 4, "p": 0.015318}, abs=1e-6)


@pytest.mark.parametrize("other", [SECOND[:2], [[0, 0, 0], *SECOND[1:]]])
def test_sharma_song_refuses_tables_that_it_cannot_compare(other):
    with pytest.raises(NotEstimable):
        contingency.sharma_song(FIRST, other)


def test_an_empty_group_costs_no_degree_of_freedom():
    found = contingency.chi_square([*FIRST, [0, 0, 0]])
    assert found["df"] == 4
    assert found["cramers_v"] == approx(association(FIRST))
    with pytest.raises(NotEstimable):
        contingency.chi_square([[3, 4], [0, 0]])


def test_counts_keep_unused_labels_and_leave_out_the_unknown():
    first = pd.Categorical(["a", "a", None, "c"], list("abc"))
    counts = contingency.cross_counts(first, pd.Categorical(["x", "y", "x", None]))
    assert counts.to_numpy().tolist() == [[1, 1], [0, 0], [0, 0]]


def test_the_paired_bootstrap_holds_its_level_where_the_unpaired_test_is_blind():
    rng, paired, unpaired = np.random.default_rng(0), [], []
    for seed in range(100):
        outcome = noisy_copy(np.zeros(400, int), 1, rng)
        shared = noisy_copy(outcome.codes, 0.5, rng).codes
        groups = [noisy_copy(shared, 0.15, rng) for _ in range(2)]
        paired.append(contingency.paired_bootstrap(*groups, outcome, 200, seed)["sharma_song_p"])
        tables = [contingency.cross_counts(group, outcome) for group in groups]
        unpaired.append(contingency.sharma_song(*tables)["p"])
    assert 0.1 < np.mean(np.array(paired) < 0.2) < 0.3
    assert np.mean(np.array(unpaired) < 0.2) < 0.03


def test_the_paired_bootstrap_finds_the_better_grouping():
    rng = np.random.default_rng(0)
    outcome = noisy_copy(np.zeros(400, int), 1, rng)
    groups = [noisy_copy(outcome.codes, noise, rng) for noise in (0.2, 0.6)]
    found = contingency.paired_bootstrap(*groups, outcome)
    assert 0 < found["v_lower"] < 0.4 < found["v_upper"]
    assert found["sharma_song_p"] < 0.001
