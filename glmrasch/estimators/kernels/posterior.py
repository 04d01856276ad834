"""Posteriors of ability under a normal prior, on an even grid that follows the data.

The trapezoid rule converges geometrically on smooth, decaying integrands. The spacing resolves
the prior, the narrowest possible likelihood and the category curves, each to about 1e-12,
and the grid widens until no posterior has weight at its ends.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.data.cells import Cells
from glmrasch.estimators.abilities import rough_abilities
from glmrasch.estimators.kernels.categories import SURE, item_curves
from glmrasch.estimators.kernels.mixture import Block, Piece, split

# Log weights, against a posterior's peak.
_AT_THE_ENDS = -27.0
_WORTH_KEEPING = -33.0  # leaves the posterior room to move before the next evaluation
_WIDEST = 40.0  # prior sds between the means of one block
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Grid:
    """Where a block's posteriors lie, and the most information that any of its rows has there."""

    low: float
    high: float
    information: float
    centre: float  # of the priors


class Posterior:
    """The weights of a block's rows on the nodes. `mean` is one for each row, or one for all.

    `last` is where to look first. `fixed` is an even grid to use as it is, as other programs do.
    """

    def __init__(
        self,
        block: Block,
        score: Array,
        thresholds: Array,
        mean: Array,
        sd: float,
        last: Grid | None = None,
        finer: int = 1,
        fixed: Array | None = None,
    ) -> None:
        cells, steps = block.cells, block.cells.steps
        centre = mean.sum() / len(mean)
        m = (mean - centre) / sd
        low, high = mean.min() - 9 * sd, mean.max() + 9 * sd
        if last and last.high - last.low < high - low and low < last.centre < high:
            low, high = last.low, last.high
        information = last.information if last else cells.highest.max() / 4
        by_row = np.empty((3, len(score)))
        by_row[0], by_row[1], by_row[2] = score, m, 1.0
        while True:
            precision = 1 / (0.65 * sd) ** 2 + information / 0.85**2 + (steps.most / 0.65) ** 2
            spacing = precision**-0.5 / finer
            count = int((high - low) / spacing) + 3
            if fixed is not None:
                low, spacing, count = fixed[0], fixed[1] - fixed[0], len(fixed)
            limits.QUADRATURE.check(max(cells.shape[0], steps.present.size) * count)
            nodes = low + spacing * np.arange(count)
            curves, log_normaliser = item_curves(steps, thresholds, nodes)
            if steps.most > 1 and fixed is None:
                most = _most_information(block, log_normaliser, spacing)
                is_coarse, information = most > information, 1.05 * most
                if is_coarse:
                    continue
            # score × θ − (u − m)²/2 + m²/2, with u the node and m the mean in prior sds.
            u = (nodes - centre) / sd
            weights = _less_sums(by_row, np.array([nodes, u, u * u / -2]), block, log_normaliser)
            peak = weights.max(axis=1)
            weights -= peak[:, None]
            highest = weights.max(axis=0)
            if fixed is not None or not max(highest[0], highest[-1]) > _AT_THE_ENDS:
                break
            low, high = (
                low - (high - low) / 3 * (highest[0] > _AT_THE_ENDS),
                high + (high - low) / 3 * (highest[-1] > _AT_THE_ENDS),
            )
        used = np.flatnonzero(~(highest < _WORTH_KEEPING))
        self.grid = Grid(nodes[used[0]] - spacing, nodes[used[-1]], information, centre)
        kept = slice(max(used[0] - 1, 0), used[-1] + 2)
        kept = kept if 4 * len(used) < 3 * count else slice(None)  # or the copy would cost more
        curves = np.ascontiguousarray(curves[:, kept])
        self.nodes, self._u, self._m = nodes[kept], u[kept], m
        # The floor keeps subnormal numbers, which are slow, out of the products that follow.
        weights = np.maximum(weights[:, kept], -80)
        sums = np.vander(self._u, 5, True).T @ np.exp(weights, out=weights).T
        inverse = 1 / sums[0]
        weights *= inverse[:, None]
        self.piece, self._powers = Piece(block, weights, curves), sums[1:] * inverse
        # The log-likelihood of each row, but for −Σ threshold over the steps that it reached.
        self.log_marginal = peak - m * m / 2 + np.log(sums[0] * (spacing / (sd * _ROOT_TWO_PI)))
        # The means of d = (ability − mean)/sd and of d².
        first, second = self._powers[:2]
        self.first, self.second = first - m, second - m * (2 * first - m)
        # Where every answer is sure, the posterior is the prior, moved. That is worth knowing
        # exactly, since the far regressor that put a row there magnifies any error.
        is_above = low > thresholds.max(initial=-np.inf) + SURE
        self._is_normal = fixed is None and (is_above or high < thresholds.min() - SURE)
        if self._is_normal:
            self.first = sd * (score - cells.highest * is_above)
            self.second = self.first**2 + 1

    def moments(self) -> tuple[Array, Array, Array]:
        """By row: Var d, Cov(d, d²) and Var d²."""
        if self._is_normal:
            return np.ones(len(self.first)), 2 * self.first, 4 * self.second - 2
        (first, second, third, fourth), twice = self._powers, 2 * self._m
        variance, skew = second - first * first, third - first * second
        of_square = fourth - second * second - twice * (2 * skew - twice * variance)
        return variance, skew - twice * variance, of_square

    def with_d(self, weights: Matrix) -> Matrix:
        """For each column of `weights`, by step: Σ weight × Cov(d, P(x ≥ h))."""
        if isinstance(weights, np.ndarray) and weights.shape[1] <= 2:
            sums = [self._with_power(weight, 1) for weight in weights.T]
            return np.reshape(sums, (-1, len(self.piece.curves)))
        centred = self.piece.weights * (self._u - self._powers[0, :, None])
        return weights.T @ replace(self.piece, weights=centred).means

    def with_square(self, weight: Array) -> Array:
        """By step: Σ weight × Cov(d², P(x ≥ h))."""
        sums = self._with_power(weight, 2)
        return sums - self._with_power(2 * self._m * weight, 1) if len(self._m) > 1 else sums

    def _with_power(self, weight: Array, power: int) -> Array:
        products = self.piece.moment_totals(weight, self._u**power)
        return products - self.piece.totals(weight * self._powers[power - 1])


