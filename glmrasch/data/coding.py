"""Values of any dtype → scores and what was answered, or an error that names the place."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.advice import refusal
from glmrasch.data.categories import RIGHT_WRONG, Scale, Scales, key
from glmrasch.errors import quoted

_CACHED_CELLS = 1 << 16
_TALL = 20_000
_STRAY = -1.0  # the position of a value that is in no category

Place = Callable[[int], str]


def _positions(column: pd.Series | Array, scale: Scale) -> Array:
    """Numbers that are right where they are places in the scale's labels, and NaN for a gap."""
    first, is_run = scale.labels[0], False
    if isinstance(first, int):
        is_run = scale.labels == tuple(range(first, first + len(scale.labels)))
    if is_run and column.dtype.kind in "biuf":
        is_plain = isinstance(column.dtype, np.dtype)
        values = (
            np.asarray(column) if is_plain else pd.Series(column).to_numpy(float, na_value=np.nan)
        )
        return values - np.float64(first) if first else values
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # unhashable cells, such as lists
        codes, values = (
            np.where([pd.isna(v) is True for v in column], -1, range(len(column))),
            column,
        )
    return np.array([*(scale.positions.get(key(v), _STRAY) for v in values), np.nan])[codes]


def _split(values: Array, correct: Array, answered: Array) -> bool | None:
    """Fill `correct` and `answered`. Return whether all was answered, or None for a bad value."""
    np.equal(values, 1, out=correct)
    np.equal(values, 0, out=answered)
    answered |= correct
    count = np.count_nonzero(answered)
    if count == values.size:
        return True
    return False if count + np.count_nonzero(values != values) == values.size else None


def _scores(values: Array, scale: Scale) -> tuple[Array, Array, Array]:
    """The places in the scale's labels as bytes, what was answered, and what is in no category."""
    with np.errstate(invalid="ignore"):
        places = values.astype(np.uint8)
    answered = places == values
    answered &= places <= scale.top
    if answered.all():
        return places, answered, np.zeros(1, dtype=bool)
    places *= answered.view(np.uint8)
    return places, answered, answered ^ (values == values)


def finished(places: Array, answered: Array | bool, scale: Scale) -> tuple[Array, Scale]:
    """One item's scores from the places of all its answers, and its scale as they end it."""
    scale = scale.up_to(int(places.max(initial=0)))
    return (scale.top - places) * answered if scale.reversed else places, scale


def code_column(column: pd.Series, place: Place) -> tuple[Array, Array]:
    """`correct` and `answered` for one column of 0 and 1; `place` describes a row."""
    places, answered, stray = _scores(_positions(column, RIGHT_WRONG), RIGHT_WRONG)
    if stray.any():
        row = int(stray.argmax())
        raise refusal(place(row), column.iloc[row], None, [column])
    return places.view(bool), answered


def code_long(
    column: pd.Series, item_of: Array, scales: Scales, place: Place
) -> tuple[Array, Array, Scales]:
    """The scores and what was answered in a column that holds all items' answers."""
    scores, answered = np.empty(len(column), dtype=np.uint8), np.empty(len(column), dtype=bool)
    numbers = {scale: at for at, scale in enumerate(dict.fromkeys(scales or [RIGHT_WRONG]))}
    for scale, number in numbers.items():
        rows: Any = slice(None)
        if len(numbers) > 1:
            rows = np.array([numbers[each] == number for each in scales or ()])[item_of]
        scores[rows], answered[rows], stray = _scores(_positions(column[rows], scale), scale)
        if stray.any():
            row = np.arange(len(column))[rows][stray.argmax()]
            by_item = (part for _, part in column.groupby(item_of))
            raise refusal(place(row), column.iloc[row], scale if scales else None, by_item)
    if scales is None:
        return scores, answered, None
    highest = np.zeros(len(scales), dtype=np.uint8)
    np.maximum.at(highest, item_of, scores)
    scales = tuple(map(Scale.up_to, scales, highest.tolist()))
    top, flipped = np.array([(scale.top, scale.reversed) for scale in scales], np.uint8).T
    return np.where(flipped[item_of] & answered, top[item_of] - scores, scores), answered, scales


def code_frame(frame: pd.DataFrame, scales: Scales) -> tuple[Array, Array | None, Scales]:
    """The same for a wide frame; what was answered is None when nothing is missing."""
    if scales is None:
        return *_right_wrong(frame), None
    scores, answered = np.empty(frame.shape[::-1], np.uint8), np.empty(frame.shape[::-1], bool)
    ended = []
    matrix = _one_array(frame)
    is_by_column = matrix is not None and matrix.strides[0] < matrix.strides[1]
    for at, scale in enumerate(scales):
        column = matrix[:, at] if matrix is not None and is_by_column else frame.iloc[:, at]
        places, answered[at], stray = _scores(_positions(column, scale), scale)
        if stray.any():
            raise _refusal_in(frame, int(stray.argmax()), at, scale)
        scores[at], scale = finished(places, answered[at], scale)
        ended.append(scale)
    return scores.T, None if answered.all() else answered.T, tuple(ended)


def _refusal_in(frame: pd.DataFrame, row: int, at: int, scale: Scale | None) -> Exception:
    place = f"person {quoted(frame.index[row])} to item {quoted(frame.columns[at])}"
    return refusal(place, frame.iloc[row, at], scale, (column for _, column in frame.items()))


def _right_wrong(frame: pd.DataFrame) -> tuple[Array, Array | None]:
    """Undeclared answers, a cache-sized piece at a time and in the frame's own memory order."""
    pieces: Iterator[tuple[int, Array]]
    if (matrix := _one_array(frame)) is not None:
        by_column = matrix.strides[0] < matrix.strides[1]
        lines = matrix.T if by_column else matrix
        step = max(_CACHED_CELLS // max(lines.shape[1], 1), 1)
        pieces = ((at, lines[at : at + step]) for at in range(0, len(lines), step))
    else:
        by_column = True
        pieces = enumerate(_positions(column, RIGHT_WRONG)[None] for _, column in frame.items())

    shape = frame.shape[::-1] if by_column else frame.shape
    correct, answered = np.empty(shape, dtype=bool), None
    for at, values in pieces:
        span = slice(at, at + len(values))
        seen = np.empty(values.shape, dtype=bool) if answered is None else answered[span]
        complete = _split(values, correct[span], seen)
        if complete is None:
            line, position = np.argwhere(~seen & (values == values))[0]
            row, column = (position, at + line) if by_column else (at + line, position)
            raise _refusal_in(frame, row, column, None)
        if not complete and answered is None:
            answered = np.empty(shape, dtype=bool)
            answered[:at], answered[span] = True, seen
    if by_column:
        return correct.T, None if answered is None else answered.T
    return correct, answered


def _one_array(frame: pd.DataFrame) -> Array | None:
    """The frame as numbers, if that is cheap. Large columns that lie apart are read in place."""
    if frame.shape[0] * frame.shape[1] > _CACHED_CELLS:
        kinds = {t.kind if isinstance(t, np.dtype) else "O" for t in set(frame.dtypes.tolist())}
        if not (kinds <= set("iuf") or kinds == {"b"}):  # booleans beside numbers give objects
            return None
    if len(frame) >= _TALL:
        first, last = (frame.iloc[:, at].to_numpy().base for at in (0, -1))
        if first is None or first is not last:
            return None
    matrix = frame.to_numpy()
    return matrix if matrix.dtype.kind in "biuf" else None
