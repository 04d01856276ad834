"""What the name and the first rows of a column look like."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from glmrasch._typing import Array
from glmrasch.readers import words
from glmrasch.readers.coding import MISSING, STRAY, Coding, codings, token
from glmrasch.readers.formats.sheet import Sheet
from glmrasch.readers.labels import tally
from glmrasch.readers.options import Options

_SMALL_SCORES = frozenset(map(str, range(11))) | words.YES | words.NO
_ODD_CELLS = 2  # a slip, or a row of totals, leaves a column what it is


def _is_code(cell: str) -> bool:
    return words.MISSING_CODE.fullmatch(token(cell)) is not None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    head: Array
    coding: Coding
    has_header: bool
    labels_groups: bool  # its value labels are such as male and female

    @classmethod
    def all_of(cls, sheet: Sheet, options: Options) -> dict[str, Column]:
        coded = codings(sheet.names, options, None, value_labels=sheet.value_labels)
        groups = set(sheet.value_groups)
        return {
            name: cls(name, cells, coding, name not in sheet.unnamed, name in groups)
            for (name, cells), coding in zip(sheet.head.columns.items(), coded, strict=True)
        }

    @cached_property
    def word(self) -> str:
        return words.word(self.name)

    @cached_property
    def stem(self) -> str | None:
        return words.stem(self.name) if self.has_header else None

    @cached_property
    def is_known(self) -> bool:
        """Whether it has the name of a covariate, an id or a total."""
        named = self.word in words.IDS or self.word in words.TOTALS
        return named or self.labels_groups or words.names_a_covariate(self.name)

    @cached_property
    def cells(self) -> Counter[str]:
        return tally(self.head)

    @cached_property
    def given(self) -> dict[str, int]:
        """The cells that are not missing, with how often each occurs."""
        return {c: n for c, n in self.cells.items() if self.coding.meaning(token(c)) != MISSING}

    @cached_property
    def strays(self) -> list[str]:
        """The cells that are not responses. Strings such as 000 and 001 are among them."""
        return [
            cell
            for cell in self.given
            if self.coding.meaning(token(cell)) == STRAY or (cell.isdigit() and len(cell) > 2)
        ]

    def _is_mostly(self, cells: list[str]) -> bool:
        """Whether `cells` make half of the column, not counting one repeated mark for a gap."""
        others = [self.given[cell] for cell in self.given.keys() - cells]
        mark = max((count for count in others if count > 1), default=0) if cells else 0
        return sum(self.given[cell] for cell in cells) >= sum(others) - mark

    @cached_property
    def is_responses(self) -> bool:
        """Whether half or more of its cells are responses, and hardly any other is a score."""
        scores = [c for c in self.strays if token(c) in _SMALL_SCORES and not _is_code(c)]
        if sum(self.given[cell] for cell in scores) > min(_ODD_CELLS, len(self.head) // 3):
            return False
        return self.may_be_item and self._is_mostly(list(self.given.keys() - self.strays))

    @cached_property
    def is_small(self) -> bool:
        """Whether half or more of its cells are whole numbers up to 10, codes, or yes and no."""
        return self._is_mostly(
            [cell for cell in self.given if token(cell) in _SMALL_SCORES or _is_code(cell)]
        )

    @cached_property
    def may_be_item(self) -> bool:
        if not self.strays:
            return True
        if any(cell.isdigit() and cell[0] == "0" and len(cell) > 1 for cell in self.given):
            return False  # ids or response strings
        return self.is_small or self._is_mostly(list(self.given.keys() - self.strays))

    @property
    def may_be_strings(self) -> bool:
        n_long = sum(count for cell, count in self.cells.items() if len(cell) > 1)
        return 2 * n_long >= len(self.head) - self.cells[""] and not self.is_row_number

    @property
    def is_binary(self) -> bool:
        tokens = map(token, self.cells)  # lazily, since the first few ids settle it
        return all(code in ("0", "1") or self.coding.meaning(code) == MISSING for code in tokens)

    @property
    def distinct_share(self) -> float:
        """1 if every row has a value of its own."""
        return len(self.cells.keys() - {""}) / len(self.head)

    @property
    def is_whole(self) -> bool:
        return all(token(cell).isdecimal() for cell in self.cells)

    @cached_property
    def is_row_number(self) -> bool:
        n_rows = len(self.head)
        if n_rows < 2 or len(self.cells) < n_rows:
            return False
        runs = ([str(n + first) for n in range(n_rows)] for first in (1, 0)[: 1 + (n_rows > 3)])
        return [token(cell) for cell in self.head.tolist()] in runs
