"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from glmrasch.errors import RaschError
from glmrasch.readers import sizes
from glmrasch.readers.grid import Grid, Row, kept_rows
from glmrasch.readers.options import Options, spelled
from glmrasch.readers.sheet import CHUNK_CELLS, Chunk, Sheet, head_length
from glmrasch.readers.text import decoded, not_text

_SAMPLE_BYTES = 1 << 22
_SEPARATORS = "\t;,|"  # on a tie the first wins: commas between semicolons are decimal
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = re.compile(r'"[^"]*"')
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
        width = max(map(len, csv.reader(lines, **dialect)), default=0)
        rows = list(islice(_rows(sample, dialect, 1), head_length(width)))
    if len(sample) > _SAMPLE_BYTES // 4 and len(rows) > 2:
        rows.pop()  # it may have been cut inside quotes
    rows = kept_rows(rows, options)
    grid = Grid.find(rows, path.name, options)
    head = grid.chunk(rows)
    if dialect["delimiter"] == " ":
        _check_alignment(lines[-len(head) :], path)
    bytes_each = 2 if encoding.startswith("utf_16") else 1
    n_rows = path.stat().st_size * (sample.count("\n") + 1) // (len(sample) * bytes_each)
    chunks = partial(_chunks, path, encoding, dialect, grid, options)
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
    def rows_of_one_width(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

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
    for number, cells in enumerate(csv.reader(lines, **dialect), first):
        if any("\n" in cell and cell.count(dialect["delimiter"]) > 1 for cell in cells[-1:]):
            raise csv.Error(f"row {number}")
        yield number, cells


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


def _blocks(file: TextIO, size: int) -> Iterator[str]:
    """Whole rows of text. A line break inside quotes does not end a row."""
    while block := file.read(size):
        line = file.readline(sizes.LINE.most + 1)
        sizes.LINE.check(len(line))
        parts, quotes = [block, line], '"' in block and block.count('"')
        while (quotes := quotes + parts[-1].count('"')) % 2 and len(parts) < 1_000:
            parts.append(file.readline(sizes.LINE.most))
        yield "".join(parts)


def _chunks(
    path: Path,
    encoding: str,
    dialect: dict[str, Any],
    grid: Grid,
    options: Options,
    numeric: Collection[str],
) -> Iterator[Chunk]:
    with _parsing(path), path.open(encoding=encoding) as file:
        if dialect["delimiter"] == " ":
            number = 1 + sum(1 for _ in islice(file, grid.first_row - 1))
        else:
            number = 1 + sum(1 for _ in islice(csv.reader(file, **dialect), grid.first_row - 1))
        for block in _blocks(file, 2 * CHUNK_CELLS):
            chunk = _regular_chunk(block, number, dialect, grid, numeric)
            if chunk is None:
                rows = list(_rows(block, dialect, number))
                number += len(rows)
                yield grid.chunk(kept_rows(rows, options))
            else:
                number += len(chunk)
                yield chunk


def _regular_chunk(
    block: str, first: int, dialect: dict[str, Any], grid: Grid, numeric: Collection[str]
) -> Chunk | None:
    """The block by pandas' fast parser, unless a row is empty or of another width.

    pandas pads a short row in silence, so the separators are counted.
    """
    separator = dialect["delimiter"]
    empty_row = re.compile(rf'\n[ \t"{re.escape(separator)}]*\n')
    if empty_row.match("\n" + block[: sizes.LINE.most]) or empty_row.search(block):
        return None
    if not block.endswith("\n") and empty_row.search(block[block.rfind("\n") :] + "\n"):
        return None
    if "\0" in block or not separator.isascii() or (separator == " " and "  " in block):
        return None
    content = block.encode()
    numbers = {grid.positions[name] for name in numeric}
    try:
        frame = pd.read_csv(
            io.BytesIO(content),
            header=None,
            dtype={at: object for at in grid.positions.values() if at not in numbers},
            keep_default_na=False,
            na_values={at: ["", "NA", "."] for at in numbers},
            skip_blank_lines=False,
            low_memory=False,
            **dialect,
        )
    except (ValueError, OverflowError):
        return None
    expected = len(frame) * (frame.shape[1] - 1)
    found = np.count_nonzero(np.frombuffer(content, np.uint8) == ord(separator))
    if found != expected and _QUOTED.sub("", block).count(separator) != expected:
        return None
    outside = frame.columns.difference(list(grid.positions.values()))
    if frame.shape[1] <= max(grid.positions.values()) or (frame[outside] != "").any(axis=None):
        return None
    columns = {name: frame[at].to_numpy() for name, at in grid.positions.items()}
    return Chunk(grid.where, np.arange(first, first + len(frame)), columns)
