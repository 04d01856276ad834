"""PMLE, and the variants that work on a table of wins between thresholds."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import to_dense
from glmrasch.crosschecking.fits import Fits, Solution, with_cov
from glmrasch.crosschecking.joint import with_extremes
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import COMMON
from glmrasch.estimators import jmle
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.pair_counts import count_contests
from glmrasch.estimators.newton import Point, maximise
from glmrasch.estimators.pmle import PairPoint


def exact(fits: Fits) -> Solution:
    problem, pairs = fits.problem("pmle"), fits.of(contests)
    found = _maximum(problem, pairs)
    return with_cov(found, "pmle", partial(PairPoint, pairs, problem.map.basis, found.coefficients))


def contests(fits: Fits) -> Contests:
    persons = (problem := fits.problem("pmle")).sampled
    return count_contests(problem.kept_counts(), persons.weight if persons else None)


def _maximum(problem: Problem, pairs: Contests) -> Solution:
    start = jmle.first_guess(problem.groups, problem.map)
    best = maximise(partial(PairPoint, pairs, problem.map.basis), problem.map, start, 1e-7)
    return Solution(problem, best.coefficients)


def _wins(fits: Fits) -> Array:
    """How often one item's answer was just above a threshold, and another's just below one."""
    counts = fits.of(with_extremes).kept_counts()
    cells, answers = counts.cells, [1.0 * each for each in counts.by_category]
    table = to_dense(cells.step_matrix(answers[1:]).T @ cells.step_matrix(answers[:-1]))
    return table * (cells.steps.column_of[:, None] != cells.steps.column_of)


def smoothed(fits: Fits) -> Solution | None:
    """A constant is added to each count. These are the ones that raschpy 1.4 chooses."""
    problem = fits.of(with_extremes)
    if problem.items.formula or problem.survey:
        return None
    steps, n_persons = problem.groups.cells.steps, len(problem.kept_rows)
    added = min(1.0, 0.548 * len(steps.top) ** (-0.2 * np.log10(n_persons * steps.most)))
    if steps.most > 1 and fits.model.steps == COMMON:
        apart = np.abs(steps.level_of[:, None] - steps.level_of)
        added = np.select([apart == 0, apart == 1], [added / steps.most, 0.03])
        added *= steps.column_of[:, None] != steps.column_of
    elif steps.most > 1:
        answered = problem.groups.answered.mean() / n_persons
        by_step = steps.top[steps.column_of] ** -0.7
        added = 0.1 * n_persons**0.15 * answered**0.75 * np.outer(by_step, by_step)
    return _maximum(problem, Contests.of_wins(fits.of(_wins) + added))


class _ChiSquarePoint(Point):
    """Fischer's MINCHI minimises Σ n_ij² / (n_ij + n_ji) × exp(β_i − β_j)."""

    def __init__(self, pairs: Contests, difficulty: Array) -> None:
        odds, games = np.exp(pairs.gaps(difficulty)), pairs.games
        won, lost = pairs.wins**2 / games * odds, (games - pairs.wins) ** 2 / games / odds
        self._pairs, self._terms = pairs, won + lost
        self.llf, self.gradient = -self._terms.sum(), pairs.by_threshold(lost - won, won - lost)

    def information(self) -> Matrix | Curvature:
        # That of games between equals, each of which has variance 1/4.
        even = replace(self._pairs, played=4 * self._terms)
        return even.curvature(even.chances(0 * self._terms), Basis(even.n_thresholds))


def minimum_chi_square(fits: Fits) -> Solution | None:
    problem, pairs = fits.problem("pmle"), fits.of(contests)
    if problem.map.basis.matrix is not None or not pairs.is_table:
        return None
    best = maximise(partial(_ChiSquarePoint, pairs), problem.map, fits.of(exact).coefficients)
    return Solution(problem, best.coefficients)


def mean_log_ratios(fits: Fits) -> Solution | None:
    """Choppin's row means of log ratios, from the cube of the table."""
    problem = fits.problem("pmle")
    if problem.map.basis.matrix is not None or problem.items.origin.given or problem.survey:
        return None
    kept = problem.screened.kept_items[fits.of(with_extremes).screened.kept_items]
    cube = np.linalg.matrix_power(fits.of(_wins)[np.ix_(kept, kept)].astype(np.float32), 3)
    np.fill_diagonal(cube, 1)
    return Solution(problem, np.log(cube.T / cube).mean(1, float)) if cube.all() else None
