"""What a cell means: wrong, correct, not answered, or none of these."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError, counted, listed
from glmrasch.readers.labels import MISSING_MARKS, cleaned
from glmrasch.readers.options import Options, as_list

WRONG, CORRECT, MISSING, STRAY = range(4)


def token(cell: Any) -> str:
    """One spelling for each value: `1,0`, ` 1`, `TRUE` and 1.0 are all '1'."""
    return _token(cell if isinstance(cell, str) else cleaned(cell))


@lru_cache(maxsize=1024)
def _token(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return {"true": "1", "false": "0"}.get(text, text)
    return str(int(number)) if number.is_integer() and "_" not in text else text


@dataclass(frozen=True)
class Coding:
    """The codes that the options name, over the defaults of 0, 1 and the usual missing marks."""

    named: Mapping[str, int]
    defaults: Mapping[str, int]

    @classmethod
    def of(cls, options: Options) -> Coding:
        named: dict[str, int] = {}
        given = {WRONG: options.wrong, CORRECT: options.correct, MISSING: options.missing}
        for meaning, codes in given.items():
            for code in as_list(codes):
                if named.setdefault(token(code), meaning) != meaning:
                    raise RaschError(f"The code {code!r} is given two meanings.")
        defaults = {"0": WRONG, "1": CORRECT}
        if options.correct is not None:
            defaults = {"0": WRONG} if options.wrong is None else {}
        return cls(named, defaults)

    def meaning(self, code: str, key: str | None = None) -> int:
        """The meaning of a token. Under a `key`, any other choice of its kind is wrong."""
        if code in self.named:
            return self.named[code]
        if code in MISSING_MARKS:
            return MISSING
        if key is None:
            return self.defaults.get(code, STRAY)
        if code == key:
            return CORRECT
        same_kind = code.isdigit() == key.isdigit() and code[0].isalnum()
        is_word = len(key) > 1 and not key.isdigit()
        return WRONG if same_kind and (len(code) <= len(key) or is_word) else STRAY

    @property
    def keeps_missing_marks(self) -> bool:
        """Whether a reader may turn `NA`, `.` and an empty cell alike into NaN."""
        return all(self.named.get(mark, MISSING) == MISSING for mark in MISSING_MARKS)

    def meanings(self, cells: Array, key: str | None = None) -> Array:
        """The meaning of each cell, as small integers."""
        if key is None and [self.meaning(code) for code in ("0", "1", "")] == [0, 1, MISSING]:
            plain = _plain_meanings(cells)
            if plain is not None:
                return plain
        distinct: Any
        if cells.dtype == "U1":
            codes, points = pd.factorize(cells.view(np.uint32))
            distinct = [chr(point).strip("\0") for point in points]
        else:
            codes, distinct = pd.factorize(
                cells.astype(object) if cells.dtype.kind == "U" else cells
            )
        table = [self.meaning(token(value), key) for value in (*distinct, "")]
        return np.array(table, dtype=np.uint8)[codes]


def _plain_meanings(cells: Array) -> Array | None:
    """The short way for numbers that are all 0, 1 or NaN."""
    if cells.dtype.kind in "biu":
        return cells if cells.view(f"u{cells.itemsize}").max(initial=0) <= 1 else None
    if cells.dtype.kind != "f":
        return None
    meanings = (cells != cells).view(np.uint8)
    meanings += meanings
    meanings += (cells == 1).view(np.uint8)
    is_plain = np.count_nonzero(meanings) + np.count_nonzero(cells == 0) == len(cells)
    return meanings if is_plain else None


def key_entries(key: Any) -> list[Any]:
    """The right choices in order, from 'BADC', 'B,A,D,C', a sequence or a mapping."""
    if isinstance(key, Mapping | pd.Series):
        return [choice for _, choice in key.items()]
    if isinstance(key, str | int) and "," not in str(key):
        return list("".join(str(key).split()))
    return as_list(key)


def keys_for(items: Sequence[str], key: Any) -> list[str | None]:
    """The token of the right choice for each item, or None for each if there is no key."""
    if key is None:
        return [None] * len(items)
    entries = key_entries(key)
    if isinstance(key, Mapping | pd.Series):
        by_item = {cleaned(item): choice for item, choice in key.items()}
        entries = [by_item.get(item) for item in items]
    elif len(entries) != len(items):
        raise RaschError(
            f"The key has {counted(len(entries), 'choice')} for {counted(len(items), 'item')} "
            f"({listed(items)}). Correct the key, or name the items with items= (--items)."
        )
    tokens: list[str | None] = [token(entry) for entry in entries]
    if keyless := [i for i, t in zip(items, tokens, strict=True) if t in MISSING_MARKS]:
        raise RaschError(f"The key has no choice for {listed(keyless)}.")
    return tokens
