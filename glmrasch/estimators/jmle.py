"""Joint maximum likelihood, with the abilities profiled out.

The ability block of the joint information is diagonal. Eliminating it leaves the Schur
complement in the thresholds, whose inverse is their block of the full inverse information.
With one group a person this is model (1) of del Pino et al.; with score groups, model (3).
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.curvature import Curvature, is_worthwhile, less_abilities
from glmrasch.estimators.newton import Fit, Maximum, Point, covariance, maximise
from glmrasch.estimators.sandwich import Persons, robust


class JointPoint(Point):
    chances: Chances
    ability: Array
    coupling: Matrix  # groups × thresholds: the information that each shares with the ability
    small_step = 1e-3

    def __init__(
        self, groups: ScoreGroups, basis: Basis, coefficients: Array, last: JointPoint | None
    ) -> None:
        self.groups, self.basis = groups, basis
        self.thresholds: Array = basis.apply(coefficients)
        cells = groups.cells
        # The terms are self-concordant: any Newton step that moves a logit by 1 or less climbs.
        self.safe_step = 0.5 / cells.steps.most
        # The abilities need only be as exact as the thresholds: the gradient is corrected to
        # first order for what is left, so Newton's method keeps its rate.
        start, tolerance = None, 0.05
        if last is not None:
            change = self.thresholds - last.thresholds
            start = last.ability + last.coupling @ change / last.chances.information
            tolerance = min(tolerance, 1e-10 + np.abs(change).max() / 10)
        solved = solve_abilities(cells, groups.score, self.thresholds, start, tolerance=tolerance)
        self.chances, self.ability = solved.chances, solved.ability
        self.last_step = solved.last_step
        self.coupling = cells.step_matrix(self.chances.coupling)
        expected = cells.step_sums(self.chances.reached, groups.weight)
        expected += (groups.weight * solved.last_step) @ self.coupling
        self.gradient = basis.pull(expected - groups.totals)

    @cached_property
    def llf_at_chances(self) -> float:
        return self.chances.llf(self.groups, self.thresholds)

    @cached_property
    def llf(self) -> float:
        gain = self.chances.information * self.last_step**2 / 2
        return self.llf_at_chances + float(self.groups.weight @ gain)

    def information(self) -> Array:
        cells, weight, chances = self.groups.cells, self.groups.weight, self.chances
        scaled = chances.coupling * cells.by_row(np.sqrt(weight / chances.information))
        return chances.item_information(weight, self.basis) - self.basis.gram(
            cells.step_matrix(scaled)
        )

    def curvature(self) -> Array | Curvature:
        cells, weight, chances = self.groups.cells, self.groups.weight, self.chances
        if not is_worthwhile(cells, self.basis):
            return self.information()
        within, share = chances.step_covariance(weight), weight / chances.information
        return less_abilities(cells, within, self.coupling, share, self.basis)


class Profile:
    """The objective. It remembers its last point, to start the abilities from there."""

    def __init__(self, groups: ScoreGroups, basis: Basis) -> None:
        self._groups, self._basis = groups, basis
        self._last: JointPoint | None = None

    def __call__(self, coefficients: Array) -> JointPoint:
        self._last = JointPoint(self._groups, self._basis, coefficients, self._last)
        return self._last


def rough_thresholds(groups: ScoreGroups) -> Array:
    """The log odds of neighbouring categories, plus the likely ability of those who chose them.

    With abilities of variance 1, an answer's variance is v + v², for v that at a fixed ability.
    Ability then rises by 1/(1 + v) for each point.
    """
    steps = groups.cells.steps
    counts, scores = (groups.by_category + 0.5) * steps.possible, steps.scores
    mean, square = np.array([scores, scores**2]) @ counts / counts.sum(axis=0)
    slope = 1 / (0.5 + np.sqrt(0.25 + square - mean**2))
    logs = np.log(np.maximum(counts, 0.5))
    return steps.flat(logs[:-1] - logs[1:] + slope * (scores[1:, None] - 0.5 - mean))


def first_guess(groups: ScoreGroups, model: ParameterMap) -> Array:
    if model.start is not None:
        return model.stretched(model.start)
    return model.nearest(rough_thresholds(groups))


def maximum(groups: ScoreGroups, model: ParameterMap) -> Maximum[JointPoint]:
    return maximise(Profile(groups, model.basis), model, first_guess(groups, model))


def fit(groups: ScoreGroups, model: ParameterMap, persons: Persons | None = None) -> Fit:
    best = maximum(groups, model)
    point = best.point
    naive = covariance(point.information(), model)
    cov = robust(naive, persons, groups.cells, point.chances.reached, model.basis)
    return Fit(best.coefficients, cov, point.llf, best.steps, point.ability)


def fit_corrected(groups: ScoreGroups, model: ParameterMap, persons: Persons | None = None) -> Fit:
    """JMLE shrunk by (L − 1)/L. Anchors are stretched first, so they end where they began."""
    factor = correction_factor(groups)
    constraints = replace(model.constraints, offset=model.constraints.offset / factor)
    plain = fit(groups, replace(model, constraints=constraints), persons)
    coefficients = factor * plain.coefficients
    thresholds = model.basis.apply(coefficients)
    solved = solve_abilities(groups.cells, groups.score, thresholds)
    llf = solved.chances.llf(groups, thresholds)
    return Fit(coefficients, factor * plain.cov, llf, plain.steps, solved.ability, None, factor)


def correction_factor(groups: ScoreGroups) -> float:
    """(L − 1)/L, for L the mean number of answers of a person."""
    return 1 - float(groups.weight.sum() / (groups.weight @ groups.cells.lengths))
