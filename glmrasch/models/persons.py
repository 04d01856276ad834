"""The abilities of the persons in a fit."""

import numpy as np

from glmrasch._typing import Array
from glmrasch.design.existence.screening import LIMIT_BY_STATUS, extreme_status
from glmrasch.design.problem import Problem
from glmrasch.estimators.abilities import ability_variances, solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.estimators.newton import Fit


def group_abilities(problem: Problem, fit: Fit) -> tuple[Array, Array, Array]:
    """By score group, those set aside included: the ability, its variance and its status."""
    groups, raw, basis = problem.groups, problem.grouping.groups, problem.map.basis
    status, kept = problem.screened.group_status.copy(), problem.screened.kept_groups
    thresholds, variance = basis.apply(fit.coefficients), np.zeros(len(status))
    if fit.population and fit.population.sd > 0:
        mean, ability = problem.regressors @ fit.population.slopes, LIMIT_BY_STATUS[status]
        ability[kept], sd = expected_abilities(
            groups.cells, groups.score, thresholds, mean, fit.population.sd
        )
        variance[kept] = sd**2
        return ability, variance, status

    # A population with no spread would give everyone one ability and no error, so it is not used.
    cells, score = groups.cells, groups.score
    status[kept] = extreme_status(score, cells.highest, raw.score[kept], raw.cells.highest[kept])
    ability, measured = LIMIT_BY_STATUS[status], np.flatnonzero(status[kept] == 0)
    if len(measured):
        cells = cells if len(measured) == len(score) else cells.take(measured)[0]
        solved = solve_abilities(cells, score[measured], thresholds, fit.ability)
        ability[status == 0] = solved.ability
        variance[status == 0] = ability_variances(cells, solved.chances, basis, fit.cov)
    return ability, variance, status
