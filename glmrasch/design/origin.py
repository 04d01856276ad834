"""What fixes the origin of the scale: a restriction, or anchors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from glmrasch._typing import Array
from glmrasch.errors import ExistenceError, RaschError, counted, listed, quoted

_FURTHEST_ANCHOR = 100


class Calibration:
    """Anything whose table of items can serve as anchors."""

    @property
    def items(self) -> pd.DataFrame:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Origin:
    weights: Array  # by item: the c of Σ c·β = 0; with anchors, 1 for each of them
    anchors: Array  # by item; NaN where free
    description: str
    notes: tuple[str, ...] = ()
    method: str | None = None  # that calibrated the anchors, if known

    @property
    def anchored(self) -> Array:
        return ~np.isnan(self.anchors)

    def weights_on(self, finite: Array, items: pd.Index) -> Array:
        """The weights, without those of items that have no finite difficulty."""
        if not finite.any():
            raise ExistenceError(
                "Every item is extreme, or unanswered, under some of the formula's conditions, so "
                "none can fix the origin. Merge the small groups, or simplify the formula."
            )
        weights = self.weights * finite
        if abs(weights.sum()) <= 1e-9 * np.abs(weights).sum():
            raise RaschError(
                f"The restriction rests on {listed(items[(self.weights != 0) & ~finite])}, with "
                "no finite difficulty. Restrict another item."
            )
        return weights


def make_origin(items: pd.Index, restriction: Any = None, anchors: Any = None) -> Origin:
    free = np.full(len(items), np.nan)
    if anchors is not None:
        if restriction is not None:
            raise RaschError("Anchors fix the origin, so give anchors or a restriction, not both.")
        return _anchored(items, anchors)
    if restriction is None:
        return Origin(np.ones(len(items)), free, "difficulties sum to zero")
    if isinstance(restriction, Mapping | pd.Series):
        weights = np.nan_to_num(_by_item(items, dict(restriction), "restriction"))
    elif is_scalar(restriction) or (isinstance(restriction, tuple) and restriction in items):
        weights = np.nan_to_num(_by_item(items, {restriction: 1}, "restriction"))
        return Origin(weights, free, f"item {quoted(restriction)} has difficulty zero")
    else:
        weights = _finite_numbers(restriction, "restriction")
        if weights.shape != items.shape:
            raise RaschError(f"The restriction needs {len(items)} weights, one for each item.")
    if abs(weights.sum()) <= 1e-9 * np.abs(weights).sum():
        raise RaschError("Restriction weights that sum to zero do not fix the origin.")
    return Origin(weights, free, "a weighted sum of the difficulties is zero")


def _anchored(items: pd.Index, anchors: Any) -> Origin:
    notes, method = [], None
    if isinstance(anchors, Calibration):
        anchors = anchors.items["difficulty"]
    if isinstance(anchors, pd.Series):
        method = anchors.attrs.get("method")
        # A Series is an item bank, which may hold other items and items that were set aside.
        if not anchors.index.is_unique:
            repeated = anchors.index[anchors.index.duplicated()]
            raise RaschError(f"The anchors repeat the item {listed(repeated)}.")
        usable = anchors.index.isin(items) & ~(anchors.isna() | anchors.isin([np.inf, -np.inf]))
        if not usable.all():
            unused = listed(anchors.index[~usable])
            notes.append(
                f"Not used as anchors, being absent from the data or not finite: {unused}."
            )
        anchors = anchors[usable].to_dict()
    if not isinstance(anchors, Mapping):
        raise RaschError("Give anchors as a mapping from item to difficulty, a Series or a result.")
    if not anchors:
        raise RaschError(f"No anchor is among the items, which are {listed(items)}.")
    values = _by_item(items, anchors, "anchors")
    if np.nanmax(np.abs(values)) > _FURTHEST_ANCHOR:
        raise RaschError(f"Anchors are in logits, within ±{_FURTHEST_ANCHOR}. Undo any user scale.")
    weights = 1.0 * ~np.isnan(values)
    return Origin(weights, values, counted(len(anchors), "anchored item"), tuple(notes), method)


def _by_item(items: pd.Index, given: Mapping[Any, Any], what: str) -> Array:
    if unknown := [label for label in given if label not in items]:
        raise RaschError(
            f"The data have no item {listed(unknown)} for the {what}. They have {listed(items)}."
        )
    values = np.full(len(items), np.nan)
    values[[items.get_loc(label) for label in given]] = _finite_numbers([*given.values()], what)
    return values


def _finite_numbers(values: Any, what: str) -> Array:
    try:
        return np.asarray_chkfinite(values, dtype=float).copy()
    except (TypeError, ValueError) as error:
        raise RaschError(f"The {what} must hold finite numbers.") from error
