"""Linear mixed models by REML, with Satterthwaite's degrees of freedom.

statsmodels' MixedLM loops over subjects and has no such degrees of freedom. So the variances are
found here from sums over subjects, and statsmodels does the generalised least squares and tests.
"""

from typing import Any

import attrs
import numpy as np
from scipy import optimize, sparse, stats
from statsmodels.regression.linear_model import OLS
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import NotEstimable

# Of a random effect's deviation to the residual's. Past it, the residual is rounding error.
_LARGEST_RATIO = 1e4
_NO_NOISE = "the outcome does not vary about each subject's own line"


@attrs.frozen(eq=False)
class MixedFit:
    """A fitted mixed model.

    Attributes:
        fixed: statsmodels' results for the fixed effects.
        criterion: -2 x the restricted log-likelihood.
        subject_sd: The random effects' standard deviations: intercept, then any slope.
        residual_sd: The standard deviation within a subject.
        jacobian: (variances, effects, effects) how the effects' covariance moves with each one.
        uncertainty: (variances, variances) the covariance of their estimates.
    """

    fixed: Any
    criterion: float
    subject_sd: Floats
    residual_sd: float
    jacobian: Floats
    uncertainty: Floats

    def degrees_of_freedom(self, contrasts: Floats) -> Floats:
        """Satterthwaite's, for each row of `contrasts`."""
        variance = np.einsum("ri,ij,rj->r", contrasts, self.fixed.cov_params(), contrasts)
        slopes = np.einsum("ri,vij,rj->rv", contrasts, self.jacobian, contrasts) / variance[:, None]
        return 2 / np.einsum("rv,vw,rw->r", slopes, self.uncertainty, slopes)

    def t_tests(self, contrasts: Floats) -> dict[str, Floats]:
        """Each row's estimate, its 95% interval and its test against zero."""
        test, df = self.fixed.t_test(contrasts), self.degrees_of_freedom(contrasts)
        estimate, se = np.ravel(test.effect), np.ravel(test.sd)
        margin = stats.t.ppf(0.975, df) * se
        return {
            "estimate": estimate,
            "se": se,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "df": df,
            "t": estimate / se,
            "p": 2 * stats.t.sf(np.abs(estimate / se), df),
        }

    def f_test(self, contrasts: Floats) -> dict[str, float]:
        """The test that all the rows are zero, with Fai and Cornelius's denominator."""
        rank = len(contrasts)
        f = float(np.squeeze(self.fixed.f_test(contrasts).fvalue))
        _, rotation = np.linalg.eigh(contrasts @ self.fixed.cov_params() @ contrasts.T)
        each = self.degrees_of_freedom(rotation.T @ contrasts)
        if each.min() > 2:
            expected = (each / (each - 2)).sum()
            df = 2 * expected / (expected - rank)
        else:
            df = each.min()
        return {
            "F": f,
            "df": rank,
            "denominator df": float(df),
            "p": float(stats.f.sf(f, rank, df)),
        }


def fit_mixed(y: Floats, design: Floats, subject: Ints, slope: Floats | None = None) -> MixedFit:
    """Fit `y ~ design + (1 | subject)`, or `(1 + slope | subject)` if `slope` is given."""
    likelihood = _Likelihood(y, design, subject, slope)
    best = optimize.minimize(
        lambda theta: likelihood.profiled(theta) / len(y),
        [1.0] if slope is None else [1.0, 0.0, 0.5],
        method="L-BFGS-B",
        jac="3-point",
        options={"ftol": 1e-13, "gtol": 1e-8},
    )
    if np.abs(best.x).max() > _LARGEST_RATIO:
        raise NotEstimable(_NO_NOISE)
    if not np.abs(best.jac).max() < 1e-3:
        raise NotEstimable("the mixed model did not converge")
    whitened = likelihood.whiten(best.x, np.column_stack([design, y]))
    fixed = OLS(whitened[:, -1], whitened[:, :-1], hasconst=True).fit(method="qr")
    sigma = float(np.sqrt(fixed.scale))
    # The log of the residual deviation keeps the step sizes free of units.
    at = np.append(best.x, 0.0)
    curvature = approx_hess3(at, lambda v: likelihood.criterion(v[:-1], sigma * np.exp(v[-1])))
    jacobian = approx_fprime(
        at, lambda v: likelihood.covariance(v[:-1], sigma * np.exp(v[-1])).ravel(), centered=True
    )
    # A variance at its boundary leaves a flat direction, which carries no uncertainty.
    values, vectors = np.linalg.eigh(curvature)
    kept = values > 1e-7 * values.max()
    deviations = sigma * np.linalg.norm(_factor(best.x), axis=1) / [1, likelihood.slope_unit]
    return MixedFit(
        fixed=fixed,
        criterion=likelihood.criterion(best.x, sigma),
        subject_sd=deviations[: 1 if slope is None else 2],
        residual_sd=sigma,
        jacobian=jacobian.T.reshape(len(at), design.shape[1], -1),
        uncertainty=2 * (vectors[:, kept] / values[kept]) @ vectors[:, kept].T,
    )


