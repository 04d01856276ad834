"""What a cross-check found."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from glmrasch.base.summary import Summarised, Summary

_PERSONS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class CrossCheck(Summarised):
    """What `crosscheck` returns. It is true when the output agrees."""

    agrees: bool
    method: str | None  # the family of their estimator, where the numbers show it
    explanation: str
    slope: float  # theirs = offset + slope × ours; NaN where no estimator is identified
    offset: float
    rivals: tuple[str, ...]  # other estimators that fit as well
    faults: tuple[Hashable, ...]  # the items at fault
    source: str
    _items: pd.DataFrame
    _persons: pd.DataFrame | None

    @property
    def items(self) -> pd.DataFrame:
        """By item: their label and number, that number on our scale, ours, and the gap.

        It has no rows when only persons were checked.
        """
        return self._items.copy()

    @property
    def persons(self) -> pd.DataFrame | None:
        """As `items`, when persons were checked."""
        return None if self._persons is None else self._persons.copy()

    def summary(self) -> Summary:
        facts = {
            "Output": self.source,
            "Verdict": self._verdict,
            "Estimator": self.method.upper() if self.method else "not identified",
        }
        tables = {"Items": self._items.dropna(axis=1, how="all")} if len(self._items) else {}
        if self._persons is not None and not self._persons["agrees"].all():
            at_fault = self._persons[~self._persons["agrees"]].dropna(axis=1, how="all")
            shown = at_fault.head(_PERSONS_SHOWN)
            tables[f"Persons at fault ({len(shown):,} of {len(at_fault):,})"] = shown
        return Summary.of("Cross-check", facts, tables, self.explanation.split("\n"))

    @property
    def _verdict(self) -> str:
        return "agrees" if self.agrees else "disagrees"

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        method = f", {self.method.upper()}" if self.method else ""
        return f"<CrossCheck: {self._verdict}{method}; see .explanation and .summary()>"
