"""Answers that are independent at each of some nodes, and mixed over those nodes.

MMLE's nodes are abilities, and a row's weights on them are its posterior. CMLE's nodes are complex
abilities, and the real part of the mixture is the distribution given the score. In both, rows of
similar ability share their nodes, so every sum over answers is a matrix product.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import as_real, indicator, real_product, real_sums
from glmrasch.data.cells import Cells, DenseCells, Rows
from glmrasch.estimators.kernels import item_pairs
from glmrasch.estimators.kernels.sparse_rows import add_covariances

_CACHED_ROWS = 800
_CACHED_CELLS = 1 << 13
# A complex curve grows as its item's characteristic function nears zero, and then its square is
# too large to add and take away again.
_TAME = 1e5


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows, on the columns that they answered."""

    cells: Cells
    rows: Rows
    index: Rows  # of their cell values
    columns: Rows
    steps: Rows  # of those columns, flat

    @classmethod
    def of(cls, cells: Cells, rows: Rows = slice(None)) -> Block:
        part, index = cells.take(rows)
        if isinstance(part, DenseCells) or part.size > 8 * part.shape[1]:
            return cls(part, rows, index, slice(None), slice(None))
        part, columns = part.answered_columns()
        steps = cells.steps.first[columns][part.steps.column_of] + part.steps.level_of
        return cls(part, rows, index, columns, steps)

    @cached_property
    def answered(self) -> Matrix:
        return self.cells.matrix(self.cells.ones)

    def column_sums(self, by_row: Array) -> Array:
        """Columns × nodes: the sums over the rows that answered each column."""
        return (self._answered_by_column @ as_real(by_row)).view(by_row.dtype)

    @cached_property
    def _answered_by_column(self) -> Matrix:
        """The transpose. With few answers to a column, it is faster to gather than to scatter."""
        is_long = sparse.issparse(self.answered) and self.cells.shape[1] > self.cells.shape[0]
        return self.answered.T.tocsr() if is_long else self.answered.T

    @cached_property
    def sets(self) -> tuple[Cells, Matrix]:
        """The distinct sets of answered columns, and the matrix that adds up the rows of each."""
        _, first, sets = np.unique(self.cells.answered_sets, return_index=True, return_inverse=True)
        adder = np.ones((1, len(sets))) if len(first) == 1 else indicator(sets).T
        return self.cells.take(first)[0], adder

    @cached_property
    def _bases(self) -> dict[Basis, Basis]:
        return {}

    def own(self, basis: Basis) -> Basis:
        """The rows of `basis` that belong to the block's steps."""
        if basis not in self._bases:
            self._bases[basis] = basis.of_rows(self.steps)
        return self._bases[basis]


