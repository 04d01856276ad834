"""Frames as CSV that a spreadsheet cannot mistake for formulas, and results as valid JSON."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.documents import NEXT_LINE, OnePerLine, Written, dumps, flat, json_pieces
from glmrasch.base.progress import progress_bar
from glmrasch.data.cells import distinct
from glmrasch.readers.labels import guarded

_ROWS_AT_ONCE = 100_000
_LEAST_REUSE = 16  # rows for each combination of two columns' texts, for it to be made in advance
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')

# The text of each distinct value, which is thus written out only once, and which one each row has.
_Column = tuple[list[str], Array]


def _in_parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    with progress_bar(len(table), "Writing") as bar:
        for first in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[first : first + _ROWS_AT_ONCE]
            yield part
            bar.update(len(part))


def _row_by_row(columns: Iterable[_Column]) -> str:
    """All the texts in one. Neighbours with few combinations are first joined to each other."""
    joined: list[tuple[Array, Array]] = []
    for listed, codes in columns:
        texts = np.array(listed, dtype=object)
        if joined and len(joined[-1][0]) * len(texts) * _LEAST_REUSE <= len(codes):
            before, at = joined.pop()
            texts, codes = np.add.outer(before, texts).ravel(), at * len(texts) + codes
        joined.append((texts, codes))
    cells = np.array([texts[codes] for texts, codes in joined], dtype=object)
    return "".join(cells.T.ravel().tolist())


def as_csv(table: pd.DataFrame) -> Iterator[str]:
    """Pieces of CSV, with every digit. `glmrasch.read` takes the guard off a label again."""
    table = flat(table)
    yield ",".join(_field(guarded(name)) for name in table.columns) + "\n"
    ends = [","] * (table.shape[1] - 1) + ["\n"]
    for part in _in_parts(table):
        yield _row_by_row(map(_csv_column, (column for _, column in part.items()), ends))


def _csv_column(column: pd.Series, end: str) -> _Column:
    codes, values = pd.factorize(column)
    return [text + end for text in ("", *_fields(values))], codes + 1


def _fields(values: pd.Index) -> list[str]:
    if values.dtype.kind == "f":
        return np.asarray(values).astype(str).tolist()
    if values.dtype.kind in "biumM":
        return values.astype(str).tolist()
    return [
        _field(guarded(value) if isinstance(value, str) else value) for value in values.tolist()
    ]


def _field(value: Any) -> str:
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def as_json(document: Mapping[str, Any]) -> Iterator[str]:
    """Pieces of one JSON object. A frame is a list of rows; a number that is not finite is null."""
    tables = {name: part for name, part in document.items() if isinstance(part, pd.DataFrame)}
    return json_pieces({**document, **{name: OnePerLine(_rows(t)) for name, t in tables.items()}})


def _rows(table: pd.DataFrame) -> Iterator[Written]:
    for part in _in_parts(flat(table)):
        columns = dict(part.items())  # of two with one name, an object can hold only the last
        starts = [f"{', ' if at else '{'}{dumps(name)}: " for at, name in enumerate(columns)]
        ends = [""] * (len(columns) - 1) + ["}" + NEXT_LINE]
        text = _row_by_row(map(_json_column, columns.values(), starts, ends))
        yield Written(text.removesuffix(NEXT_LINE))


def _json_column(column: pd.Series, start: str, end: str) -> _Column:
    # Equal values may be written differently: 0.0 and −0.0 are, and among objects 1 and True.
    keys = [np.arange(len(column)) if column.dtype == object else column]
    if column.dtype.kind == "f":
        keys.append(np.signbit(column.to_numpy(float, na_value=np.nan)))
    codes, first = distinct(keys)
    return [start + dumps(value) + end for value in column.iloc[first].tolist()], codes


def as_text(table: pd.DataFrame) -> Iterator[str]:
    """Pieces of a table in aligned columns, with four decimals, at any length."""
    columns = []
    for name, column in flat(table).items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        shown = [_shown(value) for value in values] if column.dtype.kind == "f" else values
        texts = [*map(str, shown), str(name)]
        width = max(map(len, texts))
        columns.append((np.array([text.rjust(width) for text in texts], dtype=object), codes))
    yield "  ".join(texts[-1] for texts, _ in columns) + "\n"
    for first in range(0, len(table), _ROWS_AT_ONCE):
        cells = (texts[codes[first : first + _ROWS_AT_ONCE]] for texts, codes in columns)
        yield "\n".join(map("  ".join, zip(*cells, strict=True))) + "\n"


def _shown(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:z.4f}"
