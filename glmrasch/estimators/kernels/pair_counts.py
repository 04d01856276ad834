"""Count how each pair of items was answered, as matrix products."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.data.cells import DenseCells, blocks
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.estimators.kernels.contests import Contests, Outcomes
from glmrasch.estimators.kernels.panels import sum_over_persons


def count_contests(persons: Counts) -> Contests:
    if persons.cells.steps.binary:
        return Contests.of_wins(count_wins(persons))
    return Contests.of_outcomes(count_outcomes(persons), persons.cells.steps)


def category_layout(steps: Steps) -> Steps:
    """A flat layout with an entry for every score of every column, 0 included."""
    return Steps(steps.top + 1)


def category_matrix(persons: Counts, dtype: type) -> Matrix:
    """Persons × that layout: 1 for each answer."""
    cells = persons.cells.with_steps(category_layout(persons.cells.steps))
    matrix = cells.step_matrix(persons.by_category).astype(dtype)
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
    return matrix


def count_outcomes(persons: Counts) -> Outcomes:
    """Every pair of answers that has another way to make its total, with first < second."""
    steps, layout = persons.cells.steps, category_layout(persons.cells.steps)
    # Single precision is exact here: a block has fewer than 2²⁴ persons.
    parts = map(persons.take, blocks(persons.cells, (1 << 22) // layout.most))
    matrices = (category_matrix(part, np.float32) for part in parts)
    table = sparse.coo_array(reduce(add, ((m.T @ m).astype(float) for m in matrices)))
    one, other = layout.column_of[table.row], layout.column_of[table.col]
    own, partner = layout.level_of[table.row], layout.level_of[table.col]
    movable = ((own > 0) & (partner < steps.top[other])) | ((partner > 0) & (own < steps.top[one]))
    kept = movable & (one < other)
    return Outcomes(one[kept], own[kept], other[kept], partner[kept], table.data[kept])


def count_wins(persons: Counts) -> Matrix:
    """For right/wrong items: how often item i was passed and item j failed."""
    cells = persons.cells
    if not isinstance(cells, DenseCells):
        passed, failed = (cells.matrix(1.0 * v) for v in (persons.points, persons.incorrect))
        return passed.T @ failed
    return sum_over_persons(_dense_wins, persons, cells, np.float32)


def _dense_wins(_: Any, passed: Array, failed: Array | None) -> Array:
    """Single precision is exact here: a panel has fewer than 2²⁴ persons."""
    if failed is not None:
        return passed @ failed.T
    both = passed @ passed.T
    return both.diagonal()[:, None] - both
