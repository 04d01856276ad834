"""Pairwise maximum likelihood, which on a table of games is the Bradley-Terry model.

Of two items that a person answered differently, item i is the one passed with log odds
β_j − β_i, whatever the ability. One person's pairs are not independent, so for a response matrix
the covariance is a sandwich clustered by person.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.data.cells import DenseCells, blocks
from glmrasch.data.counts import Counts
from glmrasch.estimators.newton import Curvature, Fit, Point, covariance, maximise
from glmrasch.linear import Basis, ParameterMap

_DIRECT_SOLVE = 500  # items; past this, steps are by conjugate gradients
_BLOCK = 1 << 16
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
        sums = np.bincount(self.first, of_first, self.n_items)
        return sums + np.bincount(self.second, of_second, self.n_items)

    def upper(self, values: Array) -> Matrix:
        starts = np.searchsorted(self.first, np.arange(self.n_items + 1))
        return sparse.csr_array((values, self.second, starts), (self.n_items,) * 2)


class PairPoint(Point):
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
        passed, failed = (cells.matrix(1.0 * v) for v in (persons.correct, persons.incorrect))
        return passed.T @ failed
    wins = np.zeros((cells.shape[1],) * 2)
    for square, passed, failed in _panels(persons, cells, np.float32):  # exact below 2²⁴ persons
        if failed is None:
            both = passed @ passed.T
            wins[square] += both.diagonal()[:, None] - both
        else:
            wins[square] += passed @ failed.T
    return wins


def _panels(
    persons: Counts, cells: DenseCells, dtype: type
) -> Iterator[tuple[Any, Array, Array | None]]:
    """Blocks of items × persons: where their items stand in a square table, passes and failures.

    Failures are None where all was answered. Booklets go one at a time, on their own items.
    """
    parts: Iterable[tuple[Any, Array, Array | None]]
    if cells.mask is None:
        parts = [(..., persons.correct.T, None)]
    elif (sets := cells.answered_sets()).max() * _PERSONS_A_BOOKLET > len(sets):
        parts = [(..., persons.correct.T, persons.incorrect.T)]
    else:
        booklets = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
        own = ((rows, np.flatnonzero(cells.mask[rows[0]])) for rows in booklets)
        parts = (
            (np.ix_(items, items), persons.correct[rows].T[items], None) for rows, items in own
        )
    for square, passed, failed in parts:
        step = max(_BLOCK // max(len(passed), 1), 4 * len(passed))
        for span in (np.s_[:, at : at + step] for at in range(0, passed.shape[1], step)):
            yield (
                square,
                passed[span].astype(dtype, order="C"),
                None if failed is None else failed[span].astype(dtype, order="C"),
            )


def sandwich(persons: Counts, basis: Basis, coefficients: Array, naive: Array) -> Array:
    """The covariance clustered by person, from that of independent pairs."""
    cells, difficulty = persons.cells, basis.difficulties(coefficients)
    if isinstance(cells, DenseCells):
        upset = 1 / (1 + np.exp(difficulty - difficulty[:, None]))
        meat = np.zeros_like(upset)
        for square, passed, failed in _panels(persons, cells, np.float64):
            scores = _dense_scores(passed, failed, upset[square])
            meat[square] += scores @ scores.T
        meat = basis.project(meat)
    else:
        size = (1 << 24) * cells.size // int(cells.lengths @ cells.lengths)
        parts = map(persons.take, blocks(cells, size))
        meat = sum((basis.gram(_sparse_scores(part, difficulty)) for part in parts), 0 * naive)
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
    passed, failed = np.flatnonzero(persons.correct), np.flatnonzero(~persons.correct)
    n_failed = cells.lengths - persons.score
    partners = n_failed[rows[passed]]
    first_partner = (np.cumsum(n_failed) - n_failed)[rows[passed]]
    shift = np.repeat(first_partner - np.cumsum(partners) + partners, partners)
    passed, failed = np.repeat(passed, partners), failed[shift + np.arange(len(shift))]
    upset = 1 / (1 + np.exp(difficulty[columns[failed]] - difficulty[columns[passed]]))
    return cells.matrix(
        np.bincount(failed, upset, cells.size) - np.bincount(passed, upset, cells.size)
    )