def _most_information(block: Block, log_normaliser: Array, spacing: float) -> float:
    """A bound for any row at any node. An answer's variance is its normaliser's curvature."""
    variance = np.diff(log_normaliser, 2) / spacing**2
    return min(variance.sum(axis=0).max(), (block.answered @ variance.max(axis=1)).max())


def _less_sums(by_row: Array, by_node: Array, block: Block, by_column: Array) -> Array:
    """Rows × nodes: `by_row.T @ by_node`, less each row's sum of `by_column`."""
    if not isinstance(block.answered, np.ndarray):
        return by_row.T @ by_node - block.answered @ by_column
    # With the rows innermost in memory, what follows is vectorised however few the nodes.
    values = by_node.T @ by_row
    values -= by_column.T @ block.answered.T
    return values.T


class Quadrature:
    """Posteriors at any parameters. Each block of rows remembers where its posteriors lay."""

    def __init__(
        self, cells: Cells, score: Array, spread: Array | None = None, fixed: Array | None = None
    ) -> None:
        """`spread` numbers each row's prior sd, if they differ."""
        self._cells, self._score, self._spread, self._fixed = cells, score, spread, fixed
        self._blocks: list[tuple[Block, int]] = []
        self._grids: dict[int, Grid] = {}

    def at(self, thresholds: Array, mean: Array, sds: Array, finer: int = 1) -> Iterator[Posterior]:
        """`mean` is one for each row, or one for all."""
        if not self._blocks or (
            len(mean) > 1
            and any(np.ptp(mean[block.rows]) > 2 * _WIDEST * sds[at] for block, at in self._blocks)
        ):
            self._blocks, self._grids = self._laid_out(thresholds, mean, sds), {}
        for number, (block, spread) in enumerate(self._blocks):
            own = self._score[block.rows], thresholds[block.steps]
            prior = mean[block.rows] if len(mean) > 1 else mean, float(sds[spread])
            posterior = Posterior(block, *own, *prior, self._grids.get(number), finer, self._fixed)
            self._grids[number] = posterior.grid
            yield posterior

    def _laid_out(self, thresholds: Array, mean: Array, sds: Array) -> list[tuple[Block, int]]:
        """Blocks of rows that share an sd and are close in ability, and so need few nodes."""
        cells = self._cells
        spread = np.zeros(cells.shape[0], np.intp) if self._spread is None else self._spread
        band = (mean - mean.min()) // (_WIDEST * sds[spread])
        if cells.shape[0] < 256 and not (spread.any() or band.any()):
            return [(Block.of(cells), 0)]
        share = 1 / (1 + cells.highest / 6 * sds[spread] ** 2)
        place = share * mean + (1 - share) * rough_abilities(cells, self._score, thresholds)
        order, kind = np.argsort(place), band * len(sds) + spread
        return [
            (block, int(each % len(sds)))
            for each in np.unique(kind)
            for block in split(cells, order[kind[order] == each])
        ]


