"""Conditional maximum likelihood.

Given the score, a pattern's probability is exp(−Σ thresholds reached) over the elementary symmetric
function, which is the sum of that over all patterns with the score. The gradient is the expected
totals given the scores, less the observed ones, and the information is their covariance.
"""

from functools import cached_property

from glmrasch._typing import Array
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.jmle import first_guess
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.curvature import (
    Curvature,
    has_long_sparse_rows,
    is_worthwhile,
    less_abilities,
)
from glmrasch.estimators.kernels.given_score import Conditioning, GivenScore, near_scores
from glmrasch.estimators.newton import Fit, Point, covariance, maximise
from glmrasch.estimators.sandwich import Persons, robust


class ConditionalPoint(Point):
    negligible_step = 2e-10

    def __init__(self, groups: ScoreGroups, basis: Basis, given: GivenScore, near: Chances) -> None:
        self.groups, self.basis, self.given, self._near = groups, basis, given, near
        self.gradient = basis.pull(given.totals(groups.weight) - groups.totals)

    @cached_property
    def llf(self) -> float:
        groups, given = self.groups, self.given
        return -float(groups.totals @ given.thresholds + groups.weight @ given.log_symmetric)

    def information(self) -> Array:
        return self.given.covariance(self.groups.weight, self.basis)

    def curvature(self) -> Array | Curvature:
        cells, weight, near = self.groups.cells, self.groups.weight, self._near
        if not (is_worthwhile(cells, self.basis) or has_long_sparse_rows(cells)):
            return self.information()
        within, coupling = self.given.within_items(weight), cells.step_matrix(near.coupling)
        # As in the joint model, scaled so that a shift of all thresholds has no information.
        share = weight / near.information * within.sum() / (weight @ near.information)
        return less_abilities(cells, within, coupling, share, self.basis)


class Conditional:
    """The objective. It keeps its centres from one point to the next."""

    def __init__(self, groups: ScoreGroups, basis: Basis) -> None:
        self._groups, self._basis = groups, basis
        self._conditioning: Conditioning | None = None

    def __call__(self, coefficients: Array) -> ConditionalPoint:
        groups, thresholds = self._groups, self._basis.apply(coefficients)
        if self._conditioning is None:
            near = near_scores(groups.cells, groups.score, thresholds)
            self._conditioning = Conditioning(groups.score, near)
        given = self._conditioning.at(thresholds)
        return ConditionalPoint(groups, self._basis, given, self._conditioning.near)


def fit(groups: ScoreGroups, model: ParameterMap, persons: Persons | None = None) -> Fit:
    best = maximise(Conditional(groups, model.basis), model, first_guess(groups, model))
    cov, given = covariance(best.point.information(), model), best.point.given
    if persons:
        cov = robust(cov, persons, groups.cells, given.reached, model.basis)
    return Fit(best.coefficients, cov, best.point.llf, best.steps)
