"""A table of estimates → `Output`, by the names of its columns."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers.labels import cleaned
from glmrasch.readers.programs.numbers import is_fraction, is_number_or_gap, printed
from glmrasch.readers.programs.output import Output
from glmrasch.readers.words import word

Columns: TypeAlias = Mapping[str, Array]  # every cell is text; row names have the name ""

# Names without case or punctuation, the preferred first.
_ABILITIES = "ability theta personparameter wle eap mle f1"
_ESTIMATES = (
    "difficulty measure xsi xsiitem itemdiff dffclt b d beta delta estimate est coef coefficient "
    f"par location logit easiness {_ABILITIES} x"
)
_ERRORS = "se modlse modelse error sexsi stderror stderr standarderror bse setheta sdeap sef1"
_LABELS = "item xsilabel name label person pid id term parameter"
_SLOPES = "a a1 bcat1dim1 discrimination dscrmn slope"


def from_columns(columns: Columns, where: str, column: str | None = None) -> Output:
    """`column` names the estimates, where the usual names do not."""
    columns = _one_row_an_item(columns)
    if not len(next(iter(columns.values()), ())):
        raise RaschError(f"{where} has no estimates.")
    column = _estimates(columns, where) if column is None else column
    if column not in columns:
        raise RaschError(f"{where} has no column {quoted(column)}. It has {listed(columns, 20)}.")
    others = {name: cells for name, cells in columns.items() if name != column}

    def numbers(names: str) -> Array | None:
        name = _find(others, names)
        if name is None or not all(map(is_number_or_gap, set(others[name]))):
            return None
        return printed(others[name], where).values

    source = f"{where}, column {quoted(column)}" if column else where
    errors = _find(others, _ERRORS)
    return Output(
        source,
        _labels(others, len(columns[column])),
        printed(columns[column], source),
        None if errors is None else printed(others[errors], f"{where}, column {quoted(errors)}"),
        numbers("correct score"),
        numbers(_SLOPES),
        numbers("g guessing gussng"),
        of_persons=word(column) in _ABILITIES.split(),
    )


def _find(columns: Columns, names: str) -> str | None:
    by_word = {word(name): name for name in reversed(list(columns))}
    return next((by_word[name] for name in names.split() if name in by_word), None)


def _estimates(columns: Columns, where: str) -> str:
    if (name := _find(columns, _ESTIMATES)) is not None:
        return name
    fractional = [
        name
        for name, cells in columns.items()
        if name != _find(columns, _ERRORS)
        and all(map(is_number_or_gap, distinct := set(cells)))
        and any(map(is_fraction, distinct))
    ]
    if len(fractional) == 1:
        return fractional[0]
    raise RaschError(
        f"{where}: cannot tell which of the columns {listed(columns)} holds the estimates. "
        "Call it 'difficulty' or 'ability', or name it with column=."
    )


def _labels(columns: Columns, count: int) -> pd.Index:
    """A column named as labels, else one of text, else the row names, else the row numbers."""
    named = _find(columns, _LABELS)
    texts = [name for name, cells in columns.items() if not is_number_or_gap(cells[0])]
    for name in (named, *texts[:1], "", _find(columns, "entry")):
        if name is not None and name in columns:
            labels = pd.Index([cleaned(cell) for cell in columns[name]], dtype=object)
            # A person's name may be only a sex or a class. An item's repeats are refused later.
            if 2 * len(set(labels) - {""}) > count:
                return labels
    return pd.Index(np.arange(1, count + 1).astype(str), dtype=object)


def _one_row_an_item(columns: Columns) -> Columns:
    """mirt's long table has rows such as I1.a1 and I1.d, for the columns of its wide one."""
    if not {"", "par"} <= set(columns):
        return columns
    row_of = {label: at for at, label in enumerate(columns[""])}
    for slope, location in ((".a1", ".d"), (".a", ".b")):
        items = [label.removesuffix(slope) for label in row_of if label.endswith(slope)]
        if items and all(item + location in row_of for item in items):
            slopes, rows = ([row_of[item + end] for item in items] for end in (slope, location))
            wide = {name: cells[rows] for name, cells in columns.items()}
            return wide | {"": np.array(items, dtype=object), "a": columns["par"][slopes]}
    return columns
