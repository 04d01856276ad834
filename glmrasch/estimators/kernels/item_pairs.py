"""Second moments of pairs of items.

In general they are sums of products over the nodes. For two categories they follow from first
moments. At any ability, p_i p_j = a_ij p_i + a_ji p_j, with a_ij = 1 / (1 − exp(β_j − β_i)). The
same holds after averaging over a posterior, and for the conditional probabilities given a score.
Where two difficulties nearly tie it cancels badly, and (p_i² + p_j²)/2 is then as close as 1e-11.
"""

from collections.abc import Callable, Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import as_real, real_product, scale_rows
from glmrasch.data.cells import Cells, blocks

_TIE = 1e-5
_LARGEST_SQUARE = 3000


class PairSums:
    """Adds up mass × curve × curve over sparse rows and nodes, for steps of different columns."""

    def __init__(self, n_steps: int, basis: Basis) -> None:
        # Virtual items can be too many for a square, and then each batch goes to the coefficients.
        self._basis, self._is_direct = basis, n_steps <= max(basis.size + 1, _LARGEST_SQUARE)
        self._half = np.zeros((n_steps if self._is_direct else basis.size,) * 2)

    def add(self, cells: Cells, mass: Array, curves: Array, steps: Array) -> None:
        """`mass` is rows × nodes. `curves` is by node, for these `steps` of the whole test."""
        width = max(2 * mass.shape[1], int(cells.highest.max(initial=0)))
        for rows in blocks(cells, (1 << 19) // (cells.steps.most * width)):
            for values, one, other in _sparse_pairs(cells.take(rows)[0], mass[rows], curves, steps):
                if not self._is_direct:
                    design = self._basis.to_sparse()
                    projected = (scale_rows(design[one], values).T @ design[other]).tocoo()
                    values, one, other = projected.data, projected.row, projected.col
                np.add.at(self._half.reshape(-1), one * np.intp(len(self._half)) + other, values)

    def total(self) -> Array:
        """In the coefficients."""
        square = self._half + self._half.T
        return self._basis.project(square) if self._is_direct else square


def dense_pairs(cells: Cells, mass: Array, curves: Array) -> Array:
    """The lower triangle of the same, by a loop over rows or columns, whichever is faster."""
    steps, column_of = cells.steps, cells.steps.column_of
    if cells.complete:
        return real_product(curves * mass.sum(axis=0), curves) * (column_of < column_of[:, None])
    half = np.zeros((steps.size, steps.size))
    # In about nanoseconds: rows pay for each pair of their steps, and columns for each node.
    by_rows = 8 * int(cells.highest @ cells.highest) + 15_000 * cells.shape[0]
    if by_rows < cells.shape[1] * (20_000 + curves.size):
        for answered, own in zip(cells.by_step.answered, mass, strict=True):
            at = np.flatnonzero(answered)
            half[at[:, None], at] += real_product(curves[at] * own, curves[at])
        return half * (column_of < column_of[:, None])
    answered, conjugates, flat = cells.ones.T.copy(), as_real(curves.conj()), as_real(mass)
    for column, (start, end) in enumerate(zip(steps.first, steps.first + steps.top, strict=True)):
        # Earlier columns × nodes.
        together = ((answered[:column] * answered[column]) @ flat).view(mass.dtype)
        partners = curves[:start] * together.repeat(steps.top[:column], axis=0)
        half[start:end, :start] = conjugates[start:end] @ as_real(partners).T
    return half


def _sparse_pairs(cells: Cells, mass: Array, curves: Array, steps: Array) -> Iterator[tuple]:
    """Its entries. Rows with as many steps make a batch of small dense products."""
    starts = np.cumsum(cells.highest) - cells.highest
    for length in np.unique(cells.highest[cells.lengths > 1]):
        rows, (one, other) = np.flatnonzero(cells.highest == length), np.tril_indices(length, -1)
        place = cells.step_places[1][starts[rows, None] + np.arange(length)]
        column, own, place = cells.steps.column_of[place], curves[place], steps[place]
        products = real_product(own * mass[rows, None], own)[:, one, other]
        products *= column[:, one] != column[:, other]
        yield products.ravel("F"), place[:, one].ravel("F"), place[:, other].ravel("F")


def dense_pair_means(first: Array, second: Callable[[], Array], difficulty: Array) -> Array:
    """Half of p_i p_j for different items, from p_i. `second` gives p_i², which only ties need."""
    gaps = difficulty - difficulty[:, None]
    apart = np.abs(gaps) >= _TIE
    half = second() / 2 if np.count_nonzero(~apart) > len(gaps) else np.zeros_like(gaps)
    np.divide(first, -np.expm1(gaps), out=half, where=apart)
    np.fill_diagonal(half, 0)
    return half
