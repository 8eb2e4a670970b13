"""The mixed-model baseline for forecasts: quadratic in age, with a random intercept and slope."""

import attrs
import numpy as np
from scipy import optimize

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import NotEstimable


@attrs.frozen(eq=False)
class GrowthCurve:
    """One feature's mixed model, on a standardised age and value.

    Attributes:
        age_scale: The mean and standard deviation of age.
        value_scale: The same for the value.
        fixed: The coefficients of 1, age and its square.
        random: (2, 2) the covariance of intercept and slope, over the residual variance.
    """

    age_scale: tuple[float, float]
    value_scale: tuple[float, float]
    fixed: Floats
    random: Floats

    @classmethod
    def fit(cls, subject: Ints, age: Floats, value: Floats) -> "GrowthCurve":
        """By restricted maximum likelihood, from one row a measurement."""
        if len(np.unique(age)) < 2 or len(value) < 5 or value.min() == value.max():
            raise NotEstimable("it has too few values or no variation (in the folds concerned)")
        scales = (age.mean(), age.std()), (value.mean(), value.std())
        columns = _columns(age, value, *scales)
        # Two distinct ages determine a line only.
        used = [0, 1, 2, 3] if len(np.unique(age)) > 2 else [0, 1, 3]
        columns = columns[:, used]
        sums = _subject_sums(subject, columns, subject.max() + 1), columns.T @ columns
        # The bounds keep the residual variance above rounding error when values never change.
        best = optimize.minimize(
            lambda root: _deviance(root, *sums, len(value))[:2],
            np.array([1.0, 0.0, 0.5]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-1e3, 1e3)] * 3,
        )
        fixed = np.zeros(3)
        fixed[used[:-1]] = _deviance(best.x, *sums, len(value))[2]
        root = _triangle(best.x)
        return cls(*scales, fixed, root @ root.T)

    def predict(self, subject: Ints, age: Floats, value: Floats, ages: Floats) -> Floats:
        """The expected value at `ages` (subjects, times), given rows of each subject's history."""
        columns = _columns(age, value, self.age_scale, self.value_scale)
        sums = _subject_sums(subject, columns, len(ages))
        whitened, _ = _whiten(sums, self.random)
        own = whitened @ np.append(-self.fixed, 1) @ self.random
        when = (ages - self.age_scale[0]) / self.age_scale[1]
        expected = np.polyval(self.fixed[::-1], when) + own[:, :1] + own[:, 1:] * when
        return self.value_scale[0] + self.value_scale[1] * expected


def _columns(
    age: Floats, value: Floats, age_scale: tuple[float, float], value_scale: tuple[float, float]
) -> Floats:
    """W = [X, y], whose first two columns are also Z."""
    when = (age - age_scale[0]) / age_scale[1]
    standard = (value - value_scale[0]) / value_scale[1]
    return np.column_stack([np.ones(len(age)), when, when**2, standard])


def _subject_sums(subject: Ints, columns: Floats, n_subjects: int) -> Floats:
    """Z'W of each subject."""
    sums = np.zeros((n_subjects, 2, columns.shape[1]))
    np.add.at(sums, subject, columns[:, :2, None] * columns[:, None, :])
    return sums


def _whiten(sums: Floats, random: Floats) -> tuple[Floats, Floats]:
    """Z'V^-1 W = (I + Z'Z G)^-1 Z'W and det V of each subject, where V = I + Z G Z'."""
    (a, b), (c, d) = (np.eye(2) + sums[:, :, :2] @ random).transpose(1, 2, 0)
    determinant = a * d - b * c
    inverse = (np.array([[d, -b], [-c, a]]) / determinant).transpose(2, 0, 1)
    return inverse @ sums, determinant


def _triangle(root: Floats) -> Floats:
    return np.array([[root[0], 0.0], [root[1], root[2]]])


def _deviance(
    root: Floats, sums: Floats, total: Floats, n_rows: int
) -> tuple[float, Floats, Floats]:
    """The profiled REML deviance a row, its gradient in G's Cholesky factor, and the fixed part."""
    factor = _triangle(root)
    random = factor @ factor.T
    whitened, determinant = _whiten(sums, random)
    weighted = total - np.tensordot(sums, random @ whitened, axes=([0, 1], [0, 1]))
    covariance = np.linalg.inv(weighted[:-1, :-1])
    fixed = covariance @ weighted[:-1, -1]
    contrast = np.append(-fixed, 1)
    squares = max(contrast @ weighted @ contrast, 1e-12)
    freedom = n_rows - len(fixed)
    deviance = np.log(determinant).sum() - np.linalg.slogdet(covariance)[1]
    deviance += freedom * np.log(squares)
    inner = np.outer(contrast, contrast) * freedom / squares
    inner[:-1, :-1] += covariance
    slope = whitened[:, :, :2].sum(axis=0)
    slope -= np.tensordot(whitened @ inner, whitened, axes=([0, 2], [0, 2]))
    return deviance / n_rows, (2 * slope @ factor)[np.tril_indices(2)] / n_rows, fixed
