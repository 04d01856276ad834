"""Which columns of a wide table are the items. docs/data.md states the rules."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from glmrasch.errors import listed, quoted
from glmrasch.readers import words
from glmrasch.readers.coding import token
from glmrasch.readers.doubts import Doubt
from glmrasch.readers.formats.sheet import Chunk
from glmrasch.readers.labels import cleaned
from glmrasch.readers.layout.column import Column
from glmrasch.readers.options import spelled
from glmrasch.readers.selection import as_choice, in_full

_SERIES = 3  # columns with one stem
_JOINT = re.compile(r"[\W_]")


def find_items(columns: Collection[Column], named: Collection[str]) -> tuple[list[str], list[str]]:
    """The items, and the columns that may be items too. Those `named` by an option are items."""
    annexes = set(_annexes(columns)).difference(named)
    own = [column for column in columns if column.name not in annexes]
    sizes = Counter(c.stem for c in own if c.may_be_item and c.stem is not None and not c.is_known)
    if series := {stem for stem, size in sizes.items() if size >= _SERIES}:
        alike = [c for c in own if c.stem in series or (c.stem is not None and not c.given)]
    else:
        alike = _without_series(own)
    items = {*named, *(column.name for column in alike if column.may_be_item)}
    unfit = {column.name for column in alike}
    doubtful = [
        column.name
        for column in columns
        if column.name not in items
        and (column.name in unfit or may_be_left_out(column))
        and not (column.is_known and (series or not column.is_responses))
    ]
    return [column.name for column in columns if column.name in items], doubtful


def may_be_left_out(column: Column) -> bool:
    """Whether to take it for a covariate could lose an item."""
    return bool(column.given) and column.may_be_item and not column.is_row_number


def _annexes(columns: Collection[Column]) -> Iterator[str]:
    """Q1_flag beside Q1, and Q1 beside Q1 [Score]: columns that say more about an item."""
    by_name = {column.name: column for column in columns}
    for column in columns:
        for joint in _JOINT.finditer(column.name):
            if base := by_name.get(column.name[: joint.start()]):
                is_score = words.word(column.name[joint.end() :]) in words.SCORED
                if is_score and column.may_be_item:
                    yield base.name
                elif base.may_be_item or not column.given or not column.may_be_item:
                    yield column.name


def _without_series(columns: list[Column]) -> list[Column]:
    """Names tell little here, so the cells decide."""
    has_header = any(column.has_header for column in columns)
    unknown = [c for c in columns if not c.is_known and c.word not in words.FLAGS]
    possible = [
        column
        for column in unknown
        if column.has_header == has_header and (may_be_left_out(column) or not column.given)
    ]
    # Under "scores" an age would be responses too.
    plain = [c for c in possible if c.is_responses and (c.is_small or not c.coding.is_open)]
    # Where most are something else, it is the coding that has to be asked about.
    items = plain if 2 * len(plain) >= len(possible) else possible
    stems = {column.stem for column in items} - {None}
    return items + [column for column in unknown if column.stem in stems]


def item_doubts(doubtful: list[Column], items: list[str], head: Chunk) -> Iterator[Doubt]:
    names, settled = list(head.columns), {"items": as_choice(list(head.columns), items)}
    if fitting := [column.name for column in doubtful if not column.strays]:
        one = len(fitting) == 1
        yield Doubt(
            f"{'column' if one else 'columns'} {in_full(names, fitting)}: the cells could be "
            f"responses, but the {'name is' if one else 'names are'} unlike the items'. "
            f"{'It may be a covariate' if one else 'They may be covariates'}. Otherwise give "
            f"{spelled(items=as_choice(names, [*items, *fitting]))} instead.",
            settled,
        )
    for column in (column for column in doubtful if column.strays):
        row = [cleaned(cell) for cell in column.head].index(column.strays[0])
        sign = "is named like the items"
        if column.may_be_item:
            sign = f"holds what could be scores ({listed(sorted(column.given), 6)})"
        if codes := _categories(column):
            as_item = f"give {spelled(categories=f'{column.name}={codes}')} instead"
        else:
            as_item = "name it in items= (--items) and its codes in categories= (--categories)"
        yield Doubt(
            f"{head.cell(row, column.name)}: {quoted(column.strays[0][:40])} is no response, but "
            f"the column {sign}. It may be a covariate. If it is an item, {as_item}.",
            settled,
        )


def _categories(column: Column) -> str | None:
    """The categories that would make an item of the column, if its cells show them."""
    codes = {token(cell) for cell in column.given}
    no, yes = codes & words.NO, codes & words.YES
    if len(no) == len(yes) == 1 and len(codes) == 2:
        return ",".join([*no, *yes])
    if all(re.fullmatch(r"[0-9]|10", code) for code in codes):
        return f"0:{max(1, *map(int, codes))}"
    return None
