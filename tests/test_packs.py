"""Arithmetic on packs, against numpy."""

import numba
import numpy as np
import pytest

from cohortpath import pack_maths, packs
from cohortpath.packs import WIDTH, packed


@numba.njit
def exp_and_log(values, exps, logs):
    for n in range(len(values)):
        packed(exps)[n] = pack_maths.exp(packed(values)[n])
        packed(logs)[n] = pack_maths.log(packed(values)[n])


@numba.njit
def add_product(out, left, right, symmetric):
    pack_maths.multiply(packed(out), 1.0, -1.0, packed(left), packed(right).T, symmetric)


@numba.njit
def whiten(matrix, right, constant):
    packed(constant)[0] = pack_maths.cholesky(packed(matrix))
    pack_maths.substitute(packed(matrix), packed(right))


def both(values):
    values = np.resize(values, (len(values), WIDTH))
    exps, logs = np.empty((2, *values.shape))
    exp_and_log(values, exps, logs)
    return values, exps, logs


def test_exp_is_right_to_rounding_and_underflows_to_zero():
    values, exps, _ = both(np.r_[np.linspace(-708, 700, 5000), 0, np.nan])
    np.testing.assert_allclose(exps, np.exp(values), rtol=1e-15)
    assert (both([-709.0, -1e4, -1e300, -np.inf])[1] == 0).all()


def test_log_is_right_to_rounding_and_keeps_nan():
    values, _, logs = both(
        np.r_[np.geomspace(1e-300, 1e300, 999), np.linspace(0.5, 2, 999), np.nan]
    )
    np.testing.assert_allclose(logs, np.log(values), rtol=1e-15, atol=1e-16)


@pytest.mark.parametrize("size", [1, 2, 5, 6])
def test_matrices_of_any_size(size):
    rng = np.random.default_rng(size)
    left, right = rng.normal(size=(size, 9, WIDTH)), rng.normal(size=(3, 9, WIDTH))
    out = np.ones((size, 3, WIDTH))
    add_product(out, left, right, False)
    np.testing.assert_allclose(out, 1 - np.einsum("ikl,jkl->ijl", left, right))

    square, expected = packs.zeros(size, size), np.einsum("ikl,jkl->lij", left, left)
    add_product(square, left, -left, True)
    np.testing.assert_allclose(np.moveaxis(square, 2, 0), expected)

    white, constant = out.copy(), packs.empty(1)
    whiten(square, white, constant)
    solved = np.linalg.solve(np.linalg.cholesky(expected), np.moveaxis(out, 2, 0))
    np.testing.assert_allclose(np.moveaxis(white, 2, 0), solved)
    np.testing.assert_allclose(-2 * constant[0], np.linalg.slogdet(expected)[1])
