"""Along the scale: where the persons are, and their chances by the model and as observed."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.linear import indicator, to_dense
from glmrasch.data.cells import DenseCells
from glmrasch.data.responses import Responses
from glmrasch.diagnostics.fitted import Fitted
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.models.results import Results, as_result, right_wrong_result


def ability_distribution(result: Results) -> pd.Series:
    """The number of persons at each ability, finite or not. A score table's are all by ML."""
    if isinstance(as_result(result).data, Responses):
        return result.persons["ability"].value_counts(dropna=False).sort_index()
    fitted = Fitted(result)
    limit = np.where(fitted.table.score > 0, np.inf, -np.inf)
    return pd.Series(fitted.size).groupby(np.where(fitted.finite, fitted.ability, limit)).sum()


def model_curves(ability: Array, difficulty: Array) -> Array:
    """The probability of a correct answer, abilities by items."""
    return Chances(DenseCells((len(ability), len(difficulty))), ability, difficulty).mean


def observed_curves(result: Results, most_points: int = 10) -> pd.DataFrame:
    """One row for each item and class of persons: their mean `ability`, `n` and `proportion`.

    A class is one score group or, where there are more than `most_points`, a run of them with an
    equal share of the persons. Extreme scores are left out.
    """
    fitted = Fitted(right_wrong_result(result, "An item curve"))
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
            (fitted.table.points, fitted.measured),
        )
    )
    seen = n > 0
    columns = {"ability": ability[seen] / n[seen], "proportion": correct[seen] / n[seen]}
    return pd.DataFrame({**columns, "n": n[seen].astype(int)}, result.data.items[seen.nonzero()[0]])
