"""Set aside the persons, items and categories that have no finite estimate.

The unit is the threshold. One that every answer reaches is infinitely low, and one that none
reaches is infinitely high. An item is set aside when all its thresholds are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.cells import Cells
from glmrasch.data.counts import Counts, ScoreGroups
from glmrasch.data.steps import Steps
from glmrasch.design.sharing import StepSets


class Status(IntEnum):
    ESTIMATED = 0
    ALL_CORRECT = 1
    ALL_INCORRECT = 2
    NO_RESPONSES = 3
    UNDETERMINED = 4  # answered only by, or only, what was set aside
    ANCHORED = 5
    PARTLY_EXTREME = 6  # an item, under some of a formula's conditions
    # Mixed answers, of which those that remain once others are set aside are all alike.
    CORRECT_AMONG_THE_REST = 7
    INCORRECT_AMONG_THE_REST = 8
    ONE_CATEGORY = 9  # an item whose answers are all in one middle category
    UNUSED_CATEGORY = 10  # a threshold beside one

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


STATUS_LABELS = pd.Index([status.label for status in Status])
# What stands for the ability of a person who is set aside; an item's difficulty is its negative.
LIMIT_BY_STATUS = np.full(len(Status), np.nan)
LIMIT_BY_STATUS[[Status.ESTIMATED, Status.ANCHORED]] = 0
LIMIT_BY_STATUS[[Status.ALL_CORRECT, Status.CORRECT_AMONG_THE_REST]] = np.inf
LIMIT_BY_STATUS[[Status.ALL_INCORRECT, Status.INCORRECT_AMONG_THE_REST]] = -np.inf


@dataclass(frozen=True, eq=False)
class Screened:
    groups: ScoreGroups  # what is kept, scored on the kept steps
    group_status: Array
    item_status: Array
    step_status: Array  # flat, over the steps before screening
    lowest: Array | None = None  # by kept item, its lowest score; None for right/wrong data

    @property
    def kept_groups(self) -> Array:
        return self.group_status == 0

    @property
    def kept_items(self) -> Array:
        return self.item_status == 0

    @property
    def kept_steps(self) -> Array:
        return self.step_status == 0

    def remaining(self, counts: Counts) -> Counts:
        """Any rows' answers to the items that are kept, scored on the steps that are kept."""
        counts, steps = counts.keep_columns(self.kept_items), self.groups.cells.steps
        if self.lowest is None or (self.kept_steps.all() and steps.unused is None):
            return counts
        return counts.narrowed(self.lowest, steps)


def extreme_status(score: Array, highest: Array, raw_score: Array, raw_highest: Array) -> Array:
    """From the scores that remain, and those before anything was set aside."""
    status = (score == highest) * Status.CORRECT_AMONG_THE_REST.value
    status[score == 0] = Status.INCORRECT_AMONG_THE_REST.value
    status[highest == 0] = Status.UNDETERMINED.value
    status[(highest > 0) & (raw_score == raw_highest)] = Status.ALL_CORRECT.value
    status[(highest > 0) & (raw_score == 0)] = Status.ALL_INCORRECT.value
    status[raw_highest == 0] = Status.NO_RESPONSES.value
    return status


def screen(
    groups: ScoreGroups,
    movable: Sequence[Array],
    sets: StepSets | None = None,
    *,
    keep_extreme_persons: bool = False,
) -> Screened:
    """Remove extreme persons and thresholds in turn until none is left. The margins are enough.

    Each array in `movable` numbers sets of thresholds that the model can move without the others,
    with -1 for a threshold in no such set. Only these sets can be infinite. `sets` says which items
    share their steps, and so lose a middle category together.
    """
    cells, steps = groups.cells, groups.cells.steps
    score, highest, totals = groups.score, cells.highest, groups.totals
    ever = answered = groups.answered[steps.column_of]
    group_status, step_status = np.zeros(len(score), np.intp), np.zeros(steps.size, np.intp)
    while True:
        extreme = highest == 0 if keep_extreme_persons else (score == 0) | (score == highest)
        if (extreme := extreme & (group_status == 0)).any():
            found = extreme_status(score, highest, groups.score, cells.highest) * extreme
            group_status += found
            rows = np.flatnonzero(found)
            part, weight = cells.take(rows)[0], groups.weight[rows]
            perfect = LIMIT_BY_STATUS[found[rows]] > 0
            totals = totals - part.column_sums(part.answered, weight * perfect)[steps.column_of]
            answered = answered - part.column_sums(part.answered, weight)[steps.column_of]
        if not ((totals == 0) | (totals == answered)).any():
            break

        margins, found = (totals, answered, groups.totals, ever), np.zeros_like(step_status)
        for numbers in movable:
            left = (numbers >= 0) & (step_status + found == 0)
            sums = (np.bincount(numbers[left], margin[left]) for margin in margins)
            found[left] = extreme_status(*sums)[numbers[left]]
        if not found.any():
            break
        if steps.most > 1:
            found += extreme_status(*margins) * (
                _cut_off(found, steps) & (step_status + found == 0)
            )
        step_status += found
        score = score - cells.weighted_lengths(steps.by_column(1 * (LIMIT_BY_STATUS[found] > 0)))
        highest = highest - cells.weighted_lengths(steps.by_column(1 * (found > 0)))

    rows, kept = np.flatnonzero(group_status == 0), step_status == 0
    item_status = step_status if steps.most == 1 else _item_status(step_status, steps)
    cells = _kept_cells(cells, rows, item_status == 0)
    left = ScoreGroups(cells, score[rows], groups.weight[rows], totals[kept])
    if steps.most == 1:
        return Screened(left, group_status, item_status, step_status)

    columns = item_status == 0
    lowest = steps.by_column(1 * (LIMIT_BY_STATUS[step_status] > 0))[columns]
    left = replace(left, cells=cells.with_steps(Steps(steps.by_column(1 * kept)[columns])))
    if sets is not None:
        left = replace(left, cells=cells.with_steps(sets.without_unused(left, columns, lowest)))
    return Screened(left, group_status, item_status, step_status, lowest)


def _kept_cells(cells: Cells, rows: Array, columns: Array) -> Cells:
    if len(rows) < cells.shape[0]:
        cells = cells.take(rows)[0]
    return cells if columns.all() else cells.keep_columns(columns, cells.answered)[0]


def _cut_off(found: Array, steps: Steps) -> Array:
    """The thresholds beyond an infinite one, which no answer bears on even if they are anchored."""
    limit = steps.stack(LIMIT_BY_STATUS[found])
    above = np.logical_or.accumulate(limit < 0)
    below = np.logical_or.accumulate(limit[::-1] > 0)[::-1]
    return steps.flat(above | below | np.isnan(limit).any(axis=0))


def _item_status(step_status: Array, steps: Steps) -> Array:
    status = np.maximum.reduceat(step_status, steps.first)
    limit = LIMIT_BY_STATUS[step_status]
    both = (steps.by_column(1 * (limit > 0)) > 0) & (steps.by_column(1 * (limit < 0)) > 0)
    status[both] = Status.ONE_CATEGORY
    return status * (np.minimum.reduceat(step_status, steps.first) > 0)
