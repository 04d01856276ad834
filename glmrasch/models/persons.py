"""The abilities of the persons in a fit."""

import numpy as np

from glmrasch._typing import Array
from glmrasch.design.existence.screening import LIMIT_BY_STATUS, extreme_status
from glmrasch.design.problem import Problem
from glmrasch.estimators.abilities import ability_variances, in_blocks, solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.estimators.newton import Fit


def group_abilities(problem: Problem, fit: Fit) -> tuple[Array, Array, Array]:
    """By score group, those set aside included: the ability, its variance and its status."""
    groups, raw, basis = problem.groups, problem.grouping.groups, problem.map.basis
    status, kept = problem.screened.group_status.copy(), problem.screened.kept_groups
    thresholds, variance = basis.apply(fit.coefficients), np.zeros(len(status))
    if fit.population and (fit.population.sds > 0).all():
        mean, ability = problem.regressors @ fit.population.slopes, LIMIT_BY_STATUS[status]
        spread = problem.spread
        sds = fit.population.sds if spread is None else fit.population.sds[spread]
        ability[kept], sd = expected_abilities(groups.cells, groups.score, thresholds, mean, sds)
        variance[kept] = sd**2
        return ability, variance, status

    # A population with no spread would give everyone one ability and no error, so it is not used.
    cells, score = groups.cells, groups.score
    status[kept] = extreme_status(score, cells.highest, raw.score[kept], raw.cells.highest[kept])
    ability, measured = LIMIT_BY_STATUS[status], np.flatnonzero(status[kept] == 0)
    if len(measured):
        cells = cells if len(measured) == len(score) else cells.take(measured)[0]
        places, score = np.flatnonzero(status == 0), score[measured]
        for rows, part in in_blocks(cells):
            start = None if fit.ability is None else fit.ability[rows]
            solved = solve_abilities(part, score[rows], thresholds, start)
            ability[places[rows]] = solved.ability
            variance[places[rows]] = ability_variances(part, solved.chances, basis, fit.cov)
    return ability, variance, status
