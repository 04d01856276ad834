"""Score columns of cells, and explain the first cell that is no response."""

from collections.abc import Sequence

import numpy as np

from glmrasch._typing import Array
from glmrasch.errors import RaschError, quoted
from glmrasch.readers.coding import MISSING, STRAY, Coding, token
from glmrasch.readers.formats.sheet import Chunk
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import spelled


def scored(
    chunk: Chunk,
    names: Sequence[str],
    columns: Sequence[Array],
    keys: Sequence[str | None],
    coding: Coding,
) -> Array:
    """The meanings of the cells in `columns`, as columns × rows."""
    meanings = np.empty((len(columns), len(chunk)), dtype=np.uint8)
    for row, cells, key in zip(meanings, columns, keys, strict=True):
        row[:] = coding.meanings(cells, key)
    if meanings.max() < STRAY:
        return meanings
    stray = meanings == STRAY
    at = int(stray.any(axis=0).argmax())
    column = int(stray[:, at].argmax())
    cell = cleaned(columns[column][at])[:40]
    seen = {token(value) for cells in columns for value in set(cells[:1_000].tolist())}
    if keys[column] is not None:
        fault = f"is not a choice like the key's {quoted(str(keys[column]).upper())}"
    else:
        fault = "is not 0, 1 or missing"
    if "0" not in seen and {"1", "2"} <= seen and keys[column] is None:
        way_out = f"If the categories are 1 and 2, give {spelled(wrong=1, correct=2)}."
    elif stray[:, at].mean() > 0.5 and stray.any(axis=0).sum() <= 3 and len(columns) > 1:
        number = int(chunk.rows[at])
        way_out = (
            f"If the row holds totals or notes, leave it out with {spelled(skip=number)}. "
            f"If it is the header, give {spelled(header=number)}. {_recode(cell)}"
        )
    else:
        way_out = _recode(cell)
        if len(columns) > 1 and names[column] in chunk.columns:
            way_out += f" If the column is no item, give {spelled(covariates=names[column])}."
        if keys[column] is None and stray.mean() > 0.2:
            way_out += " Score choices with key= (--key)."
    raise RaschError(f"{chunk.place(at, names[column])}: {quoted(cell)} {fault}. {way_out}")


def _recode(cell: str) -> str:
    code = int(cell) if cell.isascii() and cell.removeprefix("-").isdecimal() else cell
    return (
        f"If it means not answered, give {spelled(missing=code)}; "
        f"if it counts as wrong, {spelled(wrong=code)}."
    )


def as_numbers(meanings: Array) -> Array:
    """0, 1 and NaN."""
    if meanings.max() < MISSING:
        return meanings
    numbers = meanings.astype(np.float32)
    numbers[meanings == MISSING] = np.nan
    return numbers
