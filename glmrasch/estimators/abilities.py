"""Abilities for given difficulties: maximum likelihood, and Warm's weighted likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import Basis, quadratic_forms
from glmrasch.data.cells import Cells, blocks
from glmrasch.data.counts import ScoreGroups
from glmrasch.errors import ConvergenceError


class Chances:
    """The model's probabilities as cell values, for one ability a row."""

    def __init__(self, cells: Cells, ability: Array, difficulty: Array) -> None:
        centre = difficulty[0] if len(difficulty) else 0.0  # keeps exp in range under any origin
        # One allocation: three of this size would each be handed back to the system every step.
        self.mean, self.lowest, self.variance = odds, _, _ = np.empty((3, *cells.value_shape))
        cells.outer(np.exp(ability - centre), np.exp(centre - difficulty), out=odds)
        self.ability = ability
        np.reciprocal(np.add(odds, 1, out=self.lowest), out=self.lowest)  # 1 where not answered
        self.mean *= self.lowest
        np.multiply(self.mean, self.lowest, out=self.variance)
        self.expected = cells.row_sums(self.mean)
        self.information = cells.row_sums(self.variance)

    def llf(self, groups: ScoreGroups, difficulty: Array) -> float:
        """The log-likelihood of the responses that `groups` summarises."""
        by_group = groups.score * self.ability + groups.cells.row_sums(np.log(self.lowest))
        return float(groups.weight @ by_group - groups.totals @ difficulty)


@dataclass(frozen=True, eq=False)
class Solved:
    chances: Chances  # at the last iterate
    last_step: Array  # from there to the solution

    @property
    def ability(self) -> Array:
        return self.chances.ability + self.last_step


def rough_abilities(cells: Cells, score: Array, difficulty: Array) -> Array:
    """The normal approximation (PROX), with scores kept off the ends."""
    length = np.maximum(cells.lengths, 1)
    mean, square = (cells.matrix(cells.ones) @ np.array([difficulty, difficulty**2]).T).T / length
    score = np.minimum(np.maximum(score, 0.3), length - 0.3)
    return mean + np.log(score / (length - score)) * np.sqrt(1 + (square - mean**2) / 2.9)


def solve_abilities(
    cells: Cells,
    score: Array,
    difficulty: Array,
    start: Array | None = None,
    *,
    tolerance: float = 1e-10,
    weighted: bool = False,
) -> Solved:
    """Solve each row's score equation by Newton steps kept inside a shrinking bracket.

    Every row needs an answer and, unless `weighted` (Warm, 1989), a score that is not extreme.
    """
    ability = rough_abilities(cells, score, difficulty) if start is None else start
    margin = math.log(2 * cells.shape[1] + 2) + 1
    low, high = difficulty.min() - margin, difficulty.max() + margin
    ability = np.minimum(np.maximum(ability, low), high)
    for _ in range(200):
        chances = Chances(cells, ability, difficulty)
        excess, slope = score - chances.expected, chances.information
        if weighted:
            skew = cells.row_sums(chances.variance * (1 - 2 * chances.mean)) / slope
            bend = cells.row_sums(chances.variance * (1 - 6 * chances.variance)) / slope
            excess, slope = excess + skew / 2, np.maximum(slope - (bend - skew**2) / 2, slope / 10)
        step = excess / slope
        # Far from every item the information is so small that rounding sets the step.
        moving = (np.abs(step) > tolerance) & (np.abs(excess) > 1e-14 * (score + 1))
        if not moving.any():
            return Solved(chances, step)
        del chances  # three arrays as large as the data
        low, high = np.where(step > 0, ability, low), np.where(step < 0, ability, high)
        ability = ability + step
        ability = np.where(moving & (2 * np.abs(step) > high - low), (low + high) / 2, ability)
    raise ConvergenceError("The abilities did not converge. Are the difficulties in logits?")


def ability_variances(
    cells: Cells, chances: Chances, basis: Basis, cov: Array, size: Array | float = 1.0
) -> Array:
    """The diagonal of the full inverse information: 1/I, plus what the difficulties' error adds.

    With `size`, it is that of an ability which so many persons share.
    """
    added = []
    for rows in blocks(cells, 1 << 20):
        part, index = cells.take(rows)
        added.append(quadratic_forms(basis.pull(part.matrix(chances.variance[index])), cov))
    return 1 / (size * chances.information) + np.concatenate(added) / chances.information**2
