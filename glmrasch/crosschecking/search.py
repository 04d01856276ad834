"""Find the account that fits an output best, and those that the data cannot tell from it."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from glmrasch.crosschecking.accounts import Account, Claim, accounts, solutions
from glmrasch.crosschecking.alignment import SHARP, Alignment
from glmrasch.crosschecking.conventions import EXACT, VARIANTS, KnownEstimator, Multiplier
from glmrasch.crosschecking.origins import MEAN_ABILITY


class Candidate(Protocol):
    @property
    def estimator(self) -> KnownEstimator: ...
    @property
    def correction(self) -> Multiplier: ...
    @property
    def unit(self) -> Multiplier: ...
    @property
    def alignment(self) -> Alignment: ...


C = TypeVar("C", bound=Candidate)


def search(claim: Claim) -> list[Account]:
    """The accounts tried, in the order of the tables. It stops once the matter is settled."""
    tried: list[Account] = []
    for estimators in (EXACT, VARIANTS):
        for estimator, solution in solutions(claim.baseline, estimators):
            tried += (found := list(accounts(claim, estimator, solution)))
            if any(map(_is_sharp, found)):
                return tried
        if any(_is_plain(account) for account in tried):
            break
    return tried


def _is_sharp(account: Account) -> bool:
    """Whether most items agree too closely for any other estimator to do as well."""
    fit = account.alignment
    return fit.blur < SHARP / 10 and account.support > max(2, fit.outside.sum())


def _is_plain(account: Account) -> bool:
    """An exact estimator, to the printed digits, on an origin that the items define."""
    if not account.agrees or account.alignment.excess > account.alignment.rounding / 2:
        return False
    return account.origin is not None and account.origin.kind != MEAN_ABILITY


def tied(agreeing: Sequence[C]) -> list[C]:
    """Those that fit about as well as the best."""
    best = min((candidate.alignment for candidate in agreeing), key=lambda fit: fit.blur)
    bound = 3 * best.excess + best.rounding / 2 + 1e-6
    return [candidate for candidate in agreeing if candidate.alignment.excess <= bound]


def ranked(agreeing: list[Account]) -> list[Account]:
    """The tied accounts. A known origin and a known kind of error count, then plainness."""
    placed = [account for account in agreeing if account.origin]
    chosen = {*tied(agreeing), *tied(placed or agreeing)}
    close = [account for account in agreeing if account in chosen]
    return sorted(
        close,
        key=lambda a: (not a.origin, not a.error_kind, a.unit.value != 1, a.correction.value != 1),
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
        closeness = np.log(0.2 / max(candidate.alignment.blur, 1e-6))
        return (weights[at] - 1) * closeness - 2 * sum(map(bool, choices))

    return tried[max(range(len(tried)), key=evidence)]
