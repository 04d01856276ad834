"""What the first rows of a column look like."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from glmrasch.readers import words
from glmrasch.readers.coding import CORRECT, MISSING, STRAY, WRONG, Coding, codings, token
from glmrasch.readers.formats.sheet import Sheet
from glmrasch.readers.layout.strays import tally
from glmrasch.readers.options import Options


@dataclass(frozen=True)
class Column:
    name: str
    cells: Counter[str]  # as text, with how often each occurs
    coding: Coding

    @classmethod
    def all_of(cls, sheet: Sheet, options: Options) -> dict[str, Column]:
        coded = codings(sheet.names, options, None, value_labels=sheet.value_labels)
        return {
            name: cls(name, tally(cells), coding)
            for (name, cells), coding in zip(sheet.head.columns.items(), coded, strict=True)
        }

    @cached_property
    def word(self) -> str:
        return words.word(self.name)

    @cached_property
    def reads_like_covariate(self) -> bool:
        return words.names_a_covariate(self.name)

    @cached_property
    def meanings(self) -> dict[str, int]:
        """The meaning of each distinct cell that is not missing."""
        meanings = {cell: self.coding.meaning(token(cell)) for cell in self.cells}
        return {cell: meaning for cell, meaning in meanings.items() if meaning != MISSING}

    @cached_property
    def strays(self) -> list[str]:
        return [cell for cell, meaning in self.meanings.items() if meaning == STRAY]

    @property
    def is_binary(self) -> bool:
        """Whether every cell is a response. Strings such as 000 and 001 are not."""
        return not self.strays and not any(c.isdigit() and len(c) > 2 for c in self.meanings)

    @property
    def has_both(self) -> bool:
        return {WRONG, CORRECT} <= set(self.meanings.values())

    @property
    def binary_share(self) -> float:
        answered = sum(self.cells[cell] for cell in self.meanings)
        return 1 - sum(self.cells[cell] for cell in self.strays) / answered if answered else 1.0

    @property
    def distinct_share(self) -> float:
        """1 if every row has a value of its own."""
        return len(self.cells.keys() - {""}) / self.cells.total()

    @property
    def is_whole(self) -> bool:
        return all(token(cell).isdecimal() for cell in self.cells)

    @property
    def is_row_number(self) -> bool:
        n_rows = self.cells.total()
        runs = (
            {str(n + first) for n in range(n_rows)} for first in ((1, 0) if n_rows > 3 else (1,))
        )
        return n_rows > 1 and {token(cell) for cell in self.cells} in runs
