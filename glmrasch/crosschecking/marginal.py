"""Marginal estimators that fix the variance, or approximate the integral or the equations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.posterior import Posterior
from glmrasch.estimators.mmle import MarginalPoint, Sample
from glmrasch.estimators.newton import Point, covariance, maximise


class _UnitVariancePoint(Point):
    def __init__(self, sample: Sample, params: Array) -> None:
        self._free = MarginalPoint(sample, np.append(params, 0.0))
        self.gradient = self._free.gradient[:-1]

    @property
    def llf(self) -> float:
        return self._free.llf

    def information(self) -> Array:
        return self._free.information()[:-1, :-1]


class _LaplacePoint(Point):
    """Each posterior is replaced by the normal curve at its mode. Steps use the exact curvature."""

    def __init__(self, sample: Sample, params: Array) -> None:
        self._sample, self._params = sample, params
        groups, cells, size = sample.groups, sample.groups.cells, sample.groups.weight
        difficulty, mean, precision = params[:-2], params[-2], np.exp(-2 * params[-1])
        offset = np.zeros(len(size))
        for _ in range(100):
            at = Chances(cells, mean + offset, difficulty)
            bend = at.information + precision
            step = (groups.score - at.expected - precision * offset) / bend
            if np.abs(step).max() < 1e-11:
                break
            offset = offset + np.clip(step, -1, 1)
        penalty = precision * offset**2 + np.log(bend / precision)
        self._llf = at.llf(groups, difficulty) - float(size @ penalty) / 2

        # The mode moves with the parameters, and the curvature there moves with it.
        skew = at.variance * (1 - 2 * at.mean)
        drift = cells.row_sums(skew) / bend**2
        by_cell = at.mean + (skew / cells.by_row(bend) - at.variance * cells.by_row(drift)) / 2
        by_item = cells.column_sums(by_cell, size) - groups.totals
        by_spread = size @ (precision * (offset**2 + 1 / bend - drift * offset) - 1)
        self.gradient = np.append(by_item, [-by_item.sum(), by_spread])

    @property
    def llf(self) -> float:
        return self._llf

    def information(self) -> Array:
        return MarginalPoint(self._sample, self._params).information()


def unit_variance(baseline: Baseline) -> CentredSolution:
    """The standard deviation of ability is fixed at 1."""
    difficulty, population = baseline.marginal
    params, cov = _maximise(baseline, _UnitVariancePoint, np.append(difficulty, population.mean))
    return replace(_solution(baseline, params[:-1], params[-1], 1.0), cov=cov)


def laplace(baseline: Baseline) -> CentredSolution | None:
    difficulty, population = baseline.marginal
    if not population.sd:
        return None
    start = np.append(difficulty, [population.mean, np.log(population.sd)])
    params, cov = _maximise(baseline, _LaplacePoint, start)
    return replace(_solution(baseline, params[:-2], params[-2], np.exp(params[-1])), cov=cov)


def on_grid(baseline: Baseline, count: int) -> CentredSolution | None:
    """EM on `count` even nodes over ±6, with the mean at 0, from the exact estimates."""
    difficulty, population = baseline.marginal
    if (sd := population.sd) < 6 / count:
        return None
    groups, difficulty = baseline.result("mmle").problem.groups, difficulty - population.mean
    nodes, answered = np.linspace(-6, 6, count), groups.cells.matrix(groups.cells.ones)
    for _ in range(1000):
        weights = grid_posterior(groups, difficulty, nodes, nodes / sd) * groups.weight[:, None]
        wrong = 1 / (1 + np.exp(nodes - difficulty[:, None]))
        right = (answered.T @ weights) * (1 - wrong)
        step = (right.sum(axis=1) - groups.totals) / (right * wrong).sum(axis=1)
        before, sd = sd, max(np.sqrt(weights.sum(axis=0) @ nodes**2 / groups.weight.sum()), 1e-3)
        difficulty = difficulty + np.clip(step, -1, 1)
        if max(np.abs(step).max(), abs(sd - before)) < 1e-5:
            break
    return replace(_solution(baseline, difficulty, 0.0, sd), nodes=nodes - difficulty.mean())


def grid_posterior(groups: ScoreGroups, difficulty: Array, nodes: Array, standard: Array) -> Array:
    """Weights by group and node, for nodes that are `standard` deviations from the mean."""
    minus_log_wrong = np.logaddexp(0, nodes - difficulty[:, None])
    weights = np.outer(groups.score, nodes) - standard**2 / 2
    weights -= groups.cells.matrix(groups.cells.ones) @ minus_log_wrong
    weights = np.exp(np.maximum(weights - weights.max(axis=1, keepdims=True), -80))
    return weights / weights.sum(axis=1, keepdims=True)


def margins(baseline: Baseline, sd: float | None = None) -> CentredSolution:
    """Each difficulty reproduces the item's share correct in a normal population.

    Unless `sd` is given, it maximises the marginal likelihood along those solutions.
    """
    exact = baseline.result("mmle")
    groups = exact.problem.groups
    share = groups.totals / groups.answered
    nodes = np.linspace(-6, 6, 81)
    weights = np.exp(-(nodes**2) / 2)
    weights /= weights.sum()

    def solve(sd: float) -> Array:
        difficulty = np.log(1 / share - 1)
        for _ in range(30):
            right = 1 / (1 + np.exp(difficulty[:, None] - sd * nodes))
            difficulty += (right @ weights - share) / ((right - right**2) @ weights)
        return difficulty

    def llf(sd: float) -> float:
        difficulty = solve(sd)
        posterior = Posterior(groups.cells, groups.score, difficulty, np.zeros(1), sd)
        return float(groups.weight @ posterior.log_marginal - groups.totals @ difficulty)

    if sd is None:
        # The top is close to the exact estimate, so a few parabolas find it. Importing
        # `minimize_scalar` would take longer than they do.
        sd = max(baseline.marginal[1].sd, 0.25)
        for _ in range(3):
            low, middle, high = (llf(sd * np.exp(shift)) for shift in (-0.01, 0, 0.01))
            step = 0.005 * (high - low) / max(2 * middle - low - high, 1e-12)
            sd *= float(np.exp(np.clip(step, -0.3, 0.3)))
    return _solution(baseline, solve(sd), 0.0, sd)


def _maximise(
    baseline: Baseline, point: Callable[[Sample, Array], Point], start: Array
) -> tuple[Array, Callable[[], Array]]:
    """The maximum, and its covariance on demand, from differences of the gradient."""
    problem = baseline.result("mmle").problem
    sample, model = Sample(problem.groups, problem.map.basis, problem.regressors), problem.map
    model = replace(model, constraints=model.constraints.extended(len(start) - model.basis.size))
    best = maximise(lambda params: point(sample, params), model, start)

    def cov() -> Array:
        nudged = best.coefficients + 1e-6 * np.eye(len(start))
        slopes = (best.point.gradient - [point(sample, x).gradient for x in nudged]) / 1e-6
        return covariance((slopes + slopes.T) / 2, model)

    return best.coefficients, cov


def _solution(baseline: Baseline, difficulty: Array, mean: float, sd: float) -> CentredSolution:
    kept = baseline.result("mmle").problem.screened.kept_items
    return CentredSolution.centred(kept, difficulty, float(mean), float(sd))
