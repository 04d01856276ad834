"""Rows that repeat a person, or a person's answer to an item."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import quoted
from glmrasch.readers.doubts import Doubt
from glmrasch.readers.formats.sheet import Chunk
from glmrasch.readers.labels import cleaned_column
from glmrasch.readers.options import spelled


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
    left = {}
    for name in others:
        codes = labels(name)
        if 3 * (codes.max() + 1) <= 2 * len(chunk):  # a time stamp is no facet
            left[name] = int(table.assign(**{name: codes}).duplicated().sum())
    facet = min(left, key=left.__getitem__, default=None)
    if facet and 5 * repeated.sum() >= len(chunk) and 10 * left[facet] <= repeated.sum():
        given = keys[1:] if may_number else keys[2:]  # after the id, and the item of a long file
        more = {"attempt": "first"} if left[facet] else {}
        return [_doubt(found, {"facets": ",".join([*given, facet]), **more}, may_number)]
    is_shared = may_number and any(count < repeated.sum() for count in left.values())
    return [_doubt(found, {"id": "none"} if is_shared else {"attempt": "first"}, may_number)]


def late_repeat(found: str) -> Doubt:
    return _doubt(found, {"attempt": "first"}, may_number=True)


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
