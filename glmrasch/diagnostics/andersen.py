"""Andersen's (1973) test that groups of persons share the same difficulties."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.data.counts import Counts
from glmrasch.data.table import as_responses
from glmrasch.design.existence.graphs import linked_sets, members
from glmrasch.design.existence.screening import LIMIT_BY_STATUS
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.deviance import excess_within_items, null_moments, pools_by_items
from glmrasch.diagnostics.entanglement import entanglement, excess_between_items
from glmrasch.diagnostics.groups import person_groups
from glmrasch.diagnostics.refit import Part, free_parts
from glmrasch.diagnostics.simulated_ratio import PARAMETERS, Answers, simulated
from glmrasch.errors import RaschError


def andersen_test(data: Any, by: Any = None) -> ChiSquareTest:
    """The conditional likelihood ratio of one calibration a group against one for everyone.

    `by` is a person covariate or one label a person. By default the persons are split at the
    median score or, with missing answers, the median ability. An item that is extreme in one group
    stays in the test, at its infinite estimate there: it may be the strongest evidence. The
    p-value is corrected for items with few right or few wrong answers in a group, on sparse
    data by seeded simulation.

    >>> gr.andersen_test(gr.datasets.load("verbal_aggression"), by="gender")
    Andersen's test, 2 groups: 70.693 on 23 df, corrected p = 1.21e-06
    """
    data = testable(data, "Andersen's test")
    given = None if by is None else person_groups(as_responses(data, "A test between groups"), by)
    statistic, df, excess = 0.0, 0, np.zeros(3)
    splits = []
    for pooled in free_parts(data.counts):
        codes = _above_median(pooled) if given is None else given[0]
        groups = [pooled.rows(codes == code) for code in np.unique(codes[pooled.group_of >= 0])]
        statistic += _ratio(pooled, groups)
        df += sum(map(_contrasts, groups)) - (len(pooled.columns) - 1)
        excess += _excess(pooled, codes)
        splits.append((pooled, codes))
    if df < 1:
        raise RaschError(
            "There is nothing to compare: once extreme scores are set aside, no two groups have "
            "two items in common."
        )
    split = "median split" if given is None else f"{len(given[1])} groups"
    test = ChiSquareTest(f"Andersen's test, {split}", max(statistic, 0.0), df)
    between = excess_between_items(excess[2], df)
    if between is not None:
        return replace(test, moments=null_moments(df, excess[:2] + between))
    return simulated(test, map(sum, zip(*(_null_ratios(*each) for each in splits), strict=True)))


def _ratio(pooled: Part, groups: Iterable[Counts]) -> float:
    apart = sum(part.fit.llf for group in groups for part in free_parts(group))
    return 2 * (apart - pooled.fit.llf)


def _excess(pooled: Part, codes: Array) -> Array:
    """The excess mean and variance of the statistic, and the entanglement that they leave out."""
    cells, size, kept = pooled.screened.groups.cells, pooled.counts.count, pooled.group_of >= 0
    shape = codes.max() + 1, cells.shape[0]
    place = codes[kept] * shape[1] + pooled.group_of[kept]
    persons = np.bincount(place, None if size is None else size[kept])
    code, score_group = np.divmod(np.flatnonzero(persons), shape[1])
    cells, index = cells.take(score_group)
    rows, items = cells.coordinates()
    chance, count = cells.flat(pooled.given_score.right[index]), persons[persons > 0][rows]
    pool_of, item_of = items * shape[0] + code[rows], np.arange(cells.shape[1]).repeat(shape[0])
    chunks = pools_by_items(pool_of, chance, count, item_of)
    moments = sum(excess_within_items(*chunk).sum(axis=1) for chunk in chunks)
    variance = np.maximum(chance * (1 - chance), 1e-12)
    apart, together = (
        entanglement(rows, count, variance, variance / np.bincount(sets, count * variance)[sets])
        for sets in (pool_of, items)
    )
    return np.append(moments, apart - together)


def _null_ratios(pooled: Part, codes: Array) -> Iterator[float]:
    """Draws that keep the items' totals too, and with them the one calibration and the median."""
    PARAMETERS.check(len(pooled.columns))
    kept = pooled.group_of >= 0
    counts = pooled.rows(kept)
    answers = Answers.of(counts, pooled.difficulty)
    rows = members(np.repeat(codes[kept], 1 if counts.count is None else counts.count))
    for draw in answers.draws(np.arange(len(pooled.columns))):
        yield _ratio(pooled, map(draw.take, rows))


def _contrasts(counts: Counts) -> int:
    """The number of differences between items that a group's answers bear on."""
    return counts.cells.shape[1] - len(np.unique(linked_sets(counts.cells)))


def _above_median(part: Part) -> Array:
    """By row. The cut moves inward if it would leave one side with extreme scores alone."""
    ability, size = LIMIT_BY_STATUS[part.screened.group_status], part.grouping.count
    # Rounded, so that groups with the same score on the kept items stay together.
    ability[part.screened.kept_groups] = np.round(np.asarray(part.fit.ability), 6)
    order = np.argsort(ability)[: np.count_nonzero(~np.isnan(ability))]
    below = np.cumsum(size[order])
    median = ability[order[np.searchsorted(below, below[-1] / 2)]]
    levels = np.unique(ability[part.screened.kept_groups])
    return (ability > np.clip(median, levels[0], levels[-2:][0]))[part.grouping.group_of]
