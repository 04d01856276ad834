"""A judgement on the item estimates, with its sentences."""

from dataclasses import dataclass

from glmrasch._typing import Array
from glmrasch.crosschecking import wording
from glmrasch.crosschecking.item_candidates import ItemCandidate
from glmrasch.crosschecking.search import rivals


@dataclass(frozen=True, eq=False)
class Verdict:
    agrees: bool
    sentences: list[str]
    faults: Array
    candidate: ItemCandidate | None  # what the table of items shows
    method: str | None = None
    rivals: tuple[str, ...] = ()


def agreement(ranking: list[ItemCandidate], *remarks: str) -> Verdict:
    best, others = ranking[0], rivals(ranking)
    sentences = [
        f"The estimates agree with {wording.estimator(best)}.",
        wording.conventions(best),
        *remarks,
        wording.remainder(best.alignment),
        *wording.also(others),
        *wording.details(best),
    ]
    names = tuple(map(wording.short_name, others))
    return Verdict(True, sentences, best.faults, best, best.estimator.family, names)
