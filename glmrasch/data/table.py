"""The score table: model (3)'s counts, which add across parts of the data."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmrasch._typing import Frame
from glmrasch.base import limits
from glmrasch.data.categories import (
    RIGHT_WRONG,
    HasItems,
    Scale,
    Scales,
    described,
    pooled,
    steps_of,
)
from glmrasch.data.cells import DenseCells, from_coordinates, unflatten
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.data.steps import Steps
from glmrasch.errors import RaschError, counted, listed


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable(HasItems):
    """The answers in each category of each item, counted by score group.

    A *score group* is the persons who answered the same items and have the same total score. These
    counts are all that JMLE, CMLE and MMLE need, so `Rasch` takes a table in place of the
    responses. Make one with `tabulate` or `ScoreTable.of`.

    Tables add with `+`, matching items by label. Extreme scores stay in the table until a model is
    fitted. A group of one person shows that person's answers, so a table is not anonymous.

    Examples
    --------
    >>> table = gr.ScoreTable.of(gr.datasets.load("lsat6"))
    >>> table + table
    <ScoreTable: 2,000 persons, 5 items, 6 score groups>
    """

    _items: pd.Index
    counts: Counts
    scales: Scales = None

    @classmethod
    def of(cls, data: Data) -> ScoreTable:
        """Count responses that are in memory.

        Parameters
        ----------
        data : Responses, DataFrame or array
            The answers, without facets.

        Returns
        -------
        ScoreTable
        """
        responses = as_responses(data, "Tabulating")
        if responses.has_facets:
            raise RaschError("A score table has no facets. Fit the responses themselves.")
        return cls(responses.items, responses.counts.merge(), responses.scales)

    @property
    def n_persons(self) -> int:
        """The number of persons counted."""
        return int(np.asarray(self.counts.count).sum())

    @property
    def n_groups(self) -> int:
        """The number of score groups."""
        return self.counts.cells.shape[0]

    def __add__(self, other: ScoreTable) -> ScoreTable:
        if not isinstance(other, ScoreTable):
            return NotImplemented
        items = self.items.append(other.items.difference(self.items, sort=False)).rename("item")
        limits.ITEMS.check(len(items))
        scales = _pooled_scales([self, other], items)
        return ScoreTable(items, _stack([self, other], items, steps_of(scales)).merge(), scales)

    def __radd__(self, other: int) -> ScoreTable:
        """Let `sum(tables)` start from 0."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return (
            f"<ScoreTable: {counted(self.n_persons, 'person')}, {counted(len(self.items), 'item')}"
            f"{described(self.scales)}, {counted(self.n_groups, 'score group')}>"
        )


def _pooled_scales(tables: list[ScoreTable], items: pd.Index) -> Scales:
    if all(table.scales is None for table in tables):
        return None
    found: dict[Hashable, Scale] = {}
    for table in tables:
        for item, scale in zip(table.items, table.scales or repeat(RIGHT_WRONG), strict=False):
            found[item] = pooled(item, found.get(item, scale), scale)
    return tuple(found[item] for item in items)


def _stack(tables: list[ScoreTable], items: pd.Index, steps: Steps | None) -> Counts:
    parts = [table.counts for table in tables]
    count = np.concatenate([np.asarray(part.count) for part in parts])
    shape, most = (len(count), len(items)), steps.most if steps else 1
    # For each step, the answers of each part that reach it.
    padded = (
        [*part.reached, *[0 * part.points] * (most - part.cells.steps.most)] for part in parts
    )
    levels = list(zip(*padded, strict=True))
    if all(isinstance(t.counts.cells, DenseCells) and t.items.equals(items) for t in tables):
        mask = np.concatenate([part.cells.answered for part in parts])
        dense = DenseCells(shape, None if mask.all() else mask, steps)
        return Counts.of_groups(dense, [np.concatenate(level) for level in levels], count)
    rows, columns, first_row = [], [], 0
    for table in tables:
        row, column = table.counts.cells.coordinates()
        rows.append(row + first_row)
        columns.append(items.get_indexer(table.items)[column])
        first_row += table.n_groups
    cells, order, _ = from_coordinates(shape, np.concatenate(rows), np.concatenate(columns), steps)
    flat = (
        np.concatenate([part.cells.flat(values) for part, values in zip(parts, level, strict=True)])
        for level in levels
    )
    return Counts.of_groups(cells, [unflatten(cells, values[order]) for values in flat], count)


Data: TypeAlias = Responses | ScoreTable | Frame


def as_data(data: Any) -> Responses | ScoreTable:
    """The one way in: a wide frame or array becomes `Responses`."""
    return data if isinstance(data, Responses | ScoreTable) else Responses(data)


def as_responses(data: Any, task: str) -> Responses:
    """As `as_data`, for a `task` that a score table cannot serve."""
    responses = as_data(data)
    if isinstance(responses, ScoreTable):
        raise RaschError(
            f"{task} needs each person's row, which a score table does not keep. "
            "Give the responses themselves."
        )
    return responses


def require_right_wrong(data: Responses | ScoreTable, task: str) -> None:
    """For a `task` that ordered categories would make wrong."""
    steps = data.counts.cells.steps
    if steps.most > 1:
        ordered = data.items[[scale.top > 1 for scale in data.scales or ()]]
        raise RaschError(
            f"{task} is for right/wrong items, and there are ordered categories in "
            f"{listed(ordered)}."
        )
