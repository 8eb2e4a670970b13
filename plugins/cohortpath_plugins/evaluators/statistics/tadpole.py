"""Forecast metrics: the TADPOLE challenge's, and the probability integral transform."""

from itertools import permutations

import numpy as np
from scipy import special

from cohortpath.arrays import Floats, Ints
from cohortpath_plugins.evaluators.statistics.draws import Statistic, ratio
from cohortpath_plugins.evaluators.statistics.ranking import auc


def multiclass_auc(probability: Floats, truth: Ints, subject: Ints) -> Statistic:
    """Hand and Till's mAUC of `probability` (forecasts, classes), over the classes that occur."""
    pairs = []
    for one, other in permutations(np.unique(truth), 2):
        rows = (truth == one) | (truth == other)
        pairs.append(auc(probability[rows, one], truth[rows] == one, subject[rows]))
    return lambda weights: np.mean([each(weights) for each in pairs], axis=0)


def balanced_accuracy(probability: Floats, truth: Ints, subject: Ints) -> Statistic:
    """BCA: the mean, over the classes that occur, of (sensitivity + specificity) / 2."""
    labels = np.unique(truth)[:, None]
    actual, called = truth == labels, probability.argmax(axis=1) == labels
    kinds = np.concatenate([actual & called, actual, ~actual & ~called, ~actual])
    counts = np.array([np.bincount(subject, each) for each in kinds])

    def statistic(weights: Floats) -> Floats:
        found, cases, cleared, others = np.split(counts @ weights[: counts.shape[1]], 4)
        return ((ratio(found, cases) + ratio(cleared, others)) / 2).mean(axis=0)

    return statistic


def weighted_error(error: Floats, width: Floats, step: float = 0.0) -> float:
    """WES: the absolute error weighted by 1 / the width of the 50% interval.

    An interval can have no width at a floor or ceiling. None counts as narrower than the score's
    `step` or, for a continuous score, than the narrowest that has a width.
    """
    narrowest = step or (width[width > 0].min() if (width > 0).any() else 1.0)
    return float(np.average(np.abs(error), weights=1 / np.maximum(width, narrowest)))


def score_step(values: Floats) -> float:
    """1 for whole-number scores, 0.5 for half points, and 0 for a continuous measure."""
    return next((step for step in (1.0, 0.5) if (values % step == 0).all()), 0.0)


def integral_transform(
    value: Floats, quantiles: Floats, probabilities: Floats, step: Floats, rng: np.random.Generator
) -> Floats:
    """Where each value falls in its forecast: uniform on [0, 1] if the forecasts are calibrated.

    A discrete score stands for everything that rounds to it, and a floor or ceiling holds a lump
    of probability, so the transform is drawn uniformly across the value's share.
    """
    below = _distribution(value - step / 2, quantiles, probabilities, inclusive=False)
    through = _distribution(value + step / 2, quantiles, probabilities, inclusive=True)
    return below + rng.random(len(value)) * (through - below)


def _distribution(
    value: Floats, quantiles: Floats, probabilities: Floats, inclusive: bool
) -> Floats:
    """Interpolated between quantiles on the probit scale, which is exact for a Gaussian."""
    passed = (quantiles <= value[:, None] if inclusive else quantiles < value[:, None]).sum(axis=1)
    result = (passed > 0).astype(float)
    inside = np.flatnonzero((passed > 0) & (passed < len(probabilities)))
    after = passed[inside]
    low, high = quantiles[inside, after - 1], quantiles[inside, after]
    position = after - 1 + (value[inside] - low) / (high - low)
    probits = special.ndtri(probabilities)
    result[inside] = special.ndtr(np.interp(position, np.arange(len(probits)), probits))
    return result
