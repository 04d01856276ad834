"""Abilities for given thresholds: maximum likelihood, and Warm's weighted likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import quadratic_forms
from glmrasch.data.cells import Cells, blocks
from glmrasch.errors import ConvergenceError
from glmrasch.estimators.kernels.categories import Chances

_CACHED_VALUES = 1 << 16


@dataclass(frozen=True, eq=False)
class Solved:
    chances: Chances  # at the last iterate
    last_step: Array  # from there to the solution

    @property
    def ability(self) -> Array:
        return self.chances.ability + self.last_step


def in_blocks(cells: Cells) -> list[tuple[slice, Cells]]:
    """Rows whose chances fit the cache, and yet outnumber the columns that each block sums over."""
    size = max(_CACHED_VALUES // cells.steps.most, 16 * cells.shape[1])
    if cells.size <= 4 * size:
        return [(slice(None), cells)]
    return [(rows, cells.take(rows)[0]) for rows in blocks(cells, size)]


def adjust_extremes(score: Array, highest: Array) -> Array:
    """Move zero and perfect scores in by 0.3 points, so that they have a place on the scale."""
    return np.minimum(np.maximum(score, 0.3), highest - 0.3)


def rough_abilities(cells: Cells, score: Array, thresholds: Array) -> Array:
    """The normal approximation (PROX), with scores kept off the ends."""
    length, sums = np.maximum(cells.highest, 1), cells.steps.by_column
    mean, square = (
        cells.matrix(cells.ones) @ sums(np.array([thresholds, thresholds**2]).T)
    ).T / length
    score = adjust_extremes(score, length)
    return mean + np.log(score / (length - score)) * np.sqrt(1 + (square - mean**2) / 2.9)


def solve_abilities(
    cells: Cells,
    score: Array,
    thresholds: Array,
    start: Array | None = None,
    *,
    tolerance: float = 1e-10,
    weighted: bool = False,
    prior: tuple[Array, Array] | None = None,
) -> Solved:
    """Solve each row's score equation by Newton steps kept inside a shrinking bracket.

    Every row needs an answer and, unless `weighted` (Warm, 1989), a score that is not extreme.
    Under a normal `prior`, given as its means and sds, the solution is the posterior mode.
    """
    ability = rough_abilities(cells, score, thresholds) if start is None else start
    margin = math.log(2 * cells.shape[1] + 2) + 1
    low, high = thresholds.min() - margin, thresholds.max() + margin
    if prior:
        mean, precision = prior[0], prior[1] ** -2.0
        beyond = 1 + np.log1p(1 / precision.min())  # a wide prior lets an extreme score go further
        low, high = min(low, mean.min()) - beyond, max(high, mean.max()) + beyond
    ability = np.minimum(np.maximum(ability, low), high)
    # Far from every item the information is so small that rounding would set the step.
    rounding = 1e-14 * (score + 1)
    for _ in range(200):
        chances = Chances(cells, ability, thresholds)
        excess, slope = score - chances.expected, chances.information
        if weighted:
            skew, bend = (cells.row_sums(each) / slope for each in chances.higher_cumulants())
            excess, slope = excess + skew / 2, np.maximum(slope - (bend - skew**2) / 2, slope / 10)
        if prior:
            excess, slope = excess - precision * (ability - mean), slope + precision
        step = excess / slope
        step[np.abs(excess) <= rounding] = 0
        moving = np.abs(step) > tolerance
        if not np.count_nonzero(moving):
            return Solved(chances, step)
        del chances  # three arrays as large as the data
        low, high = np.where(step > 0, ability, low), np.where(step < 0, ability, high)
        ability = ability + step
        ability = np.where(moving & (2 * np.abs(step) > high - low), (low + high) / 2, ability)
    raise ConvergenceError("The abilities did not converge. Are the thresholds in logits?")


def ability_variances(
    cells: Cells, chances: Chances, basis: Basis, cov: Array, size: Array | float = 1.0
) -> Array:
    """The diagonal of the full inverse information: 1/I, plus what the thresholds' error adds.

    With `size`, it is that of an ability which so many persons share.
    """
    added = []
    for rows in blocks(cells, (1 << 20) // cells.steps.most):
        part, index = cells.take(rows)
        coupling = part.step_matrix([level[index] for level in chances.coupling])
        added.append(quadratic_forms(basis.pull(coupling), cov))
    return 1 / (size * chances.information) + np.concatenate(added) / chances.information**2
