"""Differential item functioning: is an item harder for one group, at the same ability?"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.counts import Counts
from glmrasch.data.table import as_responses
from glmrasch.diagnostics import mantel_haenszel as mh
from glmrasch.diagnostics.fitted import ratio
from glmrasch.diagnostics.groups import data_of, person_groups
from glmrasch.diagnostics.refit import Part, free_parts
from glmrasch.diagnostics.residuals import column_labels
from glmrasch.diagnostics.significance import flagged, holm, two_sided
from glmrasch.errors import RaschError, listed, quoted


def dif(
    data: Any, by: Any, *, reference: Any = None, anchor_items: Any = None, alpha: float = 0.05
) -> pd.DataFrame:
    """Compare each item between each `group` and the `reference`, by default the first in order.

    `by` is a person covariate or one label a person. Differences are in logits, and positive where
    the item is harder for the group. The groups are matched on all the items, so DIF in one shows
    a little, reversed, in the rest; `anchor_items` names items free of DIF to match on instead.

    - `difference`, `se`, `wald_p`: from CMLE in each group, summing to zero over the anchors.
    - `mh_difference`, `mh_se`, `mh_p`: Mantel-Haenszel, with its `ets` class A, B or C.
    - `wald_p_adjusted`, `mh_p_adjusted`: by Holm's method, over the whole table.
    - `flagged`: the adjusted Wald p-value is below `alpha`. An item that is extreme in one group
      has an infinite difference and no Wald test, so there Mantel-Haenszel decides.

    >>> table = gr.dif(gr.datasets.load("verbal_aggression"), by="gender")
    >>> table.index[table["flagged"]].tolist()
    ['S2WantShout']
    """
    data = as_responses(data_of(data), "DIF")
    codes, levels = person_groups(data, by)
    if reference is not None and reference not in levels:
        raise RaschError(f"There is no group {quoted(reference)}. There are {listed(levels)}.")
    base = 0 if reference is None else levels.get_loc(reference)

    labels = column_labels(data)
    anchors = data.items.isin(data.select(data.persons[:1], anchor_items).items)[data.column_item]
    groups = [data.counts.take(np.flatnonzero(codes == code)) for code in range(len(levels))]
    fits = [free_parts(group) for group in groups]
    others = np.delete(np.arange(len(levels)), base)
    by_score = mh.compare(data.counts, anchors, [codes == code for code in others], codes == base)
    frames = []
    for code, matched in zip(others, by_score, strict=True):
        difference, se = _differences(fits[code], fits[base], anchors)
        limit = _limits(groups[code], fits[code]) - _limits(groups[base], fits[base])
        columns = {
            "group": [levels[code]] * len(labels),
            "reference": [levels[base]] * len(labels),
            "difference": np.where(np.abs(limit) >= 1, np.copysign(np.inf, limit), difference),
            "se": se,
            "wald_p": two_sided(ratio(difference, se)),
            **dict(zip(mh.COLUMNS, matched, strict=True)),
            "ets": mh.ets_class(*matched),
        }
        frames.append(pd.DataFrame(columns, labels))

    table = pd.concat(frames)
    if table[["wald_p", "mh_p"]].isna().all(axis=None):
        raise RaschError(
            "There is nothing to compare: once extreme scores are set aside, no group has two "
            "items in common with the reference."
        )
    for test in ("wald", "mh"):
        table[f"{test}_p_adjusted"] = holm(table[f"{test}_p"].to_numpy())
    wald, matched = table[["wald_p_adjusted", "mh_p_adjusted"]].to_numpy().T
    return table.assign(flagged=flagged(np.where(np.isnan(wald), matched, wald), alpha))


def _differences(focal: list[Part], reference: list[Part], anchors: Array) -> tuple[Array, Array]:
    """Differences and their errors, centred in each set of items that both groups can scale."""
    difference, variance = np.full((2, len(anchors)), np.nan)
    for one, other in product(focal, reference):
        common, here, there = np.intersect1d(one.columns, other.columns, return_indices=True)
        if len(common) > 1 and anchors[common].any():
            weights = anchors[common] / anchors[common].sum()
            gaps = one.difficulty[here] - other.difficulty[there]
            cov = one.fit.cov[np.ix_(here, here)] + other.fit.cov[np.ix_(there, there)]
            difference[common] = gaps - weights @ gaps
            variance[common] = cov.diagonal() - 2 * weights @ cov + weights @ cov @ weights
    return difference, np.sqrt(variance)


def _limits(counts: Counts, parts: list[Part]) -> Array:
    """By item: 0 for a finite difficulty, ±1 for an infinite one, and NaN for neither."""
    if not parts:
        return np.full(counts.cells.shape[1], np.nan)
    measured = np.flatnonzero(np.any([part.group_of >= 0 for part in parts], axis=0))
    counts = counts.take(measured)
    never_right, never_wrong = counts.totals == 0, counts.cells.column_sums(counts.incorrect) == 0
    return np.where(never_right & never_wrong, np.nan, 1.0 * never_right - never_wrong)
