"""The covariance of sparse rows' expected statistics over the nodes, in the coefficients.

A row's answers bear on few coefficients, so its covariance is a small dense product over the nodes.
"""

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.matrices import alike_in_length, as_real
from glmrasch.data.cells import Cells

_CACHED_VALUES = 1 << 17


def add_covariances(
    total: Array, cells: Cells, design: Matrix, curves: Array, weights: Array, weight: Array
) -> None:
    """`cells` has a column for each step, `design` and `curves` a row, and `weights` are by row."""
    size, n_nodes = len(total), as_real(weights[:1]).shape[1]
    # With about as many answers as coefficients, one product serves all rows.
    is_narrow = size * cells.shape[0] < 4 * cells.size
    lengths = np.full(cells.shape[0], size) if is_narrow else cells.lengths
    for rows in alike_in_length(lengths, n_nodes, _CACHED_VALUES):
        adder, coefficient = _adder(cells.take(rows)[0], design, is_narrow)
        own = weights[rows]
        # Coefficients × rows × nodes.
        sums = np.ascontiguousarray(adder @ as_real(curves)).view(own.dtype).reshape(-1, *own.shape)
        sums -= np.einsum("crn,rn->cr", as_real(sums), as_real(own.conj()))[:, :, None]
        left, right = as_real(sums * (weight[rows, None] * own)), as_real(sums.conj())
        if is_narrow:
            total += left.reshape(size, -1) @ right.reshape(size, -1).T
        else:
            products = left.swapaxes(0, 1) @ right.transpose(1, 2, 0)
            places = coefficient[:, :, None] * size + coefficient[:, None]
            # A view in either layout of `total`, and the products are symmetric.
            np.add.at(total.ravel("K"), places.ravel(), products.ravel())


def _adder(cells: Cells, design: Matrix, is_narrow: bool) -> tuple[Matrix, Array]:
    """Takes the steps to a slot for each of a row's coefficients; and, by row, which those are.

    The slots come one after another, each with all the rows.
    """
    (row, step), (n_rows, n_steps), size = cells.coordinates(), cells.shape, design.shape[1]
    entries = design[step]
    counts = np.diff(entries.indptr)
    row, step, slot = np.repeat(row, counts), np.repeat(step, counts), entries.indices
    coefficient = np.empty((n_rows, size if is_narrow else 0), np.intp)
    if not is_narrow:
        pairs, which = np.unique(row * size + slot, return_inverse=True)
        owner = pairs // size
        rank = np.arange(len(pairs)) - np.searchsorted(owner, np.arange(n_rows))[owner]
        coefficient = np.zeros((n_rows, rank.max(initial=0) + 1), np.intp)
        coefficient[owner, rank], slot = pairs - owner * size, rank[which]
    places = slot * np.intp(n_rows) + row, step
    return sparse.coo_array((entries.data, places), (coefficient.size, n_steps)), coefficient
