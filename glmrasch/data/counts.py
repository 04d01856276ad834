"""Scored answers by row and column, and their reduction to score groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.cells import (
    Cells,
    DenseCells,
    Rows,
    distinct,
    from_coordinates,
    is_sparse,
    unflatten,
)
from glmrasch.data.digits import count_reached, digits_that_fit
from glmrasch.data.steps import Steps


@dataclass(frozen=True, eq=False)
class ScoreGroups:
    """The sufficient statistics of JMLE, CMLE and MMLE.

    Each row stands for persons who answered the same items and have the same score.
    """

    cells: Cells
    score: Array
    weight: Array  # of the row in the likelihood
    totals: Array  # by step: the answers that reach it, which for right/wrong items are correct

    @cached_property
    def answered(self) -> Array:
        """Answers to each item."""
        return self.cells.column_sums(self.cells.answered, self.weight)

    @property
    def by_category(self) -> Array:
        """Scores × items: the answers with that score."""
        counts = np.concatenate([self.answered[None], self.cells.steps.stack(self.totals)])
        counts[:-1] -= counts[1:]
        return counts


@dataclass(frozen=True, eq=False)
class Grouping:
    """Score groups, and where the rows that they came from went."""

    groups: ScoreGroups
    count: Array  # by group: its number of persons
    group_of: Array  # by row
    example: Array  # by group: one of its rows
    answered_set: Array  # by group: the number of its set of items, split by any keys


@dataclass(frozen=True, eq=False)
class Counts:
    """Scored answers, where a row is one person or `count` persons of one score group."""

    cells: Cells
    points: Array  # cell values; for persons, booleans if every item is right/wrong and else bytes
    count: Array | None = None
    # A group's points do not say how its answers fall into more than two categories.
    stack: Array | None = None

    @classmethod
    def of_persons(cls, cells: Cells, scores: Array) -> Counts:
        return cls(cells, scores.astype(bool if cells.steps.most == 1 else np.uint8, copy=False))

    @classmethod
    def of_groups(cls, cells: Cells, reached: Sequence[Array] | Array, count: Array) -> Counts:
        if cells.steps.most == 1:
            return cls(cells, reached[0], count)
        stack = np.array(reached[: cells.steps.most])
        return cls(cells, stack.sum(axis=0), count, stack)

    @classmethod
    def from_coordinates(
        cls, shape: tuple[int, int], rows: Array, columns: Array, scores: Array, steps: Steps | None
    ) -> Counts:
        cells, order, _ = from_coordinates(shape, rows, columns, steps)
        return cls.of_persons(cells, unflatten(cells, scores[order]))

    def in_best_layout(self) -> Counts:
        """Persons' answers, listed if they came as a matrix that is mostly empty."""
        cells = self.cells
        if not isinstance(cells, DenseCells) or cells.mask is None:
            return self
        if not is_sparse(cells.shape, int(np.count_nonzero(cells.mask))):
            return self
        scores = cells.flat(self.points)
        return Counts.from_coordinates(cells.shape, *cells.coordinates(), scores, cells.ordered)

    @cached_property
    def score(self) -> Array:
        points = self.cells.row_sums(self.points)
        return points if self.count is None else points // self.count

    @property
    def reached(self) -> list[Array]:
        """For each step, the cell values of the answers that reach it."""
        if self.stack is not None:
            return list(self.stack)
        most = self.cells.steps.most
        return [self.points] if most == 1 else [self.points > step for step in range(most)]

    @property
    def by_category(self) -> list[Array]:
        """For each score from 0, the cell values of the answers that have it."""
        answered, reached = self.cells.answered, self.reached
        edges = [answered if self.count is None else self.cells.by_row(self.count) * answered]
        edges += reached
        less = np.logical_xor if self.count is None else np.subtract
        return [*map(less, edges, reached), reached[-1]]

    @property
    def incorrect(self) -> Array:
        """The answers that score 0."""
        return self.by_category[0]

    @cached_property
    def totals(self) -> Array:
        return self.cells.step_sums(self.reached)

    def take(self, rows: Rows) -> Counts:
        cells, index = self.cells.take(rows)
        count = None if self.count is None else self.count[rows]
        stack = None if self.stack is None else self.stack[:, index]
        return Counts(cells, self.points[index], count, stack)

    def keep_columns(self, keep: Array) -> Counts:
        """Drop columns. Where rows are groups, a group's members must score alike on each."""
        if keep.all():
            return self
        if self.count is None:
            return Counts.of_persons(*self.cells.keep_columns(keep, self.points))
        stack = self.points[None] if self.stack is None else self.stack
        return Counts.of_groups(*self.cells.keep_columns(keep, stack), self.count)

    def narrowed(self, lowest: Array, steps: Steps) -> Counts:
        """Scored from each column's `lowest` score up, on fewer `steps`."""
        cells, lowest = self.cells.with_steps(steps), self.cells.by_column(lowest.astype(np.uint8))
        top = cells.by_column(steps.top.astype(np.uint8))
        if self.count is None:
            return Counts.of_persons(cells, self.points.clip(lowest, lowest + top) - lowest)
        old = np.array(self.reached)
        levels = (np.minimum(lowest + step, len(old) - 1)[None] for step in range(steps.most))
        reached = [np.take_along_axis(old, at, 0)[0] * (top > h) for h, at in enumerate(levels)]
        return Counts.of_groups(cells, reached, self.count)

    def group(self, by: Sequence[Array] = ()) -> Grouping:
        """Group the rows by answered set, then by the keys `by`, then by score."""
        cells, count, group_of, example, strata = self._numbered(by)
        totals = self.totals.astype(float)
        groups = ScoreGroups(cells, self.score[example], count.astype(float), totals)
        return Grouping(groups, count, group_of, example, strata[example])

    def _numbered(self, by: Sequence[Array]) -> tuple[Cells, Array, Array, Array, Array]:
        sets = self.cells.answered_sets
        strata = distinct([sets, *by])[0] if by else sets
        key = strata * (self.score.max(initial=0) + 1) + self.score if strata.any() else self.score
        if key.max(initial=0) < 8 * len(key):
            count = np.bincount(key, self.count)
            group_of, count = (np.cumsum(count > 0) - 1).take(key), count[count > 0]
        else:
            group_of = np.unique(key, return_inverse=True)[1]
            count = np.bincount(group_of, self.count)
        example = np.empty(len(count), dtype=np.intp)
        example[group_of] = np.arange(len(group_of))
        values = self.cells.size * self.cells.steps.most
        limits.GROUP_CELLS.check(values * len(count) // max(len(key), 1))
        return self.cells.take(example)[0], count.astype(np.int64), group_of, example, strata

    def merge(self, grouping: Grouping | None = None) -> Counts:
        """Model (3)'s counts N_tj: one row for each group, by default each score group."""
        if grouping is None:
            cells, count, group_of, *_ = self._numbered(())
        else:
            cells, count, group_of = grouping.groups.cells, grouping.count, grouping.group_of
        most = cells.steps.most
        is_plain = most > 1 and self.count is None and isinstance(cells, DenseCells)
        if is_plain and (digits := digits_that_fit(len(group_of), len(count), most)):
            stack = count_reached(self.points, group_of, len(count), most, digits)
            return Counts.of_groups(cells, stack, count)
        reached = [self.cells.add_rows(step, cells, group_of) for step in self.reached]
        return Counts.of_groups(cells, reached, count)
