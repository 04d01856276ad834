"""Each person's gradient of the pairwise likelihood, and the sum of their outer products."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import Cells, DenseCells, blocks
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.estimators.kernels.contests import Contests, Outcomes
from glmrasch.estimators.kernels.pair_counts import category_layout, category_matrix
from glmrasch.estimators.kernels.panels import sum_over_persons

_PAIRS_AT_ONCE = 1 << 24
_LARGEST_TABLE = 1 << 24


def outer_products(persons: Counts, thresholds: Array, basis: Basis) -> Array:
    cells, steps = persons.cells, persons.cells.steps
    if isinstance(cells, DenseCells) and steps.binary:
        upset = 1 / (1 + np.exp(thresholds - thresholds[:, None]))

        def kernel(square: Any, passed: Array, failed: Array | None) -> Array:
            scores = _right_wrong_by_table(passed, failed, upset[square])
            return scores @ scores.T

        return basis.project(sum_over_persons(kernel, persons, cells, np.float64))

    scores: Callable[[Counts], Matrix]
    if isinstance(cells, DenseCells) and steps.size**2 * 4 * steps.most <= _LARGEST_TABLE:
        scores = partial(_by_table, table=_table(steps, thresholds))
        size = (1 << 20) // steps.most**2
    else:
        scores = partial(_right_wrong_by_pair if steps.binary else _by_pair, thresholds=thresholds)
        pairs = int(cells.lengths @ cells.lengths) * (1 if steps.binary else 8 * steps.most)
        size = _PAIRS_AT_ONCE * cells.size // pairs
    parts = map(persons.take, blocks(cells, size))
    grams = map_ahead(lambda part: basis.gram(scores(part)), parts)
    return sum(grams, np.zeros((basis.size, basis.size)))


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
    layout = category_layout(steps)
    column, score = layout.column_of, layout.level_of
    seen = steps.possible[score, column]
    swaps = np.outer(seen & (score > 0), seen & (score < steps.top[column]))
    own, partner = np.nonzero((swaps | swaps.T) & (column != column[:, None]))
    outcomes = Outcomes(column[own], score[own], column[partner], score[partner], np.ones(len(own)))
    contests, shortfall = _shortfalls(outcomes, steps, thresholds)
    at, table = contests.cells.steps.column_of, np.zeros((layout.size, layout.most, steps.size))
    table[partner[at], score[own][at], contests.first] = shortfall
    return table


def _by_table(persons: Counts, table: Array) -> Array:
    """One matrix product for each of an item's own scores."""
    answers, column_of = category_matrix(persons, float), persons.cells.steps.column_of
    scores = np.zeros((len(answers), table.shape[2]))
    for score, given in enumerate(persons.by_category):
        scores += (answers @ table[:, score]) * given[:, column_of]
    return scores


def _right_wrong_by_table(passed: Array, failed: Array | None, upset: Array) -> Array:
    """Items × persons. `upset[i, j]` is the chance that j, not i, is the item passed."""
    scores = upset.T @ passed
    if failed is None:
        # With everything answered, upset + upset.T = 1 makes one product do for two.
        when_passed = passed.sum(axis=0) - upset.sum(axis=1)[:, None]
        when_passed -= scores
        when_passed -= scores
    else:
        scores *= failed
        when_passed = -upset @ failed
    when_passed *= passed
    scores += when_passed
    return scores


def _right_wrong_by_pair(persons: Counts, thresholds: Array) -> Matrix:
    cells, by_answer = persons.cells, thresholds[persons.cells.coordinates()[1]]
    passed, failed = _swaps(cells, persons.points, ~persons.points)
    upset = 1 / (1 + np.exp(by_answer[failed] - by_answer[passed]))
    return cells.matrix(
        np.bincount(failed, upset, cells.size) - np.bincount(passed, upset, cells.size)
    )
