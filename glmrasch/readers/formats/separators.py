"""Lines of text → rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from glmrasch.errors import RaschError

QUOTED = re.compile(r'"[^"]*"')
SEPARATORS = "\t;,|"  # on a tie the first wins: commas between semicolons are decimal
_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def dialect_of(lines: Sequence[str], given: Any = None) -> dict[str, Any]:
    """The keywords of `csv.reader`. The separator is the one that gives most rows one width."""
    bare = [QUOTED.sub("", line) for line in lines]

    def rows_of_one_width(separator: str) -> int:
        widths = Counter(line.count(separator) for line in bare if separator in line)
        return max(widths.values(), default=0)

    if given is None:
        separator = max(SEPARATORS, key=rows_of_one_width)
        if 3 * rows_of_one_width(separator) <= len(lines):
            separator = " "
    else:
        separator = _NAMES.get(given, str(given))
        if len(separator) != 1 or separator in '"\r\n':
            raise RaschError(f"The separator must be one character, not {given!r}.")
    # Other spaces are kept: in a response string they are answers left out.
    spaced = separator == " " or any(f'{separator} "' in line for line in lines)
    return {"delimiter": separator, "skipinitialspace": spaced}


def split_rows(
    lines: Iterable[str], dialect: dict[str, Any], where: str, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells."""
    if dialect["delimiter"] == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    # An empty line after the text comes back as a row of its own, unless a quote is still open.
    rows = enumerate(csv.reader(chain(lines, ["\n"]), **dialect), first)
    try:
        row = next(rows)
        for following in rows:
            yield row
            row = following
        if row[1]:
            raise csv.Error(f"row {row[0]}")
    except csv.Error as error:
        raise RaschError(f"{where} has a quote that is never closed ({error}).") from error
