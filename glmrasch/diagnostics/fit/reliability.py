"""How well the test tells persons apart, and the sample items."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.diagnostics.fit import mean_squares
from glmrasch.diagnostics.fit.alpha import cronbach_alpha
from glmrasch.diagnostics.fitted import Fitted, ratio
from glmrasch.errors import RaschError
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.models.priors import prior
from glmrasch.models.results import Results


def reliability(result: Results) -> pd.DataFrame:
    """Return the reliability and separation of the persons and of the items.

    *Reliability* is the share of the variance of the estimates that is not due to error.
    *Separation* is the true standard deviation in units of the error.

    Parameters
    ----------
    result : Results
        A fit by any method. Its sampling weights, if any, weight every mean and variance.

    Returns
    -------
    DataFrame
        With the rows "persons" and "items".

        - `n`, `mean`, `sd`: of the finite estimates; for persons, those of maximum likelihood.
        - `rmse`: the root mean square of their errors. Each error is 1/√information, which does not
          depend on the origin.
        - `reliability`: 1 − rmse²/sd², but not below 0.
        - `separation`: √(sd² − rmse²)/rmse.
        - `real_rmse`, `real_separation`, `real_reliability`: the same, with each error variance
          multiplied by its infit where that exceeds 1. A score table has none for persons.
        - `wle_reliability`, `eap_reliability`: of the persons' WLE and EAP abilities (see `score`),
          extreme scores included, as TAM defines them.
        - `alpha`: Cronbach's alpha of the raw score on the whole test.

    Examples
    --------
    >>> result = gr.Rasch(gr.datasets.load("raschdat1")).fit("jmle")
    >>> gr.reliability(result)["reliability"].round(2).to_dict()
    {'persons': 0.84, 'items': 0.93}
    """
    fitted = Fitted.of(result)
    weight, weights = result.problem.weight, fitted.weights() * fitted.measured
    inflation = np.full(len(weights), np.nan)
    if isinstance(result.data, Responses):
        measured = fitted.group_of >= 0
        infit = np.maximum(mean_squares.of_persons(fitted)["infit"], 1)
        infit = (infit if weight is None else infit * weight)[measured]
        inflation = ratio(np.bincount(fitted.group_of[measured], infit, len(weights)), weights)
    persons = {
        "n": int(fitted.size @ fitted.measured),
        **_separation(fitted.ability, fitted.chances.information, inflation, weights),
        "wle_reliability": _wle_reliability(fitted),
        "eap_reliability": _eap_reliability(fitted),
        "alpha": cronbach_alpha(result.data, weight),
    }

    difficulty = result.items["difficulty"].to_numpy()
    # Unequal weights leave less information than they sum to.
    once, twice = (
        fitted.by_item(fitted.chances.variance, fitted.weights(power) * fitted.measured)
        for power in (1, 2)
    )
    infit = np.maximum(mean_squares.of_columns(fitted, fitted.by_item)["infit"], 1)
    counted = np.isfinite(difficulty) & (once > 0)
    items = _separation(difficulty, ratio(once**2, twice), infit, counted)
    return pd.DataFrame([persons, {"n": int(counted.sum()), **items}], ["persons", "items"])


def _separation(
    measure: Array, information: Array, inflation: Array, weights: Array
) -> dict[str, float]:
    counted = weights > 0
    if not counted.any():
        return {}
    measure, information, inflation = measure[counted], information[counted], inflation[counted]
    share = weights[counted] / weights.sum()
    variance = _variance(measure, share)
    row = {"mean": share @ measure, "sd": np.sqrt(variance)}
    for prefix, errors in (("", 1 / information), ("real_", inflation / information)):
        error = share @ errors
        true = np.maximum(variance - error, 0)
        row[f"{prefix}rmse"] = np.sqrt(error)
        row[f"{prefix}separation"] = np.sqrt(true / error)
        row[f"{prefix}reliability"] = true / (true + error)
    return row


def _variance(values: Array, share: Array) -> float:
    return float(share @ (values - share @ values) ** 2)


def _wle_reliability(fitted: Fitted) -> float:
    """1 − the mean error variance over the unbiased variance of the estimates."""
    weights, score = fitted.weights(), fitted.table.score
    solved = solve_abilities(fitted.cells, score, fitted.thresholds, fitted.ability, weighted=True)
    share = weights / weights.sum()
    if (variance := _variance(solved.ability, share)) < 1e-12:
        return np.nan
    unbiased = variance / (1 - fitted.weights(2).sum() / weights.sum() ** 2)
    return float(1 - share @ (1 / solved.chances.information) / unbiased)


def _eap_reliability(fitted: Fitted) -> float:
    """The variance of the posterior means, over that plus the mean posterior variance."""
    data = fitted.result.data
    try:
        normal = prior(fitted.result, data if isinstance(data, Responses) else None)
    except RaschError:  # the sample does not determine a distribution with any spread
        return np.nan
    mean, sd = (each[fitted.example] if len(each) > 1 else each for each in normal)
    ability, se = expected_abilities(fitted.cells, fitted.table.score, fitted.thresholds, mean, sd)
    share = fitted.weights() / fitted.weights().sum()
    variance = _variance(ability, share)
    return float(variance / (variance + share @ se**2))
