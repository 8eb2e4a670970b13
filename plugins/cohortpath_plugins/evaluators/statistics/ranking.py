"""How well scores put people in order: Harrell's C-index, the AUC and the ROC curve."""

import numpy as np
from scipy import sparse

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.compiled import contiguous, kernel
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

    def roc(self, cases: Floats, controls: Floats, points: int = 200) -> tuple[Floats, Floats]:
        """False and true positive rates, at no more than `points` thresholds."""
        rates = np.zeros((len(self.distinct) + 1, 2))
        rates[1:] = self.totals(np.column_stack([controls, cases]))[::-1].cumsum(axis=0)
        kept = np.unique(np.linspace(0, len(rates) - 1, points).round().astype(int))
        false, true = (rates[kept] / rates[-1]).T
        return false, true


def auc(score: Floats, case: Bools, subject: Ints | None = None) -> Statistic:
    """The chance that a case outranks a control, a tie counting half.

    `subject` says whose each score is, where they are not one each.
    """
    order = np.argsort(score)
    edges = np.append(np.unique(score[order], return_index=True)[1], len(order))
    owner, case = order if subject is None else subject[order], case[order]
    return lambda weights: ratio(*_count_outranked(owner, case, edges, contiguous(weights)))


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
def _count_outranked(
    owner: Ints, case: Bools, edges: Ints, weights: Floats
) -> tuple[Floats, Floats]:
    """The pairs with the case above the control, and all pairs. `edges` part the tied scores."""
    width = weights.shape[1]
    outranked, totals, tied = np.zeros(width), np.zeros((2, width)), np.zeros((2, width))
    for group in range(len(edges) - 1):
        for position in range(edges[group], edges[group + 1]):
            kind, row = int(case[position]), owner[position]
            for column in range(width):
                tied[kind, column] += weights[row, column]
        for column in range(width):
            outranked[column] += tied[1, column] * (totals[0, column] + tied[0, column] / 2)
        for kind in range(2):
            for column in range(width):
                totals[kind, column] += tied[kind, column]
                tied[kind, column] = 0.0
    return outranked, totals[0] * totals[1]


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
