"""Frames as CSV that a spreadsheet cannot mistake for formulas, and results as valid JSON."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.readers.labels import guarded
from glmrasch.readers.progress import progress_bar

_ROWS_AT_ONCE = 100_000


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """The frame with its row labels as columns, and one level of text for a header."""
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in table.columns]
    is_labelled = any(table.index.names) or table.index.dtype.kind not in "iu"
    return table.set_axis(names, axis=1).reset_index(drop=not is_labelled, allow_duplicates=True)


def _in_parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    with progress_bar(len(table), "Writing") as bar:
        for first in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[first : first + _ROWS_AT_ONCE]
            yield part
            bar.update(len(part))


def as_csv(table: pd.DataFrame) -> Iterator[str]:
    """Pieces of CSV, with every digit. `glmrasch.read` takes the guard off a label again."""
    table = flat(table)
    names = [guarded(name) for name in table.columns]
    table = pd.DataFrame({at: _guarded(column) for at, (_, column) in enumerate(table.items())})
    yield pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\n")
    for part in _in_parts(table):
        yield part.to_csv(index=False, header=False, lineterminator="\n")


def _guarded(column: pd.Series) -> Any:
    if column.dtype.kind in "biufmM":
        return column
    codes, labels = pd.factorize(column)
    safe = [guarded(label) if isinstance(label, str) else label for label in labels]
    return np.array([*safe, None], dtype=object)[codes]


def as_json(document: Mapping[str, Any]) -> Iterator[str]:
    """Pieces of one JSON object. A frame is a list of rows; a number that is not finite is null."""
    yield "{"
    for at, (name, value) in enumerate(document.items()):
        yield f"{',' if at else ''}\n  {_dumps(name)}: "
        if isinstance(value, pd.DataFrame):
            yield from _rows(flat(value))
        else:
            yield _dumps(value)
    yield "\n}\n"


def _rows(table: pd.DataFrame) -> Iterator[str]:
    yield "["
    for at, part in enumerate(_in_parts(table)):
        rows = (_dumps(row) for row in part.to_dict("records"))
        yield f"{',' if at else ''}\n    " + ",\n    ".join(rows)
    yield "\n  ]"


def _dumps(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, Mapping | pd.Series):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if pd.isna(value) is True else value
