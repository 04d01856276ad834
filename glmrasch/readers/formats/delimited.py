"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from glmrasch.base.threads import map_ahead
from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes
from glmrasch.readers.formats.blocks import QUOTED, FastParser, blocks
from glmrasch.readers.formats.grid import Grid, Row, kept_rows
from glmrasch.readers.formats.sheet import Chunk, Sheet, head_length
from glmrasch.readers.formats.text import decoded, not_text
from glmrasch.readers.options import Options, spelled

_SAMPLE_BYTES = 1 << 22
_BLOCK_CHARACTERS = 1 << 21
_SEPARATORS = "\t;,|"  # on a tie the first wins: commas between semicolons are decimal
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_WHOLE = re.compile(r"0|[1-9][0-9]{0,14}")
_RESPONSE_STRING = re.compile(r"(?<!\S)[01.]{3,}(?!\S)")


def text_sample(path: Path, options: Options) -> tuple[str, str]:
    """The start of a text file in whole lines, and its encoding."""
    with path.open("rb") as file:
        content = file.read(_SAMPLE_BYTES) + file.readline(sizes.LINE.most)
        if is_cut := bool(file.read(1)):
            content = content[: len(content) // 2 * 2]  # UTF-16 comes in pairs of bytes
    match = decoded(content, path, options.encoding)
    text = str(match).replace("\r\n", "\n").replace("\r", "\n")
    sizes.LINE.check(len(text) // (text.count("\n") + 1))
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return text[: text.rfind("\n") + 1] if is_cut else text, encoding


def open_delimited(path: Path, sample: str, encoding: str, options: Options) -> Sheet:
    lines = [line for line in islice(io.StringIO(sample), 200) if line.strip()]
    with _parsing(path):
        dialect = _dialect(lines, options)
        width = max((line.count(dialect["delimiter"]) for line in lines), default=0)
        rows = list(islice(_rows(sample, dialect, 1), head_length(width)))
    rows = kept_rows(rows, options)
    grid = Grid.find(rows, path.name, options)
    head = grid.chunk(rows)
    if dialect["delimiter"] == " ":
        _check_alignment(lines[-len(head) :], path)
    bytes_each = 2 if encoding.startswith("utf_16") else 1
    n_rows = path.stat().st_size * (sample.count("\n") + 1) // (len(sample) * bytes_each)
    whole = [name for name, cells in head.columns.items() if all(map(_WHOLE.fullmatch, cells))]
    chunks = partial(_chunks, path, encoding, FastParser(grid, dialect, (), whole), options)
    return Sheet(path.name, head, n_rows, chunks, grid.unnamed)


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise not_text(path) from error
    except csv.Error as error:
        raise RaschError(f"{path.name} has a quote that is never closed ({error}).") from error


def _dialect(lines: list[str], options: Options) -> dict[str, Any]:
    bare = [QUOTED.sub("", line) for line in lines]

    def rows_of_one_width(separator: str) -> int:
        widths = Counter(line.count(separator) for line in bare if separator in line)
        return max(widths.values(), default=0)

    if options.separator is None:
        separator = max(_SEPARATORS, key=rows_of_one_width)
        if 3 * rows_of_one_width(separator) <= len(lines):
            separator = " "
    else:
        separator = _SEPARATOR_NAMES.get(options.separator, str(options.separator))
        if len(separator) != 1 or separator in '"\r\n':
            raise RaschError(f"The separator must be one character, not {options.separator!r}.")
    # Other spaces are kept: in a response string they are answers left out.
    spaced = separator == " " or any(f'{separator} "' in line for line in lines)
    return {"delimiter": separator, "skipinitialspace": spaced}


def _rows(text: str, dialect: dict[str, Any], first: int) -> Iterator[Row]:
    lines: Iterator[str] = io.StringIO(text)
    if dialect["delimiter"] == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    # An empty line after the text comes back as a row of its own, unless a quote is still open.
    rows = enumerate(csv.reader(chain(lines, ["\n"]), **dialect), first)
    row = next(rows)
    for following in rows:
        yield row
        row = following
    if row[1]:
        raise csv.Error(f"row {row[0]}")


def _check_alignment(lines: list[str], path: Path) -> None:
    """Refuse response strings that have moved: their blanks would be taken for separators."""
    found = [
        max(_RESPONSE_STRING.finditer(s), key=lambda m: len(m[0]), default=None) for s in lines
    ]
    strings = [match for match in found if match]
    starts = {match.start() for match in strings}
    gaps = {match.start() - len(match.string[: match.start()].rstrip()) for match in strings}
    if len(strings) == len(lines) and len(starts) > 1 and len(gaps) > 1:
        raise RaschError(
            f"{path.name}: the response strings start at different places, so blanks may be "
            f"answers left out. Say where the fields are, as in "
            f"{spelled(positions='id 1-5 responses 7-26')}."
        )


def _chunks(
    path: Path, encoding: str, parser: FastParser, options: Options, numeric: Collection[str]
) -> Iterator[Chunk]:
    parser = replace(parser, numeric=numeric)
    grid, dialect = parser.grid, parser.dialect
    with _parsing(path), path.open(encoding=encoding) as file:
        above = file if dialect["delimiter"] == " " else csv.reader(file, **dialect)
        number = 1 + sum(1 for _ in islice(above, max(grid.first_row - 1, 0)))
        parsed = map_ahead(
            lambda text: (text, parser.columns(text)), blocks(file, _BLOCK_CHARACTERS)
        )
        for block, columns in parsed:
            if columns is None:
                rows = list(_rows(block, dialect, number))
                length = len(rows)
                yield grid.chunk(kept_rows(rows, options))
            else:
                length = len(next(iter(columns.values())))
                yield Chunk(grid.where, np.arange(number, number + length), columns)
            number += length
