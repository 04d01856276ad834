"""Along the scale: where the persons are, and their scores by the model and as observed."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.cells import DenseCells
from glmrasch.data.responses import Responses
from glmrasch.diagnostics.fitted import Fitted
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.models.calibrated import ColumnThresholds, StepValues
from glmrasch.models.results import Results, as_result
from glmrasch.models.tables import virtual_difficulties

_FEWEST_CLASSES, _MOST_CLASSES, _ANSWERS_PER_CLASS = 3, 10, 15


class Curves:
    """What the plots of one result share, each part computed once."""

    def __init__(self, result: Results) -> None:
        self.result = as_result(result)
        self.items = result.items

    @classmethod
    def of(cls, source: Results | Curves) -> Curves:
        return source if isinstance(source, Curves) else cls(source)

    @property
    def ordered(self) -> bool:
        """Whether any item has more than two categories."""
        return self.result.problem.thresholds.sets is not None

    @cached_property
    def difficulty(self) -> pd.Series:
        """The finite ones, from easiest to hardest."""
        difficulty = self.items["difficulty"]
        return difficulty[np.isfinite(difficulty)].sort_values(kind="stable")

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        return self.result.thresholds

    @cached_property
    def categories(self) -> pd.Series:
        return self.result.data.categories

    @cached_property
    def persons(self) -> pd.Series:
        """The number of persons at each ability, finite or not. A score table's are all by ML."""
        if isinstance(self.result.data, Responses):
            return self.result.persons["ability"].value_counts(dropna=False).sort_index()
        fitted = self._fitted
        limit = np.where(fitted.table.score > 0, np.inf, -np.inf)
        ability = np.where(fitted.finite, fitted.ability, limit)
        return pd.Series(fitted.size).groupby(ability).sum()

    @cached_property
    def _fitted(self) -> Fitted:
        return Fitted.of(self.result)

    @cached_property
    def _steps(self) -> StepValues:
        return StepValues.of(self.result.problem, self.result.fit.coefficients)

    def position(self, item: Hashable) -> int:
        """Among all the items, of one that has a curve."""
        if item not in self.difficulty.index:
            raise RaschError(
                f"There is no finite difficulty for {quoted(item)}. "
                f"There is for {listed(self.difficulty.index)}."
            )
        return self.items.index.get_loc(item)

    def levels(self, item: Hashable) -> pd.Index:
        """Where steps go by a facet, the levels under which the item was answered."""
        sets, numbers = self.result.problem.thresholds.sets, self._sets(self.position(item))
        return sets.labels[numbers[numbers >= 0]] if sets and sets.by_facet else pd.Index([])

    def _sets(self, position: int) -> Array:
        problem = self.result.problem
        if (sets := problem.thresholds.sets) is None:
            return np.array([-1])
        return np.unique(sets.set_of[problem.items.item_of == position])

    def chances(self, item: Hashable, ability: Array, level: Hashable | None = None) -> Array:
        """Scores × abilities, at the item's difficulty.

        Where steps go by a facet they are those of one `level`, or else the mean over the levels.
        """
        position = self.position(item)
        sets = self._sets(position)
        if level is not None:
            if level not in (levels := self.levels(item)):
                known = f"Its levels are {listed(levels)}" if len(levels) else "No facet has them"
                raise RaschError(
                    f"Item {quoted(item)} has no steps for the level {quoted(level)}. {known}."
                )
            sets = sets[levels.get_indexer([level])]
        difficulty = np.full(len(sets), self.items["difficulty"].iloc[position])
        top = np.full(len(sets), self.result.problem.items.data_steps.top[position])
        columns = ColumnThresholds.of(self._steps, difficulty, top, sets)
        cells = DenseCells((len(ability), len(sets)))
        chances = columns.over_answers(cells, ability, lambda found, _: found.T)
        placed = chances.reshape(len(ability), len(sets), -1)[:, columns.kept]
        return placed.sum(axis=1).T / (columns.kept.sum() or np.nan)

    def expected(self, item: Hashable, ability: Array) -> Array:
        chances = self.chances(item, ability)
        return np.arange(len(chances)) @ chances

    def crossings(self, item: Hashable, level: Hashable | None = None) -> pd.Series:
        """By step, where its category's curve crosses the one below: the finite thresholds."""
        centre = self.items["difficulty"].iloc[[self.position(item)]].to_numpy()
        with np.errstate(divide="ignore", invalid="ignore"):
            found = centre - np.diff(np.log(self.chances(item, centre, level)[:, 0]))
        return pd.Series(found, range(1, len(found) + 1))[np.isfinite(found)]

    def observed(self, item: Hashable) -> pd.DataFrame:
        """For classes of like ability: the mean `ability` and `score`, and the number `n`.

        A class is one score group or, where those are many, a run of them with an equal share of
        the answers. Extreme scores are left out, and the means use any sampling weights. An answer
        under a severe rater, or any other harder condition, counts at that much lower an ability.
        """
        problem, fitted, position = self.result.problem, self._fitted, self.position(item)
        own = fitted.kept & (problem.items.item_of == position)
        counts = problem.items.counts.keep_columns(own)
        harder = virtual_difficulties(problem, self.result.fit.coefficients)[own]
        harder -= self.items["difficulty"].iloc[position]

        rows, columns = counts.cells.coordinates()
        measured = fitted.group_of[rows] >= 0
        rows, points = rows[measured], counts.cells.flat(counts.points)[measured]
        ability = fitted.ability[fitted.group_of[rows]] - harder[columns[measured]]
        n = np.ones(len(rows)) if counts.count is None else counts.count[rows]
        weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]

        classes = _classes(ability, n)
        total = np.bincount(classes, weight * n)
        means = {
            "ability": np.bincount(classes, weight * n * ability) / total,
            "score": np.bincount(classes, weight * points) / total,
        }
        return pd.DataFrame({**means, "n": np.bincount(classes, n).astype(int)})


def _classes(ability: Array, n: Array) -> Array:
    level = np.unique(ability.round(6), return_inverse=True)[1]
    size = np.bincount(level, n)
    most = np.clip(n.sum() // _ANSWERS_PER_CLASS, _FEWEST_CLASSES, _MOST_CLASSES)
    if len(size) <= most:
        return level
    run = (np.cumsum(size) - size / 2) * most // n.sum()
    return np.unique(run, return_inverse=True)[1][level]
