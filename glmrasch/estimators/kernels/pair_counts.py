"""Count how each pair of items was answered, as matrix products."""

from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.matrices import entries, scale_rows
from glmrasch.data.cells import DenseCells, blocks
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.estimators.kernels.contests import Contests, Outcomes
from glmrasch.estimators.kernels.panels import sum_over_persons


def count_contests(persons: Counts, weight: Array | None = None) -> Contests:
    if persons.cells.steps.binary and weight is None:
        return Contests.of_wins(count_wins(persons))
    return Contests.of_outcomes(count_outcomes(persons, weight), persons.cells.steps).merged()


def category_layout(steps: Steps) -> Steps:
    """A flat layout with an entry for every score of every column, 0 included."""
    return Steps(steps.top + 1)


def category_matrix(persons: Counts, dtype: type) -> Matrix:
    """Persons × that layout: 1 for each answer."""
    cells, layout = persons.cells, category_layout(persons.cells.steps)
    if isinstance(cells, DenseCells):
        given = layout.for_steps(persons.points.T) == layout.level_of.astype(np.uint8)[:, None]
        if cells.mask is not None:
            given &= layout.for_steps(cells.mask.T)
        return given.astype(dtype).T
    places = layout.first[cells.columns] + persons.points, cells.starts
    return sparse.csr_array((np.ones(cells.size, dtype), *places), (cells.shape[0], layout.size))


def count_outcomes(persons: Counts, weight: Array | None = None) -> Outcomes:
    """Every pair of answers that has another way to make its total, with first < second."""
    steps, layout = persons.cells.steps, category_layout(persons.cells.steps)

    def products(rows: slice) -> Matrix:
        # Single precision is exact for counts: a block has fewer than 2²⁴ persons.
        matrix = category_matrix(persons.take(rows), np.float32)
        if weight is not None:
            matrix = scale_rows(matrix, np.sqrt(weight[rows]))
        return (matrix.T @ matrix).astype(float)

    pieces = blocks(persons.cells, max(1 << 20, 2 * layout.size**2) // layout.most)
    rows, columns, count = entries(reduce(add, map(products, pieces)))
    one, other = layout.column_of[rows], layout.column_of[columns]
    own, partner = layout.level_of[rows], layout.level_of[columns]
    movable = ((own > 0) & (partner < steps.top[other])) | ((partner > 0) & (own < steps.top[one]))
    kept = movable & (one < other)
    return Outcomes(one[kept], own[kept], other[kept], partner[kept], count[kept])


def count_wins(persons: Counts) -> Matrix:
    """For right/wrong items: how often item i was passed and item j failed."""
    cells = persons.cells
    if not isinstance(cells, DenseCells):
        passed, failed = (cells.matrix(1.0 * v) for v in (persons.points, persons.incorrect))
        return passed.T @ failed
    return sum_over_persons(lambda _: _dense_wins, persons, cells)


def _dense_wins(passed: Array, failed: Array | None) -> Array:
    """Single precision is exact here: a panel has fewer than 2²⁴ persons."""
    passed = passed.astype(np.float32)
    if failed is not None:
        return passed @ failed.astype(np.float32).T
    both = passed @ passed.T
    return both.diagonal()[:, None] - both
