"""The column that names the persons, and the checks on its ids."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.errors import RaschError, quoted
from glmrasch.readers import words
from glmrasch.readers.formats.sheet import Chunk, Sheet
from glmrasch.readers.labels import cleaned_column
from glmrasch.readers.layout.column import Column
from glmrasch.readers.options import Options, spelled

_NO_ID = spelled(id="none")


def given_id(sheet: Sheet, options: Options) -> str | None:
    declined = options.id is False or (options.id == "none" and "none" not in sheet.names)
    return None if declined else sheet.column(options.id)


def named_id(columns: Collection[Column], sheet: Sheet) -> str | None:
    """The column whose header says that it holds ids, if there is one."""
    columns = [c for c in columns if not c.is_binary or c.distinct_share == 1]
    ids = [c for c in columns if c.word in words.IDS]
    names = [c for c in columns if c.word in words.NAMES]
    likely = [c for c in columns if c.word.endswith("id") and not c.is_binary]
    row_names = [c for c in columns if c.name in sheet.unnamed and c.name in sheet.names[:1]]
    if len(sheet.unnamed) == len(sheet.names):
        row_names = [c for c in row_names if not c.is_binary and c.is_row_number]
    # A repeat in a column of ids must be reported, not stepped around.
    if ids:
        return max(ids, key=lambda column: column.distinct_share).name
    distinct = [c for c in likely + names + row_names if c.distinct_share == 1]
    return next((column.name for column in distinct + names), None)


def likely_id(columns: Collection[Column], sheet: Sheet) -> str | None:
    """The first column that is no item and has, or nearly has, a value for each row."""
    for column in columns:
        is_number = all(cell.replace(".", "", 1).lstrip("-").isdecimal() for cell in column.cells)
        is_measure = is_number and not column.is_whole
        if column.reads_like_covariate or column.word in words.TOTALS or is_measure:
            continue
        is_first = column.name == sheet.names[0]
        if column.distinct_share == 1 or (is_first and column.distinct_share >= 0.9):
            return column.name
    return None


def is_shared(column: str, covariates: Collection[str], head: Chunk) -> bool:
    """Whether different persons share the values of a column, so that it is no id.

    A person entered twice would keep their covariates, and one tested twice would have a
    covariate that tells the occasions apart. Either is refused as a repeated id.
    """
    alone = head.n_distinct(column)
    if alone == len(head):
        return False
    varying = [name for name in covariates if head.n_distinct(name) > 1]
    return bool(varying) and all(alone < head.n_distinct(column, n) < len(head) for n in varying)


def ids_of(chunk: Chunk, column: str, summary_words: Collection[str] = ()) -> Array:
    """A chunk's ids, with none missing and no row of totals at either end."""
    ids = cleaned_column(chunk.columns[column])
    if ids.dtype != object:
        return ids
    for at in (*range(len(ids))[:2], *range(len(ids))[-5:]):
        if words.word(ids[at]) in summary_words:
            raise RaschError(
                f"{chunk.place(at, column)}: {quoted(ids[at])} reads like a row of totals or a "
                f"key, not a person. Leave it out with {spelled(skip=int(chunk.rows[at]))}."
            )
    if not all(ids.tolist()):
        at = int(np.argmax(ids == ""))
        raise RaschError(
            f"{chunk.place(at, column)} is empty. Fill it in, leave the row out with "
            f"{spelled(skip=int(chunk.rows[at]))}, or number the persons with {_NO_ID}."
        )
    return ids


def fingerprints(ids: Array) -> Array:
    """Eight bytes for each id: enough to find repeats in a file that is not kept in memory."""
    if ids.dtype != object:
        return ids.astype(np.int64)
    # Another chunk may hold the same id as an integer, which is its own hash.
    texts = ids.tolist()
    if any(map(str.isdecimal, texts)):
        texts = [int(text) if text.isdecimal() and len(text) < 19 else text for text in texts]
    return np.fromiter(map(hash, texts), np.int64, len(texts))


def check_distinct(prints: list[Array], chunks: Iterator[Chunk], column: str) -> None:
    """Refuse a repeated id. `chunks` reads the file again, and only if `prints` has a repeat."""
    ordered = np.concatenate(prints)
    prints.clear()
    if (ordered[1:] > ordered[:-1]).all():
        return
    ordered.sort()
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeats):
        _refuse_repeat(repeats, chunks, column)


def _refuse_repeat(repeats: Array, chunks: Iterable[Chunk], column: str) -> None:
    first_place: dict[str, str] = {}
    for chunk in chunks:
        ids = ids_of(chunk, column)
        for at in np.flatnonzero(np.isin(fingerprints(ids), repeats)).tolist():
            if (label := str(ids[at])) in first_place:
                raise RaschError(
                    f"{chunk.place(at, column)}: the id {quoted(ids[at])} is repeated from "
                    f"{first_place[label]}. Mend it, leave the row out with "
                    f"{spelled(skip=int(chunk.rows[at]))}, or number the persons with {_NO_ID}. "
                    "If each row is one answer, give item= and response= (--item, --response)."
                )
            first_place[label] = f"{chunk.where}, row {chunk.rows[at]}"
