"""SPSS and Stata files. The missing values that they declare are not answered."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from glmrasch.base.extras import library
from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes
from glmrasch.readers.formats.sheet import CHUNK_CELLS, Chunk, Sheet, head_length

READERS = {".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por", ".dta": "read_dta"}


def open_statistical(path: Path) -> Sheet:
    readstat = library("pyreadstat", "spss", f"Reading {path.name}")

    def load(**part: Any) -> tuple[Any, Any]:
        try:
            return getattr(readstat, READERS[path.suffix.lower()])(str(path), **part)
        except (readstat.ReadstatError, readstat.PyreadstatError, UnicodeError) as error:
            raise RaschError(f"{path.name} is not an SPSS or Stata file: {error}.") from error

    def rows(first: int, length: int) -> Chunk:
        frame, _ = load(row_offset=first, row_limit=length)
        columns = {str(name): column.to_numpy() for name, column in frame.items()}
        return Chunk(path.name, np.arange(len(frame)) + first + 1, columns)

    metadata = load(metadataonly=True)[1]
    width = len(metadata.column_names)
    sizes.COLUMNS.check(width)

    def chunks(_: Collection[str]) -> Iterator[Chunk]:
        first, length = 0, CHUNK_CELLS // width
        while len(chunk := rows(first, length)):
            yield chunk
            if len(chunk) < length:
                return
            first += length

    head = rows(0, head_length(width))
    if not len(head):
        raise RaschError(f"{path.name} has no rows of responses.")
    n_rows = metadata.number_rows or len(head)
    return Sheet(path.name, head, n_rows, chunks, value_labels=metadata.variable_value_labels)
