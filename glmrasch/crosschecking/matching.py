"""Which of their rows is which of our items or persons."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError, counted, listed, quoted
from glmrasch.readers.labels import cleaned
from glmrasch.readers.programs.output import Output, Printed
from glmrasch.readers.words import word

_NUMBERED = re.compile(r"(\D*)(\d{1,9})(\D*)")
_MADE_UP = re.compile(r"([PV]?)([01])")  # the first of the names that programs give to bare rows
_NO_ITEMS = ("intercept", "const", "")


@dataclass(frozen=True, eq=False)
class Matching:
    rows: Array  # for each of ours, their row or −1
    how: str
    foreign: tuple[str, ...] = ()  # their labels that are none of ours
    ignored: tuple[str, ...] = ()  # their rows for other terms of a regression

    @property
    def found(self) -> Array:
        return self.rows >= 0

    def take(self, values: Array, fill: object = np.nan) -> Array:
        return np.where(self.found, values[self.rows], np.array(fill))

    def printed(self, numbers: Printed) -> Printed:
        return Printed(self.take(numbers.values), self.take(numbers.rounding, 0.0))


def matchings(output: Output, labels: pd.Index, estimable: Array) -> list[Matching]:
    """The ways to match, the likeliest first. Only bare rows leave more than one."""
    theirs, ours = list(output.labels), [cleaned(str(label)) for label in labels]
    best, is_bare = None, _only_counts(theirs)
    for rule in (_same,) if is_bare and len(theirs) == len(ours) else _RULES:
        found = rule(theirs, ours)
        if found and (best is None or found.found.sum() > best.found.sum()):
            best = found
        if best and best.found.sum() == min(len(theirs), len(ours)):
            break
    ways = [best] if best and best.found.any() else []
    is_whole = bool(best and ways and not best.foreign)
    if is_bare or (_only_counts(ours) and not is_whole):
        by_position = list(_by_position(len(theirs), estimable))
        ways = ways + by_position if is_whole else by_position or ways
    if not ways:
        raise RaschError(
            f"None of the {counted(len(theirs), 'label')} in {output.source} is one of the data's "
            f"{counted(len(ours), str(labels.name))}. The output has {listed(theirs, 3)}, and the "
            f"data have {listed(ours, 3)}. Give both the same labels."
        )
    return list({way.rows.tobytes(): way for way in reversed(ways)}.values())[::-1]


def _only_counts(labels: list[str]) -> bool:
    first = _MADE_UP.fullmatch(labels[0])
    return first is not None and all(
        label == f"{first[1]}{number}" for number, label in enumerate(labels, int(first[2]))
    )


def _by_position(count: int, estimable: Array) -> Iterator[Matching]:
    kept = np.flatnonzero(estimable)
    for ours, which in (
        (np.arange(len(estimable)), ""),
        (kept, ", passing over those with no finite estimate"),
        (kept[1:], ", from the second on"),
        (kept[:-1], ", up to the last but one"),
    ):
        if len(ours) == count:
            rows = np.full(len(estimable), -1)
            rows[ours] = np.arange(count)
            yield Matching(rows, f"by position{which}, for want of labels")


def _by_keys(
    theirs: list[str], keys: Sequence[object], our_keys: Sequence[object], how: str
) -> Matching | None:
    """A key of None is a row for another term. A second row for one key is foreign."""
    position = {key: at for at, key in enumerate(our_keys)}
    if len(position) < len(our_keys):
        return None
    rows, foreign, ignored = np.full(len(our_keys), -1), [], []
    for row, (label, key) in enumerate(zip(theirs, keys, strict=True)):
        if key in position and rows[position[key]] < 0:
            rows[position[key]] = row
        elif key is None or word(label) in _NO_ITEMS:
            ignored.append(label)
        else:
            foreign.append(label)
    return Matching(rows, how, tuple(foreign), tuple(ignored))


def _same(theirs: list[str], ours: list[str]) -> Matching | None:
    return _by_keys(theirs, theirs, ours, "by label")


def _folded(theirs: list[str], ours: list[str]) -> Matching | None:
    """R turns spaces and dashes into full stops."""
    how = "by label, without case and punctuation"
    return _by_keys(theirs, list(map(word, theirs)), list(map(word, ours)), how)


def _prefixed(theirs: list[str], ours: list[str]) -> Matching | None:
    """As in 'beta I1', 'itemI1' and 'C(item)[T.I1]'. The prefix is found, not listed."""
    our_words = list(map(word, ours))
    # Labels such as 1.11 and 11.1 differ only in their punctuation.
    key = word if len(set(our_words)) == len(ours) else lambda label: label.removesuffix("]")
    keys, known = list(map(key, theirs)), set(map(key, ours))
    prefixes = Counter(k[:cut] for k in keys for cut in range(1, len(k[:60])) if k[cut:] in known)
    for prefix, _ in prefixes.most_common(1):
        rests = [k.removeprefix(prefix) if k.startswith(prefix) else None for k in keys]
        # R prefixes only the names that start with a digit.
        rests = [
            k if k in known and r not in known else r for k, r in zip(keys, rests, strict=True)
        ]
        example = next(label for label, rest in zip(theirs, rests, strict=True) if rest in known)
        how = f"by label, after a prefix as in {quoted(_masked(example, ours))}"
        return _by_keys(theirs, rests, list(map(key, ours)), how)
    return None


def _masked(example: str, ours: list[str]) -> str:
    inner = max((label for label in ours if label in example), key=len, default="")
    return "…".join(example.rsplit(inner, 1)) if inner else example


def _first_word(theirs: list[str], ours: list[str]) -> Matching | None:
    """A Winsteps label often goes on with covariates."""
    firsts = [label.split()[0] if label else "" for label in theirs]
    return _by_keys(theirs, firsts, ours, "by the first word of their labels")


def _numbered(theirs: list[str], ours: list[str]) -> Matching | None:
    """One stem and a number on each side, as in 'I1' and 'Item 1'."""
    if not (mine := _numbers(ours)) or not (other := _numbers(theirs)):
        return None
    # The columns of an array count from 0, and R's names for them from 1.
    shift = ours == [str(number) for number in range(len(ours))] and 0 not in other[1]
    how = f"by the numbers in their labels, {quoted(other[0])} there and {quoted(mine[0])} here"
    return _by_keys(theirs, other[1], [number + shift for number in mine[1]], how)


def _numbers(labels: list[str]) -> tuple[str, list[int]] | None:
    parts = [found for label in labels if (found := _NUMBERED.fullmatch(label))]
    stems = {f"{part[1]}#{part[3]}" for part in parts}
    if len(parts) < len(labels) or len(stems) > 1:
        return None
    return stems.pop(), [int(part[2]) for part in parts]


_RULES: tuple[Callable[[list[str], list[str]], Matching | None], ...] = (
    _same,
    _folded,
    _prefixed,
    _first_word,
    _numbered,
)
