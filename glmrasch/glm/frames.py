"""Responses as long and grouped-binomial frames."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.counts import Counts, Grouping
from glmrasch.data.labels import require_columns
from glmrasch.data.responses import Responses
from glmrasch.data.table import as_data, as_responses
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


def long_frame(counts: Counts, grouping: Grouping, persons: pd.Index, items: Any) -> pd.DataFrame:
    """`items` is a Categorical with the item of each column."""
    limits.FRAME_ROWS.check(int(counts.cells.lengths.sum()))
    rows, columns = counts.cells.coordinates()
    frame = {
        "person": factor(rows, persons),
        "item": factor(items.codes[columns], items.categories),
        "score": counts.score[rows],
        "group": factor(grouping.group_of[rows], group_labels(grouping)),
        "response": counts.cells.flat(counts.points).astype(np.int64),
    }
    return pd.DataFrame(frame, copy=False)


def grouped_frame(counts: Counts, grouping: Grouping, items: Any) -> pd.DataFrame:
    merged = counts.merge(grouping)
    rows, columns = merged.cells.coordinates()
    n, correct = grouping.count.astype(np.int64)[rows], merged.cells.flat(merged.points)
    frame = {
        "score": grouping.groups.score[rows],
        "group": factor(rows, group_labels(grouping)),
        "item": factor(items.codes[columns], items.categories),
        "n": n,
        "correct": correct,
        "incorrect": n - correct,
    }
    return pd.DataFrame(frame, copy=False)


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

    Everyone is kept, with their raw score. `group` is the set of answered items with the score.
    A covariate that has one of those five names gets the suffix `_covariate`.

    >>> gr.to_long(gr.datasets.load("linacre_table1")).head(2)
      person     item  score        group  response
    0   1888    Annie      1  set1_score1         1
    1   1888  Lillian      1  set1_score1         0
    """
    data = as_responses(data, "The long form")
    items = pd.Categorical.from_codes(data.column_item, data.items)
    frame = long_frame(data.counts, data.counts.group(), data.persons, items)
    if not data.covariate_names:
        return frame
    rows, columns = data.counts.cells.coordinates()
    of_answers = data.response_covariates, slice(None)
    return _with_covariates(
        frame, (data.person_covariates, rows), *_of_columns(data, columns), of_answers
    )


def to_grouped(data: Any, by: Hashable | Sequence[Hashable] = ()) -> pd.DataFrame:
    """Model (3)'s counts: score, group, item, n, correct, incorrect, then the covariates.

    Everyone is kept, with their raw score. `by` names person covariates that split the groups.

    >>> gr.to_grouped(gr.datasets.load("linacre_table1"))
       score        group     item  n  correct  incorrect
    0      1  set1_score1    Annie  3        2          1
    1      1  set1_score1  Lillian  3        1          2
    """
    data = as_data(data)
    names = list(by) if isinstance(by, list | tuple) else [] if by is None else [by]
    if not names and not isinstance(data, Responses):
        items = pd.Categorical.from_codes(np.arange(len(data.items)), data.items)
        return grouped_frame(data.counts, data.counts.group(), items)
    data = as_responses(data, "Splitting by a covariate")
    require_columns(data.person_covariates, names)
    splits = complete_columns(data.person_covariates, list(map(str, names)), "person")
    grouping = data.counts.group([row_numbers(splits)] if names else [])
    frame = grouped_frame(
        data.counts, grouping, pd.Categorical.from_codes(data.column_item, data.items)
    )
    rows, columns = grouping.groups.cells.coordinates()
    return _with_covariates(frame, (splits, grouping.example[rows]), *_of_columns(data, columns))
