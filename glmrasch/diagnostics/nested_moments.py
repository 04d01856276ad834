"""The null mean and variance of the likelihood ratio of two nested models of any form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, quadratic_forms
from glmrasch.design.problem import Problem
from glmrasch.diagnostics.deviance import Pools, excess_of_totals, excess_within_items, null_moments
from glmrasch.diagnostics.fitted import ratio
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.kernels.given_score import TwoCategories
from glmrasch.models.results import Results


@dataclass(frozen=True, eq=False)
class Model:
    """What a model says of the answers that a test rests on."""

    problem: Problem
    design: Matrix  # by virtual item
    offset: Array
    column_of: Array  # by answer: its virtual item


def nested_moments(
    result: Results, rows: Array, count: Array, smaller: Model, larger: Model, df: int
) -> tuple[float, float]:
    """Under the smaller model's `result`. Each of `rows` stands for `count` persons."""
    chance, count = _answers(result, rows, count)
    excess = _excess(larger, chance, count) - _excess(smaller, chance, count)
    if result.fitted_by.marginal:
        # A latent regression has the Bartlett factor of a normal one.
        slopes = [model.problem.regressors.shape[1] for model in (smaller, larger)]
        factor = result.nobs / max(result.nobs - sum(slopes) / 2 - 1, 1)
        excess += (slopes[1] - slopes[0]) * np.array([factor - 1, 2 * (factor**2 - 1)])
    return null_moments(df, excess)


def _answers(result: Results, rows: Array, count: Array) -> tuple[Array, Array]:
    """For each answer of `rows` to a kept item: P(correct | score), and its number of persons."""
    problem, groups = result.problem, result.problem.groups
    difficulty = result.difficulty[problem.screened.kept_items]
    inner = adjust_extremes(groups.score, groups.cells.highest)  # MMLE keeps extreme scores
    near = solve_abilities(groups.cells, inner, difficulty, tolerance=0.01).chances
    chance = TwoCategories(groups.score, near).right
    group_of = (np.cumsum(problem.screened.kept_groups) - 1)[problem.grouping.group_of[rows]]
    cells, index = groups.cells.take(group_of)
    return np.clip(cells.flat(chance[index]), 0, 1), cells.flat(cells.by_row(count))


def _excess(model: Model, chance: Array, count: Array) -> Array:
    """The excess moments of twice the log-likelihood that fitting a model gains.

    They are known for a parameter that has a pool of answers to itself. To first order, one that
    is shared has as much of that as the squares of the leverages say.
    """
    item_of = np.unique(model.problem.items.item_of, return_inverse=True)[1]
    variance = np.bincount(model.column_of, count * chance * (1 - chance), len(item_of)) + 1e-9
    leverage = _leverages(model.design, variance)
    parameters = np.bincount(item_of, leverage)
    own = np.minimum(parameters, 1) ** 2

    # An item with more conditions than parameters, as under a slope, is dealt into a few pools.
    n_pools = np.minimum(np.bincount(item_of), np.rint(parameters).astype(int) + 1)
    turn = pd.Series(item_of).groupby(item_of).cumcount().to_numpy() % n_pools[item_of]
    pool_of = (np.cumsum(n_pools) - n_pools)[item_of] + turn
    owner = np.repeat(np.arange(len(n_pools)), n_pools)
    pools = Pools.of(pool_of[model.column_of], chance, count, len(owner))

    whole = 1 / np.bincount(item_of, variance)
    fitted = np.bincount(item_of, leverage**2 / variance) - own * whole
    dealt = np.bincount(owner, 1 / np.bincount(pool_of, variance)) - whole
    within = np.clip(np.nan_to_num(ratio(fitted, dealt)), 0, 1)
    return excess_of_totals(pools.merge(owner)) @ own + excess_within_items(pools, owner) @ within


def _leverages(design: Matrix, variance: Array) -> Array:
    """Of the virtual items in a weighted regression on the design and a constant."""
    design = sparse.hstack([design, np.ones((len(variance), 1))], format="csr")
    weighted = sparse.diags_array(np.sqrt(variance)) @ design
    gram = Basis(design.shape[1]).gram(weighted)
    length = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scale = np.outer(length, length)
    return quadratic_forms(weighted, np.linalg.pinv(gram / scale, 1e-13, hermitian=True) / scale)
