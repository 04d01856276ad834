"""Andersen's (1973) test that groups of persons share the same difficulties."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from glmrasch._typing import Array, ByPerson
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.data.cells import Cells
from glmrasch.data.counts import Counts
from glmrasch.data.table import Data, as_data, as_responses
from glmrasch.design.existence.graphs import linked_sets, members
from glmrasch.design.existence.screening import LIMIT_BY_STATUS
from glmrasch.diagnostics.comparisons.groups import person_groups
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.nulls.deviance import excess_within_items, null_moments, pools_by_items
from glmrasch.diagnostics.nulls.entanglement import entanglement, excess_between_items
from glmrasch.diagnostics.nulls.shared_parameters import Columns, excess_of_fit
from glmrasch.diagnostics.nulls.simulated_ratio import PARAMETERS, Answers, kept_totals, simulated
from glmrasch.diagnostics.nulls.splits import Splits, category_chances
from glmrasch.diagnostics.refit import Part, free_parts, free_refit, shared_steps
from glmrasch.errors import RaschError
from glmrasch.models.results import Results


def andersen_test(data: Data | Results, by: ByPerson | None = None) -> ChiSquareTest:
    """Test whether groups of persons share the same item difficulties (Andersen, 1973).

    The statistic is the conditional likelihood ratio of a separate calibration in each group
    against one calibration for everyone. An item that is extreme in one group stays in the test,
    with an infinite estimate there, since it may be the strongest evidence. With ordered categories
    each group has its own thresholds, and a category that one group never used stays in the test
    too.

    Parameters
    ----------
    data : Responses, ScoreTable, DataFrame or Results
        The answers, or a fit to them. Given a fit, items share steps as they do in its model.
    by : str or array-like, optional
        A person covariate, or one group label per person. By default the persons are split at the
        median score or, with missing answers, at the median ability.

    Returns
    -------
    ChiSquareTest
        With `statistic`, `df` and `pvalue`. The p-value is corrected for items with few right or
        few wrong answers in a group; on sparse data, by seeded simulation.

    Examples
    --------
    >>> gr.andersen_test(gr.datasets.load("verbal_aggression"), by="gender")
    Andersen's test, 2 groups: 70.693 on 23 df, corrected p = 1.21e-06
    """
    source = data if isinstance(data, Results) else as_data(data)
    data = testable(source, "Andersen's test")
    shared = shared_steps(data, source)
    given = None if by is None else person_groups(as_responses(data, "A test between groups"), by)
    statistic, df, excess = 0.0, 0, np.zeros(3)
    splits = []
    for pooled in free_refit(source, shared):
        set_of = shared[pooled.columns]
        codes = _above_median(pooled) if given is None else given[0]
        groups = [pooled.rows(codes == code) for code in np.unique(codes[pooled.group_of >= 0])]
        statistic += 2 * (_llf(groups, set_of) - pooled.llf)
        df += sum(_contrasts(group.cells, set_of) for group in groups)
        df -= _contrasts(pooled.screened.groups.cells, set_of)
        excess += _excess(pooled, codes, set_of)
        splits.append((pooled, codes, set_of))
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


def _llf(groups: Iterable[Counts], set_of: Array) -> float:
    return sum(part.llf for group in groups for part in free_parts(group, set_of))


def _excess(pooled: Part, codes: Array, set_of: Array) -> Array:
    """The excess mean and variance of the statistic, and the entanglement that they leave out."""
    cells, size, kept = pooled.screened.groups.cells, pooled.counts.count, pooled.group_of >= 0
    shape = codes.max() + 1, cells.shape[0]
    place = codes[kept] * shape[1] + pooled.group_of[kept]
    persons = np.bincount(place, None if size is None else size[kept])
    code, score_group = np.divmod(np.flatnonzero(persons), shape[1])
    cells, index = cells.take(score_group)
    rows, items = cells.coordinates()
    chances = category_chances(cells, np.asarray(pooled.given_score.reached)[:, index])
    splits = Splits.of(chances, items, persons[persons > 0][rows])
    group = code[rows][splits.answer]
    if not _any_shared(set_of):
        return _excess_of_free_items(splits, rows, group, shape[0])
    columns = Columns(np.arange(len(set_of)), cells.steps, pooled.basis.matrix)
    apart = (excess_of_fit(columns, splits.take(own), items, rows) for own in members(group))
    return sum(apart, -excess_of_fit(columns, splits, items, rows))


def _excess_of_free_items(splits: Splits, rows: Array, group: Array, n_groups: int) -> Array:
    """With no shared steps, the moments can be taken given the items' totals over all groups."""
    pool_of, item_of = (
        splits.number * n_groups + group,
        np.arange(len(splits.item)).repeat(n_groups),
    )
    chunks = pools_by_items(pool_of, splits.chance, splits.count, item_of)
    moments = sum(excess_within_items(*chunk).sum(axis=1) for chunk in chunks)
    variance = splits.persons * np.maximum(splits.variance, 1e-12)
    apart, together = (
        entanglement(splits, rows, 1 / np.bincount(sets, variance)[sets])
        for sets in (pool_of, splits.number)
    )
    return np.append(moments, apart - together)


def _any_shared(set_of: Array) -> bool:
    return bool((np.bincount(set_of[set_of >= 0]) > 1).any())


def _null_ratios(pooled: Part, codes: Array, set_of: Array) -> Iterator[float]:
    """Draws that keep the items' totals too.

    Unless items share steps, that keeps the pooled estimates and the median.
    """
    PARAMETERS.check(pooled.basis.size)
    kept = pooled.group_of >= 0
    counts = pooled.rows(kept)
    answers = Answers.of(counts, pooled.difficulty)
    rows = members(np.repeat(codes[kept], 1 if counts.count is None else counts.count))
    for draw in answers.draws(kept_totals(counts.cells.steps, np.arange(len(set_of)), set_of)):
        together = _llf([draw], set_of) if _any_shared(set_of) else pooled.llf
        yield 2 * (_llf(map(draw.take, rows), set_of) - together)


def _contrasts(cells: Cells, set_of: Array) -> int:
    """The number of differences between items, and of steps, that a group's answers bear on."""
    answered = cells.column_sums(cells.ones) > 0
    first = np.unique(set_of[answered], return_index=True)[1]
    steps = (cells.steps.possible.sum(axis=0) - 2)[answered][first].sum()
    return cells.shape[1] - len(np.unique(linked_sets(cells))) + int(steps)


def _above_median(part: Part) -> Array:
    """By row. The cut moves inward if it would leave one side with extreme scores alone."""
    ability, size = LIMIT_BY_STATUS[part.screened.group_status], part.grouping.count
    # Rounded, so that groups with the same score on the kept items stay together.
    ability[part.screened.kept_groups] = np.round(part.ability, 6)
    order = np.argsort(ability)[: np.count_nonzero(~np.isnan(ability))]
    below = np.cumsum(size[order])
    median = ability[order[np.searchsorted(below, below[-1] / 2)]]
    levels = np.unique(ability[part.screened.kept_groups])
    return (ability > np.clip(median, levels[0], levels[-2:][0]))[part.grouping.group_of]
