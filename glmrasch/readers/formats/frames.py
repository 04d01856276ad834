"""Tables in memory: a DataFrame, and a sheet whose items are in rows."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError
from glmrasch.readers import words
from glmrasch.readers.formats import sizes
from glmrasch.readers.formats.sheet import Chunk, Sheet, distinct_names
from glmrasch.readers.labels import cleaned

_INDEX = "(index)"


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    """The index names the persons, unless it has no name and a column of ids stands beside it."""
    sizes.COLUMNS.check(frame.shape[1])
    index = _INDEX if frame.index.name in (None, *frame.columns) else cleaned(frame.index.name)
    names = distinct_names([index, *(cleaned(str(name)) for name in frame.columns)], "The frame")
    columns = [frame.index.to_flat_index(), *(column for _, column in frame.items())]
    cells = dict(zip(names, map(_as_array, columns), strict=True))
    chunk = Chunk("The frame", np.arange(1, len(frame) + 1), cells)
    if index == _INDEX:
        return Sheet.whole(chunk, unnamed={index}, index=index)
    return Sheet.whole(chunk, declared={} if words.word(index) in words.ITEMS else {"id": index})


def _as_array(column: pd.Series | pd.Index) -> Array:
    is_plain = isinstance(column.dtype, np.dtype)
    cells = column.to_numpy() if is_plain else column.to_numpy(object, na_value=None)
    if pd.api.types.infer_dtype(cells).startswith("mixed"):  # lists, say, cannot be counted
        return np.array([cleaned(cell) for cell in cells], dtype=object)
    return cells


def transposed(sheet: Sheet, item_column: str | None) -> Sheet:
    """Each column but the items' names becomes a person's row."""
    sizes.SHEET_CELLS.check(sheet.n_rows * len(sheet.names))
    named = (name for name in sheet.names if words.word(name) in words.ITEMS)
    item_column = item_column or next(named, sheet.names[0])
    columns = dict(Chunk.joined(list(sheet.chunks(()))).columns)
    labels = [cleaned(cell) for cell in columns.pop(item_column).tolist()]
    columns.pop(sheet.index or "", None)
    sizes.COLUMNS.check(len(labels))
    if not all(labels) or not columns:
        raise RaschError(
            f"{sheet.where}: with items in rows, each row needs a name in the column "
            f"{item_column!r}, and each person a column."
        )
    names = distinct_names(["person", *labels], sheet.where)
    table = np.column_stack([cells.astype(object) for cells in columns.values()])
    cells = dict(zip(names, [np.array(list(columns), dtype=object), *table], strict=True))
    numbers = np.flatnonzero([name in columns for name in sheet.names]) + 1
    return Sheet.whole(Chunk(sheet.where, numbers, cells, True), declared={"id": "person"})
