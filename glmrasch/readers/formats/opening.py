"""Choose the reader for a file."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from glmrasch.errors import RaschError
from glmrasch.readers.formats import parquet, statistical
from glmrasch.readers.formats.delimited import open_delimited, text_sample
from glmrasch.readers.formats.excel import open_workbook
from glmrasch.readers.formats.fixed import open_fixed
from glmrasch.readers.formats.sheet import Chunk, Sheet
from glmrasch.readers.formats.text import opening
from glmrasch.readers.formats.winsteps import is_control_file, open_winsteps
from glmrasch.readers.options import Options, as_list, row_numbers

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_sheet(path: str | PathLike[str], options: Options) -> tuple[Sheet, Options]:
    """The table in a file, and the options with those that the file itself sets."""
    if not isinstance(path, str | PathLike):
        raise RaschError(f"Give the path of a file, not a {type(path).__name__}.")
    path = Path(path).expanduser()
    with opening(path):
        sheet = _open(path, options)
    skipped = row_numbers("skip", options.skip)

    def kept(chunk: Chunk) -> Chunk:
        return chunk.take(~np.isin(chunk.rows, skipped)) if skipped else chunk

    def chunks(numeric: Collection[str]) -> Iterator[Chunk]:
        with opening(path):
            yield from filter(len, map(kept, sheet.chunks(numeric)))

    head = kept(sheet.head)
    if not len(head):
        raise RaschError(f"{sheet.where} has no rows of responses.")
    merged = {}
    for name, value in sheet.declared.items():
        given = getattr(options, name)
        if name in ("missing", "wrong"):
            merged[name] = value + as_list(given)
        elif given is None:
            merged[name] = value
    return replace(sheet, head=head, chunks=chunks), replace(options, **merged)


def _open(path: Path, options: Options) -> Sheet:
    suffix = path.suffix.lower()
    if path.is_dir():
        return parquet.open_parquet(path)
    if not path.stat().st_size:
        raise RaschError(f"{path.name} is empty.")
    if suffix in parquet.SUFFIXES:
        return parquet.open_parquet(path)
    if suffix in _WORKBOOKS:
        return open_workbook(path, options)
    if suffix in statistical.READERS:
        return statistical.open_statistical(path)
    if suffix in (".gz", ".zip", ".bz2", ".xz"):
        raise RaschError(f"{path.name} is compressed. Unpack it first.")
    if options.positions is not None:
        return open_fixed(path, options)
    sample, encoding = text_sample(path, options)
    if is_control_file(sample):
        return open_winsteps(path, options)
    return open_delimited(path, sample, encoding, options)
