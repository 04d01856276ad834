"""The gaps between two groups' conditional estimates of the same difficulties."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.counts import Counts
from glmrasch.design.existence.graphs import components, linked_sets, members
from glmrasch.diagnostics.refit import INFINITE_VARIANCE, Part, free_parts


class Gaps(NamedTuple):
    """For a set of items that both groups place on one scale. Only contrasts have a meaning."""

    columns: Array
    values: Array  # the focal group's difficulty less the reference group's
    cov: Array


def gaps_from_reference(
    counts: Counts, set_of: Array, focal: list[Array], reference: Array
) -> Iterator[tuple[list[Gaps], Array]]:
    """For each mask of persons: the finite gaps, and by item the sign that an infinite one has.

    The two groups share the steps that `set_of` numbers.
    """
    base = counts.take(np.flatnonzero(reference))
    groups = (counts.take(np.flatnonzero(persons)) for persons in focal)
    if (set_of >= 0).any():
        for group in groups:
            both = _side_by_side(group, base)
            parts = free_parts(both, np.tile(set_of, 2))
            ranges = np.split(_ranges(both, parts), 2, axis=1)
            yield [gaps for part in parts for gaps in _within(part)], _sign(*ranges)
        return
    # With no steps to share, each group is calibrated once, on its own.
    base_parts = free_parts(base)
    base_ranges = _ranges(base, base_parts)
    for group in groups:
        parts = free_parts(group)
        gaps = [_between(*pair) for pair in product(parts, base_parts)]
        yield gaps, _sign(_ranges(group, parts), base_ranges)


def _side_by_side(one: Counts, other: Counts) -> Counts:
    """The persons of both, where the second group's items follow as further columns."""
    shape, steps = one.cells.shape, one.cells.steps
    rows, columns = np.hstack(
        [one.cells.coordinates(), np.add(other.cells.coordinates(), np.c_[[*shape]])]
    )
    scores = np.concatenate([each.cells.flat(each.points) for each in (one, other)])
    twice = steps.keep(np.tile(np.arange(shape[1]), 2))
    size = shape[0] + other.cells.shape[0], 2 * shape[1]
    return Counts.from_coordinates(size, rows, columns, scores, twice)


def _between(one: Part, other: Part) -> Gaps:
    common, here, there = np.intersect1d(one.columns, other.columns, return_indices=True)
    cov = one.cov[np.ix_(here, here)] + other.cov[np.ix_(there, there)]
    return Gaps(common, one.difficulty[here] - other.difficulty[there], cov)


def _within(both: Part) -> Iterator[Gaps]:
    """From a fit of two groups side by side."""
    second = both.columns - both.counts.cells.shape[1] // 2
    common, here, there = np.intersect1d(both.columns, second, return_indices=True)
    if not len(common):
        return
    values, rows = (each[here] - each[there] for each in (both.coefficients, both.cov))
    cov = rows[:, here] - rows[:, there]
    joined = cov.diagonal() + cov.diagonal()[:, None] - 2 * cov < INFINITE_VARIANCE
    linked = linked_sets(both.screened.groups.cells)
    for side in (here, there):
        joined &= linked[side] == linked[side, None]
    for at in members(components(joined, "weak")):
        yield Gaps(common[at], values[at], cov[np.ix_(at, at)])


def _ranges(counts: Counts, parts: list[Part]) -> Array:
    """By item, the lowest and the highest answer of the persons in a fit; NaN for no answer."""
    measured = np.any([np.zeros(counts.cells.shape[0]), *(p.group_of >= 0 for p in parts)], axis=0)
    counts = counts.take(np.flatnonzero(measured))
    used = np.array([counts.cells.column_sums(each) > 0 for each in counts.by_category])
    ends = used.argmax(axis=0), len(used) - 1 - used[::-1].argmax(axis=0)
    return np.where(used.any(axis=0), ends, np.nan)


def _sign(focal: Array, reference: Array) -> Array:
    """1 where no focal answer is above any of the reference group's, -1 for the reverse, or 0."""
    return 1 * (focal[1] <= reference[0]) - (reference[1] <= focal[0])
