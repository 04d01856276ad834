"""How well the test tells persons apart, and the sample items."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.diagnostics import mean_squares
from glmrasch.diagnostics.design_check import require_equal_weights
from glmrasch.diagnostics.fitted import Fitted, ratio
from glmrasch.models.results import Results


def reliability(result: Results) -> pd.DataFrame:
    """Separation and reliability of the `persons` and the `items` with finite measures.

    Reliability is 1 − rmse²/sd², and not below 0; separation is √(sd² − rmse²)/rmse. An error is
    1/√information, which does not depend on the origin. The `real_` forms multiply each error
    variance by its infit where that exceeds 1; a score table has none for persons.

    >>> result = gr.Rasch(gr.datasets.load("raschdat1")).fit("jmle")
    >>> gr.reliability(result)["reliability"].round(2).to_dict()
    {'persons': 0.84, 'items': 0.93}
    """
    require_equal_weights(result, "Reliability")
    fitted = Fitted(result)
    weights = fitted.size * fitted.measured
    inflation = np.full(len(weights), np.nan)
    if isinstance(result.data, Responses):
        measured = fitted.group_of >= 0
        infit = np.maximum(mean_squares.of_persons(fitted)["infit"][measured], 1)
        inflation = ratio(np.bincount(fitted.group_of[measured], infit, len(weights)), weights)
    persons = _separation(fitted.ability, fitted.chances.information, inflation, weights)

    difficulty = result.items["difficulty"].to_numpy()
    information = fitted.by_item(fitted.chances.variance, weights)
    infit = np.maximum(mean_squares.of_items(fitted)["infit"], 1)
    items = _separation(difficulty, information, infit, np.isfinite(difficulty) & (information > 0))
    return pd.DataFrame([persons, items], ["persons", "items"])


def _separation(
    measure: Array, information: Array, inflation: Array, weights: Array
) -> dict[str, float]:
    counted = weights > 0
    if not counted.any():
        return {"n": 0}
    measure, information, inflation = measure[counted], information[counted], inflation[counted]
    share = weights[counted] / weights.sum()
    mean = share @ measure
    variance = share @ (measure - mean) ** 2
    row = {"n": int(weights.sum()), "mean": mean, "sd": np.sqrt(variance)}
    for prefix, errors in (("", 1 / information), ("real_", inflation / information)):
        error = share @ errors
        true = np.maximum(variance - error, 0)
        row[f"{prefix}rmse"] = np.sqrt(error)
        row[f"{prefix}separation"] = np.sqrt(true / error)
        row[f"{prefix}reliability"] = true / (true + error)
    return row
