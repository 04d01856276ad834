"""Cells as labels and covariates, and the guard that keeps a label from becoming a formula."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array

MISSING_MARKS = frozenset({"", ".", "na", "n/a", "nan", "null", "#n/a", "#null!", "<na>"})

# Leading apostrophes are part of the pattern, so that guarding can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.I)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_POWERS_OF_TEN = 10 ** np.arange(1, 19)


def guarded(label: str) -> str:
    """The label with an apostrophe in front if a spreadsheet would take it for a formula."""
    return "'" + label if _FORMULA.match(label) else label


def cleaned(cell: Any) -> str:
    """A cell as text, without its guard and padding, and with its accents composed."""
    if not isinstance(cell, str):
        if isinstance(cell, float | np.floating) and cell.is_integer():
            return str(int(cell))
        return "" if pd.isna(cell) is True else str(cell)
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def cleaned_column(cells: Array) -> Array:
    """`cleaned` for every cell, at no cost where none needs it. Integers stay integers."""
    if cells.dtype.kind in "iu":
        return cells
    values = cells.tolist() if cells.dtype.kind != "M" else list(cells)
    try:
        joined = "".join(values)
    except TypeError:
        joined = " "
    if joined.isascii() and not any(mark in joined for mark in " '\t\n"):
        return cells.astype(object, copy=False)
    return np.array([cleaned(value) for value in values], dtype=object)


def as_labels(texts: Array) -> pd.Index:
    """Integers if that loses nothing, and otherwise text: 007 is not 7."""
    if texts.dtype.kind in "iu":
        return pd.Index(texts.astype(np.int64) if texts.dtype.itemsize < 8 else texts)
    values = texts.tolist()
    if values and values[0].endswith(".0"):
        values = [text.removesuffix(".0") for text in values]
    try:
        numbers = np.fromiter(map(int, values), np.int64, len(values))
    except (ValueError, OverflowError):
        return pd.Index(texts)
    digits = np.searchsorted(_POWERS_OF_TEN, numbers, side="right") + 1
    return pd.Index(numbers if digits.sum() == len("".join(values)) else texts)


def as_covariate(cells: Array, value_labels: dict[Any, str] | None = None) -> Any:
    """Numbers if every cell is one, and otherwise text."""
    if cells.dtype != object and not value_labels:
        return cells
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = [cleaned(value) for value in distinct]
    given = [text for text in texts if text.casefold() not in MISSING_MARKS]
    names = {cleaned(value): label for value, label in (value_labels or {}).items()}
    values = pd.Series([None if t.casefold() in MISSING_MARKS else t for t in texts], dtype=object)
    if names and all(text in names for text in given):
        values = values.map(names)
    elif _are_numbers(given):
        values = pd.to_numeric(values.map(lambda text: text and text.replace(",", ".")))
    return values.infer_objects().array.take(codes)


def _are_numbers(texts: list[str]) -> bool:
    """Whether all are numbers. 1,234 is one only if another cell shows a decimal comma."""
    with_comma = [text for text in texts if "," in text]
    if with_comma and all(map(_THOUSANDS.fullmatch, with_comma)):
        return False
    return all(map(_NUMBER.fullmatch, texts))
