"""Joint estimators that are not maximum likelihood: they move the abilities between cycles."""

from collections.abc import Callable

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.data.cells import DenseCells, distinct
from glmrasch.data.counts import ScoreGroups
from glmrasch.design.existence.screening import screen
from glmrasch.errors import ConvergenceError
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.jmle import log_odds
from glmrasch.estimators.kernels.categories import Chances


def item_step(groups: ScoreGroups, ability: Array, difficulty: Array, totals: Array) -> Array:
    """A Newton step for each difficulty, with the abilities held."""
    chances = Chances(groups.cells, ability, difficulty)
    expected, information = (
        groups.cells.column_sums(values, groups.weight)
        for values in (chances.mean, chances.variance)
    )
    return np.clip((expected - totals) / information, -1, 1)


def extremes_kept(baseline: Baseline) -> CentredSolution | None:
    """Extreme scores are adjusted and stay in the fit; the abilities are centred at each cycle."""
    groups = baseline.answering.groups
    if (baseline.screened.kept_groups.all() and baseline.screened.kept_items.all()) or not all(
        groups.answered
    ):
        return None

    def centred(ability: Array) -> Array:
        return ability - np.average(ability, weights=groups.weight)

    return _alternate(groups, adjust_extremes(groups.totals, groups.answered), centred, np.inf)


def abilities_standardised(baseline: Baseline) -> CentredSolution | None:
    """The abilities of the distinct response patterns get mean 0 and SD 1 at each cycle."""
    counts = baseline.data.counts
    if not isinstance(counts.cells, DenseCells) or counts.cells.mask is not None:
        return None
    groups = screen(baseline.grouping.groups, []).groups
    examples = distinct(list(np.packbits(counts.points, axis=1).T))[1]
    patterns = np.bincount(counts.score[examples])[groups.score]
    if len(patterns) < 2:
        return None

    def standardised(ability: Array) -> Array:
        ability = ability - np.average(ability, weights=patterns)
        return ability / np.sqrt(patterns @ ability**2 / (patterns.sum() - 1))

    return _alternate(groups, groups.totals, standardised, 6)


def _alternate(
    groups: ScoreGroups, totals: Array, move: Callable[[Array], Array], bound: float
) -> CentredSolution:
    score = adjust_extremes(groups.score, groups.cells.highest)
    difficulty, solved = log_odds(groups), None
    for _ in range(2000):
        solved = solve_abilities(groups.cells, score, difficulty, solved, tolerance=1e-3).ability
        ability = move(np.clip(solved, -bound, bound))
        step = item_step(groups, ability, difficulty, totals)
        before, difficulty = difficulty, np.clip(difficulty + step, -bound, bound)
        if np.abs(difficulty - before).max() < 1e-6:
            kept = np.ones(len(difficulty), dtype=bool)
            return CentredSolution.centred(kept, difficulty, 0.0, joint=(groups, ability))
    raise ConvergenceError("The alternating joint fit did not converge.")
