"""Pairwise maximum likelihood, which on a table of games is the Bradley-Terry model.

Each pair of items that a person answered is conditioned on its total, which removes the ability
(Zwinderman, 1995). Of two right/wrong items answered differently, item i is the one passed with log
odds β_j − β_i. One person's pairs are not independent, so for a response matrix the covariance is
a sandwich clustered by person.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.jmle import first_guess
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.pair_counts import count_contests
from glmrasch.estimators.kernels.pair_scores import gradient_products
from glmrasch.estimators.newton import Fit, Point, covariance, maximise
from glmrasch.estimators.sandwich import Persons, sandwich


class PairPoint(Point):
    small_step, negligible_step = 1e-3, 2e-10

    def __init__(self, contests: Contests, basis: Basis, coefficients: Array) -> None:
        self.contests, self.basis = contests, basis
        self.safe_step = 0.5 / contests.cells.steps.most  # as for the joint likelihood
        self.gaps = contests.gaps(basis.apply(coefficients))
        self.chances = contests.chances(self.gaps)
        shortfall = contests.shortfall(self.chances)
        self.gradient = basis.pull(contests.by_threshold(shortfall, -shortfall))

    @cached_property
    def llf(self) -> float:
        contests = self.contests
        return -float(contests.wins @ self.gaps + contests.played @ self.chances.log_normaliser[0])

    def information(self) -> Array:
        return self.contests.information(self.chances, self.basis)

    def curvature(self) -> Array | Curvature:
        return self.contests.curvature(self.chances, self.basis)


def fit_contests(contests: Contests, model: ParameterMap) -> Fit:
    """The fit with the covariance of independent contests."""
    wins, losses = contests.wins, contests.games - contests.wins
    lost, won = contests.by_threshold(losses, wins), contests.by_threshold(wins, losses)
    start = model.start
    if start is None:
        start = model.nearest(np.log((lost + 0.5) / (won + 0.5)))
    best = maximise(lambda x: PairPoint(contests, model.basis, x), model, start)
    cov = covariance(best.point.information(), model)
    return Fit(best.coefficients, cov, best.point.llf, best.steps)


def fit(persons: Persons, model: ParameterMap, groups: ScoreGroups) -> Fit:
    if groups.cells.steps.most > 1:  # wins and losses say little, as links join near thresholds
        model = replace(model, start=first_guess(groups, model))
    naive = fit_contests(count_contests(persons.counts, persons.weight), model)
    cov = clustered(naive.cov, persons, model.basis, naive.coefficients)
    return Fit(naive.coefficients, cov, naive.llf, naive.steps)


def clustered(naive: Array, persons: Persons, basis: Basis, coefficients: Array) -> Array:
    """The sandwich covariance, from that of independent pairs."""
    return sandwich(naive, gradient_products(persons, basis.apply(coefficients), basis))
