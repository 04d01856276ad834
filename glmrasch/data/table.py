"""The score table: model (3)'s counts, which add across parts of the data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.base import limits
from glmrasch.data.cells import DenseCells, from_coordinates, unflatten
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError, counted


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable:
    """Correct answers to each item by score group: all that JMLE, CMLE and MMLE need.

    Tables add, matching items by label. Nothing is set aside until a model is fitted. A group
    of one person is that person's row, so a table is not anonymous.
    """

    _items: pd.Index
    counts: Counts

    @property
    def items(self) -> pd.Index:
        return self._items.copy()

    @classmethod
    def of(cls, data: Any) -> ScoreTable:
        """The table of responses that are in memory."""
        responses = as_responses(data, "Tabulating")
        if responses.has_facets:
            raise RaschError("A score table has no facets. Fit the responses themselves.")
        return cls(responses.items, responses.counts.merge(responses.counts.group()))

    @property
    def n_persons(self) -> int:
        return int(np.asarray(self.counts.size).sum())

    @property
    def n_groups(self) -> int:
        return self.counts.cells.shape[0]

    def __add__(self, other: ScoreTable) -> ScoreTable:
        if not isinstance(other, ScoreTable):
            return NotImplemented
        items = self.items.append(other.items.difference(self.items, sort=False)).rename("item")
        limits.ITEMS.check(len(items))
        stacked = _stack([self, other], items)
        return ScoreTable(items, stacked.merge(stacked.group()))

    def __radd__(self, other: int) -> ScoreTable:
        """Let `sum(tables)` start from 0."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return (
            f"<ScoreTable: {counted(self.n_persons, 'person')}, {counted(len(self.items), 'item')}"
            f", {counted(self.n_groups, 'score group')}>"
        )


def _stack(tables: list[ScoreTable], items: pd.Index) -> Counts:
    parts = [table.counts for table in tables]
    size = np.concatenate([np.asarray(part.size) for part in parts])
    shape = len(size), len(items)
    if all(isinstance(t.counts.cells, DenseCells) and t.items.equals(items) for t in tables):
        mask = np.concatenate([part.cells.answered for part in parts])
        correct = np.concatenate([part.correct for part in parts])
        return Counts(DenseCells(shape, None if mask.all() else mask), correct, size)
    rows, columns, first_row = [], [], 0
    for table in tables:
        row, column = table.counts.cells.coordinates()
        rows.append(row + first_row)
        columns.append(items.get_indexer(table.items)[column])
        first_row += table.n_groups
    cells, order, _ = from_coordinates(shape, np.concatenate(rows), np.concatenate(columns))
    correct = np.concatenate([part.cells.flat(part.correct) for part in parts])
    return Counts(cells, unflatten(cells, correct[order]), size)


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