def split(cells: Cells, rows: Array) -> Iterator[Block]:
    """Those rows, in order, in blocks that fit the cache and yet share their columns' curves."""
    if isinstance(cells, DenseCells):
        parts = np.array_split(rows, len(rows) // _CACHED_ROWS + 1)
    else:
        # A block works out its own curves, so it takes as many answers to a column as it can.
        sharing = min(cells.size // max(cells.shape[1], 1), 16)
        size = _CACHED_CELLS * max(sharing, 1) // cells.steps.most
        # A long row needs more nodes than the short ones should pay for.
        kind, parts = np.log2(cells.highest[rows] + 16) // 2, []
        for alike in (rows[kind == each] for each in np.unique(kind)):
            parts += np.array_split(alike, min(cells.lengths[alike].sum() // size + 1, len(alike)))
    return (Block.of(cells, np.sort(part)) for part in parts)


@dataclass(frozen=True, eq=False)
class Piece:
    block: Block
    weights: Array  # rows × nodes
    curves: Array  # steps × nodes: P(x ≥ h)

    _last_mass: list[Array] = field(default_factory=list, init=False)

    def mass(self, weight: Array) -> Array:
        """Columns × nodes: the weights of the rows that answered each column."""
        if self._last_mass and (self._last_mass[0] == weight).all():
            return self._last_mass[1]
        mass = self.block.column_sums(weight[:, None] * self.weights)
        if mass.size <= self.weights.size:
            self._last_mass[:] = weight, mass
        return mass

    def totals(self, weight: Array) -> Array:
        """By step: Σ weight × P(x ≥ h)."""
        if "means" in vars(self):
            return weight @ self.means
        mass = self.block.cells.steps.for_steps(self.mass(weight))
        return real_sums(mass * self.curves)

    def moment_totals(self, weight: Array, by_node: Array) -> Array:
        """The same, with each node's term multiplied by a real number."""
        return (self.block.cells.steps.for_steps(self.mass(weight)) * self.curves) @ by_node

    def by_set(self, weight: Array) -> tuple[Cells, Array]:
        """Rows that answered the same items differ only in their weights on the nodes."""
        distinct, adder = self.block.sets
        weighted = weight[self.block.rows, None] * self.weights
        return distinct, (adder @ as_real(weighted)).view(weighted.dtype)

    @cached_property
    def means(self) -> Matrix:
        """Rows × steps: P(x ≥ h)."""
        cells = self.block.cells.by_step
        return cells.matrix(cells.inner(as_real(self.weights), as_real(self.curves.conj())))


class Mixture:
    def __init__(self, cells: Cells, thresholds: Array, pieces: Sequence[Piece]) -> None:
        self.cells, self.thresholds, self.pieces = cells, thresholds, pieces

    def totals(self, weight: Array) -> Array:
        """By step: Σ weight × P(x ≥ h)."""
        totals = np.zeros(self.cells.steps.size)
        for piece in self.pieces:
            totals[piece.block.steps] += piece.totals(weight[piece.block.rows])
        return totals

    def _cell_values(self, power: int) -> Array:
        values = np.zeros((self.cells.steps.most, *self.cells.value_shape))
        for piece in self.pieces:
            cells, weights = piece.block.cells, as_real(piece.weights)
            for level, curves in enumerate(cells.steps.stack(piece.curves.conj() ** power)):
                values[level, piece.block.index] = cells.inner(weights, as_real(curves))
        return values

    @cached_property
    def reached(self) -> Array:
        """The stack of P(x ≥ h)."""
        return self._cell_values(1)

    @cached_property
    def twin(self) -> Array:
        """For two categories: P(correct, and so is another item of the same difficulty)."""
        return self._cell_values(2)[0]

    def covariance(self, weight: Array, basis: Basis) -> Array:
        """Σ weight × the covariance of whether steps are reached, in the coefficients.

        It is the mean of the covariance within nodes, plus the covariance between their means.
        """
        return self._between_and_within(weight, basis, 1)

    def within_less_between(self, weight: Array, basis: Basis) -> Array:
        """The first of those two parts less the second."""
        return -self._between_and_within(weight, basis, -1)

    def _between_and_within(self, weight: Array, basis: Basis, sign: int) -> Array:
        cells, steps = self.cells, self.cells.steps
        if isinstance(cells, DenseCells) and basis.matrix is not None:
            return basis.project(self._between_and_within(weight, Basis(steps.size), sign))
        tame = [] if isinstance(cells, DenseCells) else list(filter(_is_tame, self.pieces))
        if 0 < len(tame) < len(self.pieces):
            kinds = tame, [piece for piece in self.pieces if piece not in tame]
            one, other = (Mixture(cells, self.thresholds, pieces) for pieces in kinds)
            return one._between_and_within(weight, basis, sign) + other._between_and_within(
                weight, basis, sign
            )
        both, products = self._within_items(weight)
        own = both if sign > 0 else 2 * products - both  # complex products may be too large to add
        if tame:
            total = steps.project_pairs(own - products, basis)
            for piece in tame:
                block, design = piece.block, piece.block.own(basis).to_sparse()
                arrays = piece.curves, piece.weights, weight[block.rows]
                add_covariances(total, block.cells.by_step, design, *arrays)
            return total
        is_dense = isinstance(cells, DenseCells)
        between = (
            self._between_dense_items(weight) if is_dense else self._between_items(weight, basis)
        )
        between += steps.project_pairs(own, basis)
        return between

    def _between_dense_items(self, weight: Array) -> Array:
        """The covariance of the nodes' means, without the products of an item's own curves."""
        cells, half = self.cells, np.zeros((self.cells.steps.size,) * 2)
        if cells.steps.binary and not cells.complete:
            for piece in self.pieces:
                half += piece.means.T @ (weight[piece.block.rows, None] * piece.block.answered)
            half = item_pairs.dense_pair_means(
                half, lambda: self.twin.T @ (cells.by_row(weight) * cells.ones), self.thresholds
            )
        else:
            for piece in self.pieces:
                half += item_pairs.dense_pairs(*piece.by_set(weight), piece.curves)
        between = half + half.T
        for piece in self.pieces:
            scaled = piece.means * np.sqrt(weight[piece.block.rows, None])
            between -= scaled.T @ scaled
        return between

    def _between_items(self, weight: Array, basis: Basis) -> Array:
        """The same for sparse rows, in the coefficients."""
        cells, steps = self.cells, np.arange(self.cells.steps.size)
        pairs = item_pairs.PairSums(len(steps), basis)
        for piece in self.pieces:
            pairs.add(*piece.by_set(weight), piece.curves, steps[piece.block.steps])
        means = cells.step_matrix(self.reached * cells.by_row(np.sqrt(weight)))
        return pairs.total() - basis.gram(means)

    def within_items(self, weight: Array) -> Array:
        """For each of `steps.pairs`: Σ weight × the mean of the covariance within nodes."""
        both, products = self._within_items(weight)
        return both - products

    def _within_items(self, weight: Array) -> tuple[Array, Array]:
        """For each of `steps.pairs`: the totals of P(x ≥ h and x ≥ g), and of the two's product."""
        steps = self.cells.steps
        both, products = np.zeros((2, len(steps.pairs[0])))
        for piece in self.pieces:
            own = piece.block.cells.steps
            curves = piece.curves
            weighted = own.for_steps(piece.mass(weight[piece.block.rows])) * curves
            totals = real_sums(weighted)
            if steps.most == 1:
                both[piece.block.steps] += totals
                products[piece.block.steps] += real_sums(weighted * curves)
                continue
            one, other = own.pairs
            at = steps.first_pair[piece.block.steps][one] + own.level_of[other]
            squares = real_product(*(own.stack(each).swapaxes(0, 1) for each in (weighted, curves)))
            both[at] += totals[np.maximum(one, other)]
            products[at] += squares[own.column_of[one], own.level_of[one], own.level_of[other]]
        return both, products


def _is_tame(piece: Piece) -> bool:
    return piece.curves.dtype == float or np.abs(as_real(piece.curves)).max(initial=0) < _TAME
