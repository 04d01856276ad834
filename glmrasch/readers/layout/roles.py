"""Decide what each column of a wide table is, and refuse where a wrong guess would matter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.coding import CORRECT, Coding, codings, key_entries, keys_for, token
from glmrasch.readers.formats import strings
from glmrasch.readers.formats.sheet import Sheet
from glmrasch.readers.labels import cleaned
from glmrasch.readers.layout.column import Column
from glmrasch.readers.layout.persons import given_id, is_shared, likely_id, named_id
from glmrasch.readers.options import Options, spelled

Columns = dict[str, Column]


@dataclass(frozen=True)
class Roles:
    id: str | None
    items: list[str]
    covariates: list[str]
    codings: list[Coding]  # by item
    key_row: int | None
    count: str | None
    strings: str | None
    span: slice  # of the responses in a string


def find_roles(sheet: Sheet, options: Options, profiles: Columns) -> Roles:
    person, count = given_id(sheet, options), sheet.column(options.count)
    string_column, items = sheet.column(options.strings), sheet.columns(options.items)
    settled = {person, count, string_column, *sheet.columns(options.covariates)}
    items = [name for name in items if name not in settled]
    free = {name: p for name, p in profiles.items() if name not in settled.union(items)}
    if options.id is None and (person := named_id(free.values(), sheet)):
        del free[person]
    key, key_row = options.key, _key_row(sheet, person)
    has_key = key is not None or key_row is not None
    if options.count is None and (count := _count_column(free, person, sheet)):
        del free[count]

    if options.items is None and string_column is None:
        items = _keyed_items(free, key, key_row, sheet) if has_key else _items(free, sheet)
        if len(items) < 2:
            string_column = _string_column(free, key, key_row, sheet, options)
        if string_column is None:
            _check_items(items, free, sheet)
    if key is None and key_row is not None:
        row = [cleaned(sheet.head.columns[name][0]) for name in items]
        key = cleaned(sheet.head.columns[string_column][0]) if string_column else row

    span = strings.span(sheet.head.columns[string_column]) if string_column else slice(0)
    if string_column:
        items = []
    free = {name: p for name, p in free.items() if name not in {string_column, *items}}
    if options.id is None and person is None and count is None:
        if options.count is None:
            _check_no_counts(free, [string_column] if string_column else items, span, sheet)
        person = likely_id(free.values(), sheet)
    if options.items is None and not has_key:
        _check_no_total(free, items, sheet)

    others = [name for name in sheet.names if name not in {person, count, string_column, *items}]
    if options.id is None and person and is_shared(person, others, sheet.head):
        person = None
    taken = {person, count, string_column, *items}
    row_names = [name for name in sheet.unnamed if profiles[name].is_row_number]
    covariates = [name for name in sheet.names if name not in taken.union(row_names)]
    items = items or [f"I{number + 1}" for number in range(span.stop - span.start)]
    if not items:
        raise RaschError(f"{sheet.where} has no items.")
    key_number = None if key_row is None else int(sheet.head.rows[key_row])
    keys = codings(items, options, sheet.where, keys_for(items, key), sheet.value_labels)
    return Roles(person, items, covariates, keys, key_number, count, string_column, span)


def _key_row(sheet: Sheet, person: str | None) -> int | None:
    """0 if the first row is labelled as the answer key."""
    label = cleaned(sheet.head.columns[person or sheet.names[0]][0])
    return 0 if words.word(label) in words.KEY_ROWS else None


def _count_column(free: Columns, person: str | None, sheet: Sheet) -> str | None:
    """The column that says how many persons gave each pattern."""
    found = [p for p in free.values() if p.word in words.COUNTS | words.WEIGHTS and p.is_whole]
    found = [p for p in found if not p.is_binary or len(p.word) > 1]
    if not found:
        return None
    name = found[0].name
    has_ids = person is not None and person not in sheet.unnamed
    if has_ids and found[0].word in words.WEIGHTS:
        return None
    others = [other for other in free if other != name]
    if has_ids or len(found) > 1 or found[0].word in words.WEIGHTS or _repeats(others, sheet):
        raise _may_be_counts(name, sheet)
    return name


def _repeats(names: list[str], sheet: Sheet) -> bool:
    return sheet.head.n_distinct(*names) < len(sheet.head)


def _may_be_counts(name: str, sheet: Sheet) -> RaschError:
    return RaschError(
        f"{sheet.where}: the column {quoted(name)} may count the persons who gave each pattern. "
        f"Settle it with {spelled(count=name)} or {spelled(covariates=name)}."
    )


def _check_no_counts(free: Columns, columns: list[str], span: slice, sheet: Sheet) -> None:
    """Persons repeat each other's patterns. A list of most patterns, each once, is a table."""
    n_items = span.stop - (span.start or 0) or len(columns)
    if len(sheet.head) < max(2 ** min(n_items, 30) // 2, 4) or _repeats(columns, sheet):
        return
    for column in free.values():
        if column.is_whole and not column.is_row_number and not column.reads_like_covariate:
            raise _may_be_counts(column.name, sheet)


def _items(free: Columns, sheet: Sheet) -> list[str]:
    """The columns of responses, with those that only a few cells keep from being so.

    The latter are refused when they are scored, at their first bad cell.
    """
    binary = [p for p in free.values() if p.is_binary]
    names = [p.name for p in binary]
    # An empty column may be an item of a later booklet, unless its name says otherwise.
    binary = [
        p for p in binary if p.meanings or not (_is_covariate(p) or _stands_apart(p.name, names))
    ]
    items = {p.name for p in binary} | {p.name for p in free.values() if _is_spoilt(p)}
    stems = {words.stem(name) for name in items if name not in sheet.unnamed} - {None}
    places = [at for at, name in enumerate(free) if name in items] or [0]
    for at, column in enumerate(free.values()):
        is_between = places[0] < at < places[-1] and column.binary_share > 0
        is_between &= not _is_covariate(column) and column.word not in words.TOTALS
        if is_between or (column.name not in sheet.unnamed and words.stem(column.name) in stems):
            items.add(column.name)
    return [name for name in free if name in items]


def _is_covariate(column: Column) -> bool:
    return column.reads_like_covariate or column.word in words.IDS


def _is_spoilt(column: Column) -> bool:
    """Whether a column looks like responses with some bad cells."""
    if not column.strays or column.is_row_number or column.word in words.TOTALS:
        return False
    if any(len(cell) > 2 and cell.isdigit() and cell[0] == "0" for cell in column.meanings):
        return False
    if _is_covariate(column):
        return column.has_both and column.binary_share >= 0.5
    few_strays = len(column.strays) <= (4 if column.has_both else 2)
    is_small = sum(n for c, n in column.cells.items() if len(token(c)) == 1 and token(c).isdigit())
    if 2 * is_small > column.cells.total() and words.stem(column.name):
        return True
    return column.binary_share >= 0.5 or (column.binary_share > 0 and few_strays)


def _keyed_items(free: Columns, key: Any, key_row: int | None, sheet: Sheet) -> list[str]:
    """The columns of choices."""
    if isinstance(key, Mapping | pd.Series):
        named = {cleaned(item) for item, _ in key.items()}
        return [name for name in free if name in named]
    if key_row is not None and key is None:
        cells = {name: cleaned(sheet.head.columns[name][0]) for name in free}
        keyed = [name for name, cell in cells.items() if _is_key_cell(cell)]
        return [name for name in keyed if len(token(cells[name])) <= 2] or keyed
    longest = max((len(token(entry)) for entry in key_entries(key)), default=1)

    def holds_choices(column: Column) -> bool:
        short = sum(column.cells[cell] for cell in column.meanings if len(token(cell)) <= longest)
        is_short = 2 * short >= sum(column.cells[cell] for cell in column.meanings)
        return is_short and not _is_covariate(column) and column.word not in words.TOTALS

    items = [column for column in free.values() if holds_choices(column)]
    if len(items) > len(key_entries(key)):
        items = [column for column in items if not column.is_row_number]
    return [column.name for column in items]


def _is_key_cell(cell: str) -> bool:
    return bool(cell) and words.word(cell) not in words.KEY_ROWS


def _string_column(
    free: Columns, key: Any, key_row: int | None, sheet: Sheet, options: Options
) -> str | None:
    columns = {name: list(p.cells.keys() - {""}) for name, p in free.items() if not p.is_row_number}
    if key is None and key_row is not None:
        keyed = _keyed_items(free, key, key_row, sheet)
        return keyed[0] if keyed else None
    length = None if key is None else len(key_entries(key))
    coding = codings(["I1"], options, None)[0]
    return strings.find_strings(
        {n: sorted(c) for n, c in columns.items()}, length, coding, sheet.where
    )


def _check_items(items: list[str], free: Columns, sheet: Sheet) -> None:
    if len(items) < 2:
        seen = Counter(cell for column in free.values() for cell in column.meanings)
        raise RaschError(
            f"{sheet.where}: found {'only one column' if items else 'no columns'} of 0 and 1 among "
            f"{listed(sheet.names)}. The commonest cells are "
            f"{listed([cell[:40] for cell, _ in seen.most_common(4)]) or 'empty'}. Score choices "
            "with key= (--key), ratings with categories= (--categories), and other codes with "
            "correct= and wrong= (--correct, --wrong). "
            "If each row is one answer, give item= and response= (--item, --response)."
        )
    has_header = len(sheet.unnamed) < len(sheet.names)
    for name in items:
        column = free[name]
        if not column.is_binary:
            continue
        if has_header and name in sheet.unnamed:
            doubt = "has no header"
        elif _is_covariate(column) or column.word in words.TOTALS or name in sheet.value_groups:
            doubt = "reads like a covariate"
        elif name in (items[0], items[-1]) and _stands_apart(name, items):
            doubt = "is not named like the items beside it"
        else:
            continue
        raise RaschError(
            f"{sheet.where}: the column {quoted(name)} holds 0 and 1, but {doubt}. Settle it with "
            f"{spelled(covariates=name)} or {spelled(items=f'{items[0]}:{items[-1]}')}."
        )


def _stands_apart(name: str, items: list[str]) -> bool:
    """Whether a plain word stands beside a whole series such as Q1, Q2, ..."""
    if not re.fullmatch(r"[A-Za-z_ .]{2,}", name):
        return False
    series = [item for item in items if words.stem(item)]
    if len(series) < max(len(items) - 3, 3):
        return False
    starts_at_one = re.search(r"(?<!\d)0*[01](?!\d)", series[0]) is not None
    return starts_at_one and len({words.stem(item) for item in series}) == 1


def _check_no_total(free: Columns, items: list[str], sheet: Sheet) -> None:
    totals = [p for p in free.values() if p.is_whole and not p.is_row_number]
    if not totals or not items:
        return
    coding: Coding = totals[0].coding
    scores = np.sum([coding.meanings(sheet.head.columns[n]) == CORRECT for n in items], axis=0)
    for column in totals:
        cells = sheet.head.columns[column.name].tolist()
        if all(token(cell) == str(score) for cell, score in zip(cells, scores, strict=True)):
            raise RaschError(
                f"{sheet.where}: the column {quoted(column.name)} is the total of the items. "
                f"Say that it is not an item with {spelled(covariates=column.name)}."
            )
