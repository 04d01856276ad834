"""Values of any dtype → correct and answered, or an error that names the place."""

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.errors import RaschError, quoted

_CACHED_CELLS = 1 << 16
_TALL = 20_000


def _number(value: Any) -> float:
    """0 or 1 for a value that means it, and 2 for any other."""
    if isinstance(value, str):
        return {"0": 0.0, "1": 1.0}.get(value, 2.0)
    is_number = isinstance(value, Number | np.bool_)
    return float(value == 1) if is_number and value in (0, 1) else 2.0


def _numbers(column: pd.Series) -> Array:
    """A column as a NumPy array of numbers, with NaN for every kind of missing value."""
    if column.dtype.kind in "biuf":
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        return column.to_numpy(dtype=float, na_value=np.nan)
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # unhashable cells, such as lists
        return np.array([np.nan if pd.isna(v) is True else _number(v) for v in column])
    return np.array([*map(_number, values), np.nan])[codes]


def _split(values: Array, correct: Array, answered: Array) -> bool | None:
    """Fill `correct` and `answered`. Return whether all was answered, or None for a bad value."""
    np.equal(values, 1, out=correct)
    np.equal(values, 0, out=answered)
    answered |= correct
    count = np.count_nonzero(answered)
    if count == values.size:
        return True
    return False if count + np.count_nonzero(values != values) == values.size else None


def _refuse(values: Array, describe: Callable[..., tuple[str, Any]]) -> RaschError:
    bad = (values != 0) & (values != 1) & (values == values)
    place, value = describe(*np.argwhere(bad)[0])
    return RaschError(
        f"The response of {place} is {quoted(value)}. A response must be 0, 1 or missing: "
        "recode other categories, and turn missing-value codes into NaN."
    )


def split_column(column: pd.Series, place: Callable[[int], str]) -> tuple[Array, Array]:
    """`correct` and `answered` for one column; `place` describes a row."""
    values = _numbers(column)
    correct, answered = np.empty((2, len(values)), dtype=bool)
    if _split(values, correct, answered) is None:
        raise _refuse(values, lambda row: (place(row), column.iloc[row]))
    return correct, answered


def split_frame(frame: pd.DataFrame) -> tuple[Array, Array | None]:
    """`correct` and `answered` for a wide frame; `answered` is None when nothing is missing."""
    pieces: Any
    if _is_one_array(frame):
        matrix = frame.to_numpy()
        by_column = matrix.strides[0] < matrix.strides[1]
        lines = matrix.T if by_column else matrix
        step = max(_CACHED_CELLS // max(lines.shape[1], 1), 1)
        pieces = ((at, lines[at : at + step]) for at in range(0, len(lines), step))
    else:
        by_column = True
        pieces = ((at, _numbers(column)[None]) for at, (_, column) in enumerate(frame.items()))

    shape = frame.shape[::-1] if by_column else frame.shape
    correct, answered = np.empty(shape, dtype=bool), None
    for at, values in pieces:
        span = slice(at, at + len(values))
        seen = np.empty(values.shape, dtype=bool) if answered is None else answered[span]
        complete = _split(values, correct[span], seen)
        if complete is None:
            raise _refuse(values, _describer(frame, at, by_column))
        if not complete and answered is None:
            answered = np.empty(shape, dtype=bool)
            answered[:at], answered[span] = True, seen
    if by_column:
        return correct.T, None if answered is None else answered.T
    return correct, answered


def _is_one_array(frame: pd.DataFrame) -> bool:
    """Whether `to_numpy` gives numbers cheaply. Tall columns that lie apart are read in place."""
    kinds = {t.kind if isinstance(t, np.dtype) else "O" for t in set(frame.dtypes.tolist())}
    if not (kinds <= set("iuf") or kinds == {"b"}):  # booleans beside numbers give objects
        return False
    if len(frame) < _TALL:
        return True
    first, last = (frame.iloc[:, at].to_numpy().base for at in (0, -1))
    return first is not None and first is last


def _describer(frame: pd.DataFrame, at: int, by_column: bool) -> Callable[..., tuple[str, Any]]:
    def describe(line: int, position: int) -> tuple[str, Any]:
        row, column = (position, at + line) if by_column else (at + line, position)
        place = f"person {quoted(frame.index[row])} to item {quoted(frame.columns[column])}"
        return place, frame.iloc[row, column]

    return describe
