"""What the model expects of each answer, also where an ability or a difficulty is infinite."""

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import Cells, blocks
from glmrasch.design.existence.screening import LIMIT_BY_STATUS, Status
from glmrasch.design.problem import Problem
from glmrasch.estimators.kernels.categories import Chances


def predicted(
    problem: Problem, thresholds: Array, cells: Cells, ability: Array, score: int | None
) -> Array:
    """By cell, in the order of its coordinates: the expected score, or the chance of `score`."""
    pieces = blocks(cells, (1 << 20) // cells.steps.most)
    parts = (_some_rows(problem, thresholds, cells.take(r)[0], ability[r], score) for r in pieces)
    return np.concatenate(list(parts))


def _some_rows(
    problem: Problem, thresholds: Array, cells: Cells, ability: Array, score: int | None
) -> Array:
    screened, steps, left = problem.screened, cells.steps, problem.groups.cells.steps
    limit, kept = LIMIT_BY_STATUS[screened.step_status], screened.kept_items
    lowest, n_kept = steps.by_column(1 * (limit > 0)), steps.by_column(1 * screened.kept_steps)
    rows, columns = cells.coordinates()

    # First as if every answer were certain, which it is where anything is infinite.
    certain = lowest[columns] + n_kept[columns] * (ability[rows] > 0)
    values = 1.0 * (certain if score is None else certain == score)
    with np.errstate(invalid="ignore"):
        unknown = np.isnan(ability[rows] + LIMIT_BY_STATUS[screened.item_status][columns])
    # The categories that only extreme persons used have no known chance for them.
    for end, lost in (
        (-np.inf, Status.CORRECT_AMONG_THE_REST),
        (np.inf, Status.INCORRECT_AMONG_THE_REST),
    ):
        has_lost = steps.by_column(1 * (screened.step_status == lost)) > 0
        unknown |= (ability[rows] == end) & has_lost[columns]
    stays = (lowest > 0) & (lowest < steps.top) & ~kept  # in one middle category
    values[unknown & ~(stays[columns] & np.isfinite(ability[rows]))] = np.nan

    finite = np.isfinite(ability)
    part = cells.take(np.flatnonzero(finite))[0]
    part = part.keep_columns(kept, part.answered)[0].with_steps(left)
    chances, below = Chances(part, ability[finite], thresholds), part.by_column(lowest[kept])
    if score is None:
        found = below + chances.mean
    else:
        by_score = -np.diff([part.ones, *chances.reached], axis=0, append=0)
        found = np.sum([chance * (below + k == score) for k, chance in enumerate(by_score)], axis=0)
    values[finite[rows] & kept[columns]] = part.flat(found)
    return values
