"""Responses as long and grouped frames."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.counts import Counts, Grouping
from glmrasch.data.labels import require_columns
from glmrasch.data.responses import Responses
from glmrasch.data.table import Data, ScoreTable, as_data, as_responses
from glmrasch.design.specification import Specification
from glmrasch.design.virtual import complete_columns, row_ranks
from glmrasch.glm.selection import Selection

# What a formula calls, and a column of the same name would hide.
FORMULA_FUNCTIONS = ("C", "Sum")
# With the columns that the forms of models (1) to (3) make for themselves.
FORM_NAMES = (
    *FORMULA_FUNCTIONS,
    *("person", "item", "score", "group", "response", "n", "correct", "incorrect"),
    *("category", "count", "cell", "middle", "weight", "cluster"),
)


def factor(codes: Array, labels: pd.Index) -> pd.Categorical:
    """Levels in the labels' order. An unused one would get a column of zeros in a formula."""
    used = np.zeros(len(labels), dtype=bool)
    used[codes] = True
    codes = codes if used.all() else _small(np.cumsum(used) - 1)[codes]
    return pd.Categorical.from_codes(codes, labels[used].rename(None), validate=False)


def _small(codes: Array) -> Array:
    """In the fewest bytes, before they are repeated for every answer."""
    return codes.astype(np.min_scalar_type(-1 - codes.max(initial=0)))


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
    cell: Array | slice  # the flat position among the answered cells
    row: Array
    column: Array
    outcome: dict[str, Array]

    @classmethod
    def of(cls, counts: Counts, lowest: Array, by_category: bool = False) -> "Entries":
        """The counts run from each column's `lowest` category. A frame shows the true ones."""
        cells, possible = counts.cells, counts.cells.steps.possible.T
        size = cells.weighted_lengths(possible.sum(axis=1)) if by_category else cells.lengths
        limits.FRAME_ROWS.check(int(size.sum()))
        row, column = cells.coordinates()
        kind = np.result_type(counts.points, np.int64)  # weighted counts are not whole
        if by_category:
            cell, score = np.nonzero(possible[column])
            count = np.array([cells.flat(each) for each in counts.by_category])[score, cell]
            outcome = {"category": lowest[column[cell]] + score, "count": count.astype(kind)}
            return cls(counts, cell, row[cell], column[cell], outcome)
        points = cells.flat(counts.points).astype(kind)
        if counts.count is None:
            outcome = {"response": points + lowest[column] if lowest.any() else points}
        else:
            outcome = {"correct": points, "incorrect": counts.count[row] - points}
        return cls(counts, slice(None), row, column, outcome)


def long_frame(
    entries: Entries, grouping: Grouping, persons: pd.Index, items: pd.Categorical
) -> pd.DataFrame:
    """`items` is a Categorical with the item of each column."""
    frame = {
        "person": factor(entries.row, persons),
        "item": factor(items.codes[entries.column], items.categories),
        "score": entries.counts.score[entries.row],
        "group": factor(_small(grouping.group_of)[entries.row], group_labels(grouping)),
    }
    return pd.DataFrame(frame | entries.outcome, copy=False)


def grouped_frame(entries: Entries, grouping: Grouping, items: pd.Categorical) -> pd.DataFrame:
    """`entries` are those of the merged counts."""
    frame = {
        "score": grouping.groups.score[entries.row],
        "group": factor(entries.row, group_labels(grouping)),
        "item": factor(items.codes[entries.column], items.categories),
        "n": np.asarray(entries.counts.count)[entries.row],
    }
    return pd.DataFrame(frame | entries.outcome, copy=False)


# Covariates, and the position in them of each row of a frame.
Source = tuple[pd.DataFrame, Array | slice]


