"""JMLE, the variants that move the scores or the abilities, and CMLE, which starts from it."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.crosschecking.fits import Fits, Solution, solve, with_cov
from glmrasch.data.cells import distinct
from glmrasch.data.counts import ScoreGroups
from glmrasch.design.existence.screening import screen
from glmrasch.design.problem import Problem
from glmrasch.errors import ConvergenceError
from glmrasch.estimators import jmle
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.cmle import Conditional
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.newton import Point, maximise

_BOUND = 6  # logits; girth looks for each estimate within this
_MOST_CYCLES = 200  # girth itself stops after 25


def exact(fits: Fits) -> Solution:
    problem = fits.problem("jmle")
    best = jmle.maximum(problem.groups, problem.map)
    found = _solution(problem, best.coefficients, best.point.ability)
    return with_cov(found, "jmle", lambda: best.point)


def conditional(fits: Fits) -> Solution:
    problem = fits.problem("cmle")
    likelihood, model = Conditional(problem.groups, problem.map.basis), problem.map
    start = model.nearest(jmle.correction_factor(problem.groups) * fits.of(exact).thresholds)
    found = Solution(problem, solve(likelihood, model, start))
    return with_cov(found, "cmle", partial(likelihood, found.coefficients))


def corrected_around_anchors(fits: Fits) -> Solution | None:
    """Without anchors, a bias correction is only a factor."""
    if not fits.model.items.origin.given:
        return None
    problem = fits.problem("jmle")
    return Solution(problem, jmle.fit_corrected(problem.groups, problem.map).coefficients)


def with_extremes(fits: Fits) -> Problem:
    """With the extreme persons and, if all items are right/wrong, the extreme items too."""
    problem, items = fits.problem("mmle"), fits.model.items
    if problem.map.basis.matrix is not None or problem.screened.kept_items.all():
        return problem
    unanswered = np.where(problem.grouping.groups.answered > 0, -1, items.item_of)
    screened = screen(problem.grouping.groups, [unanswered], keep_extreme_persons=True)
    free = items.parameter_map(screened.kept_items, np.empty(0))
    thresholds = replace(problem.thresholds, screened=screened, difficulties=free)
    return replace(problem, thresholds=thresholds)


def extremes_kept(fits: Fits, by: float, centred: str) -> Solution | None:
    """Extreme scores are moved in `by` so many points, and stay in the fit."""
    problem = fits.of(with_extremes)
    raw, answered = problem.groups, problem.groups.answered[problem.groups.cells.steps.column_of]
    score, totals = raw.score.clip(by, raw.cells.highest - by), raw.totals.clip(by, answered - by)
    if problem.regression or ((score == raw.score).all() and (totals == raw.totals).all()):
        return None
    if centred == "abilities":
        return _centred(problem, replace(raw, score=score, totals=totals))
    best = jmle.maximum(replace(raw, score=score), problem.map)
    return _solution(problem, best.coefficients, best.point.ability)


def abilities_standardised(fits: Fits) -> Solution | None:
    """The abilities of the distinct response patterns get mean 0 and SD 1 at each cycle.

    Extreme persons are left out, but extreme items stay in the fit, at the bound.
    """
    problem = fits.of(with_extremes)
    groups, cells, is_plain = problem.groups, problem.groups.cells, problem.map.basis.matrix is None
    if not (cells.complete and cells.steps.binary and is_plain) or problem.items.origin.given:
        return None
    weight = groups.weight * ((groups.score > 0) & (groups.score < cells.highest))
    if problem.regression or np.count_nonzero(weight) < 2:
        return None
    counts = problem.kept_counts()
    examples = distinct(list(np.packbits(counts.points, axis=1).T))[1]
    patterns = np.bincount(counts.score[examples])[groups.score] * (weight > 0)
    totals = groups.totals - groups.weight @ (groups.score == cells.highest)
    score, difficulty = adjust_extremes(groups.score, cells.highest), np.zeros(len(totals))
    for _ in range(_MOST_CYCLES):
        ability = solve_abilities(cells, score, difficulty).ability.clip(-_BOUND, _BOUND)
        ability -= np.average(ability, weights=patterns)
        at = Chances(cells, ability / np.sqrt(np.cov(ability, fweights=patterns)), difficulty)
        step = (cells.column_sums(at.mean, weight) - totals) / cells.column_sums(
            at.variance, weight
        )
        before, difficulty = difficulty, (difficulty + step.clip(-1, 1)).clip(-_BOUND, _BOUND)
        if np.abs(difficulty - before).max() < 1e-7:
            centre = float(difficulty.mean())
            return Solution(problem, difficulty - centre, -centre, at.ability - centre)
    raise ConvergenceError("The standardised abilities did not settle.")


class _CentredPoint(Point):
    """The items' equations, at abilities that are centred.

    Centring frees the items' origin. With the origin held, the abilities shift instead, until the
    expected total of all answers is the observed one.
    """

    safe_step = np.inf  # these equations are the gradient of no likelihood

    def __init__(self, joint: jmle.JointPoint) -> None:
        from scipy.optimize import root_scalar

        self._joint, groups = joint, joint.groups

        def excess(shift: float) -> tuple[Array, Array]:
            self.chances = at = Chances(groups.cells, joint.ability + shift, joint.thresholds)
            return groups.weight @ at.expected - groups.totals.sum(), groups.weight @ at.information

        if not root_scalar(excess, x0=0.0, fprime=True, xtol=1e-10).converged:
            raise ConvergenceError("The abilities could not be centred.")
        expected = groups.cells.step_sums(self.chances.reached, groups.weight)
        self.gradient = joint.basis.pull(expected - groups.totals)

    def information(self) -> Matrix | Curvature:
        return self._joint.curvature()


def _centred(problem: Problem, groups: ScoreGroups) -> Solution | None:
    if problem.items.origin.given:
        return None
    joint, start = jmle.Profile(groups, problem.map.basis), jmle.first_guess(groups, problem.map)
    best = maximise(lambda params: _CentredPoint(joint(params)), problem.map, start, 1e-7)
    return _solution(problem, best.coefficients, best.point.chances.ability)


def _solution(problem: Problem, coefficients: Array, ability: Array) -> Solution:
    mean = float(np.average(ability, weights=problem.groups.weight))
    return Solution(problem, coefficients, mean, ability)


def next_cycle(groups: ScoreGroups, thresholds: Array) -> float:
    """The furthest that one more cycle of JMLE would move an item."""
    at = jmle.JointPoint(groups, Basis(len(thresholds)), thresholds, None)
    information = groups.cells.column_sums(at.chances.variance, groups.weight)
    return float(np.ptp(groups.cells.steps.by_column(at.gradient) / information)) / 2
