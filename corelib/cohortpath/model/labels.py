"""The order of clusters and states: by severity, by outcome, or to match another fit."""

import re

import attrs
import numpy as np
from scipy.optimize import linear_sum_assignment

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.family import DISCRETE
from cohortpath.model.inference import Insight, examine
from cohortpath.model.problem import Estimate
from cohortpath.model.visits import Visits
from cohortpath.numbering import letter


@attrs.frozen(eq=False)
class Order:
    """Public cluster c is the parts' `clusters[c]`, and its public state k their `states[c, k]`."""

    clusters: Ints
    states: Ints

    def shown(self, probability: Floats) -> Floats:
        """(visits, clusters, states) from the parts' order to the public one."""
        return probability[:, self.clusters[:, None], self.states]

    def labelled(self, note: str, cluster: int) -> str:
        """A note on the parts' `cluster`, with each `{state:k}` given its public label."""
        public = int(np.flatnonzero(self.clusters == cluster)[0])
        label = np.argsort(self.states[public])
        note = re.sub(r"\{state:(\d+)\}", lambda found: str(label[int(found[1])]), note)
        return f"Cluster {letter(public)}: {note}" if len(self.clusters) > 1 else note


def membership(estimate: Estimate, data: Visits) -> Floats:
    """(visits, clusters, states) joint probabilities; one state if they are not discrete."""

    def compute(insight: Insight) -> dict[str, Floats]:
        if insight.discrete:
            return {"joint": insight.state_probability}
        return {"joint": insight.cluster_probability[insight.belief.data.subject, :, None]}

    return examine(estimate, data, compute)["joint"]


def n_sortable(estimate: Estimate, data: Visits) -> int:
    """How many leading states have numbers that mean nothing, and so may be put in order."""
    space, emission = data.layout.space, estimate.batch.emission
    if emission.family is not DISCRETE or space.ordered or emission.state_reading(data) is not None:
        return 0
    return space.size - space.mortal


def order_by(joint: Floats, of_clusters: Floats, of_states: Floats, n_sortable: int) -> Order:
    """Clusters, and the first `n_sortable` states, by their (visits, any) scores' means."""
    clusters = np.argsort(_means(joint.sum(axis=2), of_clusters), kind="stable")
    states = np.tile(np.arange(joint.shape[2]), (len(clusters), 1))
    means = _means(joint, of_states)[clusters, :n_sortable]
    states[:, :n_sortable] = np.argsort(means, axis=1, kind="stable")
    return Order(clusters, states)


def order_like(joint: Floats, reference: Floats, n_sortable: int) -> Order:
    """The order in which `joint` overlaps `reference`, which is in its public order, the most."""
    clusters = linear_sum_assignment(-reference.sum(axis=2).T @ joint.sum(axis=2))[1]
    states = np.tile(np.arange(joint.shape[2]), (len(clusters), 1))
    for public, own in enumerate(clusters):
        overlap = reference[:, public, :n_sortable].T @ joint[:, own, :n_sortable]
        states[public, :n_sortable] = linear_sum_assignment(-overlap)[1]
    return Order(clusters, states)


def _means(weights: Floats, scores: Floats) -> Floats:
    """Each score counts alike however often it was measured. Groups with nobody go last."""
    totals = np.tensordot(~np.isnan(scores), weights, axes=(0, 0))
    sums = np.tensordot(np.nan_to_num(scores), weights, axes=(0, 0))
    known = totals > 1e-6
    means = (known * sums / np.maximum(totals, 1e-6)).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known.any(axis=0), means, np.inf).round(9)
