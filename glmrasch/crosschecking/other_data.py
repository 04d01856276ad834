"""Slips that give a program other responses than ours. Each is tested by refitting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.accounts import Claim
from glmrasch.crosschecking.alignment import robust_line
from glmrasch.crosschecking.baseline import Baseline
from glmrasch.data.cells import DenseCells
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.errors import listed
from glmrasch.estimators.jmle import log_odds
from glmrasch.readers.programs.output import Printed

_SUSPECTS = 3


@dataclass(frozen=True, eq=False)
class Slip:
    sentence: str
    items: Array  # those at fault
    claim: Claim  # on the responses that the program would have had


def slips(claim: Claim) -> Iterator[Slip]:
    for rule in (_items_left_out, _gaps_scored_wrong, _keyed_the_other_way):
        yield from rule(claim)


def _with_counts(claim: Claim, counts: Counts) -> Claim:
    data = claim.baseline.data
    return replace(
        claim, baseline=Baseline(Responses.from_counts(data.persons, data.items, counts))
    )


def _items_left_out(claim: Claim) -> Iterator[Slip]:
    data, kept = claim.baseline.data, claim.listed

    def part(numbers: Printed) -> Printed:
        return Printed(numbers.values[kept], numbers.rounding[kept])

    if claim.omitted.any():
        errors = claim.errors and part(claim.errors)
        baseline = Baseline(data.select(items=kept))
        yield Slip(
            f"They fitted the data without {listed(data.items[claim.omitted])}.",
            claim.omitted,
            Claim(baseline, part(claim.estimates), errors, kept[kept], claim.scale),
        )


def _gaps_scored_wrong(claim: Claim) -> Iterator[Slip]:
    counts = claim.baseline.data.counts
    if isinstance(counts.cells, DenseCells) and counts.cells.mask is not None:
        yield Slip(
            "They scored the missing answers as wrong, and the data leave them out.",
            claim.baseline.grouping.groups.answered < counts.cells.shape[0],
            _with_counts(claim, Counts(DenseCells(counts.cells.shape), counts.points)),
        )


def _keyed_the_other_way(claim: Claim) -> Iterator[Slip]:
    """The suspects lie nearer to the place of their reversed totals than to their own."""
    data, theirs = claim.baseline.data, claim.estimates.values
    odds = log_odds(claim.baseline.grouping.groups)
    offset, slope = robust_line(theirs, odds)
    if not slope:
        return
    implied = np.where(np.isfinite(theirs), (theirs - offset) / slope, np.nan)
    suspicion = np.abs(implied - odds) - np.abs(implied + odds)
    # Reversing the reference item moves every other one, and itself not at all.
    suspicion[claim.omitted] = np.inf
    cells = data.counts.cells
    for item in np.argsort(-suspicion)[:_SUSPECTS]:
        if suspicion[item] > -0.3:
            chosen = np.arange(len(theirs)) == item
            correct = data.counts.points ^ (cells.answered & cells.by_column(chosen))
            yield Slip(
                f"Item {listed(data.items[chosen])} is miskeyed: its right and wrong answers are "
                "reversed between their run and these data.",
                chosen,
                _with_counts(claim, Counts(cells, correct)),
            )
