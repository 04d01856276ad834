"""MMLE, and the variants that fix the variance, or approximate the integral or the equations."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from glmrasch._typing import Array
from glmrasch.base.least_squares import Projection
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import side_by_side
from glmrasch.crosschecking.fits import Fits, Solution, has_many_items, solve, within_reach
from glmrasch.design.problem import Problem
from glmrasch.estimators import jmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.posterior import log_marginals
from glmrasch.estimators.mmle import MarginalPoint, RegressionPoint, Sample, in_own_units
from glmrasch.estimators.newton import Point, Population, covariance
from glmrasch.models.estimators import MMLE


def exact(fits: Fits) -> Solution:
    problem = fits.problem("mmle")
    fit: Callable[[], Any] = cache(partial(MMLE.fit, problem))
    if has_many_items(problem) and not (problem.regression or problem.spreads):
        start = np.append(jmle.first_guess(problem.groups, problem.map), [0, 0])
        found = _maximum(problem, _sample(problem), start)
    else:
        population = fit().population
        found = _solution(problem, fit().coefficients, population.slopes, population.sds)
    return replace(found, cov=lambda: fit().population.joint_cov)


def unit_variance(fits: Fits) -> Solution | None:
    if (start := _start(fits, 0)) is None:
        return None
    problem, start[-1] = fits.problem("mmle"), 0
    return _maximum(problem, _sample(problem), start, fixed_sd=True)


def on_grid(fits: Fits, count: int) -> Solution | None:
    """On `count` even nodes over ±6, around the mean ability unless anchors fix the origin."""
    if (start := _start(fits, 6 / count)) is None:  # a smaller SD would fall between the nodes
        return None
    problem, nodes = fits.problem("mmle"), np.linspace(-6, 6, count)
    sample = replace(_sample(problem), nodes=nodes)
    if problem.items.origin.given:
        return replace(_maximum(problem, sample, start), nodes=nodes)
    # The first slope moves the thresholds, and not the population. Where it is that of a factor's
    # first level, and no intercept, the other levels are then measured from it.
    basis, regressors = sample.basis, sample.regressors
    levels = Projection(regressors).coefficients(np.ones(regressors.shape[0])).round()
    levels[0] = 0
    start[basis.size : -1] -= start[basis.size] * levels
    moved = side_by_side([basis.to_sparse(), -np.ones((len(problem.groups.totals), 1))])
    sample = replace(sample, basis=Basis(basis.size + 1, moved), regressors=regressors[:, 1:])
    found = _maximum(problem, sample, start)
    assert found.population
    slopes, sds = found.population.slopes, found.population.sds
    shifted = _solution(problem, found.coefficients, slopes + slopes[0] * levels, sds)
    return replace(shifted, nodes=nodes + slopes[0], cov=found.cov)


class _LaplacePoint(RegressionPoint):
    """Each posterior is replaced by the normal curve at its mode. Steps use the exact curvature."""

    def __init__(self, sample: Sample, params: Array) -> None:
        super().__init__(sample, params)
        groups, cells, size = sample.groups, sample.groups.cells, sample.groups.weight
        thresholds, mean, sd = sample.unpack(params)
        mean, beyond = within_reach(mean, thresholds)
        at = solve_abilities(cells, groups.score, thresholds, mean, prior=(mean, sd)).chances
        offset, precision = at.ability - mean, sd**-2
        bend = at.information + precision
        penalty = precision * offset**2 + np.log(bend / precision)
        self.llf = at.llf(groups, thresholds) - float(size @ penalty) / 2
        self.llf += float(size @ (beyond * (groups.score - cells.highest * (beyond > 0))))

        # The mode moves with the parameters, and the curvature there moves with it.
        skew = at.higher_cumulants()[0]
        drift = cells.row_sums(skew) / bend**2
        by_cell = at.mean + (skew / cells.by_row(bend) - at.variance * cells.by_row(drift)) / 2
        by_item = sample.basis.pull(cells.column_sums(by_cell, size) - groups.totals)
        by_slope = (size * (groups.score - cells.row_sums(by_cell))) @ sample.regressors
        by_spread = size @ (precision * (offset**2 + 1 / bend - drift * offset) - 1)
        self.gradient = np.concatenate([by_item, by_slope, [by_spread]])

    def information(self) -> Array:
        return MarginalPoint(self.sample, self._params).information()

    def curvature(self) -> Array | Curvature:
        return MarginalPoint(self.sample, self._params).curvature()


def laplace(fits: Fits) -> Solution | None:
    problem, start = fits.problem("mmle"), _start(fits, 0)
    if start is None or not problem.groups.cells.steps.binary:
        return None
    return _maximum(problem, _sample(problem), start, _LaplacePoint)


def from_shares(fits: Fits, sd: float | None = None) -> Solution | None:
    """Each difficulty gives the item's share correct in a normal population.

    Unless `sd` is given, it maximises the marginal likelihood along those solutions.
    """
    from scipy.optimize import minimize_scalar

    problem, (nodes, weights) = fits.problem("mmle"), np.polynomial.hermite_e.hermegauss(41)
    if problem.map.basis.matrix is not None or problem.items.origin.given or problem.regression:
        return None
    groups, grid = problem.groups, np.linspace(20, -20, 4001)

    def difficulties(sd: float) -> Array:
        shares = expit(sd * nodes - grid[:, None]) @ weights / weights.sum()
        return np.interp(logit(groups.totals / groups.answered), logit(shares), grid)

    def loss(sd: float) -> float:
        found, prior = difficulties(sd), (np.zeros(1), np.array([sd]))
        marginals = log_marginals(groups.cells, groups.score, found, *prior)
        return float(groups.totals @ found - groups.weight @ marginals)

    if sd is None:
        near = max(fits.of(exact).population.sd, 0.25)
        sd = float(minimize_scalar(loss, bounds=(near / 2, 2 * near)).x)
    found = difficulties(sd)
    return _solution(problem, found - found.mean(), -found.mean(keepdims=True), np.array([sd]))


def _sample(problem: Problem) -> Sample:
    return Sample(problem.groups, problem.map.basis, problem.regressors)


def _start(fits: Fits, least_sd: float) -> Array | None:
    """The exact coefficients, slopes and log SD, if there is one SD and it is large enough."""
    found = fits.of(exact)
    if found.problem.spreads or found.population.sd <= least_sd:
        return None
    population = found.population
    return np.concatenate([found.coefficients, population.slopes, np.log(population.sds)])


def _maximum(
    problem: Problem,
    sample: Sample,
    start: Array,
    point: Callable[[Sample, Array], Point] = MarginalPoint,
    fixed_sd: bool = False,
) -> Solution:
    size, (regressors, units) = problem.map.basis.size, in_own_units(sample.regressors)
    at = partial(point, replace(sample, regressors=regressors))
    units = np.pad(units, (sample.basis.size, 1), constant_values=1)
    constraints = problem.map.constraints.extended(len(start) - size)
    if fixed_sd:
        constraints = constraints.restricted(np.eye(1, len(start), len(start) - 1), np.zeros(1))
    model = replace(problem.map, constraints=constraints)
    params = solve(at, model, start * units)

    def cov() -> Array:
        nudged = [at(params + step).gradient for step in 1e-6 * np.eye(len(params))]
        slopes = (at(params).gradient - nudged) / 1e-6
        return covariance((slopes + slopes.T) / 2, model)

    found = _solution(problem, params[:size], (params / units)[size:-1], np.exp(params[-1:]))
    return found if has_many_items(problem) else replace(found, cov=cache(cov))


def _solution(problem: Problem, coefficients: Array, slopes: Array, sds: Array) -> Solution:
    mean = (problem.regression.formula.to_written @ slopes if problem.regression else slopes)[0]
    return Solution(problem, coefficients, float(mean), None, Population(slopes, sds, np.empty(0)))
