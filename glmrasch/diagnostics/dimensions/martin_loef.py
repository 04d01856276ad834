"""Martin-Löf's (1973) test that sets of items measure the same ability."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.base.matrices import indicator
from glmrasch.data.cells import distinct, from_coordinates, unflatten
from glmrasch.data.counts import Counts
from glmrasch.data.labels import aligned
from glmrasch.data.responses import Responses
from glmrasch.data.table import Data, as_data, as_responses
from glmrasch.design.existence.screening import screen
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.dimensions.subscores import is_large, subscore_moments
from glmrasch.diagnostics.nulls.deviance import null_moments
from glmrasch.diagnostics.nulls.simulated_ratio import PARAMETERS, Answers, SimulatedTest, simulated
from glmrasch.diagnostics.refit import Part, free_parts, free_refit
from glmrasch.diagnostics.ridge import Refit
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.models.results import Results

_TASK = "The Martin-Löf test"
# Where persons seldom share their subscores, the variance is well below the mean.
_LEAST_VARIANCE = 0.5


def martin_loef_test(
    data: Data | Results, items: Hashable | Iterable[Hashable] | None = None
) -> ChiSquareTest:
    """Test whether sets of items measure the same ability (Martin-Löf, 1973).

    The statistic is the conditional likelihood ratio of one ability per set against one ability for
    all the items. Ordered categories follow the partial-credit model, whatever the `steps` of a
    given fit. With missing answers, the scores on the sets (subscores) are compared among persons
    who answered the same items.

    Parameters
    ----------
    data : Responses, DataFrame or Results
        The answers, or a fit to them.
    items : list, str, Series or mapping, optional
        Some items, to be tested against the rest; a list of items for each set; the name of an item
        covariate; or one label per item. By default the items are split at the median difficulty.

    Returns
    -------
    ChiSquareTest
        With `statistic`, `df` and `pvalue`. The p-value comes from seeded simulation, since most
        combinations of subscores are too rare for the chi-square distribution.

    Examples
    --------
    >>> test = gr.martin_loef_test(gr.datasets.load("verbal_aggression"), "mode")
    >>> test.df, test.pvalue < 0.001
    (143, True)
    """
    source = data if isinstance(data, Results) else as_data(data)
    data = as_responses(testable(source, _TASK), _TASK)
    parts = free_refit(source)
    codes = _at_median(data, parts) if items is None else _item_sets(data, items)
    splits = (_Split(part, codes[data.column_item[part.columns]]) for part in parts)
    tested = [split for split in splits if split.df > 0]
    if not tested:
        raise RaschError(
            "There is nothing to compare: once extreme scores are set aside, too few items of "
            "different sets were answered by the same persons."
        )
    name = "median split" if items is None else f"{codes.max() + 1} sets of items"
    statistic, df = sum(split.statistic() for split in tested), sum(split.df for split in tested)
    test = ChiSquareTest(f"Martin-Löf test, {name}", max(statistic, 0.0), df)
    if not all(is_large(split.part, split.set_of) for split in tested):
        draws = zip(*(split.null_ratios() for split in tested), strict=True)
        return simulated(test, map(sum, draws), _LEAST_VARIANCE)
    found = (subscore_moments(each.part, each.grouping.groups, each.set_of) for each in tested)
    by_part, counts = zip(*found, strict=True)
    moments = null_moments(0, np.sum(by_part, axis=0), _LEAST_VARIANCE)
    return SimulatedTest(test.name, test.statistic, df, moments, min(counts))


class _Split:
    """A part's items, in the sets that `set_of` numbers."""

    def __init__(self, part: Part, set_of: Array) -> None:
        self.part, self.set_of = part, np.unique(set_of, return_inverse=True)[1]
        self.answers = part.rows(part.group_of >= 0)
        self.grouping, codes = self.answers.group(), range(self.set_of.max() + 1)
        self.subtests = [self.answers.keep_columns(self.set_of == code) for code in codes]
        # For each set of answered items, the combinations of subscores less the scores.
        rows = self.grouping.example[distinct([self.grouping.answered_set])[1]]
        highest = np.array([subtest.cells.highest[rows] for subtest in self.subtests]).T.tolist()
        cells = sum(prod(top + 1 for top in tops) - sum(tops) - 1 for tops in highest)
        self.df: int = cells - (len(self.subtests) - 1)

    def _ratio(self, subscores: Iterable[Array], given_subscores: float) -> float:
        """The larger model adds the free distribution of the subscores given the score."""
        group_of, count = self.grouping.group_of, self.grouping.count
        cell, first = distinct([group_of, *subscores])
        persons = np.bincount(cell)
        of_subscores = float(persons @ np.log(persons / count[group_of[first]]))
        return 2 * (given_subscores + of_subscores - self.part.llf)

    def statistic(self) -> float:
        parts = (part for subtest in self.subtests for part in free_parts(subtest))
        return self._ratio([each.score for each in self.subtests], sum(part.llf for part in parts))

    def null_ratios(self) -> Iterator[float]:
        """The draws keep the estimates for the whole test, and so the median difficulty."""
        PARAMETERS.check(self.part.basis.size)
        cells, thresholds = self.answers.cells, self.part.difficulty
        every = np.arange(len(thresholds))
        refit = Refit(indicator(every), thresholds, min(self.df, cells.shape[0]))
        # One fit serves all the sets, with a row for each person in each.
        (person, column), n_sets = cells.coordinates(), len(self.subtests)
        shape = n_sets * cells.shape[0], cells.shape[1]
        row = n_sets * person + self.set_of[column]
        apart, order, _ = from_coordinates(shape, row, column, cells.steps)
        for draw in Answers.of(self.answers, thresholds).draws(every):
            rows = Counts(apart, unflatten(apart, cells.flat(draw.points)[order]))
            groups = screen(rows.group().groups, []).groups
            # Screening drops any category that the draw left unused, but the refit has them all.
            groups = replace(groups, cells=groups.cells.with_steps(cells.steps))
            llf = refit.llf(groups) if len(groups.score) else 0.0
            yield self._ratio(rows.score.reshape(-1, n_sets).T, llf)


