"""Joint maximum likelihood, with the abilities profiled out.

The ability block of the joint information is diagonal. Eliminating it leaves the Schur
complement in the thresholds, whose inverse is their block of the full inverse information.
With one group a person this is model (1) of del Pino et al.; with score groups, model (3).
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.base.matrices import scale_rows, stacked
from glmrasch.data.cells import Cells
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import Solved, in_blocks, solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.curvature import Curvature, is_worthwhile, less_abilities
from glmrasch.estimators.newton import Fit, Maximum, Point, covariance, maximise
from glmrasch.estimators.sandwich import Persons, robust


class _Part:
    """Some of the groups, at the abilities that suit the thresholds."""

    def __init__(self, solved: Solved, score: Array, weight: Array) -> None:
        self.chances, self._score, self._weight = solved.chances, score, weight
        cells, chances = self.chances.cells, self.chances
        self.by_row = chances.ability, solved.last_step, chances.information, solved.ability
        # Groups × thresholds: the information that each shares with the ability.
        self.coupling = cells.step_matrix(chances.coupling)
        self.expected = cells.step_sums(chances.reached, weight)
        self.expected += (weight * solved.last_step) @ self.coupling

    @cached_property
    def within(self) -> Array:
        return self.chances.step_covariance(self._weight)

    @cached_property
    def llf(self) -> float:
        """But for −Σ threshold over the steps that were reached."""
        at, last_step, information, _ = self.by_row
        normaliser = self.chances.cells.row_sums(self.chances.log_normaliser)
        return float(
            self._weight @ (self._score * at - normaliser + information * last_step**2 / 2)
        )

    def lightened(self) -> _Part:
        """With all its sums taken, so that the chances of each answer need not be kept."""
        _ = self.within, self.llf
        del self.chances
        return self


class JointPoint(Point):
    ability: Array
    coupling: Matrix
    on_ability: Array  # by group: the information on it
    small_step = 1e-3

    def __init__(
        self, groups: ScoreGroups, basis: Basis, coefficients: Array, last: JointPoint | None
    ) -> None:
        self.groups, self.basis = groups, basis
        self.thresholds: Array = basis.apply(coefficients)
        # The terms are self-concordant: any Newton step that moves a logit by 1 or less climbs.
        self.safe_step = 0.5 / groups.cells.steps.most
        self._blocks: list[tuple[slice, Cells]] = last._blocks if last else in_blocks(groups.cells)
        # The abilities need only be as exact as the thresholds: the gradient is corrected to
        # first order for what is left, so Newton's method keeps its rate.
        start, tolerance = None, 0.05
        if last is not None:
            change = self.thresholds - last.thresholds
            start = last.ability + last.coupling @ change / last.on_ability
            tolerance = min(tolerance, 1e-10 + np.abs(change).max() / 10)

        def part(rows: slice, cells: Cells) -> _Part:
            score, own = groups.score[rows], None if start is None else start[rows]
            solved = solve_abilities(cells, score, self.thresholds, own, tolerance=tolerance)
            return _Part(solved, score, groups.weight[rows])

        if len(self._blocks) == 1:
            self._parts = [whole := part(*self._blocks[0])]
            self.chances, by_row, self.coupling = whole.chances, whole.by_row, whole.coupling
        else:
            self._parts = [part(*block).lightened() for block in self._blocks]
            by_row = tuple(np.hstack([each.by_row for each in self._parts]))
            self.coupling = stacked([vars(each).pop("coupling") for each in self._parts])
        self._at, self.last_step, self.on_ability, self.ability = by_row
        self.gradient = basis.pull(sum((p.expected for p in self._parts), -groups.totals))

    @cached_property
    def chances(self) -> Chances:
        return Chances(self.groups.cells, self._at, self.thresholds)

    @cached_property
    def llf(self) -> float:
        return sum(part.llf for part in self._parts) - float(self.groups.totals @ self.thresholds)

    @property
    def _within(self) -> Array:
        return reduce(np.add, (part.within for part in self._parts))

    def information(self) -> Array:
        scaled = scale_rows(self.coupling, np.sqrt(self.groups.weight / self.on_ability))
        steps = self.groups.cells.steps
        return steps.project_pairs(self._within, self.basis) - self.basis.gram(scaled)

    def curvature(self) -> Array | Curvature:
        cells, share = self.groups.cells, self.groups.weight / self.on_ability
        if not is_worthwhile(cells, self.basis):
            return self.information()
        return less_abilities(cells, self._within, self.coupling, share, self.basis)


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
        return model.constraints.expand(model.start[model.constraints.free])
    return model.nearest(rough_thresholds(groups))


def maximum(groups: ScoreGroups, model: ParameterMap) -> Maximum[JointPoint]:
    return maximise(Profile(groups, model.basis), model, first_guess(groups, model))


def fit(groups: ScoreGroups, model: ParameterMap, persons: Persons | None = None) -> Fit:
    best = maximum(groups, model)
    point = best.point
    cov = covariance(point.information(), model)
    if persons:
        cov = robust(cov, persons, groups.cells, point.chances.reached, model.basis)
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