def with_covariates(
    frame: pd.DataFrame, sources: Sequence[Source], reserved: Collection[str] = ()
) -> pd.DataFrame:
    added: dict[Hashable, object] = {}
    for source, positions in sources:
        for label, column in source.items():
            while label in frame or label in added or label in reserved:
                label = f"{label}_covariate"
            values = column.iloc[positions].array
            is_factor = isinstance(values, pd.Categorical)
            added[label] = values.remove_unused_categories() if is_factor else values
    return pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1) if added else frame


def long_covariates(selection: Selection, entries: Entries) -> list[Source]:
    return [
        (selection.of_persons, entries.row),
        (selection.of_columns, entries.column),
        (selection.of_answers, entries.cell),
    ]


def _selection(data: Responses | ScoreTable, drop_extremes: bool) -> Selection:
    if drop_extremes:
        return Selection.without_extremes(Specification(data).problem())
    return Selection.whole(data)


def to_long(data: Data, *, drop_extremes: bool = False) -> pd.DataFrame:
    """Return the responses as a frame with one row per answer.

    Parameters
    ----------
    data : Responses, DataFrame or array
        The answers.
    drop_extremes : bool, default False
        Leave out the persons and items that have no finite estimate, and count the scores again, as
        `glm_form` does. No factor is left with an empty level.

    Returns
    -------
    DataFrame
        These columns, and then the covariates. A covariate that has one of these names gets the
        suffix `_covariate`.

        - `person`, `item`: who answered what.
        - `score`: the person's total score.
        - `group`: the person's score group, that is, the set of items answered and the score.
        - `response`: the score of this answer, from 0.

    Examples
    --------
    >>> gr.to_long(gr.datasets.load("linacre_table1")).head(2)
      person     item  score        group  response
    0   1888    Annie      1  set1_score1         1
    1   1888  Lillian      1  set1_score1         0
    """
    data = as_responses(data, "The long form")
    chosen = _selection(data, drop_extremes)
    items = pd.Categorical.from_codes(chosen.item_of, data.items)
    entries = Entries.of(chosen.counts, chosen.lowest)
    frame = long_frame(entries, chosen.counts.group(), data.persons[chosen.rows], items)
    return with_covariates(frame, long_covariates(chosen, entries))


def to_grouped(
    data: Data, by: Hashable | Sequence[Hashable] = (), *, drop_extremes: bool = False
) -> pd.DataFrame:
    """Return the counts of answers by score group and item: the data of model (3).

    A *score group* is the persons who answered the same items and have the same total score.

    Parameters
    ----------
    data : Responses, ScoreTable, DataFrame or array
        The answers.
    by : label or list of labels, optional
        Person covariates that split the groups further.
    drop_extremes : bool, default False
        As in `to_long`. It also leaves out the categories that nobody used.

    Returns
    -------
    DataFrame
        These columns, and then the covariates in `by`, the item covariates and any facets.

        - `score`, `group`, `item`: the total score, the score group and the item.
        - `n`: the number of persons in the group.
        - `correct`, `incorrect`: the numbers of right and wrong answers. With ordered categories
          there is one row per category, with `category` and `count` instead.

    Examples
    --------
    >>> gr.to_grouped(gr.datasets.load("linacre_table1"))
       score        group     item  n  correct  incorrect
    0      1  set1_score1    Annie  3        2          1
    1      1  set1_score1  Lillian  3        1          2
    """
    data = as_data(data)
    names = list(by) if isinstance(by, list | tuple) else [] if by is None else [by]
    if names:
        require_columns(as_responses(data, "Splitting by a covariate").person_covariates, names)
    chosen = _selection(data, drop_extremes)
    splits = complete_columns(chosen.of_persons, list(map(str, names)), "person")
    grouping = chosen.counts.group([row_ranks(splits)] if names else [])
    is_ordered = not data.counts.cells.steps.binary
    entries = Entries.of(chosen.counts.merge(grouping), chosen.lowest, is_ordered)
    frame = grouped_frame(entries, grouping, pd.Categorical.from_codes(chosen.item_of, data.items))
    sources = (splits, grouping.example[entries.row]), (chosen.of_columns, entries.column)
    return with_covariates(frame, sources)
