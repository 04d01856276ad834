"""A result's score groups at their maximum-likelihood abilities: where residuals are taken."""

from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.counts import Counts
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.models.results import Results, as_result


def ratio(top: Array, bottom: Array) -> Array:
    """`top / bottom`, and NaN where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def correlation(n: Array, x: Array, y: Array, xx: Array, yy: Array, xy: Array) -> Array:
    """Pearson's correlation from sums; NaN where either variable is constant."""
    spread_x, spread_y = n * xx - x * x, n * yy - y * y
    varies = (spread_x > 1e-10 * n * xx) & (spread_y > 1e-10 * n * yy)
    return np.clip(ratio(n * xy - x * y, np.sqrt(spread_x * spread_y * varies)), -1, 1)


class Fitted:
    """The score groups that answered an item with a finite difficulty, on those items.

    The abilities are maximum likelihood whatever the estimator, since MMLE's shrunken ones would
    make every residual lean one way.
    """

    def __init__(self, result: Results) -> None:
        problem = as_result(result).problem
        self.result, self.kept = result, problem.screened.kept_items
        thresholds = problem.map.basis.apply(result.fit.coefficients)
        self.item_of = problem.items.item_of[self.kept]

        table = problem.screened.remaining(problem.items.counts.merge(problem.grouping))
        self._answering = table.cells.lengths > 0
        self.table: Counts = table.take(np.flatnonzero(self._answering))
        self.cells, self.size = self.table.cells, np.asarray(self.table.count)
        score, highest = self.table.score, self.cells.highest
        self.finite = (score > 0) & (score < highest)
        self.measured = self.finite & (self.cells.lengths > 1)  # a lone answer is fitted exactly
        adjusted = adjust_extremes(score, highest)
        self.ability = solve_abilities(self.cells, adjusted, thresholds).ability
        self.chances = Chances(self.cells, self.ability, thresholds)
        self.difficulty = self.cells.steps.by_column(thresholds) / self.cells.steps.top

    @cached_property
    def group_of(self) -> Array:
        """Each person's row in `table`, or -1 for one who has no residuals."""
        row = np.full(len(self._answering), -1)
        row[self._answering] = np.where(self.measured, np.arange(len(self.size)), -1)
        return row[self.result.problem.grouping.group_of]

    def by_answer(self, values: Array) -> Array:
        """Cell values of `table` as those of all the answers; 0 with no finite estimate."""
        problem = self.result.problem
        cells, measured = problem.grouping.groups.cells, self._answering.copy()
        measured[self._answering] = self.measured
        found = np.zeros(cells.value_shape, values.dtype)
        own = self.cells.answered & self.cells.by_row(self.measured)
        found[cells.answered & cells.by_row(measured) & cells.by_column(self.kept)] = values[own]
        return found[cells.take(problem.grouping.group_of)[1]]

    def by_item(self, values: Array, weights: Array) -> Array:
        """Weighted sums of cell values over the score groups, for each item."""
        sums = self.cells.column_sums(values, weights.astype(float))
        return np.bincount(self.item_of, sums, len(self.result.data.items))
