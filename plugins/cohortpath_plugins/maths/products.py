"""Products of a tall table with a few vectors, the two hot spots of a normal emission.

BLAS first copies the tall operand into its own layout, which for a handful of states costs as
much as the arithmetic. These read it once, in tiles that stay in registers.
"""

import math

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.compiled import aligned, kernel

# Rows are padded with zeros to a multiple of this, so that vector loops have no remainder.
ALIGNMENT = 16
# Rows whose outer products are made at once: few enough to stay in the processor's cache.
_BLOCK = 256


def padded(array: Floats) -> Floats:
    width = array.shape[-1]
    shape = *array.shape[:-1], width + -width % ALIGNMENT
    wider = aligned(math.prod(shape)).reshape(shape)
    wider[..., :width], wider[..., width:] = array, 0.0
    return wider


@kernel
def row_products(table: Floats, vectors: Floats) -> Floats:
    """(batch, rows, k) = (batch or 1, rows, m) times (batch, k, m) transposed."""
    (n_batch, n_vectors, width), n_rows = vectors.shape, table.shape[1]
    out = np.empty((n_batch, n_rows, n_vectors))
    for member in range(n_batch):
        rows, own, found = table[min(member, len(table) - 1)], vectors[member], out[member]
        for first in range(0, n_rows, 4):
            p, q, r, s = _tile(first, n_rows)
            for i in range(0, n_vectors, 2):
                j = min(i + 1, n_vectors - 1)
                pi = qi = ri = si = pj = qj = rj = sj = 0.0
                for m in range(width):
                    pi, pj = pi + rows[p, m] * own[i, m], pj + rows[p, m] * own[j, m]
                    qi, qj = qi + rows[q, m] * own[i, m], qj + rows[q, m] * own[j, m]
                    ri, rj = ri + rows[r, m] * own[i, m], rj + rows[r, m] * own[j, m]
                    si, sj = si + rows[s, m] * own[i, m], sj + rows[s, m] * own[j, m]
                found[p, i], found[q, i], found[r, i], found[s, i] = pi, qi, ri, si
                found[p, j], found[q, j], found[r, j], found[s, j] = pj, qj, rj, sj
    return out


@kernel
def weighted_sums(table: Floats, weights: Floats) -> Floats:
    """(batch, k, m) = (batch, rows, k) transposed times (batch or 1, rows, m)."""
    (n_batch, n_rows, n_sums), width = weights.shape, table.shape[2]
    out = aligned(n_batch * n_sums * width).reshape(n_batch, n_sums, width)
    out[:] = 0.0
    for member in range(n_batch):
        rows, own, found = table[min(member, len(table) - 1)], weights[member], out[member]
        for first in range(0, n_rows, 4):
            p, q, r, s = _tile(first, n_rows)
            for k in range(n_sums):
                # A row that only fills out the last tile counts for nothing.
                a, b, c, d = (
                    own[p, k],
                    own[q, k] * (q > p),
                    own[r, k] * (r > q),
                    own[s, k] * (s > r),
                )
                for m in range(width):
                    found[k, m] += a * rows[p, m] + b * rows[q, m] + c * rows[r, m] + d * rows[s, m]
    return out


@kernel
def quadratic_forms(columns: Floats, forms: Floats) -> Floats:
    """(rows, k) x'Qx for each x in (size, rows) `columns`. `forms` is (1, pairs, k), folded."""
    n_rows = columns.shape[1]
    out, table = np.empty((n_rows, forms.shape[2])), _block_of(forms.shape[1])
    for first in range(0, n_rows, _BLOCK):
        count = _outer_products(columns, first, table[0])
        found = weighted_sums(table, forms)
        for row in range(count):
            for k in range(forms.shape[2]):
                out[first + row, k] = found[0, k, row]
    return out


@kernel
def outer_sums(columns: Floats, weights: Floats) -> Floats:
    """(k, pairs) the upper triangles of the same outer products, summed with (rows, k) weights."""
    (size, n_rows), n_sums = columns.shape, weights.shape[1]
    n_pairs = size * (size + 1) // 2
    out, table = np.zeros((n_sums, n_pairs)), _block_of(n_pairs)
    own = _block_of(n_sums)
    own[:] = 0.0
    for first in range(0, n_rows, _BLOCK):
        for row in range(_outer_products(columns, first, table[0])):
            for k in range(n_sums):
                own[0, k, row] = weights[first + row, k]
        found = row_products(table, own)
        for k in range(n_sums):
            for pair in range(n_pairs):
                out[k, pair] += found[0, pair, k]
    return out


@kernel
def _outer_products(columns: Floats, first: int, table: Floats) -> int:
    """Fill (pairs, block) from row `first` on, and with zeros past the end. Returns the count."""
    pair, count, start = 0, min(_BLOCK, columns.shape[1] - first), np.uint64(first)
    for i in range(len(columns)):
        for j in range(i, len(columns)):
            for row in range(count):
                at = start + np.uint64(row)
                table[pair, row] = columns[i, at] * columns[j, at]
            for row in range(count, _BLOCK):
                table[pair, row] = 0.0
            pair += 1
    return count


@kernel
def _block_of(height: int) -> Floats:
    return aligned(height * _BLOCK).reshape(1, height, _BLOCK)


@kernel
def _tile(first: int, n_rows: int) -> tuple[int, int, int, int]:
    last = n_rows - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
