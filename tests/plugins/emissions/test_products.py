"""The tiled products against numpy, at sizes that leave every kind of remainder."""

import numpy as np
import pytest

import cohortpath
from cohortpath_plugins.emissions import diagonal_noise
from cohortpath_plugins.maths import matrices, products
from simulated import declining, read


@pytest.mark.parametrize(("n_rows", "n_vectors"), [(1, 1), (6, 3), (515, 4)])
def test_each_product_equals_numpys(n_rows, n_vectors):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(n_rows, 5)), rng.normal(size=(2, n_rows, n_vectors))
    table, vectors = matrices.outer_products(rows)[None].copy(), rng.normal(size=(2, n_vectors, 15))
    by_row, by_column = table @ vectors.mT, weights.mT @ table
    np.testing.assert_allclose(products.row_products(table, vectors), by_row)
    np.testing.assert_allclose(products.weighted_sums(table, weights), by_column)
    columns = rows.T.copy()
    np.testing.assert_allclose(products.quadratic_forms(columns, vectors[:1].mT.copy()), by_row[0])
    np.testing.assert_allclose(products.outer_sums(columns, weights[0]), by_column[0])


@pytest.mark.parametrize("name", ["gaussian", "personalized-gaussian"])
def test_a_table_made_in_blocks_gives_the_same_fit(name, monkeypatch):
    cohort = read(declining(missing=0.2))
    model = cohortpath.Model(
        dynamics={"name": "markov", "n_states": 2},
        emission={"name": name, "covariates": ["age", "dose"]},
        engine={"name": "variational-em", "n_starts": 1, "max_iter": 8},
    )
    whole = model.fit(cohort).history
    monkeypatch.setattr(diagonal_noise, "_WIDEST_KEPT", 0)
    monkeypatch.setattr(diagonal_noise, "_NUMBERS_AT_ONCE", 500)
    np.testing.assert_allclose(model.fit(cohort).history, whole)
