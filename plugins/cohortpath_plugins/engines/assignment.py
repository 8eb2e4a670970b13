"""Giving subjects to clusters: at the start, and in each E-step."""

from typing import Literal

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import kernel
from cohortpath.model.partition import k_means, nearest
from cohortpath.model.parts import Generators
from cohortpath.model.problem import Problem

Init = Literal["centres", "random"]


def first_weights(problem: Problem, starts: Ints, rngs: Generators, init: Init) -> Floats:
    """(starts, clusters, subjects). Start 0 is k-means on the subjects' mean values."""
    n_clusters, n_subjects = problem.n_clusters, problem.data.n_subjects
    labels = np.zeros((len(starts), n_subjects), dtype=np.int64)
    for own, start, rng in zip(labels, starts, rngs, strict=True) if n_clusters > 1 else ():
        if start == 0:
            own[:] = k_means(problem.profiles, n_clusters, rng, n_tries=1)
        elif init == "random" or start % 2 == 0:
            own[:] = rng.random(n_subjects) * n_clusters
        else:
            centres = problem.profiles[rng.choice(n_subjects, n_clusters, replace=False)]
            own[:] = nearest(problem.profiles, centres)
    return (labels[:, None] == np.arange(n_clusters)[:, None]).astype(float)


def soft(log_likelihood: Floats, log_weights: Floats, _: Ints) -> tuple[Floats, Floats]:
    """The log-likelihood of the mixture, and the posterior probabilities."""
    if log_weights.shape[1] == 1:
        return log_likelihood.sum(axis=(1, 2)), np.ones(log_likelihood.shape)
    weights = log_likelihood
    weights += log_weights[..., None]
    top = weights.max(axis=1, keepdims=True)
    weights -= top
    np.exp(weights, out=weights)
    total = weights.sum(axis=1, keepdims=True)
    weights /= total
    return (top + np.log(total)).sum(axis=(1, 2)), weights


def hard(log_likelihood: Floats, log_weights: Floats, _: Ints) -> tuple[Floats, Floats]:
    """The complete-data log-likelihood, with each subject wholly in their likeliest cluster."""
    return _keep_best(log_likelihood, log_weights), log_likelihood


@kernel
def _keep_best(scores: Floats, log_weights: Floats) -> Floats:
    """Overwrite `scores` with indicators of the best cluster. Returns the sums of the best."""
    n_starts, n_clusters, n_subjects = scores.shape
    objective, top, best = np.zeros(n_starts), np.empty(n_subjects), np.empty(n_subjects)
    for start in range(n_starts):
        top[:], best[:] = -np.inf, 0.0
        for cluster in range(n_clusters):
            for subject in range(n_subjects):
                score = scores[start, cluster, subject] + log_weights[start, cluster]
                # A NaN wins, so that a collapsed cluster is not passed over.
                wins = (score > top[subject]) | (score != score)
                best[subject] = cluster if wins else best[subject]
                top[subject] = score if wins else top[subject]
        for cluster in range(n_clusters):
            for subject in range(n_subjects):
                scores[start, cluster, subject] = 1.0 if best[subject] == cluster else 0.0
        objective[start] = top.sum()
    return objective
