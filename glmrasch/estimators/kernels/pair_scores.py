"""Each person's gradient of the pairwise likelihood, and the sum of their outer products."""

import math
from collections.abc import Callable
from functools import cached_property, partial, reduce

import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.data.cells import Cells, DenseCells
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.estimators.kernels.contests import Contests, Outcomes
from glmrasch.estimators.kernels.pair_counts import category_layout, category_matrix
from glmrasch.estimators.kernels.panels import sum_over_persons
from glmrasch.estimators.sandwich import Persons, outer_products

_PAIRS_AT_ONCE = 1 << 24
_LARGEST_TABLE = 1 << 27


def gradient_products(persons: Persons, thresholds: Array, basis: Basis) -> Array:
    counts = persons.counts
    cells, steps = counts.cells, counts.cells.steps
    if isinstance(cells, DenseCells) and steps.binary and persons.is_plain:
        products = sum_over_persons(lambda items: _RightWrong(thresholds[items]), counts, cells)
        return basis.project(products)

    fast = steps.binary and not isinstance(cells, DenseCells)
    pairs = cells.lengths**2 * (1 if fast else 8 * steps.most)
    entries = (steps.size + cells.shape[1]) * steps.size * (steps.most + 1)
    if isinstance(cells, DenseCells) and entries <= min(_LARGEST_TABLE, pairs.sum()):
        table, size = (
            _table(steps, thresholds),
            max((1 << 19) // steps.most**2, 256 * cells.shape[1]),
        )
        return basis.project(
            outer_products(persons, lambda r: _by_table(counts.take(r), table), size)
        )
    scores = partial(_right_wrong_by_pair if fast else _by_pair, thresholds=thresholds)
    return outer_products(
        persons, lambda rows: basis.pull(scores(counts.take(rows))), _PAIRS_AT_ONCE, pairs
    )


def _swaps(cells: Cells, can_fall: Array, can_rise: Array) -> tuple[Array, Array]:
    """Every pair of one person's answers of which the first can fall and the second rise."""
    rows, falling, rising = cells.coordinates()[0], *map(np.flatnonzero, (can_fall, can_rise))
    n_rising = np.bincount(rows[rising], minlength=cells.shape[0])
    partners = n_rising[rows[falling]]
    first_partner = (np.cumsum(n_rising) - n_rising)[rows[falling]]
    shift = np.repeat(first_partner - np.cumsum(partners) + partners, partners)
    return np.repeat(falling, partners), rising[shift + np.arange(len(shift))]


def _shortfalls(outcomes: Outcomes, steps: Steps, thresholds: Array) -> tuple[Contests, Array]:
    contests = Contests.of_outcomes(outcomes, steps)
    return contests, contests.shortfall(contests.chances(contests.gaps(thresholds)))


def _by_pair(persons: Counts, thresholds: Array) -> Matrix:
    """By listing each person's pairs, which suits any data."""
    cells, steps = persons.cells, persons.cells.steps
    (rows, columns), x = cells.coordinates(), cells.flat(persons.points).astype(np.intp)
    can_fall, can_rise = x > 0, x < steps.top[columns]
    one, other = _swaps(cells, can_fall, can_rise)
    once = (one < other) | ((one > other) & ~(can_rise[one] & can_fall[other]))
    one, other = one[once], other[once]
    outcomes = Outcomes(columns[one], x[one], columns[other], x[other], np.ones(len(one)))
    contests, shortfall = _shortfalls(outcomes, steps, thresholds)
    person, shape = rows[one][contests.cells.steps.column_of], (cells.shape[0], steps.size)
    first, second = (
        sparse.csr_array((shortfall, (person, side)), shape)
        for side in (contests.first, contests.second)
    )
    return first - second


def _table(steps: Steps, thresholds: Array) -> Array:
    """What a partner's answer adds to the gradient: its category × own score × own threshold."""
    layout, sums, most = category_layout(steps), steps.running_sums(thresholds), steps.most
    reached = np.zeros((2 * most + 1, len(steps.top), steps.size))  # totals × partners × steps
    for total in range(2 * most + 1):
        scores = np.arange(max(total - most, 0), min(total, most) + 1)
        # Items × own scores × partners: the chances given the total, or 0 if it cannot be made.
        costs = sums[scores].T[:, :, None] + sums[total - scores]
        chances = np.exp(np.minimum(costs.min(axis=1, keepdims=True), 1e300) - costs)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        tails = (steps.scores[1:, None] <= scores) @ chances
        reached[total] = tails[steps.column_of, steps.level_of].T
    table = reached[layout.level_of[:, None] + np.arange(most + 1), layout.column_of[:, None]]
    table -= steps.reaching.T
    table *= (layout.column_of[:, None] != steps.column_of)[:, None]
    return table


def _by_table(persons: Counts, table: Array) -> Array:
    """One matrix product for each of an item's own scores, on the items that these persons met."""
    steps, answers = persons.cells.steps, category_matrix(persons, float).T
    layout, met = category_layout(steps), np.asarray(persons.cells.answered.any(axis=0))
    partners = np.flatnonzero(met[layout.column_of])
    given, scores = answers[partners], np.zeros((steps.size, answers.shape[1]))
    for score in range(layout.most):
        own = np.flatnonzero(steps.for_steps(met & (steps.top >= score)))
        added = table[partners[:, None], score, own].T @ given
        added *= answers[layout.first[steps.column_of[own]] + score]
        scores[slice(None) if len(own) == steps.size else own] += added
    return scores.T


class _RightWrong:
    """The products for a panel of right/wrong answers.

    With U_ij the chance that j is the one passed of i and j, the gradient is
    failed × U' passed − passed × U failed. Where all k items were answered, one product does for
    two: with z = ±1 and K = 1 − 2U, four times the gradient is Σz + K1 − z (k + Kz).
    """

    def __init__(self, difficulty: Array) -> None:
        self._difficulty = difficulty

    @cached_property
    def _u(self) -> list[Array]:
        return _factors(lambda gaps: (1 - np.tanh(gaps / 2)) / 2, self._difficulty)

    @cached_property
    def _k(self) -> list[Array]:
        return _factors(lambda gaps: np.tanh(gaps / 2), self._difficulty)

    @cached_property
    def _row_sums(self) -> Array:
        return _times(self._k, np.ones((len(self._difficulty), 1)))

    def __call__(self, passed: Array, failed: Array | None) -> Array:
        if failed is None:
            return self._of_complete(passed)
        right, wrong = passed.astype(float), failed.astype(float)
        scores, lost = _times([each.T for each in self._u[::-1]], right), _times(self._u, wrong)
        scores *= wrong
        lost *= right
        scores -= lost
        return scores @ scores.T

    def _of_complete(self, passed: Array) -> Array:
        z = (passed.view(np.int8) - (~passed).view(np.int8)).astype(float)
        scores = _times(self._k, z)
        scores += len(z)
        scores *= z
        scores -= self._row_sums
        # Σz is the same for all items, and a person's gradients sum to zero.
        products = scores @ scores.T
        means = products.sum(axis=0) / len(z)
        return (products - means - (means - means.sum() / len(z))[:, None]) / 16


def _times(factors: list[Array], values: Array) -> Array:
    return reduce(lambda right, left: left @ right, factors, values)


def _factors(curve: Callable[[Array], Array], difficulty: Array) -> list[Array]:
    """The matrix of a logistic `curve` at β_j − β_i, or two thin factors with the right one first.

    The curve is smooth, so its series is short.
    """
    low, high = difficulty.min(), difficulty.max()
    middle, reach = (low + high) / 2, (high - low) / 2 + 1e-3
    count = int(34 / math.asinh(math.pi / reach)) + 2  # its poles are π off the real line
    if 3 * count > len(difficulty):
        return [curve(difficulty - difficulty[:, None])]
    nodes = chebyshev.chebpts1(count)
    values = curve(difficulty - middle - reach * nodes[:, None])
    series = np.linalg.solve(chebyshev.chebvander(nodes, count - 1), values)
    return [series, chebyshev.chebvander((difficulty - middle) / reach, count - 1)]


def _right_wrong_by_pair(persons: Counts, thresholds: Array) -> Matrix:
    cells, by_answer = persons.cells, thresholds[persons.cells.coordinates()[1]]
    passed, failed = _swaps(cells, persons.points, ~persons.points)
    upset = 1 / (1 + np.exp(by_answer[failed] - by_answer[passed]))
    return cells.matrix(
        np.bincount(failed, upset, cells.size) - np.bincount(passed, upset, cells.size)
    )
