"""The Mantel-Haenszel comparison of two groups, matched on score (Holland and Thayer, 1988)."""

from itertools import chain

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.estimates import critical_value
from glmrasch.data.counts import Counts
from glmrasch.diagnostics.fitted import ratio
from glmrasch.diagnostics.refit import Part, free_parts
from glmrasch.diagnostics.significance import two_sided

COLUMNS = "mh_difference", "mh_se", "mh_p"
# ETS states its classes on a scale of 2.35 units a logit, with bounds at 1 and 1.5.
MODERATE, LARGE = 1 / 2.35, 1.5 / 2.35
_SLICE = 0.2  # logits


def compare(counts: Counts, anchors: Array, focal: list[Array], reference: Array) -> Array:
    """Focal groups × `COLUMNS` × items, matching on the anchors and the item that is studied."""
    values = np.full((len(focal), len(COLUMNS), len(anchors)), np.nan)
    positions = np.arange(len(anchors))
    for studied in chain([anchors], (positions == item for item in positions[~anchors])):
        for part in free_parts(counts.keep_columns(anchors | studied)):
            columns = positions[anchors | studied][part.columns]
            shown = studied[columns]
            for table, group in zip(values, focal, strict=True):
                table[:, columns[shown]] = _statistics(part, group, reference)[:, shown]
    return values


def _statistics(pooled: Part, focal: Array, reference: Array) -> Array:
    """`COLUMNS` × the part's items, for two masks of persons. No continuity correction."""
    strata = _strata(pooled)
    n_items = len(pooled.columns)
    shape = strata.max() + 1, n_items
    (a, b), (c, d) = (_tables(pooled, strata, group, shape) for group in (reference, focal))
    n = np.maximum(a + b + c + d, 2)  # a stratum of one person adds nothing
    agree, disagree = a * d / n, b * c / n
    r, s = agree.sum(axis=0), disagree.sum(axis=0)
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum(axis=0)
    # The standard error of Robins, Breslow and Greenland (1986).
    shares = ratio(agree, r) + ratio(disagree, s)
    error = (shares * (ratio(a + d, n * r) + ratio(b + c, n * s))).sum(axis=0) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        difference = np.log(r / s)
    return np.array([difference, np.sqrt(error), two_sided(ratio(r - s, np.sqrt(variance)))])


def ets_class(difference: Array, se: Array, p: Array) -> Array:
    """A: negligible or not significant. C: large, and significantly more than moderate. Else B."""
    size = np.abs(difference)
    beyond = np.isinf(size) | (size - MODERATE > critical_value(0.1) * se)
    shown = (p < 0.05) & (size >= MODERATE)
    classes = np.array(["A", "B", "C"], dtype=object)[shown * (1 + (beyond & (size >= LARGE)))]
    return np.where(np.isnan(p), np.array(None), classes)


def _strata(pooled: Part) -> Array:
    """Cell values of the score groups: the stratum of each answer.

    With missing answers, equal scores do not match persons, and score groups can be too small to
    compare. Under the model, persons match on an item when P(correct | score) is the same.
    """
    groups = pooled.screened.groups
    if (groups.cells.lengths == len(pooled.columns)).all():
        return groups.cells.by_row(groups.score) * groups.cells.answered
    chance = np.clip(pooled.given_score.reached[0], 1e-6, 1 - 1e-6)
    slices = np.rint(np.log(chance / (1 - chance)) / _SLICE).astype(np.intp)
    return slices - slices.min()


def _tables(pooled: Part, strata: Array, persons: Array, shape: tuple[int, int]) -> list[Array]:
    """Right and wrong answers of some persons, by stratum and item."""
    cells, counts = pooled.screened.groups.cells, pooled.rows(persons)
    group_of = pooled.group_of[persons & (pooled.group_of >= 0)]
    right = counts.cells.add_rows(counts.points, cells, group_of)
    wrong = cells.by_row(np.bincount(group_of, minlength=cells.shape[0])) - right
    place = cells.flat(strata * shape[1] + cells.by_column(np.arange(shape[1])))
    return [
        np.bincount(place, cells.flat(answers), shape[0] * shape[1]).reshape(shape)
        for answers in (right, wrong)
    ]
