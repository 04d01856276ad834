"""Anchors as users give them → a difficulty for some items, and thresholds for some."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.categories import Scales
from glmrasch.errors import RaschError, counted, listed, quoted

_FURTHEST = 100


class Calibration:
    """Anything that can serve as an item bank."""

    def as_anchors(self, items: pd.Index, scales: Scales) -> pd.Series:
        """For data with these items: difficulties by item, and thresholds by (item, step)."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Anchors:
    difficulties: Array  # by item; NaN where free
    thresholds: Array | None  # steps × items, for items with several; NaN where free
    notes: tuple[str, ...]
    method: str | None  # that calibrated them, if they say so
    name: str | None  # of the Series that held them


def read_anchors(given: Any, items: pd.Index, scales: Scales) -> Anchors:
    top = np.array([scale.top for scale in scales] if scales else [1] * len(items))
    if isinstance(given, Calibration):
        given = given.as_anchors(items, scales)
    elif isinstance(given, pd.DataFrame) and {"threshold", "difficulty"} & set(given):
        given = given["threshold" if "threshold" in given else "difficulty"]
    notes: tuple[str, ...] = ()
    method = name = None
    if isinstance(given, pd.Series):
        method, name = given.attrs.get("method"), str(given.name)
        given, notes = _from_bank(given, items, top)
    if not isinstance(given, Mapping):
        raise RaschError("Give anchors as a mapping from item to difficulty, a Series or a result.")
    if not given:
        raise RaschError(f"No anchor is among the items, which are {listed(items)}.")
    if unknown := [label for label in given if _place(label, items) is None]:
        raise RaschError(
            f"The data have no item {listed(unknown)} for the anchors. They have {listed(items)}."
        )

    values = np.full((top.max() + 1, len(items)), np.nan)  # row 0 holds the difficulties
    for label, value in given.items():
        step, at = _place(label, items) or (0, 0)
        numbers = finite_numbers(value, "anchors")
        last = numbers.size if numbers.ndim else step
        if last > top[at] or (numbers.ndim and (step or numbers.shape != (top[at],))):
            raise RaschError(
                f"Item {quoted(items[at])} has {counted(top[at], 'threshold')} in these data, and "
                f"the anchors give {'threshold ' * (not numbers.ndim)}{last}. If nobody chose its "
                "highest categories, declare them with categories=."
            )
        values[np.s_[1 : last + 1] if numbers.ndim else step, at] = numbers
    if np.nanmax(np.abs(values)) > _FURTHEST:
        raise RaschError(f"Anchors are in logits, within ±{_FURTHEST}. Undo any user scale.")
    # The one threshold of a right/wrong item is its difficulty.
    difficulties = np.where((top == 1) & ~np.isnan(values[1]), values[1], values[0])
    thresholds = np.where(top == 1, np.nan, values[1:])
    return Anchors(
        difficulties, None if np.isnan(thresholds).all() else thresholds, notes, method, name
    )


def _place(label: Any, items: pd.Index) -> tuple[int, int] | None:
    """The step that a label names, or 0 for the difficulty; and the item's position."""
    if label in items:
        return 0, items.get_loc(label)
    is_pair = isinstance(label, tuple) and len(label) == 2 and label[0] in items
    if is_pair and isinstance(label[1], int | np.integer) and label[1] > 0:
        return int(label[1]), items.get_loc(label[0])
    return None


def _from_bank(bank: pd.Series, items: pd.Index, top: Array) -> tuple[dict, tuple[str, ...]]:
    """A Series is an item bank, which may hold other items and what was set aside."""
    if not bank.index.is_unique:
        raise RaschError(
            f"The anchors repeat the item {listed(bank.index[bank.index.duplicated()])}."
        )
    places = [_place(label, items) for label in bank.index]
    finite = ~(bank.isna() | bank.isin([np.inf, -np.inf])).to_numpy()
    listed_steps, finite_steps = np.zeros((2, len(items)), dtype=int)
    for (step, at), is_finite in ((p, f) for p, f in zip(places, finite, strict=True) if p):
        listed_steps[at] += step > 0
        finite_steps[at] += step > 0 and is_finite
    # Thresholds say all that a difficulty does, except across an unused middle category.
    needed = (listed_steps == 0) | ((finite_steps < listed_steps) & (listed_steps == top))
    usable = finite & [place is not None for place in places]
    wanted = np.array([not place or place[0] > 0 or needed[place[1]] for place in places], bool)
    notes: tuple[str, ...] = ()
    if len(unused := bank.index[~usable & wanted]):
        notes = (
            f"Not used as anchors, being absent from the data or not finite: {listed(unused)}.",
        )
    return bank[usable & wanted].to_dict(), notes


def finite_numbers(values: Any, what: str) -> Array:
    try:
        return np.asarray_chkfinite(values, dtype=float).copy()
    except (TypeError, ValueError) as error:
        raise RaschError(f"The {what} must hold finite numbers.") from error
