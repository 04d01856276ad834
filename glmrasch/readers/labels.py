"""Cells as labels and covariates, and the guard that keeps a label from becoming a formula."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import quoted

MISSING_MARKS = frozenset({"", ".", "na", "n/a", "nan", "null", "#n/a", "#null!", "<na>"})

# Leading apostrophes are part of the pattern, so that guarding can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.I)
_AS_FLOAT = re.compile(r"(0|[1-9]\d{0,13})\.0+|\d(\.\d+)?e\+0?\d", re.ASCII | re.I)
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
    text = unicodedata.normalize("NFC", cell.strip()).replace("\N{NO-BREAK SPACE}", " ")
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


def tally(cells: Array) -> Counter[str]:
    """The cells as text, with how often each occurs."""
    pairs: Iterable[tuple[Any, int]]
    if cells.dtype.kind in "OU":
        pairs = Counter(cells.tolist()).items()
    else:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        pairs = zip(distinct, np.bincount(codes).tolist(), strict=True)
    counts: Counter[str] = Counter()
    for cell, count in pairs:
        counts[cleaned(cell)] += count
    return counts


def as_labels(texts: Array) -> pd.Index:
    """Integers if that loses nothing, and otherwise text: 007 is not 7."""
    if texts.dtype.kind in "iu":
        return pd.Index(texts.astype(np.int64) if texts.dtype.itemsize < 8 else texts)
    values = texts.tolist()
    if values and _AS_FLOAT.fullmatch(values[0]):
        values = [cleaned(float(text)) if _AS_FLOAT.fullmatch(text) else text for text in values]
    try:
        numbers = np.fromiter(map(int, values), np.int64, len(values))
    except (ValueError, OverflowError):
        return pd.Index(texts)
    digits = np.searchsorted(_POWERS_OF_TEN, numbers, side="right") + 1
    return pd.Index(numbers if digits.sum() == len("".join(values)) else texts)


def folded(label: str) -> str:
    """What the ways of typing one word share: 'Male', 'male' and 'MALE.' are all 'male'."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def as_covariate(cells: Array, value_labels: dict[Any, str] | None = None) -> Any:
    """Numbers if every cell is one, and otherwise text."""
    if cells.dtype != object and not value_labels:
        return cells
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = [cleaned(value) for value in distinct]
    frequencies = np.bincount(codes).tolist()
    by_frequency = [text for _, text in sorted(zip(frequencies, texts, strict=True), reverse=True)]
    given = [text for text in by_frequency if text.casefold() not in MISSING_MARKS]
    names = {cleaned(value): label for value, label in (value_labels or {}).items()}
    values: dict[str, Any]
    if names and all(text in names for text in given):
        values = names
    elif _are_numbers([folded(text) for text in given]):
        values = {text: _as_number(folded(text)) for text in given}
    else:
        values = _one_spelling(given)
    column = pd.Series([values.get(text, np.nan) for text in texts], dtype=object)
    return column.infer_objects().array.take(codes)


def _as_number(text: str) -> float:
    number = float(text.replace(",", "."))
    return int(text) if text.isdecimal() else int(number) if number.is_integer() else number


def _one_spelling(texts: list[str]) -> dict[str, str]:
    """Each word in the first of its spellings. Short codes such as a and A stay apart."""
    first: dict[str, str] = {}
    usual = {t: first.setdefault(folded(t), t) if len(t) > 2 else t for t in texts}
    if changed := [text for text in texts if usual[text] != text]:
        changes = ", ".join(f"{quoted(text)} as {quoted(usual[text])}" for text in changed[:8])
        logging.getLogger("glmrasch").info("In a covariate, read %s.", changes)
    return usual


def _are_numbers(texts: list[str]) -> bool:
    """Whether all are numbers. 1,234 is one only if another cell shows a decimal comma."""
    with_comma = [text for text in texts if "," in text]
    if with_comma and all(map(_THOUSANDS.fullmatch, with_comma)):
        return False
    return all(map(_NUMBER.fullmatch, texts))
