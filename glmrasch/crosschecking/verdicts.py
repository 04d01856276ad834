"""A judgement on their items or their persons, with its sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from glmrasch._typing import Array
from glmrasch.crosschecking import wording
from glmrasch.crosschecking.item_candidates import ItemCandidate
from glmrasch.crosschecking.search import C, rivals


@dataclass(frozen=True, eq=False)
class Verdict(Generic[C]):
    agrees: bool
    sentences: list[str]
    faults: Array
    candidate: C | None  # what the table shows
    method: str | None = None
    rivals: tuple[str, ...] = ()


ItemVerdict = Verdict[ItemCandidate]


def identified(
    agrees: bool, sentences: list[str], faults: Array, best: C, others: Sequence[C] = ()
) -> Verdict[C]:
    """A verdict that names their estimator, and the `others` that fit as well."""
    names = tuple(map(wording.short_name, others))
    return Verdict(agrees, sentences, faults, best, best.estimator.family, names)


def agreement(ranking: list[ItemCandidate], *remarks: str) -> ItemVerdict:
    best, others = ranking[0], rivals(ranking)
    sentences = [
        f"The estimates agree with {wording.estimator(best)}.",
        wording.conventions(best),
        *remarks,
        wording.remainder(best.alignment),
        *wording.also(others),
        *wording.details(best),
    ]
    return identified(True, sentences, best.faults, best, others)
