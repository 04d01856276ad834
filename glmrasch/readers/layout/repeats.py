"""Rows that repeat a person, or a person's answer to an item."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import quoted
from glmrasch.readers import words
from glmrasch.readers.doubts import Doubt
from glmrasch.readers.formats.sheet import Chunk
from glmrasch.readers.labels import cleaned_column
from glmrasch.readers.options import spelled

_FIRST = {"attempt": "first"}
_MOST_FACETS = 3


def repeat_doubts(
    chunk: Chunk, keys: Sequence[str], others: Sequence[str], may_number: bool
) -> list[Doubt]:
    """Ask about rows with the same `keys`. One of the `others` may tell them apart."""

    def labels(name: str) -> Array:
        return pd.factorize(cleaned_column(chunk.columns[name]))[0]

    table = pd.DataFrame({name: labels(name) for name in keys})
    repeated = table.duplicated().to_numpy()
    if not repeated.any():
        return []
    at = int(repeated.argmax())
    first = int((table == table.iloc[at]).all(axis=1).argmax())
    what = ", ".join(f"{name} {quoted(chunk.columns[name][at])}" for name in keys)
    found = f"{chunk.row(at)}: {what} is repeated from {chunk.row(first)}."
    n_repeats, n_rows = int(repeated.sum()), len(chunk)
    # A time stamp is no facet.
    levels = {n: codes for n in others if 3 * ((codes := labels(n)).max() + 1) <= 2 * n_rows}

    def left(*names: str) -> int:
        return int(table.assign(**{name: levels[name] for name in names}).duplicated().sum())

    facets: list[str] = []
    possible = [name for name in levels if not (may_number and words.word(name) in words.HOMES)]
    while possible and is_design(left(*facets), n_rows) and len(facets) < _MOST_FACETS:
        facets.append(min(possible, key=lambda name: left(*facets, name)))
        possible.remove(facets[-1])
        if 10 * left(*facets) <= n_repeats:
            given = keys[1:] if may_number else keys[2:]  # after the id, and a long file's item
            more = _FIRST if left(*facets) else {}
            return [_doubt(found, {"facets": ",".join([*given, *facets]), **more}, may_number)]
    if not may_number:
        return [_doubt(found, _FIRST, may_number)]
    if 3 * n_repeats > 2 * n_rows or any(left(name) < n_repeats for name in levels):
        return [_doubt(found, {"id": "none"}, may_number)]
    return [repeated_id(found, keys[0])]


def is_design(n_repeats: int, n_rows: int) -> bool:
    """Whether so many rows repeat that it must be on purpose."""
    return 5 * n_repeats >= n_rows


def repeated_id(found: str, column: str) -> Doubt:
    """Persons may share a name or a time stamp, so only a true id is a reason to drop a row."""
    word = words.word(column)
    is_id = word in words.IDS or word.endswith("id") or word.startswith("email")
    return _doubt(found, _FIRST if is_id else {"id": "none"}, may_number=True)


def _doubt(found: str, likeliest: dict[str, Any], may_number: bool) -> Doubt:
    """The likeliest reading first, and then the options for the others."""
    readings = {
        "facets": ("raters or occasions", "name their column in facets= (--facets)"),
        "attempt": ("attempts of which one counts", f"give {spelled(attempt='first')} or 'last'"),
        "id": ("different persons", f"give {spelled(id='none')}"),
    }
    if not may_number:
        del readings["id"]
    kind = readings.pop(next(iter(likeliest)))[0]
    rest = " ".join(f"For {what}, {way}." for what, way in readings.values())
    more = " A few repeat even so." if len(likeliest) > 1 else ""
    return Doubt(f"{found} The rows may be {kind}.{more} {rest}", likeliest)
