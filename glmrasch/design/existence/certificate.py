"""A proof that finite estimates exist, from a few Newton steps.

In a canonical-link model, the fitted probabilities after a Newton step, taken to first order,
match the sufficient statistics exactly. If the step moves no log odds by 1, they are all positive.
The statistics are then inside the hull of their possible values, so the likelihood has a maximum.
Where it has none, the steps never get that short. This settles any design, continuous covariates
included, and the linear programme is left with the data that may have to be refused.

Along a flat direction a step is mere rounding, so a nearly singular information proves nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import ParameterMap
from glmrasch.data.counts import Counts, ScoreGroups
from glmrasch.estimators import cmle, jmle, mmle, pmle
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.pair_counts import count_contests
from glmrasch.estimators.kernels.solving import Cholesky, solver
from glmrasch.estimators.newton import Point, climb

_MOST_STEPS = 15
_SHORT = 0.5

P = TypeVar("P", bound=Point)


class Attempt(NamedTuple):
    witness: Array | None  # coefficients near the maximum, if that is shown to exist
    step: Array  # the last one, which otherwise points towards any infinite estimates


def joint_witness(groups: ScoreGroups, model: ParameterMap) -> Array | None:
    """Coefficients near the joint maximum, if that is shown to exist."""

    def change(point: jmle.JointPoint, step: Array) -> float:
        # An ability moves by a weighted mean of its thresholds' moves, and by its own last step.
        moves = np.ptp(model.basis.apply(step)) + np.abs(point.last_step).max()
        return groups.cells.steps.most * moves

    profile = jmle.Profile(groups, model.basis)
    return _witness(profile, groups, model, jmle.first_guess(groups, model), change).witness


def score_witness(groups: ScoreGroups, model: ParameterMap, _: Counts) -> Attempt:
    """The same for CMLE, whose categories are the patterns with one score."""
    swaps = np.minimum(groups.score, groups.cells.highest - groups.score).max()
    objective, start = cmle.Conditional(groups, model.basis), jmle.first_guess(groups, model)
    return _witness(
        objective, groups, model, start, lambda _, d: swaps * np.ptp(model.basis.apply(d))
    )


def pair_witness(groups: ScoreGroups, model: ParameterMap, persons: Counts) -> Attempt:
    """The same for PMLE."""
    objective = partial(pmle.PairPoint, count_contests(persons), model.basis)
    swaps, start = groups.cells.steps.most, jmle.first_guess(groups, model)
    return _witness(
        objective, groups, model, start, lambda _, d: swaps * np.ptp(model.basis.apply(d))
    )


def marginal_witness(groups: ScoreGroups, model: ParameterMap, regressors: Matrix) -> Array | None:
    """The same for the regression in which every ability is at its mean."""
    sample = mmle.Sample(groups, model.basis, mmle.in_own_units(regressors)[0])

    def change(_: Point, step: Array) -> float:
        thresholds, mean, _sds = sample.unpack(step)
        return groups.cells.steps.most * (np.abs(thresholds).max() + np.abs(mean).max())

    start = mmle.first_guess(sample, model)[:-1]
    whole = model.extended(regressors.shape[1])
    return _witness(partial(mmle.BoundaryPoint, sample), groups, whole, start, change).witness


def _witness(
    objective: Callable[[Array], P],
    groups: ScoreGroups,
    model: ParameterMap,
    coefficients: Array,
    change: Callable[[P, Array], float],
) -> Attempt:
    """`change` bounds how far a step moves the log odds of any two categories."""
    point, step = objective(coefficients), np.zeros(len(coefficients))
    for _ in range(_MOST_STEPS):
        curvature = point.curvature()
        if isinstance(curvature, Curvature):  # good enough to climb by, but it proves nothing
            step = solver(curvature, model)(point.gradient)
            if not (change(point, step) >= _SHORT and point.gradient @ step > 0):
                curvature = point.information()
        if not isinstance(curvature, Curvature):
            if (exact := _exact_step(curvature, point.gradient, groups, model)) is None:
                break
            if change(point, step := exact) < _SHORT:
                return Attempt(coefficients + step, step)
        coefficients, point = climb(objective, model, coefficients, point, step)
    return Attempt(None, step)


def _exact_step(
    information: Matrix, gradient: Array, groups: ScoreGroups, model: ParameterMap
) -> Array | None:
    """Newton's step, unless the information is so near singular as to be mostly rounding."""
    constraints = model.constraints
    factor = Cholesky(constraints.reduce_square(information))
    # Where the likelihood is flat in every direction, even the largest entry is rounding.
    if factor.weakest() <= max(1e-9 * information.diagonal().max(), 1e-12 * groups.weight.sum()):
        return None
    step = constraints.lift(factor.solve(constraints.reduce(gradient)))
    return step if np.isfinite(step).all() else None
