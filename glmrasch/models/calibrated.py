"""Columns of any responses, old or new, with the thresholds that a fit gives them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.categories import require_same_categories, scale_by_item
from glmrasch.data.cells import Cells, blocks
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.data.steps import Steps
from glmrasch.design.existence.screening import Status
from glmrasch.design.problem import Problem
from glmrasch.design.virtual import by_name
from glmrasch.errors import RaschError, listed
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.models.tables import virtual_difficulties


@dataclass(frozen=True, eq=False)
class Calibrated:
    difficulty: Array  # by column
    top: Array  # by column: its highest score
    kept: Array  # the columns that have finite thresholds
    lowest: Array  # by column: the lowest score that has a chance
    steps: Steps  # of the kept columns, from that score up
    thresholds: Array
    # Lowest and highest × columns: whether only extreme persons chose a category beyond that.
    used_beyond: Array | None = None

    @classmethod
    def of(
        cls, problem: Problem, coefficients: Array, difficulty: Array, item: Array, set_of: Array
    ) -> Calibrated:
        """For columns with these difficulties, items and sets of steps."""
        model, top = problem.thresholds, problem.items.data_steps.top[item]
        lowest = np.where(difficulty == -np.inf, top, 0)
        if model.sets is None:
            kept = np.isfinite(difficulty)
            return cls(difficulty, top, kept, lowest, Steps(top[kept]), difficulty[kept])
        # The last column stands for the right/wrong items, which are in no set.
        possible = np.column_stack([model.possible, np.arange(len(model.possible)) < 2])[:, set_of]
        offsets = (model.coding @ coefficients[model.n_difficulty :]).reshape(-1, len(possible) - 1)
        kept = np.isfinite(difficulty) & possible.any(axis=0)
        lowest[kept] = possible[:, kept].argmax(axis=0)
        own = Steps(len(possible) - 1 - possible[::-1, kept].argmax(axis=0) - lowest[kept])
        scores = np.minimum(lowest[kept] + np.arange(own.most + 1)[:, None], len(possible) - 1)
        unused = own.possible & ~np.take_along_axis(possible[:, kept], scores, 0)
        column = np.flatnonzero(kept)[own.column_of]
        offset = np.pad(offsets, ((0, 1), (0, 0)))[set_of[column], lowest[column] + own.level_of]
        steps = Steps(own.top, unused if unused.any() else None)
        return cls(difficulty, top, kept, lowest, steps, difficulty[column] + offset)

    @classmethod
    def of_fit(cls, problem: Problem, coefficients: Array) -> Calibrated:
        """The virtual items of the fit itself."""
        item_of, sets = problem.items.item_of, problem.thresholds.sets
        difficulty = virtual_difficulties(problem, coefficients)
        found = cls.of(problem, coefficients, difficulty, item_of, sets.set_of if sets else item_of)
        steps, status = problem.items.counts.cells.steps, problem.screened.step_status
        ends = Status.CORRECT_AMONG_THE_REST, Status.INCORRECT_AMONG_THE_REST
        beyond = np.array([steps.by_column(1 * (status == end)) > 0 for end in ends])
        return replace(found, used_beyond=beyond if beyond.any() else None)

    def remaining(self, counts: Counts) -> Counts:
        """The answers that bear on ability, each kept within the calibrated categories."""
        counts = counts.keep_columns(self.kept)
        return (
            counts if self.top.max() == 1 else counts.narrowed(self.lowest[self.kept], self.steps)
        )

    def over_answers(
        self, cells: Cells, ability: Array, measure: Callable[[Array, slice], Array]
    ) -> Array:
        """`measure` of the chances, scores × answers, for each run of answers in turn."""
        found, start = [], 0
        for rows in blocks(cells, (1 << 19) // int(self.top.max())):
            chances = self._chances(cells.take(rows)[0], ability[rows])
            found.append(measure(chances, np.s_[start : (start := start + chances.shape[1])]))
        return np.concatenate(found)

    def _chances(self, cells: Cells, ability: Array) -> Array:
        rows, columns = cells.coordinates()
        highest = self.lowest.copy()
        highest[self.kept] += self.steps.top
        # First as if every answer were certain, which it is where anything is infinite.
        certain = np.where(ability[rows] > 0, highest[columns], self.lowest[columns])
        chances = 1.0 * (np.arange(self.top.max() + 1)[:, None] == certain)
        limit = np.where(self.kept | ~np.isfinite(self.difficulty), self.difficulty, np.nan)
        with np.errstate(invalid="ignore"):
            chances[:, np.isnan(ability[rows] - limit[columns])] = np.nan
        if self.used_beyond is not None:  # an infinite ability meets an infinite threshold
            beyond = self.used_beyond[1 * (ability[rows] > 0), columns]
            chances[:, beyond & np.isinf(ability[rows])] = np.nan

        finite = np.isfinite(ability)
        part = cells.take(np.flatnonzero(finite))[0]
        part = part.keep_columns(self.kept, part.answered)[0].with_steps(self.steps)
        at = np.flatnonzero(finite[rows] & self.kept[columns])
        chances[:, at], below = 0, self.lowest[columns[at]]
        for score, chance in enumerate(Chances(part, ability[finite], self.thresholds).by_category):
            chances[np.minimum(below + score, len(chances) - 1), at] += part.flat(chance)
        return chances


def sets_of(problem: Problem, item: Array, conditions: pd.DataFrame) -> Array:
    """The set of steps of each of these items under these conditions."""
    sets = problem.thresholds.sets
    if sets is None:
        return item
    own = np.full(len(problem.items.items), -1)
    own[problem.items.item_of] = sets.set_of
    if not sets.by_facet:
        return own[item]
    levels = by_name(conditions).get(sets.name)
    found = None if levels is None else sets.labels.get_indexer(levels)
    if found is None or (found < 0).any():
        raise RaschError(
            f"The steps go by {sets.name!r}, so each answer needs one of {listed(sets.labels)}."
        )
    return np.where(own[item] < 0, -1, found)


def known_items(problem: Problem, items: pd.Index) -> Array:
    known = problem.items.items.get_indexer(items)
    if (known < 0).any():
        raise RaschError(
            f"The calibration has no item {listed(items[known < 0].unique())}. Items are matched "
            f"by label, and it has {listed(problem.items.items)}."
        )
    return known


def new_difficulties(
    problem: Problem, coefficients: Array, new: Responses, known: Array
) -> tuple[Counts, Array, Array]:
    """New answers by virtual item; each of those items' column of `new`, and its difficulty."""
    own = coefficients[: problem.thresholds.n_difficulty]
    fitted = virtual_difficulties(problem, coefficients)
    return problem.items.calibrate(new, known, problem.screened.kept_items, own, fitted)


def on_new_data(problem: Problem, coefficients: Array, new: Responses) -> tuple[Counts, Calibrated]:
    """New answers by virtual item, and the calibration of those."""
    known, old = known_items(problem, new.items), problem.data
    require_same_categories(
        scale_by_item(old.items, old.scales), new.items, new.scales, scoring=True
    )
    counts, column_of, difficulty = new_difficulties(problem, coefficients, new, known)
    item = known[new.column_item[column_of]]
    set_of = sets_of(problem, item, new.facets.iloc[column_of])
    return counts, Calibrated.of(problem, coefficients, difficulty, item, set_of)
