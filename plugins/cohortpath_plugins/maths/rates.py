"""Log-linear rates and probabilities, fitted to expected counts.

Coefficients are (batch, outcomes, 1 + covariates); counts are (batch, rows, outcomes).
"""

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, kernel
from cohortpath.model.ascent import step_uphill
from cohortpath_plugins.maths.regression import JITTER

# At strength 1, an effect of one standard deviation of a covariate is N(0, 1) a priori.
_SLOPE_PRECISION = 1.0


def rates(coefficients: Floats, design: Floats) -> Floats:
    """(batch, rows, outcomes) for a (rows, 1 + covariates) design."""
    return np.exp(np.minimum(np.maximum(design @ coefficients.mT, -600), 50))


def shares(coefficients: Floats, design: Floats, rivals: Ints) -> Floats:
    """Rates as probabilities among the outcomes that have the same value of `rivals`."""
    each = rates(coefficients, design)
    return each / _among_rivals(each, rivals)


def fit_rates(
    coefficients: Floats, design: Floats, counts: Floats, exposure: Floats, prior: float
) -> Floats:
    """Poisson regression: exact with no covariates, and else one safeguarded Newton step."""
    if design.shape[1] == 1:
        return np.log(counts.sum(axis=1) / exposure.sum(axis=1))[..., None]
    ridge = np.r_[0.0, np.full(design.shape[1] - 1, max(prior, JITTER) * _SLOPE_PRECISION)]

    def objective(trial: Floats) -> Floats:
        own = rates(trial, design)
        return (counts * np.log(own) - exposure * own).sum(axis=1) - trial**2 @ ridge / 2

    expected = exposure * rates(coefficients, design)
    gradient = (counts - expected).mT @ design - ridge * coefficients
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    information = (expected.mT @ products).reshape(*gradient.shape, -1) + np.diag(ridge + 1e-12)
    step = np.linalg.solve(information, gradient[..., None])[..., 0]
    return step_uphill(
        objective, coefficients, step / np.maximum(np.abs(step).max(-1, keepdims=True) / 3, 1)
    )


def fit_shares(
    coefficients: Floats, design: Floats, counts: Floats, rivals: Ints, prior: float
) -> Floats:
    """Multinomial logits. This Poisson likelihood minorises theirs, so raising it raises theirs."""
    exposure = _among_rivals(contiguous(counts), rivals)
    if design.shape[1] > 1:
        exposure /= _among_rivals(rates(coefficients, design), rivals)
    return fit_rates(coefficients, design, counts, exposure, prior)


def slope_prior(coefficients: Floats, prior: float) -> Floats | float:
    if coefficients.shape[-1] == 1:
        return 0.0
    return -prior * _SLOPE_PRECISION / 2 * (coefficients[..., 1:] ** 2).sum(axis=(1, 2))


@kernel
def _among_rivals(amounts: Floats, rivals: Ints) -> Floats:
    """Each outcome's amount summed with its rivals'. `rivals` counts up from 0, in order."""
    found, sums = np.empty(amounts.shape), np.empty(len(rivals))
    for b in range(len(amounts)):
        for row in range(amounts.shape[1]):
            for outcome in range(len(rivals)):
                sums[outcome] = 0.0
                sums[rivals[outcome]] += amounts[b, row, outcome]
            for outcome in range(len(rivals)):
                found[b, row, outcome] = sums[rivals[outcome]]
    return found
