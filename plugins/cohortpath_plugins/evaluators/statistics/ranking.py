"""How well scores put people in order: Harrell's C-index, the AUC and the ROC curve."""

import numpy as np
from scipy import sparse

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.compiled import kernel
from cohortpath_plugins.evaluators.statistics.draws import Statistic, ratio


class Ranking:
    """Values sorted once, to be totalled under many weightings."""

    def __init__(self, values: Array) -> None:
        self.distinct, self.rank = np.unique(values, return_inverse=True)
        members = np.ones(len(values)), (self.rank, np.arange(len(values)))
        self._members = sparse.csr_array(members, shape=(len(self.distinct), len(values)))

    def totals(self, weights: Floats) -> Floats:
        """The weight at each distinct value, lowest first."""
        return self._members @ weights

    def auc(self, cases: Floats, controls: Floats) -> Floats:
        """The chance that a case outranks a control, a tie counting half, from their weights."""
        cases, controls = self.totals(cases), self.totals(controls)
        below = controls.cumsum(axis=0) - controls / 2
        return ratio((cases * below).sum(axis=0), cases.sum(axis=0) * controls.sum(axis=0))

    def roc(self, cases: Floats, controls: Floats, points: int = 200) -> tuple[Floats, Floats]:
        """False and true positive rates, at no more than `points` thresholds."""
        rates = np.zeros((len(self.distinct) + 1, 2))
        rates[1:] = self.totals(np.column_stack([controls, cases]))[::-1].cumsum(axis=0)
        kept = np.unique(np.linspace(0, len(rates) - 1, points).round().astype(int))
        false, true = (rates[kept] / rates[-1]).T
        return false, true


def concordance(scores: Floats, duration: Floats, event: Bools) -> Statistic:
    """Harrell's C-index of each row of `scores` (predictors, subjects); higher is sooner.

    Someone censored at the time of an event outlasted it. Two events at one time are not compared.
    """
    order = np.lexsort((event, -duration))
    ranks = [np.unique(score[order], return_inverse=True)[1] for score in scores]
    duration, event = duration[order], event[order]
    changes = (np.diff(duration) != 0) | (event[1:] != event[:-1])
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(order)]])

    def statistic(weights: Floats) -> Floats:
        ordered = np.ascontiguousarray(weights[order])
        return np.array([ratio(*_count_pairs(rank, event, edges, ordered)) for rank in ranks])

    return statistic


@kernel
def _count_pairs(rank: Ints, event: Bools, edges: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Concordant and comparable pairs. A Fenwick tree over ranks holds those who lasted longer."""
    width = weights.shape[1]
    tree = np.zeros((len(rank) + 1, width))
    longer, concordant, comparable = np.zeros(width), np.zeros(width), np.zeros(width)
    for group in range(len(edges) - 1):
        for subject in range(edges[group], edges[group + 1]):
            if event[subject]:
                # Half of those below plus half of those at or below counts each tie as half.
                for node in range(rank[subject], rank[subject] + 2):
                    while node > 0:
                        for column in range(width):
                            concordant[column] += weights[subject, column] * tree[node, column] / 2
                        node -= node & -node
                for column in range(width):
                    comparable[column] += weights[subject, column] * longer[column]
        for subject in range(edges[group], edges[group + 1]):
            node = rank[subject] + 1
            while node < len(tree):
                for column in range(width):
                    tree[node, column] += weights[subject, column]
                node += node & -node
            for column in range(width):
                longer[column] += weights[subject, column]
    return concordant, comparable
