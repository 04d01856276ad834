"""Columns and items, as options name them: by name, by range (Q1:Q20) or by pattern (Q*)."""

import re
from collections.abc import Collection, Sequence
from fnmatch import filter as matching
from itertools import groupby
from typing import Any

from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import as_list

_MOST_COMMAS = 12  # in a name or a range


def chosen(names: Sequence[str], choice: Any, where: str | None, kind: str = "column") -> list[str]:
    """The names that `choice` gives. With no `where` to refuse in, unknown ones are passed over."""
    if choice is None:
        return []
    position = {name.casefold(): at for at, name in enumerate(names)}
    position |= {name: at for at, name in enumerate(names)}

    def find(text: str) -> int | None:
        return position.get(cleaned(text), position.get(cleaned(text).casefold()))

    def run(text: str) -> Sequence[str]:
        """A name or a range. Names may hold colons of their own."""
        cuts = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ":"]
        for first, last in [(text, text), *cuts]:
            if (start := find(first)) is not None and (end := find(last)) is not None:
                return names[min(start, end) : max(start, end) + 1]
        return []

    is_text = isinstance(choice, str)
    parts = choice.split(",") if is_text else [cleaned(part) for part in as_list(choice)]
    found: list[str] = []
    at = 0
    while at < len(parts):
        ends = range(min(at + _MOST_COMMAS * is_text + 1, len(parts)), at, -1)
        end = next((end for end in ends if run(",".join(parts[at:end]))), at + 1)
        text, at = cleaned(",".join(parts[at:end])), end
        # Brackets are common in headers, so they first stand for themselves.
        these = run(text) or matching(names, text.replace("[", "[[]")) or matching(names, text)
        # Half a range has no meaning, even where a name may be absent.
        if not these and (where or any(find(end) is not None for end in text.split(":"))):
            raise RaschError(
                f"{where or 'The table'} has no {kind} {quoted(text)}. It has {listed(names, 20)}."
            )
        found += these
    return list(dict.fromkeys(found))


def natural_order(name: str) -> list[str]:
    """Sorts Q2 before Q10."""
    return [
        part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())
    ]


def runs(names: Sequence[str], some: Collection[str]) -> list[list[str]]:
    """`some` of the names in their order, with each run of three or more as its two ends."""
    found = []
    for is_among, group in groupby(names, set(some).__contains__):
        run = list(group) if is_among else []
        found += [[run[0], run[-1]]] if len(run) > 2 else [[name] for name in run]
    return found


def as_choice(names: Sequence[str], some: Collection[str]) -> str:
    """The text that `chosen` turns into `some`: 'Q1:Q5,Essay'."""
    return ",".join(":".join(run) for run in runs(names, some))


def in_full(names: Sequence[str], some: Collection[str]) -> str:
    """For a note: 'Q1' to 'Q5', 'Essay'."""
    return ", ".join(" to ".join(map(quoted, run)) for run in runs(names, some))
