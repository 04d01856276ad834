"""The answers that go into a frame, and the covariates that describe them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.counts import Counts, Grouping
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.design.problem import Problem


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows and columns of `source`, whose columns are virtual items."""

    data: Responses | ScoreTable
    source: Counts
    rows: Array
    kept: Array  # by column of the source
    counts: Counts
    # By column of the counts.
    column_of: Array  # the column of the data
    lowest: Array  # the lowest category in use, from which the counts run

    @classmethod
    def whole(cls, data: Responses | ScoreTable) -> Selection:
        counts = data.counts
        rows, columns = map(np.arange, counts.cells.shape)
        return cls(data, counts, rows, columns >= 0, counts, columns, 0 * columns)

    @classmethod
    def without_extremes(cls, problem: Problem) -> Selection:
        items, kept, lowest = problem.items, problem.screened.kept_items, problem.screened.lowest
        columns = items.column_of[kept]
        chosen = problem.kept_rows, kept, problem.kept_counts(), columns
        return cls(problem.data, items.counts, *chosen, 0 * columns if lowest is None else lowest)

    @cached_property
    def item_of(self) -> Array:
        if not isinstance(self.data, Responses):
            return self.column_of
        return self.data.column_item[self.column_of]

    @cached_property
    def of_persons(self) -> pd.DataFrame:
        if not isinstance(self.data, Responses):
            return pd.DataFrame(index=self.rows)
        return self.data.person_covariates.iloc[self.rows]

    @cached_property
    def of_columns(self) -> pd.DataFrame:
        """The item covariates and the facets."""
        if not isinstance(self.data, Responses):
            return pd.DataFrame(index=self.column_of)
        parts = self.data.item_covariates.iloc[self.item_of], self.data.facets.iloc[self.column_of]
        return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)

    @cached_property
    def of_answers(self) -> pd.DataFrame:
        """With no rows if it has no columns."""
        if not isinstance(self.data, Responses) or not self.data.response_covariates.shape[1]:
            return pd.DataFrame()
        row, column = self.source.cells.coordinates()
        return self.data.response_covariates.loc[np.isin(row, self.rows) & self.kept[column]]


def merged_cells(counts: Counts, grouping: Grouping) -> Array:
    """For each answer, its flat position among the cells of the score groups."""
    own, merged = (np.cumsum(c.lengths) - c.lengths for c in (counts.cells, grouping.groups.cells))
    shift = np.repeat(merged[grouping.group_of] - own, counts.cells.lengths)
    return shift + np.arange(len(shift))


def shared(covariates: pd.DataFrame, owner: Array) -> pd.DataFrame:
    """By owner, the covariates that have one value within each."""
    example = np.empty(owner.max(initial=-1) + 1, dtype=np.intp)
    example[owner] = np.arange(len(owner))
    return agreeing(covariates, example[owner], np.arange(len(owner))).iloc[example]


def agreeing(covariates: pd.DataFrame, first: Array, second: Array) -> pd.DataFrame:
    """The covariates that have the same values at both sets of positions."""
    alike = [
        column.iloc[first].reset_index(drop=True).equals(column.iloc[second].reset_index(drop=True))
        for _, column in covariates.items()
    ]
    return covariates.loc[:, np.array(alike, dtype=bool)]
