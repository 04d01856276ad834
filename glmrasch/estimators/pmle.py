"""Pairwise maximum likelihood, which on a table of games is the Bradley-Terry model.

Of two items that a person answered differently, item i is the one passed with log odds
β_j − β_i, whatever the ability. One person's pairs are not independent, so for a response matrix
the covariance is a sandwich clustered by person.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import DenseCells, Rows, blocks
from glmrasch.data.counts import Counts
from glmrasch.estimators.newton import Curvature, Fit, Point, covariance, maximise

_DIRECT_SOLVE = 500  # items; past this, steps are by conjugate gradients
_PANEL = 1 << 15  # cells that stay in the cache
_TASK = 1 << 19  # cells that are worth a thread
_PERSONS_A_BOOKLET = 200


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs that met, with first < second, sorted; `wins` counts those of the first."""

    n_items: int
    first: Array
    second: Array
    wins: Array
    games: Array

    @classmethod
    def of(cls, wins: Matrix) -> Pairs:
        """From a square table: `wins[i, j]` is how often i was passed and j failed."""
        games = wins + wins.T
        if not sparse.issparse(wins):
            first, second = np.nonzero(np.triu(games, 1))
            return cls(len(wins), first, second, wins[first, second], games[first, second])
        # The imaginary part carries the wins on the pattern of the games.
        upper = sparse.triu(games + 1j * wins, 1, format="csr").tocoo()
        first, second = upper.row.astype(np.intp), upper.col.astype(np.intp)
        return cls(upper.shape[0], first, second, upper.data.imag.copy(), upper.data.real.copy())

    def by_item(self, of_first: Array, of_second: Array) -> Array:
        sums = np.bincount(self.second, of_second, self.n_items)
        # bincount is slow on sorted labels, since each addition waits for the last.
        sums[self._leaders] += np.add.reduceat(of_first, self._starts[self._leaders])
        return sums

    @cached_property
    def _starts(self) -> Array:
        return np.searchsorted(self.first, np.arange(self.n_items + 1))

    @cached_property
    def _leaders(self) -> Array:
        return np.flatnonzero(np.diff(self._starts))

    def upper(self, values: Array) -> Matrix:
        return sparse.csr_array((values, self.second, self._starts), (self.n_items,) * 2)


class PairPoint(Point):
    safe_step, small_step = 0.5, 1e-3  # as for the joint likelihood

    def __init__(self, pairs: Pairs, basis: Basis, coefficients: Array) -> None:
        self.pairs, self.basis = pairs, basis
        difficulty = basis.difficulties(coefficients)
        self.gap = difficulty[pairs.first] - difficulty[pairs.second]
        self.odds_against = np.exp(self.gap)
        self.chance = 1 / (1 + self.odds_against)
        shortfall = pairs.games * self.chance - pairs.wins
        self.gradient = basis.pull(pairs.by_item(shortfall, -shortfall))

    @cached_property
    def llf(self) -> float:
        pairs = self.pairs
        terms = pairs.games * np.log(self.chance) + (pairs.games - pairs.wins) * self.gap
        return float(terms.sum())

    def _weights(self) -> tuple[Array, Array]:
        weights = self.pairs.games * self.odds_against * self.chance**2
        return weights, self.pairs.by_item(weights, weights)

    def information(self) -> Array:
        pairs, (weights, diagonal) = self.pairs, self._weights()
        if self.basis.matrix is not None:
            half = self.basis.project(pairs.upper(weights))
            return self.basis.diagonal(diagonal) - half - half.T
        information = np.diag(diagonal)
        information[pairs.first, pairs.second] = information[pairs.second, pairs.first] = -weights
        return information

    def curvature(self) -> Array | Curvature:
        if self.basis.size <= _DIRECT_SOLVE:
            return self.information()
        basis, (weights, diagonal) = self.basis, self._weights()
        upper = self.pairs.upper(weights)

        def times(coefficients: Array) -> Array:
            change = basis.difficulties(coefficients)
            return basis.pull(diagonal * change - upper @ change - change @ upper)

        squared = Basis(basis.size, None if basis.matrix is None else basis.matrix**2)
        return Curvature(times, squared.pull(diagonal))


def fit_pairs(pairs: Pairs, model: ParameterMap) -> Fit:
    """The fit with the covariance of independent games."""
    losses = pairs.games - pairs.wins
    rough = np.log(
        (pairs.by_item(losses, pairs.wins) + 0.5) / (pairs.by_item(pairs.wins, losses) + 0.5)
    )
    best = maximise(lambda x: PairPoint(pairs, model.basis, x), model, model.nearest(rough))
    cov = covariance(best.point.information(), model)
    return Fit(best.coefficients, cov, best.point.llf, best.steps)


def fit(persons: Counts, model: ParameterMap) -> Fit:
    naive = fit_pairs(Pairs.of(count_wins(persons)), model)
    cov = sandwich(persons, model.basis, naive.coefficients, naive.cov)
    return Fit(naive.coefficients, cov, naive.llf, naive.steps)