def posteriors(
    cells: Cells,
    score: Array,
    thresholds: Array,
    mean: Array,
    sd: Array,
    finer: int = 1,
    fixed: Array | None = None,
) -> Iterator[Posterior]:
    """`mean` and `sd` are by row, or one for all."""
    sds, spread = np.unique(sd, return_inverse=True)
    quadrature = Quadrature(cells, score, spread if len(sds) > 1 else None, fixed)
    return quadrature.at(thresholds, mean, sds, finer) if len(score) else iter(())


def log_marginals(cells: Cells, score: Array, thresholds: Array, mean: Array, sd: Array) -> Array:
    """Each row's log-likelihood, but for −Σ threshold over the steps that it reached."""
    found = np.empty(len(score))
    for posterior in posteriors(cells, score, thresholds, mean, sd):
        found[posterior.piece.block.rows] = posterior.log_marginal
    return found


def expected_abilities(
    cells: Cells,
    score: Array,
    thresholds: Array,
    mean: Array,
    sd: Array,
    fixed: Array | None = None,
) -> tuple[Array, Array]:
    """Each row's posterior mean (EAP) and standard deviation."""
    first, second = moments = np.empty((2, len(score)))
    for posterior in posteriors(cells, score, thresholds, mean, sd, fixed=fixed):
        moments[:, posterior.piece.block.rows] = posterior.first, posterior.second
    return mean + sd * first, sd * np.sqrt(np.maximum(second - first**2, 0))


def posterior_quantiles(
    cells: Cells,
    score: Array,
    thresholds: Array,
    mean: Array,
    sd: Array,
    row_of: Array,
    shares: Array,
) -> Array:
    """For each person, the quantiles `shares` of the posterior of row `row_of`.

    Each node's weight is spread evenly over its cell, on a grid so fine that this adds less than
    a thousandth to the variance.
    """
    found, local = np.empty(shares.shape), np.empty(len(score), dtype=np.intp)
    for posterior in posteriors(cells, score, thresholds, mean, sd, finer=8):
        weights, nodes = posterior.piece.weights, posterior.nodes
        local[:], local[posterior.piece.block.rows] = -1, np.arange(len(weights))
        persons = np.flatnonzero(local[row_of] >= 0)
        # One running total serves all rows, since each adds up to 1.
        weights, start = weights.ravel(), local[row_of[persons], None]
        total, target = np.cumsum(weights), start + shares[persons]
        at = np.searchsorted(total, target).clip(start * len(nodes), (start + 1) * len(nodes) - 1)
        beyond = ((total[at] - target) / weights[at]).clip(0, 1)
        found[persons] = nodes[at % len(nodes)] + (0.5 - beyond) * (nodes[1] - nodes[0])
    return found
