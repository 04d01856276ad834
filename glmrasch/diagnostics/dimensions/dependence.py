"""Whether the answers to two items go together more than the scores explain.

Q3 itself cannot say. On a short test its mean differs from pair to pair, and between two very easy
or very hard items one person can bring it near 1.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import Cells
from glmrasch.diagnostics.nulls.spectra import answer_spectra, folding, powers, score_spectra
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
        self.groups, chances = part.screened.groups, part.chances
        self.answers, self.group_of = part.rows(part.group_of >= 0), part.group_of
        self.chances, cells = chances.by_category, self.groups.cells
        # Scores that lie further than this from the observed one have no chance.
        reach = 8 * np.sqrt(chances.information.max()) + 11 * cells.steps.most
        self.size = int(min(reach, cells.highest.max() + 1)) | 1
        self.terms = score_spectra(cells, self.chances, self.size) * folding(self.size)
        self.terms *= powers(self.size, -self.groups.score)

    def products(self, pair: Array) -> tuple[float, Array, Array]:
        """The observed sum, and the value and expected number of each outcome of each group."""
        rows, own = _of_pair(pair, self.groups.cells, self.chances)
        scores = np.arange(len(own))
        others = self.terms[:, rows] / answer_spectra(own, self.size).prod(axis=-1)
        # By the pair's total, the chance that the other answers make up the score.
        rest = (powers(self.size, np.arange(2 * len(own) - 1)).T @ others).real.clip(0)
        chances = own[:, None, :, 0] * own[None, :, :, 1] * rest[scores[:, None] + scores]
        chances /= chances.sum(axis=(0, 1))
        first, second = (scores[:, None] - scores @ chances.sum(axis=axis) for axis in (1, 0))
        values = first[:, None] * second
        values -= (chances * values).sum(axis=(0, 1))

        persons, answers = _of_pair(pair, self.answers.cells, self.answers.points[None])
        group = np.searchsorted(rows, self.group_of[self.group_of >= 0][persons])
        observed = values[(*answers[0].T.astype(np.intp), group)].sum()
        return observed, values.ravel(), (self.groups.weight[rows] * chances).ravel()


def _of_pair(pair: Array, cells: Cells, stack: Array) -> tuple[Array, Array]:
    """The rows that answered both items, and their values: stack × rows × the two items."""
    cells, stack = cells.keep_columns(np.isin(np.arange(cells.shape[1]), pair), stack)
    rows = np.flatnonzero(cells.lengths == 2)
    return rows, stack[:, cells.take(rows)[1]].reshape(len(stack), len(rows), 2)