def count_wins(persons: Counts) -> Matrix:
    cells = persons.cells
    if not isinstance(cells, DenseCells):
        passed, failed = (cells.matrix(1.0 * v) for v in (persons.points, persons.incorrect))
        return passed.T @ failed
    return _sum_over_persons(_dense_wins, persons, cells, np.float32)


def _dense_wins(_: Any, passed: Array, failed: Array | None) -> Array:
    """Single precision is exact here: a panel has fewer than 2²⁴ persons."""
    if failed is not None:
        return passed @ failed.T
    both = passed @ passed.T
    return both.diagonal()[:, None] - both


def _sum_over_persons(
    kernel: Callable[[Any, Array, Array | None], Array],
    persons: Counts,
    cells: DenseCells,
    dtype: type,
) -> Array:
    """Add up `kernel(square, passed, failed)` over panels of items × persons, on a few threads.

    `square` says where a panel's items stand in the whole table, and `failed` is None where all
    was answered. Booklets go one at a time, on their own items.
    """
    n_persons, n_items = cells.shape
    complete = cells.mask is None
    parts: list[tuple[Any, Rows, Rows]]
    if not complete and (sets := cells.answered_sets).max() * _PERSONS_A_BOOKLET < n_persons:
        booklets = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
        own = ((rows, np.flatnonzero(cells.answered[rows[0]])) for rows in booklets)
        parts, complete = [(np.ix_(items, items), rows, items) for rows, items in own], True
    else:
        parts = [(..., rows, slice(None)) for rows in blocks(cells, max(_TASK, 4 * n_items**2))]

    def add_panels(part: tuple[Any, Rows, Rows]) -> Array:
        square, rows, items = part
        answers = persons.points  # cut it along its memory first
        passed = answers.T[items][:, rows] if answers.flags.f_contiguous else answers[rows].T[items]
        failed = None if complete else cells.answered[rows].T ^ passed
        # Longer panels fall out of the cache, but let other threads work meanwhile.
        step = max(_PANEL * min(len(parts), 4) // max(len(passed), 1), 4 * len(passed))
        total = np.zeros((len(passed),) * 2)
        for span in (np.s_[:, at : at + step] for at in range(0, passed.shape[1], step)):
            wrong: Array | None = None if failed is None else failed[span].astype(dtype, order="C")
            total += kernel(square, passed[span].astype(dtype, order="C"), wrong)
        return total

    table = np.zeros((n_items, n_items))
    for (square, _, _), total in zip(parts, map_ahead(add_panels, parts), strict=True):
        table[square] += total
    return table


def sandwich(persons: Counts, basis: Basis, coefficients: Array, naive: Array) -> Array:
    """The covariance clustered by person, from that of independent pairs."""
    cells, difficulty = persons.cells, basis.difficulties(coefficients)
    if isinstance(cells, DenseCells):
        upset = 1 / (1 + np.exp(difficulty - difficulty[:, None]))

        def kernel(square: Any, passed: Array, failed: Array | None) -> Array:
            scores = _dense_scores(passed, failed, upset[square])
            return scores @ scores.T

        meat = basis.project(_sum_over_persons(kernel, persons, cells, np.float64))
    else:
        size = (1 << 24) * cells.size // int(cells.lengths @ cells.lengths)
        parts = map(persons.take, blocks(cells, size))
        grams = map_ahead(lambda part: basis.gram(_sparse_scores(part, difficulty)), parts)
        meat = sum(grams, np.zeros_like(naive))
    cov = naive @ meat @ naive
    return (cov + cov.T) / 2


def _dense_scores(passed: Array, failed: Array | None, upset: Array) -> Array:
    """Each person's gradient. `upset[i, j]` is the chance that j, not i, is the item passed."""
    scores = upset.T @ passed
    if failed is None:
        # With everything answered, upset + upset.T = 1 makes one product do for two.
        when_passed = passed.sum(axis=0) - upset.sum(axis=1)[:, None]
        when_passed -= scores
        when_passed -= scores
    else:
        scores *= failed
        when_passed = -upset @ failed
    when_passed *= passed
    scores += when_passed
    return scores


def _sparse_scores(persons: Counts, difficulty: Array) -> Matrix:
    cells = persons.cells
    rows, columns = cells.coordinates()
    passed, failed = np.flatnonzero(persons.points), np.flatnonzero(~persons.points)
    n_failed = cells.lengths - persons.score
    partners = n_failed[rows[passed]]
    first_partner = (np.cumsum(n_failed) - n_failed)[rows[passed]]
    shift = np.repeat(first_partner - np.cumsum(partners) + partners, partners)
    passed, failed = np.repeat(passed, partners), failed[shift + np.arange(len(shift))]
    upset = 1 / (1 + np.exp(difficulty[columns[failed]] - difficulty[columns[passed]]))
    return cells.matrix(
        np.bincount(failed, upset, cells.size) - np.bincount(passed, upset, cells.size)
    )
