"""Covariances between functions of different answers, under a mixture.

A function is an array of its values: scores × cell values.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import as_real, indicator, real_product
from glmrasch.data.cells import Cells, DenseCells, blocks
from glmrasch.estimators.kernels.item_pairs import dense_pair_means
from glmrasch.estimators.kernels.mixture import Mixture, Piece

_CACHED_VALUES = 1 << 17


def covariances(
    mixture: Mixture, weight: Array, function: Array, others: list[Array], label_of: Array
) -> Array:
    """Σ weight × Cov(f(x_i), g(x_j)), as labels × columns j × each g of `others`.

    `function` is f, and has mean zero. It is summed over the columns i that have a label.
    """
    cells, columns = mixture.cells, np.arange(len(label_of))
    if cells.steps.binary and isinstance(cells, DenseCells):
        squares = [_of_two_categories(mixture, weight, function, other) for other in others]
        found = _by_label(np.stack(squares, axis=-1), label_of)
    else:
        everywhere = [np.broadcast_to(each, function.shape) for each in (function, *others)]
        found = np.zeros((label_of.max() + 1, len(columns), len(others)))
        for piece in mixture.pieces:
            _add_products(found, piece, weight, everywhere, label_of)
    given = -np.diff([cells.ones, *mixture.reached], axis=0, append=0) * function
    own = [cells.column_sums((given * other).sum(axis=0), weight) for other in others]
    found[label_of, columns] += np.transpose(own)
    return found


def _by_label(squares: Array, label_of: Array) -> Array:
    """From columns × columns × anything, less the diagonal."""
    squares[np.diag_indices(len(squares))] = 0
    sums = indicator(label_of).T @ squares.reshape(len(squares), -1)
    return sums.reshape(-1, *squares.shape[1:])


def _of_two_categories(mixture: Mixture, weight: Array, function: Array, other: Array) -> Array:
    """On a long dense test this is far faster than a product for each node."""
    cells, chance = mixture.cells, mixture.reached[0]
    left = (function[1] - function[0]) * cells.by_row(weight) * cells.ones
    right = (other[1] - other[0]) * cells.ones

    def half(own: Array, partner: Array) -> Array:
        first = (own * chance).T @ partner
        return dense_pair_means(first, lambda: (own * mixture.twin).T @ partner, mixture.thresholds)

    return half(left, right) + half(right, left).T - (left * chance).T @ (right * chance)


def _add_products(
    total: Array, piece: Piece, weight: Array, functions: list[Array], label_of: Array
) -> None:
    """Add Σ weight × E(f(x_i) g(x_j)) for i ≠ j: f is the first of `functions`, g each other."""
    block, weights = piece.block, piece.weights * weight[piece.block.rows, None]
    by_score = -np.diff(block.cells.steps.stack(piece.curves), axis=0, prepend=1, append=0)
    chance = np.ascontiguousarray(by_score.swapaxes(0, 1))  # columns × scores × nodes
    values = np.array([each[: len(by_score), block.index] for each in functions])
    columns = np.arange(len(label_of))[block.columns]
    size = max(_CACHED_VALUES, len(columns) ** 2 * isinstance(block.cells, DenseCells))
    for rows in blocks(block.cells, size // weights.shape[1]):
        cells, index = block.cells.take(rows)
        if isinstance(cells, DenseCells):
            squares = _dense_products(values[:, :, index] * cells.ones, chance, weights[rows])
            total += _by_label(squares, label_of)
        else:
            _add_by_row(total, cells, values[:, :, index], chance, weights[rows], columns, label_of)


def _dense_products(values: Array, chance: Array, weights: Array) -> Array:
    # Columns × rows × nodes: a function's mean at each node.
    means = ((np.ascontiguousarray(f.T) @ as_real(chance)).view(chance.dtype) for f in values)
    left = as_real((next(means) * weights).conj()).reshape(len(chance), -1)
    return np.stack([left @ as_real(g).reshape(len(chance), -1).T for g in means], axis=-1)


def _add_by_row(
    total: Array,
    cells: Cells,
    values: Array,
    chance: Array,
    weights: Array,
    columns: Array,
    label_of: Array,
) -> None:
    """Rows with as many answers make a batch of small dense products."""
    own, starts = cells.coordinates()[1], np.cumsum(cells.lengths) - cells.lengths
    by_cell = np.ascontiguousarray(values.transpose(2, 0, 1))
    means = (by_cell @ as_real(chance)[own]).view(chance.dtype)  # cells × functions × nodes
    for length in np.unique(cells.lengths[cells.lengths > 1]):
        rows = np.flatnonzero(cells.lengths == length)
        at = starts[rows, None] + np.arange(length)
        right = means[at, 1:].reshape(len(rows), -1, weights.shape[1])
        products = real_product(means[at, 0] * weights[rows, None], right)
        products *= np.repeat(1 - np.eye(length), total.shape[2], axis=1)
        column, depth = columns[own[at]], total.shape[2]
        partner = (column[:, :, None] * depth + np.arange(depth)).reshape(len(rows), 1, -1)
        places = label_of[column][:, :, None] * total[0].size + partner
        np.add.at(total.reshape(-1), places.ravel(), products.ravel())
