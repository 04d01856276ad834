"""Responses as long and grouped frames."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.counts import Counts, Grouping
from glmrasch.data.labels import require_columns
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_data, as_responses
from glmrasch.design.virtual import complete_columns, row_numbers


def factor(codes: Array, labels: pd.Index) -> pd.Categorical:
    """Levels in the labels' order. An unused one would get a column of zeros in a formula."""
    used = np.bincount(codes, minlength=len(labels)) > 0
    codes = codes if used.all() else (np.cumsum(used) - 1)[codes]
    return pd.Categorical.from_codes(codes, labels[used].rename(None), validate=False)


def group_labels(grouping: Grouping) -> pd.Index:
    """'set2_score5' for those who scored 5 on the second distinct set of items."""
    parts = zip((grouping.answered_set + 1).tolist(), grouping.groups.score.tolist(), strict=True)
    return pd.Index([f"set{number}_score{score}" for number, score in parts], name="group")


def safe_levels(labels: pd.Index) -> pd.Index:
    """Labels that both formula engines keep apart. To patsy, the text "Nan" is missing."""
    if labels.dtype.kind in "iuf":
        return labels
    text = pd.Index([str(label) for label in labels], dtype=object)
    if text.str.fullmatch(r"(?i)\s*[+-]?nan\s*").any() or not text.is_unique:
        return pd.Index([repr(label) for label in labels])
    return labels if labels.inferred_type == "string" else pd.Index(list(text))


@dataclass(frozen=True, eq=False)
class Entries:
    """Counts as the rows of a frame: one for each answered cell, or for each of its categories."""

    counts: Counts
    row: Array
    column: Array
    outcome: dict[str, Array]

    @classmethod
    def of(cls, counts: Counts, by_category: bool = False) -> "Entries":
        cells, possible = counts.cells, counts.cells.steps.possible.T
        size = cells.weighted_lengths(possible.sum(axis=1)) if by_category else cells.lengths
        limits.FRAME_ROWS.check(int(size.sum()))
        row, column = cells.coordinates()
        if by_category:
            cell, category = np.nonzero(possible[column])
            count = np.array([cells.flat(each) for each in counts.by_category])[category, cell]
            outcome = {"category": category, "count": count.astype(np.int64)}
            return cls(counts, row[cell], column[cell], outcome)
        points = cells.flat(counts.points).astype(np.int64)
        if counts.count is None:
            return cls(counts, row, column, {"response": points})
        return cls(
            counts, row, column, {"correct": points, "incorrect": counts.count[row] - points}
        )


def long_frame(entries: Entries, grouping: Grouping, persons: pd.Index, items: Any) -> pd.DataFrame:
    """`items` is a Categorical with the item of each column."""
    frame = {
        "person": factor(entries.row, persons),
        "item": factor(items.codes[entries.column], items.categories),
        "score": entries.counts.score[entries.row],
        "group": factor(grouping.group_of[entries.row], group_labels(grouping)),
    }
    return pd.DataFrame(frame | entries.outcome, copy=False)


def grouped_frame(entries: Entries, grouping: Grouping, items: Any) -> pd.DataFrame:
    """`entries` are those of the merged counts."""
    frame = {
        "score": grouping.groups.score[entries.row],
        "group": factor(entries.row, group_labels(grouping)),
        "item": factor(items.codes[entries.column], items.categories),
        "n": grouping.count[entries.row],
    }
    return pd.DataFrame(frame | entries.outcome, copy=False)


def _with_covariates(frame: pd.DataFrame, *sources: tuple[pd.DataFrame, Any]) -> pd.DataFrame:
    for source, positions in sources:
        for name, column in source.items():
            label = f"{name}_covariate" if name in frame else name
            frame[label] = column.iloc[positions].array
    return frame


def _of_columns(data: Responses, columns: Array) -> list[tuple[pd.DataFrame, Array]]:
    return [(data.item_covariates, data.column_item[columns]), (data.facets, columns)]


def to_long(data: Any) -> pd.DataFrame:
    """One row an answer: person, item, score, group, response, then the covariates.

    Everyone is kept, with their raw score. `group` is the set of answered items with the score,
    and `response` the answer's own score, from 0. A covariate that has one of those five names
    gets the suffix `_covariate`.

    >>> gr.to_long(gr.datasets.load("linacre_table1")).head(2)
      person     item  score        group  response
    0   1888    Annie      1  set1_score1         1
    1   1888  Lillian      1  set1_score1         0
    """
    data = as_responses(data, "The long form")
    items = pd.Categorical.from_codes(data.column_item, data.items)
    entries = Entries.of(data.counts)
    frame = long_frame(entries, data.counts.group(), data.persons, items)
    if not data.covariate_names:
        return frame
    of_persons = data.person_covariates, entries.row
    of_answers = data.response_covariates, slice(None)
    return _with_covariates(frame, of_persons, *_of_columns(data, entries.column), of_answers)


def to_grouped(data: Any, by: Hashable | Sequence[Hashable] = ()) -> pd.DataFrame:
    """Model (3)'s counts: score, group, item, n, correct, incorrect, then the covariates.

    With ordered categories there is a row for each of an item's scores, and `category` and `count`
    stand in place of `correct` and `incorrect`.

    Everyone is kept, with their raw score. `by` names person covariates that split the groups.

    >>> gr.to_grouped(gr.datasets.load("linacre_table1"))
       score        group     item  n  correct  incorrect
    0      1  set1_score1    Annie  3        2          1
    1      1  set1_score1  Lillian  3        1          2
    """
    data = as_data(data)
    names = list(by) if isinstance(by, list | tuple) else [] if by is None else [by]
    if not names and not isinstance(data, Responses):
        return _grouped(data, data.counts.group(), np.arange(len(data.items)))[0]
    data = as_responses(data, "Splitting by a covariate")
    require_columns(data.person_covariates, names)
    splits = complete_columns(data.person_covariates, list(map(str, names)), "person")
    grouping = data.counts.group([row_numbers(splits)] if names else [])
    frame, entries = _grouped(data, grouping, data.column_item)
    of_groups = splits, grouping.example[entries.row]
    return _with_covariates(frame, of_groups, *_of_columns(data, entries.column))


def _grouped(
    data: Responses | ScoreTable, grouping: Grouping, column_item: Array
) -> tuple[pd.DataFrame, Entries]:
    entries = Entries.of(data.counts.merge(grouping), not data.counts.cells.steps.binary)
    items = pd.Categorical.from_codes(column_item, data.items)
    return grouped_frame(entries, grouping, items), entries
