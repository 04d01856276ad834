"""Correct answers by row and column, and their reduction to score groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.cells import Cells, Rows, distinct, from_coordinates, unflatten


@dataclass(frozen=True, eq=False)
class ScoreGroups:
    """The sufficient statistics of JMLE, CMLE and MMLE.

    Each row stands for `size` persons who answered the same items and have the same score.
    """

    cells: Cells
    score: Array
    size: Array
    totals: Array  # correct answers to each item

    @cached_property
    def answered(self) -> Array:
        """Answers to each item."""
        return self.cells.column_sums(self.cells.answered, self.size)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Score groups, and where the rows that they came from went."""

    groups: ScoreGroups
    group_of: Array  # by row
    example: Array  # by group: one of its rows
    answered_set: Array  # by group: the number of its set of items, split by any keys


@dataclass(frozen=True, eq=False)
class Counts:
    """Correct answers, where a row is one person or `size` persons of one score group."""

    cells: Cells
    correct: Array  # cell values; boolean when rows are persons
    size: Array | None = None

    @classmethod
    def from_coordinates(
        cls, shape: tuple[int, int], rows: Array, columns: Array, correct: Array
    ) -> Counts:
        cells, order, _ = from_coordinates(shape, rows, columns)
        return cls(cells, unflatten(cells, correct[order]))

    @cached_property
    def score(self) -> Array:
        correct = self.cells.row_sums(self.correct)
        return correct if self.size is None else correct // self.size

    @cached_property
    def totals(self) -> Array:
        return self.cells.column_sums(self.correct)

    @property
    def incorrect(self) -> Array:
        if self.size is None:
            return self.cells.answered ^ self.correct
        return self.cells.by_row(self.size) * self.cells.answered - self.correct

    def take(self, rows: Rows) -> Counts:
        cells, index = self.cells.take(rows)
        return Counts(cells, self.correct[index], None if self.size is None else self.size[rows])

    def keep_columns(self, keep: Array) -> Counts:
        """Drop columns. Where rows are groups, all or none of a group must have passed each."""
        if keep.all():
            return self
        return Counts(*self.cells.keep_columns(keep, self.correct), self.size)

    def group(self, by: Sequence[Array] = ()) -> Grouping:
        """Group the rows by answered set, then by the keys `by`, then by score."""
        sets = self.cells.answered_sets
        strata = distinct([sets, *by])[0] if by else sets
        key = strata * (self.score.max(initial=0) + 1) + self.score if strata.any() else self.score
        if key.max(initial=0) < 8 * len(key):
            size = np.bincount(key, self.size)
            group_of, size = (np.cumsum(size > 0) - 1).take(key), size[size > 0].astype(float)
        else:
            group_of = np.unique(key, return_inverse=True)[1]
            size = np.bincount(group_of, self.size).astype(float)
        example = np.empty(len(size), dtype=np.intp)
        example[group_of] = np.arange(len(group_of))
        limits.GROUP_CELLS.check(self.cells.size * len(size) // max(len(key), 1))
        cells = self.cells.take(example)[0]
        groups = ScoreGroups(cells, self.score[example], size, self.totals.astype(float))
        return Grouping(groups, group_of, example, strata[example])

    def merge(self, grouping: Grouping) -> Counts:
        """Model (3)'s counts N_tj: one row for each group."""
        cells = grouping.groups.cells
        correct = self.cells.add_rows(self.correct, cells, grouping.group_of)
        return Counts(cells, correct, grouping.groups.size.astype(np.int64))
