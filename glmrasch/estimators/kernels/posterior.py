"""Posteriors of ability under a normal prior, on an even grid that follows the data.

The trapezoid rule converges geometrically on smooth, decaying integrands. The spacing resolves
the prior, the narrowest possible likelihood and the logistic curve itself, each to about 1e-12,
and the grid widens until no posterior has weight at its ends.
"""

from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.cells import Cells, DenseCells, blocks


class Posterior:
    """`weights[row, node]` for rows with prior means `mean`: one each, or one for all."""

    def __init__(
        self, cells: Cells, score: Array, difficulty: Array, mean: Array, sd: float
    ) -> None:
        most_information = cells.lengths.max() / 4
        spacing = (1 / (0.65 * sd) ** 2 + most_information / 0.85**2 + 1 / 0.65**2) ** -0.5
        answered, m = cells.matrix(cells.ones), (mean - mean.min()) / sd
        by_row = np.column_stack(np.broadcast_arrays(score, m, 1.0, -(m**2) / 2))
        for width in 9 * sd * 1.5 ** np.arange(20):
            count = int((np.ptp(mean) + 2 * width) / spacing) + 2
            limits.QUADRATURE.check(max(cells.shape) * count)
            self.nodes = mean.min() - width + spacing * np.arange(count)
            self._logits = self.nodes - difficulty[:, None]
            self._minus_log_wrong = np.log1p(np.exp(-np.abs(self._logits)))
            self._minus_log_wrong += np.maximum(self._logits, 0)
            # score × θ − (u − m)²/2, with u the node and m the mean in prior sds, as one product.
            u = (self.nodes - mean.min()) / sd
            weights, spare = np.empty((2, len(score), count))  # one allocation, as in Chances
            np.matmul(by_row, np.array([self.nodes, u, -(u**2) / 2, np.ones(count)]), out=weights)
            if isinstance(answered, np.ndarray):
                weights -= np.matmul(answered, self._minus_log_wrong, out=spare)
            else:
                weights -= answered @ self._minus_log_wrong
            peak = weights.max(axis=1)
            weights -= peak[:, None]
            if weights[:, [0, -1]].max() < -27:
                break
        # The floor keeps subnormal numbers, which are slow, out of the products that follow.
        np.exp(np.maximum(weights, -80, out=weights), out=weights)
        total = weights @ np.ones(count)
        weights *= 1 / total[:, None]
        self.weights, self.standard = weights, u - m[:, None]
        # The log-likelihood of each row, but for −Σ difficulty over its correct answers.
        self.log_marginal = peak + np.log(total * spacing / (sd * np.sqrt(2 * np.pi)))

    @cached_property
    def right(self) -> Array:
        """P(correct) by item and node."""
        return np.exp(self._logits - self._minus_log_wrong)

    def moments(self, count: int) -> Array:
        """Each row's posterior means of the first `count` powers of (ability − mean)/sd."""
        if len(self.standard) == 1:
            return (self.weights @ self.standard.T ** np.arange(1, count + 1)).T
        moments = np.empty((count, len(self.weights)))
        for rows in blocks(DenseCells(self.weights.shape), 1 << 15):
            weighted = self.weights[rows].copy()
            for moment in moments:
                weighted *= self.standard[rows]
                moment[rows] = weighted @ np.ones(len(self.nodes))
        return moments


def expected_abilities(
    cells: Cells, score: Array, difficulty: Array, mean: Array, sd: float
) -> tuple[Array, Array]:
    """Each row's posterior mean (EAP) and standard deviation."""
    first, second = Posterior(cells, score, difficulty, mean, sd).moments(2)
    return mean + sd * first, sd * np.sqrt(second - first**2)