def _at_median(data: Responses, parts: list[Part]) -> Array:
    """By item. The difficulties follow from the totals, which the p-value takes as given."""
    difficulty = np.full(len(data.column_item), np.nan)
    for part in parts:
        steps = part.screened.groups.cells.steps
        difficulty[part.columns] = steps.by_column(part.difficulty) / steps.top
    # Rounded, so that items with the same total stay together.
    by_item = pd.Series(difficulty).groupby(data.column_item).mean().round(6)
    by_item = by_item.reindex(range(len(data.items)))
    return 1 * ((by_item >= by_item.dropna().median()) & (by_item > by_item.min())).to_numpy()


def _item_sets(data: Responses, items: Hashable | Iterable[Hashable]) -> Array:
    """By item, the number of its set."""
    codes, levels = pd.factorize(_labels(data, items))
    if (codes < 0).any():
        raise RaschError(
            f"There is no set for item {listed(data.items[codes < 0])}. Give them one, or leave "
            "them out with Responses.select."
        )
    if len(levels) < 2:
        raise RaschError("All the items are in one set: there is nothing to compare.")
    if len(levels) > len(codes) / 2 + 1:
        raise RaschError(
            f"That makes {len(levels)} sets of {len(codes)} items, most of them of one item. Give "
            "the items of a set the same label."
        )
    return codes


def _labels(data: Responses, items: Hashable | Iterable[Hashable]) -> Array:
    if isinstance(items, Mapping | pd.Series):
        return aligned(pd.Series(items), data.items, "item").iloc[:, 0].to_numpy()
    if isinstance(items, str) or not isinstance(items, Iterable):
        if items not in data.item_covariates:
            raise RaschError(
                f"The data have no item covariate {quoted(items)}. They have "
                f"{listed(data.item_covariates.columns) or 'none'}. To name items, give a list."
            )
        return data.item_covariates[items].to_numpy()
    entries = list(items)
    if not all(isinstance(each, Hashable) for each in entries):
        return _labels_of_lists(data, entries)
    given = pd.Index(entries, tupleize_cols=False)
    # Labels repeat, which tells them from items that are named by numbers.
    if len(given) == len(data.items) and not given.is_unique:
        return given.to_numpy()
    if len(unknown := given.difference(data.items, sort=False)):
        raise RaschError(
            f"The data have no item {listed(unknown)}. Give some of the items, or one label for "
            f"each of the {len(data.items)}."
        )
    return data.items.isin(given)


def _labels_of_lists(data: Responses, lists: list[Any]) -> Array:
    if not all(map(pd.api.types.is_list_like, lists)):
        raise RaschError("Give each set as a list of items, also a set of one.")
    member = np.array([data.items.isin(data.select(data.persons[:1], s).items) for s in lists])
    if (twice := member.sum(axis=0) > 1).any():
        raise RaschError(f"Item {listed(data.items[twice])} is in more than one set.")
    return np.where(member.any(axis=0), member.argmax(axis=0), np.nan)
