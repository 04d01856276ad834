"""The category kernel: the distribution of each answer, for one ability per row.

log P(k)/P(k − 1) = ability − threshold k. The sufficient statistic of threshold h is whether the
answer *reaches* step h, x ≥ h. With two categories that is the answer itself.
"""

from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import Basis
from glmrasch.data.cells import Cells, DenseCells, Stack
from glmrasch.data.counts import ScoreGroups
from glmrasch.data.steps import Steps

SURE = 100.0  # logits from every threshold, where an answer is certain
_FAR = 250  # logits; the product of two exponentials could overflow


class Chances:
    """Probabilities and moments as cell values. An unanswered cell is certain to score 0."""

    by_category: Array  # P(x = k)
    lowest: Array  # P(x = 0)
    mean: Array
    variance: Array

    def __init__(self, cells: Cells, ability: Array, thresholds: Array) -> None:
        self.cells, self.ability, self.thresholds = cells, ability, thresholds
        (self._two_categories if cells.steps.binary else self._any_categories)(thresholds)

    @cached_property
    def expected(self) -> Array:
        """By row: the expected score."""
        return self.cells.row_sums(self.mean)

    @cached_property
    def information(self) -> Array:
        """By row: the variance of the score, which is the information on the ability."""
        return self.cells.row_sums(self.variance)

    def _any_categories(self, thresholds: Array) -> None:
        cells, steps = self.cells, self.cells.steps
        logits = cells.by_row(steps.scores[:, None] * self.ability)
        logits = logits - cells.by_column(steps.running_sums(thresholds))
        self._peak = logits.max(axis=0)
        logits -= self._peak
        self.by_category = chances = np.exp(logits, out=logits)
        self._total = chances.sum(axis=0)
        chances *= cells.ones / self._total
        chances[0] += 1 - cells.ones
        self.lowest, self.mean = chances[0], _combined(steps.scores, chances)
        self.variance = self._central_moment(2)

    @cached_property
    def reached(self) -> Array:
        """The stack of P(x ≥ h)."""
        return self.mean[None] if self.cells.steps.binary else tail_sums(self.by_category[1:])

    @property
    def _deviations(self) -> Array:
        return np.subtract.outer(self.cells.steps.scores, self.mean)

    def _two_categories(self, thresholds: Array) -> None:
        centre = (
            thresholds[len(thresholds) // 2] if len(thresholds) else 0.0
        )  # keeps exp in range under any origin
        # One allocation: three of this size would each be handed back to the system every step.
        self.lowest, self.mean, self.variance = values = np.empty((3, *self.cells.value_shape))
        self.by_category, odds = values[:2], self.mean
        self.cells.outer(np.exp(self.ability - centre), np.exp(centre - thresholds), out=odds)
        np.reciprocal(np.add(odds, 1, out=self.lowest), out=self.lowest)
        self.mean *= self.lowest
        np.multiply(self.mean, self.lowest, out=self.variance)

    def _central_moment(self, power: int) -> Array:
        factors = self.by_category, *[self._deviations] * power
        return np.einsum(",".join(["k..."] * len(factors)) + "->...", *factors)

    @property
    def log_normaliser(self) -> Array:
        """log Σ exp(k × ability − the sum of the first k thresholds)."""
        if self.cells.steps.binary:
            return -np.log(self.lowest)
        return (self._peak + np.log(self._total)) * self.cells.ones

    @cached_property
    def coupling(self) -> Stack:
        """Cov(x ≥ h, x), which is the information that a threshold shares with the ability."""
        if self.cells.steps.binary:
            return self.variance[None]
        return tail_sums(self._deviations[1:] * self.by_category[1:])

    def higher_cumulants(self) -> tuple[Array, Array]:
        """The third and the fourth."""
        if self.cells.steps.binary:
            return self.variance * (1 - 2 * self.mean), self.variance * (1 - 6 * self.variance)
        return self._central_moment(3), self._central_moment(4) - 3 * self.variance**2

    def step_covariance(self, weight: Array) -> Array:
        """Σ weight × Cov(x ≥ h, x ≥ g), for each of `steps.pairs`."""
        cells, most = self.cells, self.cells.steps.most
        if cells.steps.binary:
            return cells.column_sums(self.variance, weight)
        blocks, below = np.empty((most, most, cells.shape[1])), np.zeros_like(self.mean)
        for low in range(most):
            below += self.by_category[low]
            covariances = cells.column_sums(below * self.reached[low:], weight)
            blocks[low, low:] = blocks[low:, low] = covariances
        steps, (one, other) = cells.steps, cells.steps.pairs
        return blocks[steps.level_of[one], steps.level_of[other], steps.column_of[one]]

    def item_information(self, weight: Array, basis: Basis) -> Array:
        """The information on the coefficients, with the abilities known."""
        return self.cells.steps.project_pairs(self.step_covariance(weight), basis)

    def llf(self, groups: ScoreGroups, thresholds: Array) -> float:
        """The log-likelihood of the responses that `groups` summarises."""
        by_group = groups.score * self.ability - self.cells.row_sums(self.log_normaliser)
        return float(groups.weight @ by_group - groups.totals @ thresholds)


def item_curves(steps: Steps, thresholds: Array, abilities: Array) -> tuple[Array, Array]:
    """P(x ≥ h) as steps × abilities, and the log normalisers as columns × abilities.

    The abilities are in rising order.
    """
    if steps.binary and max(-abilities[0], abilities[-1], np.abs(thresholds).max(initial=0)) > _FAR:
        logits = abilities - thresholds[:, None]
        return np.exp(-np.logaddexp(0, -logits)), np.logaddexp(0, logits)
    if steps.binary:
        odds = np.outer(np.exp(-thresholds), np.exp(abilities))
        total = odds + 1
        return np.divide(odds, total, out=odds), np.log(total, out=total)
    at = Chances(DenseCells((len(abilities), len(steps.top)), None, steps), abilities, thresholds)
    return steps.flat(np.asarray(at.reached).transpose(0, 2, 1)), at.log_normaliser.T


def tail_sums(stack: Array) -> Array:
    """Each level plus all those above it. NumPy's cumsum is slow along the first axis."""
    return _combined(np.tri(len(stack)).T, stack)


def _combined(weights: Array, stack: Array) -> Array:
    return (weights @ stack.reshape(len(stack), -1)).reshape(*weights.shape[:-1], *stack.shape[1:])
