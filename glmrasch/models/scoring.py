"""Abilities for new persons from calibrated items, and what the test can tell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.linear import Basis, Constraints, ParameterMap, averaging
from glmrasch.data.cells import Cells, DenseCells
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.data.table import as_responses, require_right_wrong
from glmrasch.design.existence.screening import (
    LIMIT_BY_STATUS,
    STATUS_LABELS,
    Status,
    extreme_status,
)
from glmrasch.design.virtual import complete_columns, require_covariates
from glmrasch.errors import ConvergenceError, ExistenceError, RaschError, listed, quoted
from glmrasch.estimators import mmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.estimators.newton import Population
from glmrasch.models.results import Results, right_wrong_result
from glmrasch.models.tables import item_measures, measure_table


def score(result: Results, new_data: Any, method: str = "wle") -> pd.DataFrame:
    """By person: ability, se, score, answered and status, with the difficulties held fixed.

    `new_data` is a frame, `Responses`, or a Series or mapping for one person. Items are matched
    by label, and any subset will do. An item with no finite difficulty counts in the raw score,
    but says nothing of ability.

    `method` is "wle" (Warm's, finite for every score), "mle" (infinite for extreme scores) or
    "eap" (the posterior mean, under the normal distribution that fits the calibration sample).

    >>> result = gr.Rasch(gr.datasets.load("lsat6")).fit("cmle")
    >>> gr.score(result, {"I1": 1, "I3": 0, "I5": 1}).round(2).to_dict("records")
    [{'ability': 0.45, 'se': 1.37, 'score': 2, 'answered': 3, 'status': 'estimated'}]
    """
    result = right_wrong_result(result, "Scoring new persons")
    if isinstance(new_data, Mapping) and not any(map(np.ndim, new_data.values())):
        new_data = pd.Series(new_data)
    if isinstance(new_data, pd.Series):
        new_data = new_data.to_frame().T
    data = as_responses(
        pd.DataFrame(new_data) if isinstance(new_data, Mapping) else new_data, "Scoring"
    )
    require_right_wrong(data, "Scoring new persons")
    counts, difficulty = _calibrated(result, data)
    finite = np.isfinite(difficulty)
    counts, difficulty = counts.keep_columns(finite), difficulty[finite]

    mean, sd = _prior(result, data) if method == "eap" else (np.zeros(1), 0.0)
    grouping = counts.group([mean] if len(mean) > 1 else [])
    groups, mean = grouping.groups, mean[grouping.example] if len(mean) > 1 else mean
    table = _abilities(groups.cells, groups.score, difficulty, method, mean, sd)
    raw, lengths = data.counts.score, data.counts.cells.lengths
    table = table.take(grouping.group_of).set_axis(data.persons).assign(score=raw, answered=lengths)
    if not finite.all():
        status = extreme_status(counts.score, counts.cells.lengths, raw, lengths)
        table["status"] = STATUS_LABELS.array.take(status)
    return table


def score_table(result: Results, method: str = "wle") -> pd.DataFrame:
    """The ability and standard error for each raw score on the whole test.

    Items that everyone passed are taken as passed, and those that everyone failed as failed.
    """
    difficulty, n_passed = _whole_test(result)
    scores = np.arange(len(difficulty) + 1)
    mean, sd = _prior(result, None) if method == "eap" else (np.zeros(1), 0.0)
    table = _abilities(
        DenseCells((len(scores), len(difficulty))), scores, difficulty, method, mean, sd
    )
    return table[["ability", "se"]].set_axis(pd.Index(scores + n_passed, name="score"))


def information(result: Results, ability: Any = None) -> pd.DataFrame:
    """By ability: the test information, the standard error 1/√information and the expected score.

    By default the abilities run from 3 logits below the easiest item to 3 above the hardest.
    """
    difficulty, n_passed = _whole_test(result)
    if ability is None:
        ability = np.linspace(difficulty.min() - 3, difficulty.max() + 3, 201)
    ability = np.atleast_1d(np.asarray(ability, dtype=float))
    chances = Chances(
        DenseCells((len(ability), len(difficulty))), ability.clip(-500, 500), difficulty
    )
    columns = {
        "information": chances.information,
        "se": chances.information**-0.5,
        "expected_score": chances.expected + n_passed,
    }
    return pd.DataFrame(columns, pd.Index(ability, name="ability"))


def _whole_test(result: Results) -> tuple[Array, int]:
    """The finite difficulties of all that a person can answer, and the count of those at −∞."""
    problem = right_wrong_result(result, "A table of scores or of information").problem
    difficulty = item_measures(problem, result.fit.coefficients, result.fit.cov)[0]
    if isinstance(result.data, Responses) and result.data.has_facets:
        columns = problem.items.column_of
        difficulty = averaging(columns, columns.max() + 1)[np.unique(columns)] @ result.difficulty
    return difficulty[np.isfinite(difficulty)], int((difficulty == -np.inf).sum())


def _abilities(
    cells: Cells, raw: Array, difficulty: Array, method: str, mean: Array, sd: float
) -> pd.DataFrame:
    if method not in ("wle", "mle", "eap"):
        raise RaschError(f"The method is 'wle', 'mle' or 'eap', not {quoted(method)}.")
    status = extreme_status(raw, cells.lengths, raw, cells.lengths)
    rows = np.flatnonzero(status == 0 if method == "mle" else status != Status.NO_RESPONSES)
    ability, variance = LIMIT_BY_STATUS[status], np.zeros(len(raw))
    if len(rows) and method == "eap":
        mean = mean[rows] if len(mean) > 1 else mean
        ability[rows], se = expected_abilities(cells.take(rows)[0], raw[rows], difficulty, mean, sd)
        variance[rows] = se**2
    elif len(rows):
        solved = solve_abilities(
            cells.take(rows)[0], raw[rows], difficulty, weighted=method == "wle"
        )
        ability[rows], variance[rows] = solved.ability, 1 / solved.chances.information
    return measure_table(("ability", "score"), ability, variance, raw, cells.lengths, status)


def _calibrated(result: Results, data: Responses) -> tuple[Counts, Array]:
    """The new answers by virtual item, and the difficulty of each."""
    items, known = result.problem.items, result.data.items.get_indexer(data.items)
    if (known < 0).any():
        raise RaschError(
            f"The calibration has no item {listed(data.items[known < 0])}. Items are matched by "
            f"label, and it has {listed(result.data.items)}."
        )
    kept = result.problem.screened.kept_items
    return items.calibrate(data, known, kept, result.fit.coefficients, result.difficulty)


def _prior(result: Results, data: Responses | None) -> tuple[Array, float]:
    """The prior mean, for all or by person of `data`, and standard deviation."""
    population, regression = result.fit.population, result.problem.regression
    names = regression.formula.terms.reads() if regression else []
    if population is None or (names and data is None):
        population, names = _fitted_population(result), []
    if population is None or not population.sd > 0:
        flat = population and population.sd == 0
        cause = "shows no spread in" if flat else "does not determine the distribution of"
        raise RaschError(
            f"EAP takes its prior from the calibration sample, which {cause} ability. "
            "Use method='wle', which needs no prior."
        )
    if regression and data and names:
        require_covariates(data, names)
        covariates = complete_columns(data.person_covariates, names, "person")
        return regression.formula.matrix(covariates) @ population.slopes, population.sd
    return population.slopes, population.sd


def _fitted_population(result: Results) -> Population | None:
    """The one normal distribution that fits the calibration sample best, if there is one."""
    problem = result.problem
    counts = problem.screened.remaining(problem.items.counts)
    groups = counts.take(np.flatnonzero(counts.cells.lengths)).group().groups
    # One coefficient, fixed at 1, holds every difficulty in place.
    values = problem.map.basis.apply(result.fit.coefficients)
    fixed = ParameterMap(
        Basis(1, sparse.csr_array(values[:, None])), Constraints.fixing(np.ones(1))
    )
    try:
        return mmle.fit(groups, fixed, np.ones((len(groups.weight), 1))).population
    except (ExistenceError, ConvergenceError):
        return None