def _factor(theta: Floats) -> Floats:
    """The random effects' Cholesky factor, in units of the residual deviation."""
    intercept, cross, slope = np.append(theta, [0.0, 0.0])[:3]
    return np.array([[intercept, 0.0], [cross, slope]])


class _Likelihood:
    """The restricted likelihood, from each subject's Z'Z and Z'[X y]. Z is (1, slope)."""

    def __init__(self, y: Floats, design: Floats, subject: Ints, slope: Floats | None) -> None:
        self.subject = np.unique(subject, return_inverse=True)[1]
        self.free = len(y) - design.shape[1]
        if min(self.free, len(y) - self.subject.max() - 1) < 2:
            raise NotEstimable("too few subjects have repeated measurements")
        lengths = np.linalg.norm(design, axis=0)
        scaled = design / np.where(lengths > 0, lengths, 1)
        coefficients, _, rank, _ = np.linalg.lstsq(scaled, y, rcond=1e-7)
        if rank < design.shape[1]:
            raise NotEstimable("its terms are collinear, or one does not vary within a group")
        # The likelihood is the same for y's residuals, which lose no digits to a large mean.
        residuals = y - scaled @ coefficients
        if residuals.std() <= 1e-10 * np.abs(y).max():
            raise NotEstimable("the outcome does not vary about its trend")
        self.slope_unit = 1.0 if slope is None else float(slope.std())
        second = np.zeros(len(y)) if slope is None else slope / self.slope_unit
        self.z = np.column_stack([np.ones(len(y)), second])
        columns = np.column_stack([design, residuals])
        self.total = columns.T @ columns
        self.zx = self._by_subject(columns)
        self.zz = self._by_subject(self.z)
        self.adjugate = self.zz[:, ::-1, ::-1] * [[1, -1], [-1, 1]]
        self.determinant = np.linalg.det(self.zz)

    def profiled(self, theta: Floats) -> float:
        return self.criterion(theta, None)

    def criterion(self, theta: Floats, sigma: float | None) -> float:
        products, log_determinant = self._products(theta)
        try:
            pivots = np.diag(np.linalg.cholesky(products)) ** 2
        except np.linalg.LinAlgError:
            raise NotEstimable(_NO_NOISE) from None
        variance = pivots[-1] / self.free if sigma is None else sigma**2
        fit = self.free * np.log(2 * np.pi * variance) + pivots[-1] / variance
        return float(log_determinant + np.log(pivots[:-1]).sum() + fit)

    def covariance(self, theta: Floats, sigma: float) -> Floats:
        return sigma**2 * np.linalg.inv(self._products(theta)[0][:-1, :-1])

    def whiten(self, theta: Floats, columns: Floats) -> Floats:
        """V^(-1/2) columns, where V = I + Z L L' Z' for each subject."""
        factor = _factor(theta)
        values, vectors = np.linalg.eigh(factor.T @ self.zz @ factor)
        roots, axes = np.sqrt(1 + values), factor @ vectors
        shrink = (axes / (roots * (1 + roots))[:, None]) @ axes.transpose(0, 2, 1)
        effects = shrink @ self._by_subject(columns)
        return columns - effects[self.subject, 0] - self.z[:, 1:] * effects[self.subject, 1]

    def _products(self, theta: Floats) -> tuple[Floats, float]:
        """[X y]' V^-1 [X y] and log |V|, by Woodbury's identity and the 2 x 2 inverse."""
        factor = _factor(theta)
        d, volume = factor @ factor.T, factor.diagonal().prod() ** 2
        determinants = 1 + self.zz.reshape(-1, 4) @ d.ravel() + volume * self.determinant
        inner = (d + volume * self.adjugate) / determinants[:, None, None]
        width = len(self.total)
        explained = self.zx.reshape(-1, width).T @ (inner @ self.zx).reshape(-1, width)
        return self.total - explained, float(np.log(determinants).sum())

    def _by_subject(self, columns: Floats) -> Floats:
        """(subjects, 2, columns) each subject's Z' columns."""
        where = self.subject, np.arange(len(self.subject))
        return np.stack([sparse.csr_array((z, where)) @ columns for z in self.z.T], axis=1)
