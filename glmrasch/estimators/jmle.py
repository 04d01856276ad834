"""Joint maximum likelihood, with the abilities profiled out.

The ability block of the joint information is diagonal. Eliminating it leaves the Schur
complement in the difficulties, whose inverse is their block of the full inverse information.
With one group a person this is model (1) of del Pino et al.; with score groups, model (3).
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.data.cells import SparseCells
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import Chances, solve_abilities
from glmrasch.estimators.newton import Curvature, Fit, Maximum, Point, covariance, maximise


class JointPoint(Point):
    chances: Chances
    ability: Array
    variance: Matrix
    # Logistic terms are self-concordant: any Newton step that moves a logit by 1 or less climbs.
    safe_step, small_step = 0.5, 1e-3

    def __init__(
        self, groups: ScoreGroups, basis: Basis, coefficients: Array, last: JointPoint | None
    ) -> None:
        self.groups, self.basis = groups, basis
        self.difficulty: Array = basis.difficulties(coefficients)
        cells = groups.cells
        # The abilities need only be as exact as the difficulties: the gradient is corrected to
        # first order for what is left, so Newton's method keeps its rate.
        start, tolerance = None, 0.05
        if last is not None:
            change = self.difficulty - last.difficulty
            start = last.ability + last.variance @ change / last.chances.information
            tolerance = min(tolerance, 1e-10 + np.abs(change).max() / 10)
        solved = solve_abilities(cells, groups.score, self.difficulty, start, tolerance=tolerance)
        self.chances, self.ability = solved.chances, solved.ability
        self._last_step = solved.last_step
        self.variance = cells.matrix(self.chances.variance)
        expected = cells.column_sums(self.chances.mean, groups.weight)
        expected += (groups.weight * solved.last_step) @ self.variance
        self.gradient = basis.pull(expected - groups.totals)

    @cached_property
    def llf_at_chances(self) -> float:
        return self.chances.llf(self.groups, self.difficulty)

    @cached_property
    def llf(self) -> float:
        gain = self.chances.information * self._last_step**2 / 2
        return self.llf_at_chances + float(self.groups.weight @ gain)

    def information(self) -> Array:
        cells, size, chances = self.groups.cells, self.groups.weight, self.chances
        coupling = chances.variance * cells.by_row(np.sqrt(size / chances.information))
        return self.basis.diagonal(size @ self.variance) - self.basis.gram(cells.matrix(coupling))

    def curvature(self) -> Array | Curvature:
        if self.basis.matrix is not None or not isinstance(self.groups.cells, SparseCells):
            return self.information()
        variance, weight = self.variance, self.groups.weight / self.chances.information
        diagonal = self.groups.weight @ variance
        return Curvature(lambda d: diagonal * d - (weight * (variance @ d)) @ variance, diagonal)


class Profile:
    """The objective. It remembers its last point, to start the abilities from there."""

    def __init__(self, groups: ScoreGroups, basis: Basis) -> None:
        self._groups, self._basis = groups, basis
        self._last: JointPoint | None = None

    def __call__(self, coefficients: Array) -> JointPoint:
        self._last = JointPoint(self._groups, self._basis, coefficients, self._last)
        return self._last


def log_odds(groups: ScoreGroups) -> Array:
    """Each item's log odds of failure: a first guess at its difficulty."""
    return np.log((groups.answered - groups.totals + 0.5) / (groups.totals + 0.5))


def maximum(groups: ScoreGroups, model: ParameterMap) -> Maximum[JointPoint]:
    return maximise(Profile(groups, model.basis), model, model.nearest(1.15 * log_odds(groups)))


def fit(groups: ScoreGroups, model: ParameterMap) -> Fit:
    best = maximum(groups, model)
    point = best.point
    cov = covariance(point.information(), model)
    return Fit(best.coefficients, cov, point.llf, best.steps, point.ability)


def fit_corrected(groups: ScoreGroups, model: ParameterMap) -> Fit:
    """JMLE shrunk by (L − 1)/L. Anchors are stretched first, so they end where they began."""
    factor = correction_factor(groups)
    constraints = replace(model.constraints, offset=model.constraints.offset / factor)
    plain = fit(groups, replace(model, constraints=constraints))
    coefficients = factor * plain.coefficients
    difficulty = model.basis.difficulties(coefficients)
    solved = solve_abilities(groups.cells, groups.score, difficulty)
    llf = solved.chances.llf(groups, difficulty)
    return Fit(coefficients, factor * plain.cov, llf, plain.steps, solved.ability, None, factor)


def correction_factor(groups: ScoreGroups) -> float:
    """(L − 1)/L, for L the mean number of answers of a person."""
    return 1 - float(groups.weight.sum() / (groups.weight @ groups.cells.lengths))
