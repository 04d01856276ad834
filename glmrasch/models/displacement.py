"""How far the data would move each anchor."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.design.existence.graphs import linked_sets
from glmrasch.errors import ConvergenceError, ExistenceError

if TYPE_CHECKING:
    from glmrasch.models.results import Results


def displacement(result: Results) -> Array:
    """Each anchor's free estimate less its value, with the free fit centred on the anchors."""
    model, data, origin = result.model, result.data, result.model.items.origin
    moved = np.full(len(data.items), np.nan)
    linked = np.zeros(len(data.items), dtype=np.intp)
    if model.items.formula is None:
        linked = linked_sets(result.problem.grouping.groups.cells)
    for members in (linked == label for label in np.unique(linked[origin.anchored])):
        if members.sum() < 2:
            continue
        part = data if members.all() else _linked_part(data, members)
        try:
            free = model.unanchored(part).estimate(result.fitted_by)
        except (ExistenceError, ConvergenceError):
            continue  # the anchors alone make these items estimable
        gaps = free.items["difficulty"].to_numpy() - origin.anchors[members]
        if origin.thresholds is not None:
            gaps = np.where(np.isnan(gaps), _mean_gaps(free, origin.thresholds[:, members]), gaps)
        if np.isfinite(gaps).any():
            gaps -= gaps[np.isfinite(gaps)].mean()
        moved[members] = gaps
    return moved


def _mean_gaps(free: Results, anchors: Array) -> Array:
    """By item: the mean over its anchored thresholds that the free fit has too."""
    found = free.threshold_estimates.params
    item = free.data.items.get_indexer(found.index.get_level_values("item"))
    gaps = found.to_numpy() - anchors[found.index.get_level_values("step") - 1, item]
    return pd.Series(gaps).groupby(item).mean().reindex(range(anchors.shape[1])).to_numpy()


def _linked_part(data: Responses | ScoreTable, items: Array) -> Responses | ScoreTable:
    """The data on a set of items that no person links to the others."""
    if isinstance(data, Responses):
        return data.select(items=items)
    cells = data.counts.cells
    rows = np.flatnonzero(cells.row_sums(cells.answered & cells.by_column(items)))
    scales = data.scales and tuple(compress(data.scales, items))
    return ScoreTable(data.items[items], data.counts.take(rows).keep_columns(items), scales)
