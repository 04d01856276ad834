"""Sums over the persons of a dense right/wrong matrix, in pieces that stay in the cache."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import DenseCells, Rows, blocks
from glmrasch.data.counts import Counts

_PANEL = 1 << 15  # cells that stay in the cache
_TASK = 1 << 19  # cells that are worth a thread
_PERSONS_A_BOOKLET = 200

# From a panel of items × persons who passed, and who failed, to a sum over those persons.
Kernel = Callable[[Array, Array | None], Array]


def sum_over_persons(kernel: Callable[[Rows], Kernel], persons: Counts, cells: DenseCells) -> Array:
    """Add up `kernel(items)(passed, failed)` over panels of those items, on a few threads.

    `failed` is None where all was answered. Booklets go one at a time, on their own items.
    """
    n_persons, n_items = cells.shape
    complete = cells.mask is None
    parts: list[tuple[Any, Rows, Rows, Kernel]]
    if not complete and (sets := cells.answered_sets).max() * _PERSONS_A_BOOKLET < n_persons:
        booklets = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
        own = ((rows, np.flatnonzero(cells.answered[rows[0]])) for rows in booklets)
        parts = [(np.ix_(at, at), rows, at, kernel(at)) for rows, at in own if len(at)]
        complete = True
    else:
        of_all, size = kernel(slice(None)), max(_TASK, 4 * n_items**2)
        if cells.size > size:  # equal shares for two threads or four
            size = cells.size // (4 * math.ceil(cells.size / size / 4)) + 1
        parts = [(..., rows, slice(None), of_all) for rows in blocks(cells, size)]

    def add_panels(part: tuple[Any, Rows, Rows, Kernel]) -> Array:
        _, rows, items, summed = part
        answers = persons.points  # cut it along its memory first
        passed = answers.T[items][:, rows] if answers.flags.f_contiguous else answers[rows].T[items]
        failed = None if complete else cells.answered[rows].T ^ passed
        # Longer panels fall out of the cache, but let other threads work meanwhile.
        step = max(_PANEL * min(len(parts), 4) // max(len(passed), 1), 4 * len(passed))
        total = np.zeros((len(passed),) * 2)
        for span in (np.s_[:, at : at + step] for at in range(0, passed.shape[1], step)):
            total += summed(passed[span], None if failed is None else failed[span])
        return total

    table = np.zeros((n_items, n_items))
    for (square, *_), total in zip(parts, map_ahead(add_panels, parts), strict=True):
        table[square] += total
    return table
