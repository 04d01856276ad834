"""Whether the answers to two items go together more than the scores explain.

Q3 itself cannot say. On a short test its mean differs from pair to pair, and between two very easy
or very hard items one person can bring it near 1.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import real_product
from glmrasch.diagnostics.nulls.tails import tail_areas
from glmrasch.diagnostics.refit import Part


def dependence_p_values(parts: list[Part], first: Array, second: Array) -> Array:
    """One-sided, for the sum of the products of each pair's residuals given the score."""
    p, pairs = np.full(len(first), np.nan), np.column_stack([first, second])
    for part in parts:
        inside = np.isin(pairs, part.columns).all(axis=1)
        if inside.any():
            local = np.searchsorted(part.columns, pairs[inside])
            observed, values, expected = zip(*map(_Pairs(part).products, local), strict=True)
            sum_of = np.repeat(np.arange(len(local)), list(map(len, values)))
            outcomes = np.concatenate(values), np.concatenate(expected)
            p[inside] = tail_areas(np.array(observed), sum_of, *outcomes)[1]
    return p


class _Pairs:
    """The joint distribution of two answers in each score group of a part."""

    def __init__(self, part: Part) -> None:
        self.groups, self.pieces = part.screened.groups, part.given_score.pieces
        self.answers, self.group_of = part.rows(part.group_of >= 0), part.group_of

    def products(self, pair: Array) -> tuple[float, Array, Array]:
        """The observed sum, and the value and expected number of each outcome of each group."""
        cells, answers = self.answers.cells, self.answers.points
        cells, answers = cells.keep_columns(np.isin(np.arange(cells.shape[1]), pair), answers)
        persons = np.flatnonzero(cells.lengths == 2)
        answers = answers[cells.take(persons)[1]].reshape(-1, 2).T.astype(np.intp)
        rows, group = np.unique(self.group_of[self.group_of >= 0][persons], return_inverse=True)

        chances = self._chances(pair, rows)
        first, second = (np.arange(size) for size in chances.shape[:2])
        first = first[:, None] - first @ chances.sum(axis=1)
        second = second[:, None] - second @ chances.sum(axis=0)
        values = first[:, None] * second
        values -= (chances * values).sum(axis=(0, 1))
        expected = self.groups.weight[rows] * chances
        return values[(*answers, group)].sum(), values.ravel(), expected.ravel()

    def _chances(self, pair: Array, rows: Array) -> Array:
        """The first score × the second × `rows`. At each node the two are independent."""
        (n_rows, n_items), top = self.groups.cells.shape, self.groups.cells.steps.top[pair]
        place, found = np.full(n_rows, -1), np.zeros((*top + 1, len(rows)))
        place[rows] = np.arange(len(rows))
        for piece in self.pieces:
            at, block = place[piece.block.rows], piece.block
            if (own := at >= 0).any():
                first = block.cells.steps.first[
                    np.arange(n_items)[block.columns].searchsorted(pair)
                ]
                one, other = (
                    -np.diff(piece.curves[start:stop], axis=0, prepend=1, append=0)
                    for start, stop in zip(first, first + top, strict=True)
                )
                found[..., at[own]] = real_product(one[:, None] * other, piece.weights[own])
        return found.clip(0)
