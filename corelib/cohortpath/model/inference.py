"""What a mixture makes of some subjects, a chunk of them at a time."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from cohortpath.arrays import Array, Floats, Ints
from cohortpath.errors import FitError, listing
from cohortpath.model.discrete.family import DISCRETE
from cohortpath.model.family import Belief
from cohortpath.model.limits import most_visits
from cohortpath.model.marginals import Marginal
from cohortpath.model.problem import Estimate, refuse_impossible
from cohortpath.model.visits import Visits
from cohortpath.parallel import Threads, gather, single_threaded_blas, stop_if_abandoned

_NUMBERS_A_CHUNK = 2_000_000


@attrs.frozen(eq=False, slots=False)
class Insight:
    """A belief with the clusters' weights. `subjects` are positions in the whole data."""

    belief: Belief
    log_weights: Floats
    subjects: Ints

    @property
    def discrete(self) -> bool:
        return self.belief.batch.dynamics.family is DISCRETE

    @cached_property
    def cluster_log_likelihood(self) -> Floats:
        """(clusters, subjects)."""
        return np.logaddexp.reduce(self.belief.log_likelihood, axis=1)

    @cached_property
    def log_likelihood(self) -> Floats:
        return np.logaddexp.reduce(self.cluster_log_likelihood + self.log_weights[:, None], axis=0)

    @cached_property
    def share(self) -> Floats:
        """(clusters, hypotheses, subjects) posterior probabilities."""
        joint = self.belief.log_likelihood + self.log_weights[:, None, None]
        return np.exp(joint - self.log_likelihood)

    @property
    def cluster_probability(self) -> Floats:
        """(subjects, clusters)."""
        return self.share.sum(axis=1).T

    @property
    def state_probability(self) -> Floats:
        """(visits, clusters, states), jointly over clusters and states."""
        share = self.share[..., self.belief.data.subject]
        probability = self.belief.posterior.probability.reshape(*share.shape, -1)
        return np.einsum("chv,chvk->vck", share, probability)

    @property
    def path(self) -> Ints:
        """(visits,) the likeliest states within each subject's likeliest cluster."""
        paths, scores = DISCRETE.decode(self.belief)
        data, n_hypotheses = self.belief.data, self.share.shape[1]
        cluster = self.cluster_probability.argmax(axis=1)
        own = scores.reshape(self.share.shape)[cluster, :, np.arange(data.n_subjects)]
        member = cluster * n_hypotheses + own.argmax(axis=1)
        return paths[member[data.subject], np.arange(data.n_visits)]

    @property
    def effects(self) -> dict[str, Floats]:
        """The posterior mean of each random effect, as (subjects, features)."""
        belief, share = self.belief, self.share.reshape(-1, len(self.subjects))
        if not belief.posterior.local:
            return {}
        described = belief.batch.emission.describe_local(belief.posterior.local, belief.data.layout)
        return {name: np.einsum("bn,bnf->nf", share, each) for name, each in described.items()}

    def look_ahead(self, subjects: Ints, years: Floats) -> tuple[Floats, dict[str, Marginal]]:
        """Mixture weights, given survival, and each feature's components. NaN for the dead."""
        family = self.belief.batch.dynamics.family
        weights, marginals = family.look_ahead(self.belief, subjects, years)
        weights = weights * self.share.reshape(len(weights), -1)[:, subjects, None]
        with np.errstate(invalid="ignore"):
            return weights / weights.sum(axis=(0, 2), keepdims=True), marginals


def examine(
    estimate: Estimate, data: Visits, compute: Callable[[Insight], dict[str, Array]]
) -> dict[str, Array]:
    """`compute` on each chunk of subjects, with its arrays joined along their first axis."""
    batch, family = estimate.batch, estimate.batch.dynamics.family
    cost = family.cost(data.layout) * estimate.log_weights.size
    cost *= data.layout.space.size if batch.emission.has_random_effects else 1

    def work(_: None, subjects: Ints) -> dict[str, Array]:
        stop_if_abandoned()
        belief = family.believe(batch, data.take(subjects))
        log_likelihood = belief.log_likelihood.reshape(-1, len(subjects))
        refuse_impossible(log_likelihood, belief.data)
        if (lost := np.isnan(log_likelihood).any(axis=0)).any():
            raise FitError(
                f"The likelihood of subject {listing(map(repr, belief.data.subjects[lost]))} is "
                "beyond the precision of the arithmetic, as when growing dynamics cross a very "
                "long gap. Check their times and values."
            )
        return compute(Insight(belief, estimate.log_weights[0], subjects))

    most = most_visits(batch.dynamics, batch.emission, data.layout, estimate.log_weights.size)
    chunks = data.split(max(500, _NUMBERS_A_CHUNK // cost), most)
    with single_threaded_blas():
        parts = gather(Threads(), work, None, chunks)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
