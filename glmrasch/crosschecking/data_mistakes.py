"""Mistakes that give a program other responses than ours. Each is tested by refitting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.alignment import robust_line
from glmrasch.crosschecking.baseline import Baseline
from glmrasch.crosschecking.item_candidates import ReportedItems
from glmrasch.data.cells import DenseCells
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.errors import listed
from glmrasch.estimators.jmle import log_odds
from glmrasch.readers.programs.output import Printed

_SUSPECTS = 3


@dataclass(frozen=True, eq=False)
class DataMistake:
    sentence: str
    items: Array  # those at fault
    reported: ReportedItems  # on the responses that the program would have had


def data_mistakes(reported: ReportedItems) -> Iterator[DataMistake]:
    for rule in (_items_left_out, _gaps_scored_wrong, _keyed_the_other_way):
        yield from rule(reported)


def _with_counts(reported: ReportedItems, counts: Counts) -> ReportedItems:
    data = reported.baseline.data
    return replace(
        reported, baseline=Baseline(Responses.from_counts(data.persons, data.items, counts))
    )


def _items_left_out(reported: ReportedItems) -> Iterator[DataMistake]:
    data, kept = reported.baseline.data, reported.listed

    def part(numbers: Printed) -> Printed:
        return Printed(numbers.values[kept], numbers.rounding[kept])

    if reported.omitted.any():
        errors = reported.errors and part(reported.errors)
        baseline = Baseline(data.select(items=kept))
        yield DataMistake(
            f"They fitted the data without {listed(data.items[reported.omitted])}.",
            reported.omitted,
            ReportedItems(baseline, part(reported.estimates), errors, kept[kept], reported.scale),
        )


def _gaps_scored_wrong(reported: ReportedItems) -> Iterator[DataMistake]:
    counts = reported.baseline.data.counts
    if isinstance(counts.cells, DenseCells) and counts.cells.mask is not None:
        yield DataMistake(
            "They scored the missing answers as wrong, and the data leave them out.",
            reported.baseline.grouping.groups.answered < counts.cells.shape[0],
            _with_counts(reported, Counts(DenseCells(counts.cells.shape), counts.points)),
        )


def _keyed_the_other_way(reported: ReportedItems) -> Iterator[DataMistake]:
    """The suspects lie nearer to the place of their reversed totals than to their own."""
    data, theirs = reported.baseline.data, reported.estimates.values
    odds = log_odds(reported.baseline.grouping.groups)
    offset, slope = robust_line(theirs, odds)
    if not slope:
        return
    implied = np.where(np.isfinite(theirs), (theirs - offset) / slope, np.nan)
    suspicion = np.abs(implied - odds) - np.abs(implied + odds)
    # Reversing the reference item moves every other one, and itself not at all.
    suspicion[reported.omitted] = np.inf
    cells = data.counts.cells
    for item in np.argsort(-suspicion)[:_SUSPECTS]:
        if suspicion[item] > -0.3:
            chosen = np.arange(len(theirs)) == item
            correct = data.counts.points ^ (cells.answered & cells.by_column(chosen))
            yield DataMistake(
                f"Item {listed(data.items[chosen])} is miskeyed: its right and wrong answers are "
                "reversed between their run and these data.",
                chosen,
                _with_counts(reported, Counts(cells, correct)),
            )
