"""The numbers that users see, against those of model (1), which the answers have verified."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.glm.form import POISSON
from glmrasch.glm.reconciliation.equations import variances
from glmrasch.glm.reconciliation.fits import ModelFit
from glmrasch.glm.reconciliation.gaps import Gaps, gap, worst
from glmrasch.glm.reconciliation.meanings import Meaning, Meanings
from glmrasch.glm.reconciliation.result import Reconciliation
from glmrasch.models.results import Results


def by_the_estimator(result: Results, joint: ModelFit, meanings: Meanings) -> Gaps:
    params = meanings.params(result.labels)
    values = _value_gap(result.params, params, joint), meanings.formula_gap()
    yield 'fit("jmle"): difficulties', worst(values)
    spread = _cov_gap(result.cov_params(), params, joint), _error_gap(result.bse, params, joint)
    yield 'fit("jmle"): covariance', worst(spread)

    tables = [(_fitted_items(result.items, joint, meanings), meanings.items)]
    if joint.problem.items.formula:
        tables.append((result.virtual_items, meanings.virtual_items))
    yield 'fit("jmle"): tables of items', worst(_table_gap(*each, joint) for each in tables)

    gaps = [_table_gap(result.thresholds, meanings.thresholds, joint)]
    if (steps := result.steps) is not None:
        finite = result.threshold_estimates
        gaps.append(_table_gap(steps, meanings.steps, joint))
        gaps.append(_value_gap(finite.params, meanings.thresholds, joint))
        gaps.append(_cov_gap(finite.cov_params(), meanings.thresholds, joint))
    yield 'fit("jmle"): thresholds', worst(gaps)

    persons = result.persons.iloc[joint.problem.kept_rows]
    yield 'fit("jmle"): abilities', gap(persons["ability"].to_numpy(), joint.levels, 1)
    errors = persons["se"].to_numpy() / np.sqrt(joint.level_variance)
    yield 'fit("jmle"): errors of the abilities', gap(errors, 1)
    # A Poisson log-likelihood subtracts its means, which sum to 1 for each answer.
    groups = joint.problem.groups
    answers = groups.weight @ groups.cells.lengths if joint.family == POISSON else 0
    yield 'fit("jmle"): log-likelihood', gap(result.llf, joint.llf + answers, 1)


def by_the_reconciliation(rec: Reconciliation, meanings: Meanings) -> Gaps:
    joint, gaps = rec.fits[1], []
    tables = {"difficulty": (_fitted_items(rec.items, joint, meanings), meanings.items)}
    if joint.problem.thresholds.sets:
        tables["threshold"] = rec.thresholds, meanings.thresholds
    for model, fit in rec.fits.items():
        params = fit.difficulty
        gaps.append(_value_gap(params, meanings.params(params.index), joint))
        for name, (table, meaning) in tables.items():
            gaps.append(_table_gap(table[[f"{name}_{model}", f"se_{model}"]], meaning, joint))
    yield "tables of this reconciliation", worst(gaps)


def _fitted_items(table: pd.DataFrame, joint: ModelFit, meanings: Meanings) -> pd.DataFrame:
    """Without the items that were set aside and show nothing but their anchor."""
    echoed = table.iloc[:, 0].to_numpy() == joint.problem.items.origin.anchors
    return table[meanings.placed | ~echoed]


def _table_gap(table: pd.DataFrame, meaning: Meaning, joint: ModelFit) -> float:
    """`table` begins with the estimates and their standard errors."""
    finite = np.isfinite(table.iloc[:, 0].to_numpy())
    values, errors = table.iloc[finite, 0], table.iloc[finite, 1]
    return worst([_value_gap(values, meaning, joint), _error_gap(errors, meaning, joint)])


def _value_gap(values: pd.Series, meaning: Meaning, joint: ModelFit) -> float:
    if not meaning.labels.equals(values.index):
        return np.inf
    scale = _scale(meaning, np.maximum(np.abs(joint.coefficients), 1))
    return gap((values.to_numpy() - meaning.rows @ joint.coefficients) / scale, 0, 1)


def _error_gap(errors: pd.Series, meaning: Meaning, joint: ModelFit) -> float:
    """In variances, since a root would blow up the rounding in a fixed value's 0."""
    if not meaning.labels.equals(errors.index):
        return np.inf
    excess = errors.to_numpy() ** 2 - variances(meaning.rows, joint.coefficient_cov)
    return gap(excess / _error_scale(meaning, joint) ** 2, 0, 1)


def _cov_gap(cov: pd.DataFrame, meaning: Meaning, joint: ModelFit) -> float:
    if not meaning.labels.equals(cov.index):
        return np.inf
    excess, scale = (
        meaning.rows @ joint.coefficient_cov @ meaning.rows.T,
        _error_scale(meaning, joint),
    )
    excess -= cov.to_numpy()
    excess /= scale
    excess /= scale[:, None]
    return gap(excess, 0, 1)


def _error_scale(meaning: Meaning, joint: ModelFit) -> Array:
    errors = np.sqrt(np.abs(joint.coefficient_cov.diagonal()))
    return _scale(meaning, np.maximum(errors, 1e-3 * errors.max()))


def _scale(meaning: Meaning, sizes: Array) -> Array:
    """The size of each entry's terms, so that a covariate's unit does not matter."""
    scale = abs(meaning.rows) @ sizes
    return np.where(scale > 0, scale, 1)
