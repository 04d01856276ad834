"""Set aside the persons and items that have no finite estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.counts import Counts, ScoreGroups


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

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


STATUS_LABELS = pd.Index([status.label for status in Status])
# What stands for the ability of a person who is set aside; an item's difficulty is its negative.
LIMIT_BY_STATUS = np.array([0, np.inf, -np.inf, np.nan, np.nan, 0, np.nan, np.inf, -np.inf])


@dataclass(frozen=True, eq=False)
class Screened:
    groups: ScoreGroups  # what is kept, scored on the kept items
    group_status: Array
    item_status: Array

    @property
    def kept_groups(self) -> Array:
        return self.group_status == 0

    @property
    def kept_items(self) -> Array:
        return self.item_status == 0

    def remaining(self, counts: Counts) -> Counts:
        """Any rows' answers to the items that are kept."""
        return counts.keep_columns(self.kept_items)


def extreme_status(correct: Array, answered: Array, ever_correct: Array, ever: Array) -> Array:
    """From the counts that remain, and those before anything was set aside."""
    status = (correct == answered) * Status.CORRECT_AMONG_THE_REST.value
    status[correct == 0] = Status.INCORRECT_AMONG_THE_REST.value
    status[answered == 0] = Status.UNDETERMINED.value
    status[(answered > 0) & (ever_correct == ever)] = Status.ALL_CORRECT.value
    status[(answered > 0) & (ever_correct == 0)] = Status.ALL_INCORRECT.value
    status[ever == 0] = Status.NO_RESPONSES.value
    return status


def screen(
    groups: ScoreGroups, movable: Sequence[Array], *, keep_extreme_persons: bool = False
) -> Screened:
    """Remove extreme persons and items in turn until none is left. The margins are enough.

    Each array in `movable` numbers sets of items that the model can move without the others,
    with -1 for an item in no such set. Only these sets can have an infinite difficulty.
    """
    cells = groups.cells
    score, length, totals, answered = groups.score, cells.lengths, groups.totals, groups.answered
    group_status, item_status = (np.zeros(count, dtype=np.intp) for count in cells.shape)
    while True:
        extreme = length == 0 if keep_extreme_persons else (score == 0) | (score == length)
        if (extreme := extreme & (group_status == 0)).any():
            found = extreme_status(score, length, groups.score, cells.lengths) * extreme
            group_status += found
            rows = np.flatnonzero(found)
            part, size = cells.take(rows)[0], groups.weight[rows]
            perfect = LIMIT_BY_STATUS[found[rows]] > 0
            totals = totals - part.column_sums(part.answered, size * perfect)
            answered = answered - part.column_sums(part.answered, size)
        if not ((totals == 0) | (totals == answered)).any():
            break

        found = np.zeros_like(item_status)
        for sets in movable:
            left = (sets >= 0) & (item_status + found == 0)
            margins = totals, answered, groups.totals, groups.answered
            sums = (np.bincount(sets[left], margin[left]) for margin in margins)
            found[left] = extreme_status(*sums)[sets[left]]
        if not found.any():
            break
        item_status += found
        score = score - cells.row_sums(cells.answered & cells.by_column(LIMIT_BY_STATUS[found] > 0))
        length = length - cells.row_sums(cells.answered & cells.by_column(found > 0))

    rows, columns = np.flatnonzero(group_status == 0), item_status == 0
    if len(rows) < len(score):
        cells = cells.take(rows)[0]
    if not columns.all():
        cells = cells.keep_columns(columns, cells.answered)[0]
    kept = ScoreGroups(cells, score[rows], groups.weight[rows], totals[columns])
    return Screened(kept, group_status, item_status)
