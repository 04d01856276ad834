"""Second moments of pairs of items.

In general they are sums of products, over frequencies or nodes. For two categories they follow from
first moments. At any ability, p_i p_j = a_ij p_i + a_ji p_j, with
a_ij = 1 / (1 − exp(β_j − β_i)). The same holds
after averaging over a posterior, and for the conditional probabilities given a score. Where two
difficulties nearly tie it cancels badly, and (p_i² + p_j²)/2 is then as close as 1e-11.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import Cells, DenseCells, blocks

_TIE = 1e-5
_PAIRS_AT_ONCE = 1 << 24


def between_items(cells: Cells, values: Array, basis: Basis) -> Array:
    """Σ v_ih v_jg over rows and terms, for different columns i and j, in the coefficients.

    `values` has the terms first, and is laid out as `cells.step_places` says.
    """
    steps, column_of = cells.steps, cells.steps.column_of
    if isinstance(cells, DenseCells):
        matrix = np.ascontiguousarray(values).reshape(-1, steps.size)
        return basis.project(np.where(column_of != column_of[:, None], matrix.T @ matrix, 0))
    entries, starts = [], np.cumsum(cells.highest) - cells.highest
    # Rows with as many steps make a batch of small dense products.
    for length in np.unique(cells.highest[cells.lengths > 1]):
        at = starts[cells.highest == length, None] + np.arange(length)
        own, place = values.T[at], cells.step_places[1][at]
        upper = column_of[place][:, :, None] < column_of[place][:, None]
        row, one, other = np.nonzero(upper)
        entries.append(((own @ own.transpose(0, 2, 1))[upper], place[row, one], place[row, other]))
    if not entries:
        return np.zeros((basis.size, basis.size))
    products, *places = map(np.concatenate, zip(*entries, strict=True))
    half = basis.project(sparse.csr_array((products, tuple(places)), (steps.size, steps.size)))
    return half + half.T


def half_pair_sums(
    cells: Cells, first: Array, second: Array, partner: Array, difficulty: Array
) -> Iterator[Matrix]:
    """Pieces that add up to Σ over rows of a_ij × first_i × partner_j, for every i and j.

    `first` and `second` are the cell values E(p) and E(p²). With `partner` the rows' weights,
    the sum plus its transpose is Σ weight × E(p_i p_j).
    """
    if isinstance(cells, DenseCells):
        gaps = difficulty - difficulty[:, None]
        yield pair_means(first.T @ partner, second.T @ partner, gaps)
        return
    pairs_a_cell = int(cells.lengths @ cells.lengths) // max(cells.size, 1) + 1
    # With few items a piece is at most items², however many rows it covers.
    few = cells.shape[1] ** 2 <= _PAIRS_AT_ONCE
    size = max(cells.size // 4, 1 << 18) if few else _PAIRS_AT_ONCE // pairs_a_cell

    def piece(rows: slice) -> Matrix:
        part, index = cells.take(rows)
        # One complex product carries both moments on one sparsity pattern.
        both = part.matrix(first[index] + 1j * second[index]).T @ part.matrix(partner[index])
        pairs = both.tocoo(copy=False)
        gaps = difficulty[pairs.col] - difficulty[pairs.row]
        both.data = pair_means(both.data.real, both.data.imag, gaps)
        return both

    yield from map_ahead(piece, blocks(cells, size))


def pair_means(first: Array, second: Array, gaps: Array) -> Array:
    return np.divide(first, -np.expm1(gaps), out=second / 2, where=np.abs(gaps) >= _TIE)


def pair_covariance(
    cells: Cells, first: Array, second: Array, size: Array, difficulty: Array, basis: Basis
) -> Array:
    """Σ size × (E(p_i p_j) − E(p_i) E(p_j)), in the coefficients."""
    pieces = half_pair_sums(cells, first, second, cells.by_row(size) * cells.ones, difficulty)
    half = sum((basis.project(piece) for piece in pieces), np.zeros((basis.size, basis.size)))
    return half + half.T - basis.gram(cells.matrix(first * cells.by_row(np.sqrt(size))))
