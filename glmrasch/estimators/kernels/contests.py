"""Pairs of answers, each given its total.

Given that two items add up to t, the first item's score follows a partial-credit model at ability
0. Its *link* from h − 1 to h takes the second item from t − h + 1 to t − h, so the link's threshold
is the difference of those two steps' thresholds. Two right/wrong items have one link: a game.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.data.cells import DenseCells, distinct
from glmrasch.data.steps import Steps
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.curvature import Curvature

_FEW_LINKS = 2000
_DIRECT_SOLVE = 500  # coefficients; past this, steps are by conjugate gradients


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Two columns, the score on each, and how often that happened."""

    first: Array
    first_score: Array
    second: Array
    second_score: Array
    count: Array


@dataclass(frozen=True, eq=False)
class Contests:
    n_thresholds: int
    cells: DenseCells  # one row, with a column for each contest and a step for each link
    played: Array  # by contest
    # By link: the two thresholds, and how often the first item's was reached.
    first: Array
    second: Array
    wins: Array
    is_table: bool = False  # one link for each pair that met, with first < second, sorted

    @classmethod
    def of_wins(cls, wins: Matrix) -> Contests:
        """From a square table: `wins[i, j]` is how often i was passed and j failed."""
        games = wins + wins.T
        if sparse.issparse(wins):
            # The imaginary part carries the wins on the pattern of the games.
            upper = sparse.triu(games + 1j * wins, 1, format="csr").tocoo()
            first, second = upper.row.astype(np.intp), upper.col.astype(np.intp)
            won, played = upper.data.imag.copy(), upper.data.real.copy()
        else:
            first, second = np.nonzero((games > 0) & ~np.tri(len(games), dtype=bool))
            won, played = wins[first, second], games[first, second]
        return cls(wins.shape[0], DenseCells((1, len(won))), played, first, second, won, True)

    @classmethod
    def of_outcomes(cls, outcomes: Outcomes, steps: Steps) -> Contests:
        """One contest for each outcome, whose total must be possible in more than one way."""
        one, other = outcomes.first, outcomes.second
        total = outcomes.first_score + outcomes.second_score
        low = np.maximum(total - steps.top[other], 0)
        top, unused = np.minimum(total, steps.top[one]) - low, None
        if steps.unused is not None:
            own = np.minimum(low + np.arange(top.max(initial=1) + 1)[:, None], low + top)
            unused = steps.unused[own, one] | steps.unused[total - own, other]
        links = Steps(top, unused)
        # Unused categories can leave just one way, which the path for single links would not see.
        count = outcomes.count if unused is None else outcomes.count * (links.possible.sum(0) > 1)
        at = links.column_of
        step = low[at] + links.level_of + 1
        return cls(
            steps.size,
            DenseCells((1, len(top)), None, links),
            count,
            steps.first[one][at] + step - 1,
            steps.first[other][at] + total[at] - step,
            count[at] * (outcomes.first_score[at] >= step),
        )

    def merged(self) -> Contests:
        """With one contest for each pair of columns and total, which its first link tells."""
        links = self.cells.steps
        same, examples = distinct(
            [self.first[links.first] * self.n_thresholds + self.second[links.first]]
        )
        kept = links.keep(examples)
        own = links.first[examples][kept.column_of] + kept.level_of
        wins = np.bincount(links.for_steps(kept.first[same]) + links.level_of, self.wins)
        cells, played = DenseCells((1, len(examples)), None, kept), np.bincount(same, self.played)
        return Contests(self.n_thresholds, cells, played, self.first[own], self.second[own], wins)

    @cached_property
    def games(self) -> Array:
        """By link."""
        return self.played if self.is_table else self.played[self.cells.steps.column_of]

    def gaps(self, thresholds: Array) -> Array:
        return thresholds[self.first] - thresholds[self.second]

    def chances(self, gaps: Array) -> Chances:
        return Chances(self.cells, np.zeros(1), gaps)

    def shortfall(self, chances: Chances) -> Array:
        """By link: the expected wins less the observed."""
        return self.games * self.cells.steps.flat(np.asarray(chances.reached)[:, 0]) - self.wins

    def by_threshold(self, of_first: Array, of_second: Array) -> Array:
        sums = np.bincount(self.second, of_second, self.n_thresholds)
        if not self.is_table or len(of_first) < _FEW_LINKS:
            return sums + np.bincount(self.first, of_first, self.n_thresholds)
        # bincount is slow on sorted labels, since each addition waits for the last.
        sums[self._leaders] += np.add.reduceat(of_first, self._starts[self._leaders])
        return sums

    def information(self, chances: Chances, basis: Basis) -> Array:
        if not self.is_table:
            # Two links of a contest join each of one's thresholds to each of the other's.
            one, other = self.cells.steps.pairs
            weights = chances.step_covariance(np.ones(1)) * self.games[one]
            own = [
                self._banded(weights / 2, at[one], at[other]) for at in (self.first, self.second)
            ]
            across = -weights, self.first[one], self.second[other]
            half = basis.project_entries(*map(np.concatenate, zip(across, *own, strict=True)))
            return half + half.T
        weights, diagonal = self._weights(chances)
        if basis.matrix is not None:
            half = basis.project(self._upper(weights))
            return basis.diagonal(diagonal) - half - half.T
        information = np.diag(diagonal)
        information[self.first, self.second] = information[self.second, self.first] = -weights
        return information

    def _banded(self, values: Array, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
        """Entries for two thresholds of one item, added up."""
        most = self.cells.steps.most
        sums = np.bincount(rows * (2 * most - 1) + columns + most, values)
        row, shift = np.divmod(at := np.flatnonzero(sums), 2 * most)
        return sums[at], row, row + shift - most

    def curvature(self, chances: Chances, basis: Basis) -> Array | Curvature:
        if basis.size <= _DIRECT_SOLVE or not self.is_table:
            return self.information(chances, basis)
        weights, diagonal = self._weights(chances)
        upper = self._upper(weights)

        def times(coefficients: Array) -> Array:
            change = basis.apply(coefficients)
            return basis.pull(diagonal * change - upper @ change - change @ upper)

        squared = Basis(basis.size, None if basis.matrix is None else basis.matrix**2)
        return Curvature(times, sparse.diags_array(squared.pull(diagonal)))

    def _weights(self, chances: Chances) -> tuple[Array, Array]:
        weights = self.games * chances.variance[0]
        return weights, self.by_threshold(weights, weights)

    @cached_property
    def _starts(self) -> Array:
        return np.searchsorted(self.first, np.arange(self.n_thresholds + 1))

    @cached_property
    def _leaders(self) -> Array:
        return np.flatnonzero(np.diff(self._starts))

    def _upper(self, values: Array) -> Matrix:
        return sparse.csr_array((values, self.second, self._starts), (self.n_thresholds,) * 2)
