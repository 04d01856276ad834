"""Designs that break an estimator.

CMLE, JMLE and PMLE need what a person met to be independent of their answers, given ability. MMLE
needs it to be independent of ability, given the answers. Where it is related to ability, one of
the two fails, and only the user knows which.
"""

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import indicator, quadratic_forms
from glmrasch.design.problem import Problem, Specification
from glmrasch.design.selection import MATERIAL, ability_shifts
from glmrasch.errors import RaschError
from glmrasch.estimators.newton import Fit
from glmrasch.models.estimators import CMLE, MMLE

_BEYOND_NOISE = 2  # standard errors of a gap
_RELATED = "What a person met (items, raters or response covariates) is related to their ability"
TWO_CASES = (
    "The data cannot say which is right. If it depended on earlier answers, as in an adaptive or "
    "multistage test or with a count of earlier successes, only MMLE is valid. If it was settled "
    "beforehand, as with booklets given by grade or by a pretest, the booklets' groups differ: "
    "CMLE is valid, and MMLE only with those groups in its ability formula."
)
NAME_THE_METHOD = "Name the method: fit('mmle') or fit('cmle'); on the command line, --method."


def design_doubt(model: Specification, problem: Problem | None = None) -> str | None:
    """Why the design leaves the choice of estimator in doubt, if it does.

    `problem` lends its score groups, and may have other anchors.
    """
    shifts = _shifts(model, problem)
    if not shifts.size:
        return None
    try:
        conditional = model.given_abilities()
        if not len(conditional.map.constraints.free):
            return None
        marginal = model.problem("marginal", equivalent_groups=True)
        fits = CMLE.fit(conditional), MMLE.fit(marginal)
    except RaschError:
        return f"{_RELATED}, and CMLE and MMLE cannot both be fitted to compare them. {TWO_CASES}"
    shared = conditional.screened.kept_steps & marginal.screened.kept_steps
    raw = conditional.grouping.groups
    column_of = raw.cells.steps.column_of[shared]
    if model.items.origin.given:  # the anchors hold the scale, so every gap falls on the rest
        contrasts = sparse.eye_array(len(column_of), format="csr")
    else:
        contrasts = _along(shifts[:, column_of], raw.answered[column_of])
    first, first_variance = _contrasted(conditional, fits[0], contrasts, shared)
    second, second_variance = _contrasted(marginal, fits[1], contrasts, shared)
    # Where both are valid MMLE is efficient, so the variance of a gap is the difference of theirs.
    gaps, noise = np.abs(first - second), first_variance - second_variance
    gap = gaps[gaps**2 > _BEYOND_NOISE**2 * noise].max(initial=0)
    if gap <= MATERIAL:
        return None
    return f"{_RELATED}, which puts CMLE and MMLE up to {gap:.2f} logits apart. {TWO_CASES}"


def doubt_for_tests(model: Specification, problem: Problem | None = None) -> str | None:
    """Why the design may mislead a test, which can detect a bias too small to harm estimates."""
    if not _shifts(model, problem, for_tests=True).size:
        return None
    return f"{_RELATED}, enough to mislead a test if CMLE is not valid. {TWO_CASES}"


def _contrasted(
    problem: Problem, fit: Fit, contrasts: Matrix, shared: Array
) -> tuple[Array, Array]:
    """Contrasts of the `shared` thresholds, and their variances."""
    kept = problem.screened.kept_steps
    chosen = indicator(np.flatnonzero(shared[kept]), int(kept.sum()))
    rows = problem.map.basis.pull(contrasts @ chosen)
    return rows @ fit.coefficients, quadratic_forms(rows, fit.cov)


def _shifts(model: Specification, problem: Problem | None, *, for_tests: bool = False) -> Array:
    items = model.items
    if model.data.counts.cells.complete and items.response_covariates is None:
        return np.empty(0)
    grouping = problem.grouping if problem else items.counts.group()
    regressors = np.ones((len(grouping.example), 1))
    if problem and problem.regression:
        regressors = problem.regression.regressors[grouping.example]
    return ability_shifts(items, grouping.groups, regressors, for_tests=for_tests)


def _along(shifts: Array, weights: Array) -> Array:
    """Contrasts for the largest gap that goes with each row of shifts, and so not with misfit."""
    shifts = shifts - np.average(shifts, axis=1, weights=weights, keepdims=True)
    scale = np.abs(shifts).max(axis=1) / np.maximum(shifts**2 @ weights, 1e-300)
    return scale[:, None] * shifts * weights
