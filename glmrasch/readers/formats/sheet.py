"""A table in a file, whatever its format: named columns that come in chunks of rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.selection import chosen

CHUNK_CELLS = 8_000_000
_HEAD_CELLS = 100_000


def head_length(width: int) -> int:
    """How many rows decide what each column is."""
    return min(max(_HEAD_CELLS // max(width, 1), 100), 5_000)


@dataclass(frozen=True)
class Chunk:
    where: str  # the file, and the sheet of a workbook
    rows: Array  # their numbers, as an editor or a spreadsheet shows them
    columns: Mapping[str, Array]
    is_transposed: bool = False

    @classmethod
    def joined(cls, chunks: Sequence[Chunk], where: str | None = None) -> Chunk:
        first = chunks[0]
        columns = {
            name: np.concatenate([c.columns[name] for c in chunks]) for name in first.columns
        }
        rows = np.concatenate([chunk.rows for chunk in chunks])
        return cls(where or first.where, rows, columns, first.is_transposed)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Any) -> Chunk:
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Chunk(self.where, self.rows[rows], columns, self.is_transposed)

    def n_distinct(self, *names: str) -> int:
        """The number of different rows in some columns."""
        return len(pd.DataFrame({name: self.columns[name] for name in names}).drop_duplicates())

    def place(self, at: int, column: str) -> str:
        return f"{self.where}, {self.cell(at, column)}"

    def cell(self, at: int, column: str) -> str:
        return f"{self.row(at)}, {'row' if self.is_transposed else 'column'} {quoted(column)}"

    def row(self, at: int) -> str:
        return f"{'column' if self.is_transposed else 'row'} {self.rows[at]}"


@dataclass(frozen=True)
class Sheet:
    where: str
    head: Chunk  # the first rows
    n_rows: int  # an estimate, for text
    # Takes the columns that may be parsed as numbers. Other text stays as it was typed.
    chunks: Callable[[Collection[str]], Iterator[Chunk]]
    unnamed: Collection[str] = ()  # columns with no header, named by their position
    value_labels: Mapping[str, dict[Any, str]] = field(default_factory=dict)
    declared: Mapping[str, Any] = field(default_factory=dict)  # options that the file itself sets
    header_row: int = 0  # the number of the row that was taken for the header of a grid
    index: str | None = None  # the column that holds a frame's unnamed index
    # What a control file adds: the files that it names, and its model as keywords of `Rasch`.
    other_files: Sequence[Path] = ()
    model: Mapping[str, Any] = field(default_factory=dict)
    item_covariates: pd.DataFrame | None = None

    @classmethod
    def whole(cls, chunk: Chunk, **more: Any) -> Sheet:
        head = chunk.take(slice(head_length(len(chunk.columns))))
        return cls(chunk.where, head, len(chunk), lambda _: iter([chunk]), **more)

    @property
    def names(self) -> list[str]:
        return list(self.head.columns)

    @property
    def value_groups(self) -> list[str]:
        """The columns whose values are labelled as groups, such as 0 = male and 1 = female."""
        return [
            name
            for name, labels in self.value_labels.items()
            if any(words.word(str(label)) in words.GROUPS for label in labels.values())
        ]

    def columns(self, choice: Any) -> list[str]:
        return chosen(self.names, choice, self.where)

    def column(self, choice: Any) -> str | None:
        """The one column that an option names, if it is set."""
        found = self.columns(choice)
        if len(found) > 1:
            raise RaschError(f"{self.where}: {choice!r} must name one column, not {listed(found)}.")
        return found[0] if found else None


def distinct_names(names: Iterable[str], place: str) -> list[str]:
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if first.setdefault(name, position) != position:
            raise RaschError(
                f"{place}: the header {quoted(name)} is repeated, in columns {first[name]} and "
                f"{position}. Rename one. If that row is not the header, give the right row's "
                "number with header= (--header), or 0 for none."
            )
    return list(first)
