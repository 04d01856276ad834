"""Where programs put the zero of the scale."""

from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.alignment import Alignment
from glmrasch.crosschecking.baseline import CentredSolution

SUM_ZERO, ONE_ITEM, MEAN_ABILITY = "sum zero", "one item", "mean ability"
_MEAN_TOLERANCE = 0.02  # logits; EM moves the items and the persons together only slowly


@dataclass(frozen=True)
class OriginConvention:
    kind: str
    item: int | None = None


def find_origin(
    alignment: Alignment, theirs: Array, solution: CentredSolution
) -> OriginConvention | None:
    """The first convention that puts 0 where they have it."""
    near = alignment.gap_bound + 1e-4
    # Some programs count the stand-in values of extreme items in the sum.
    their_mean = theirs[np.isfinite(theirs)].mean() / alignment.slope
    if min(abs(alignment.zero), abs(their_mean)) <= near:
        return OriginConvention(SUM_ZERO)
    at_mean = solution.mean is not None and abs(alignment.zero - solution.mean) <= (
        near + _MEAN_TOLERANCE
    )
    zeros = np.flatnonzero(theirs == 0)
    # With few digits, an item may be printed as 0 by chance.
    if len(zeros) and not (at_mean and alignment.rounding > 1e-4):
        return OriginConvention(ONE_ITEM, int(zeros[0]))
    return OriginConvention(MEAN_ABILITY) if at_mean else None
