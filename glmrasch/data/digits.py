"""Fast counts of ordered answers by group, with several answers as the digits of one number."""

import numpy as np

from glmrasch._typing import Array

_MOST_BINS = 1 << 16  # a larger histogram leaves the processor's cache


def digits_that_fit(n_rows: int, n_groups: int, most: int) -> int:
    """How many scores from 0 to `most` one histogram can count. Most bins must be of some use."""
    bins = min(_MOST_BINS, n_rows) / max(n_groups, 1)
    return int(np.log(max(bins, 1)) / np.log(most + 1))


def count_reached(scores: Array, group_of: Array, n_groups: int, most: int, digits: int) -> Array:
    """Steps × groups × columns: the rows of the group that reach the step in that column."""
    base, groups, counts = most + 1, group_of.astype(np.uint16), []
    for first in range(0, scores.shape[1], digits):
        columns, number = scores.T[first : first + digits], groups.copy()
        for column in columns:
            number *= base
            number += column
        of_number = np.indices([base] * len(columns)).reshape(len(columns), -1).T
        histogram = np.bincount(number, minlength=n_groups * len(of_number)).astype(float)
        counts.append(
            histogram.reshape(n_groups, -1) @ (of_number > np.arange(most)[:, None, None])
        )
    return np.concatenate(counts, axis=-1).astype(np.int64)
