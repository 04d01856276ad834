"""Designs that break an estimator.

CMLE, JMLE and PMLE need what a person met to be independent of their answers, given ability. MMLE
needs it to be independent of ability, given the answers. Where it is related to ability, one of
the two fails, and only the user knows which.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.design.problem import Problem, Specification
from glmrasch.design.selection import MATERIAL, ability_shifts, as_numbers
from glmrasch.errors import RaschError
from glmrasch.models.estimators import CMLE, MMLE
from glmrasch.models.tables import virtual_difficulties

TWO_CASES = (
    "The data cannot say which is right. If it depended on earlier answers, as in an adaptive or "
    "multistage test or with a count of earlier successes, only MMLE is valid. If it was settled "
    "beforehand, as with booklets given by grade or by a pretest, the booklets' groups differ: "
    "CMLE is valid, and MMLE only with those groups in its ability formula."
)
NAME_THE_METHOD = "Name the method: fit('mmle') or fit('cmle'); on the command line, --method."


def design_doubt(model: Specification, problem: Problem | None = None) -> str | None:
    """Why the design leaves the choice of estimator in doubt, if it does."""
    shifts = _shifts(model, problem)
    if not shifts.size:
        return None
    related = "What a person met (items, raters or response covariates) is related to their ability"
    try:
        conditional = model.given_scores()
        if not len(conditional.map.constraints.free):
            return None
        marginal = model.problem(marginal=True, equivalent_groups=True)
        fits = (conditional, CMLE.fit(conditional)), (marginal, MMLE.fit(marginal))
    except RaschError:
        return f"{related}, and CMLE and MMLE cannot both be fitted to compare them. {TWO_CASES}"
    one, other = (virtual_difficulties(p, fit.coefficients) for p, fit in fits)
    finite = np.isfinite(one) & np.isfinite(other)
    answered = conditional.grouping.groups.answered[finite]
    gap = _explained(one[finite] - other[finite], shifts[finite], answered)
    if gap <= MATERIAL:
        return None
    return f"{related}, which puts CMLE and MMLE up to {gap:.2f} logits apart. {TWO_CASES}"


def _shifts(model: Specification, problem: Problem | None) -> Array:
    items, data = model.items, model.data
    read = items.response_covariates
    covariates = np.empty((len(items.item_of), 0)) if read is None else as_numbers(read)
    rows, columns = data.counts.cells.shape
    complete = isinstance(data, Responses) and data.n_answers == rows * columns
    if complete and not covariates.size:
        return np.empty(0)
    grouping = problem.grouping if problem else items.counts.group()
    regressors = np.ones((len(grouping.example), 1))
    if problem and problem.regression:
        regressors = problem.regression.regressors[grouping.example]
    return ability_shifts(grouping.groups, items.column_of, covariates, regressors)


def _explained(gaps: Array, shifts: Array, weights: Array) -> float:
    """The largest gap that goes with the takers' ability. Those from misfit do not count."""
    shifts = shifts - np.average(shifts, axis=0, weights=weights)
    slopes = (weights * gaps) @ shifts / np.maximum(weights @ shifts**2, 1e-300)
    return float(np.abs(shifts * slopes).max())
