"""A result's score groups at their maximum-likelihood abilities: where residuals are taken."""

from __future__ import annotations

from functools import cached_property
from weakref import WeakValueDictionary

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
        self.thresholds = thresholds = problem.map.basis.apply(result.fit.coefficients)
        self.item_of = problem.items.item_of[self.kept]

        table = problem.screened.remaining(problem.items.counts.merge(problem.grouping))
        self._answering = table.cells.lengths > 0
        self.table: Counts = table.take(np.flatnonzero(self._answering))
        self.cells, self.size = self.table.cells, np.asarray(self.table.count)
        self.example = problem.grouping.example[self._answering]  # a row of the data in each group
        score, highest = self.table.score, self.cells.highest
        self.finite = (score > 0) & (score < highest)
        self.measured = self.finite & (self.cells.lengths > 1)  # a lone answer is fitted exactly
        adjusted = adjust_extremes(score, highest)
        self.ability = solve_abilities(self.cells, adjusted, thresholds).ability
        self.chances = Chances(self.cells, self.ability, thresholds)
        self.difficulty = self.cells.steps.by_column(thresholds) / self.cells.steps.top

    @staticmethod
    def of(result: Results) -> Fitted:
        """Shared with whoever still holds one for this result, as a report does."""
        return _IN_USE.get(as_result(result)) or _IN_USE.setdefault(result, Fitted(result))

    @cached_property
    def group_of(self) -> Array:
        """Each person's row in `table`, or -1 for one who has no residuals."""
        row = np.full(len(self._answering), -1)
        row[self._answering] = np.where(self.measured, np.arange(len(self.size)), -1)
        return row[self.result.problem.grouping.group_of]

    def weights(self, power: int = 1) -> Array:
        """By score group: the sum of that power of any sampling weights, or else its size."""
        problem = self.result.problem
        if problem.weight is None:
            return self.size
        return np.bincount(problem.grouping.group_of, problem.weight**power)[self._answering]

    @cached_property
    def by_category(self) -> list[Array]:
        """For each score, the cell values of the answers that have it, with any weights."""
        problem = self.result.problem
        if problem.weight is None:
            return self.table.by_category
        group_of = problem.grouping.group_of
        rows = np.flatnonzero(self._answering[group_of])
        counts = problem.screened.remaining(problem.items.counts.take(rows))
        index = self.cells.take((np.cumsum(self._answering) - 1)[group_of[rows]])[1]
        weight = problem.weight[rows]
        sums = [np.zeros(self.cells.value_shape) for _ in range(self.cells.steps.most + 1)]
        for total, answers in zip(sums, counts.by_category, strict=True):
            np.add.at(total, np.asarray(index), answers * counts.cells.by_row(weight))
        return sums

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
        return self.by_label(self.item_of, len(self.result.data.items), values, weights)

    def by_label(self, label_of: Array, count: int, values: Array, weights: Array) -> Array:
        """The same for any `count` labels of the columns."""
        return np.bincount(label_of, self.cells.column_sums(values, weights.astype(float)), count)


_IN_USE: WeakValueDictionary[Results, Fitted] = WeakValueDictionary()
