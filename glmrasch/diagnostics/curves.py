"""Observed proportions correct along the scale, to set against the model's item curves."""

import numpy as np
import pandas as pd

from glmrasch.data.cells import to_dense
from glmrasch.diagnostics.fitted import Fitted
from glmrasch.linear import indicator
from glmrasch.results import Results


def observed_curves(result: Results, most_points: int = 10) -> pd.DataFrame:
    """One row for each item and class of persons: their mean `ability`, `n` and `proportion`.

    A class is one score group or, where there are more than `most_points`, a run of them with an
    equal share of the persons. Extreme scores are left out.
    """
    fitted = Fitted(result)
    size, cells = fitted.size * fitted.measured, fitted.cells
    level = np.unique(np.where(size > 0, fitted.ability.round(6), np.inf), return_inverse=True)[1]
    persons = np.bincount(level, size)
    if np.count_nonzero(persons) > most_points:
        level = ((np.cumsum(persons) - persons / 2) * most_points // size.sum()).astype(int)[level]
    classes, items = indicator(level).T, indicator(fitted.item_of, len(result.data.items))
    n, ability, correct = (
        to_dense(classes @ cells.matrix(values * cells.by_row(weights)) @ items).T
        for values, weights in (
            (cells.ones, size),
            (cells.ones, size * fitted.ability),
            (fitted.table.correct, fitted.measured),
        )
    )
    seen = n > 0
    columns = {"ability": ability[seen] / n[seen], "proportion": correct[seen] / n[seen]}
    return pd.DataFrame({**columns, "n": n[seen].astype(int)}, result.data.items[seen.nonzero()[0]])
