"""Documents as valid JSON, in pieces, with one row of a table on each line."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

NEXT_LINE = ",\n    "


@dataclass(frozen=True)
class OnePerLine:
    """A list that is written one element to a line."""

    rows: Iterable[Any]


class Written(str):
    """Text that is JSON already. In `OnePerLine`, it may hold many rows with NEXT_LINE between."""


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """The frame with its row labels as columns, and one level of text for a header."""
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in table.columns]
    is_labelled = any(table.index.names) or table.index.dtype.kind not in "iu"
    return table.set_axis(names, axis=1).reset_index(drop=not is_labelled, allow_duplicates=True)


def json_pieces(document: Mapping[str, Any]) -> Iterator[str]:
    """Pieces of one JSON object."""
    yield "{"
    for at, (name, value) in enumerate(document.items()):
        yield f"{',' if at else ''}\n  {dumps(name)}: "
        if isinstance(value, OnePerLine):
            yield "["
            for number, row in enumerate(value.rows):
                yield (NEXT_LINE if number else NEXT_LINE[1:]) + dumps(row)
            yield "\n  ]"
        else:
            yield dumps(value)
    yield "\n}\n"


def dumps(value: Any) -> str:
    if isinstance(value, Written):
        return value
    return json.dumps(plain(value), ensure_ascii=False, allow_nan=False)


def plain(value: Any) -> Any:
    """In JSON's own types. A number that is not finite is None, and an unknown object is text."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.datetime64 | np.timedelta64):  # `tolist` makes nanoseconds a number
        return plain(pd.Index([value])[0])
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, Mapping | pd.Series):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if pd.isna(value) is True else str(value)
