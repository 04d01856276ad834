"""Abilities for new persons from calibrated items, and what the test can tell."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmrasch._typing import Array, Frame
from glmrasch.base.linear import averaging
from glmrasch.data.cells import Cells, DenseCells
from glmrasch.data.responses import Responses
from glmrasch.data.table import as_responses
from glmrasch.design.existence.screening import (
    LIMIT_BY_STATUS,
    STATUS_LABELS,
    Status,
    extreme_status,
)
from glmrasch.errors import RaschError, quoted
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.models.calibrated import Calibrated, known_items, on_new_data, sets_of
from glmrasch.models.priors import grouped_by_prior, prior
from glmrasch.models.results import Results, as_result
from glmrasch.models.tables import item_measures, measure_table, virtual_difficulties

Scoring = Literal["wle", "mle", "eap"]


def score(
    result: Results, new_data: Responses | Frame | pd.Series | Mapping, method: Scoring = "wle"
) -> pd.DataFrame:
    """By person: ability, se, score, answered and status, with the thresholds held fixed.

    `new_data` is a frame, `Responses`, or a Series or mapping for one person, in the categories of
    the calibration. Items are matched by label, and any subset will do. An item with no finite
    difficulty counts in the raw score, but says nothing of ability.

    `method` is "wle" (Warm's, finite for every score), "mle" (infinite for extreme scores) or
    "eap" (the posterior mean, under the normal distribution that fits the calibration sample).

    >>> result = gr.Rasch(gr.datasets.load("lsat6")).fit("cmle")
    >>> gr.score(result, {"I1": 1, "I3": 0, "I5": 1}).round(2).to_dict("records")
    [{'ability': 0.45, 'se': 1.37, 'score': 2, 'answered': 3, 'status': 'estimated'}]
    """
    data = _as_new_responses(as_result(result), new_data)
    raw, columns = on_new_data(result.problem, result.fit.coefficients, data)
    counts = columns.remaining(raw)
    mean, sd = prior(result, data) if method == "eap" else np.zeros((2, 1))
    grouping, mean, sd = grouped_by_prior(counts, mean, sd)
    groups = grouping.groups
    table = _abilities(groups.cells, groups.score, columns.thresholds, method, mean, sd)
    table = table.take(grouping.group_of).set_axis(data.persons)
    if counts is not raw:
        highest = raw.cells.weighted_lengths(columns.top)
        status = extreme_status(counts.score, counts.cells.highest, raw.score, highest)
        table["status"] = STATUS_LABELS.array.take(status)
    return table.assign(score=raw.score, answered=raw.cells.lengths)


def _as_new_responses(result: Results, new: Responses | Frame | pd.Series | Mapping) -> Responses:
    if isinstance(new, Mapping):
        new = pd.DataFrame(new) if any(map(np.ndim, new.values())) else pd.Series(new)
    if isinstance(new, pd.Series):
        new = new.to_frame().T
    if isinstance(new, np.ndarray) and new.ndim == 2:
        new = pd.DataFrame(new)
    if result.data.scales is None or not isinstance(new, pd.DataFrame):
        return as_responses(new, "Scoring")
    categories = result.data.categories.iloc[known_items(result.problem, new.columns.unique())]
    return Responses(new, categories=categories)


def score_table(result: Results, method: Scoring = "wle") -> pd.DataFrame:
    """The ability and standard error for each raw score on the whole test.

    Items that everyone passed are taken as passed, and those that everyone failed as failed.
    """
    test = _whole_test(result)
    scores = np.arange(test.steps.size + 1)
    mean, sd = prior(result, None) if method == "eap" else np.zeros((2, 1))
    cells = DenseCells((len(scores), len(test.steps.top)), None, test.steps)
    table = _abilities(cells, scores, test.thresholds, method, mean, sd)
    return table[["ability", "se"]].set_axis(pd.Index(scores + test.lowest.sum(), name="score"))


def information(result: Results, ability: ArrayLike | None = None) -> pd.DataFrame:
    """By ability: the test information, the standard error 1/√information and the expected score.

    By default the abilities run from 3 logits below the lowest threshold to 3 above the highest.
    """
    test = _whole_test(result)
    if ability is None:
        ability = np.linspace(test.thresholds.min() - 3, test.thresholds.max() + 3, 201)
    at = np.atleast_1d(np.asarray(ability, dtype=float))
    cells = DenseCells((len(at), len(test.steps.top)), None, test.steps)
    chances = Chances(cells, at.clip(-500, 500), test.thresholds)
    columns = {
        "information": chances.information,
        "se": chances.information**-0.5,
        "expected_score": chances.expected + test.lowest.sum(),
    }
    return pd.DataFrame(columns, pd.Index(at, name="ability"))


def _whole_test(result: Results) -> Calibrated:
    """All that a person can answer: each item, under each level of any facets that it met."""
    problem, data, coefficients = as_result(result).problem, result.data, result.fit.coefficients
    difficulty = item_measures(problem, coefficients, result.fit.cov)[0]
    item, conditions = np.arange(len(data.items)), pd.DataFrame()
    if isinstance(data, Responses) and data.has_facets:
        column_of, met = problem.items.column_of, np.unique(problem.items.column_of)
        means = averaging(column_of, column_of.max() + 1)[met]
        difficulty = means @ virtual_difficulties(problem, coefficients)
        item, conditions = data.column_item[met], data.facets.iloc[met]
    return Calibrated.of(
        problem, coefficients, difficulty, item, sets_of(problem, item, conditions)
    )


def _abilities(
    cells: Cells, raw: Array, thresholds: Array, method: str, mean: Array, sd: Array
) -> pd.DataFrame:
    if method not in ("wle", "mle", "eap"):
        raise RaschError(f"The method is 'wle', 'mle' or 'eap', not {quoted(method)}.")
    status = extreme_status(raw, cells.highest, raw, cells.highest)
    rows = np.flatnonzero(status == 0 if method == "mle" else status != Status.NO_RESPONSES)
    ability, variance, part = LIMIT_BY_STATUS[status], np.zeros(len(raw)), cells.take(rows)[0]
    if len(rows) and method == "eap":
        mean, sd = (each[rows] if len(each) > 1 else each for each in (mean, sd))
        ability[rows], se = expected_abilities(part, raw[rows], thresholds, mean, sd)
        variance[rows] = se**2
    elif len(rows):
        solved = solve_abilities(part, raw[rows], thresholds, weighted=method == "wle")
        ability[rows], variance[rows] = solved.ability, 1 / solved.chances.information
    return measure_table(("ability", "score"), ability, variance, raw, cells.lengths, status)
