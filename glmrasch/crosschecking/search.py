"""Find the candidate that fits an output best, and those that the data cannot tell from it."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from glmrasch.crosschecking.alignment import SHARP, Alignment
from glmrasch.crosschecking.conventions import EXACT, VARIANTS, KnownEstimator, Multiplier
from glmrasch.crosschecking.item_candidates import (
    ItemCandidate,
    ReportedItems,
    item_candidates,
    solutions,
)
from glmrasch.crosschecking.origins import MEAN_ABILITY


class Candidate(Protocol):
    """What the explanations of their items and of their persons have in common."""

    @property
    def estimator(self) -> KnownEstimator: ...
    @property
    def correction(self) -> Multiplier: ...
    @property
    def unit(self) -> Multiplier: ...
    @property
    def alignment(self) -> Alignment: ...


C = TypeVar("C", bound=Candidate)


def search(reported: ReportedItems) -> list[ItemCandidate]:
    """The candidates tried, in the order of the tables. It stops once the matter is settled."""
    tried: list[ItemCandidate] = []
    for estimators in (EXACT, VARIANTS):
        for estimator, solution in solutions(reported.baseline, estimators):
            tried += (found := list(item_candidates(reported, estimator, solution)))
            if any(map(_is_sharp, found)):
                return tried
        if any(_is_plain(candidate) for candidate in tried):
            break
    return tried


def _is_sharp(candidate: ItemCandidate) -> bool:
    """Whether most items agree too closely for any other estimator to do as well."""
    fit = candidate.alignment
    return fit.gap_bound < SHARP / 10 and candidate.support > max(2, fit.outside.sum())


def _is_plain(candidate: ItemCandidate) -> bool:
    """An exact estimator, to the printed digits, on an origin that the items define."""
    if not candidate.agrees or candidate.alignment.excess > candidate.alignment.rounding / 2:
        return False
    return candidate.origin is not None and candidate.origin.kind != MEAN_ABILITY


def tied(agreeing: Sequence[C]) -> list[C]:
    """Those that fit about as well as the best."""
    best = min((candidate.alignment for candidate in agreeing), key=lambda fit: fit.gap_bound)
    bound = 3 * best.excess + best.rounding / 2 + 1e-6
    return [candidate for candidate in agreeing if candidate.alignment.excess <= bound]


def ranked(agreeing: list[ItemCandidate]) -> list[ItemCandidate]:
    """The tied candidates. A known origin and a known kind of error count, then plainness."""
    placed = [candidate for candidate in agreeing if candidate.origin]
    chosen = {*tied(agreeing), *tied(placed or agreeing)}
    close = [candidate for candidate in agreeing if candidate in chosen]
    return sorted(
        close,
        key=lambda c: (not c.origin, not c.error_kind, c.unit.value != 1, c.correction.value != 1),
    )


def rivals(ranking: Sequence[C]) -> list[C]:
    """After the first, one of each other family, sign or unit."""
    first: dict[tuple[str, bool, str], C] = {}
    for candidate in ranking:
        # Up to its comma, a unit's phrase names its kind: 1.7 and 1.702 are one.
        sign, unit = candidate.alignment.slope > 0, candidate.unit.phrase.partition(",")[0]
        first.setdefault((candidate.estimator.family, sign, unit), candidate)
    return list(first.values())[1:]


def nearest(tried: Sequence[C], weights: Sequence[float]) -> C:
    """The one whose agreement, on `weights` values each, is least likely to be chance."""

    def evidence(at: int) -> float:
        candidate = tried[at]
        choices = (candidate.estimator.variant, candidate.correction.phrase, candidate.unit.phrase)
        closeness = np.log(0.2 / max(candidate.alignment.gap_bound, 1e-6))
        return (weights[at] - 1) * closeness - 2 * sum(map(bool, choices))

    return tried[max(range(len(tried)), key=evidence)]
