"""Measure and describe how estimates that do not agree go wrong."""

from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.accounts import Account
from glmrasch.crosschecking.comparison import compare, robust_line
from glmrasch.crosschecking.conventions import Factor
from glmrasch.crosschecking.joint import item_step
from glmrasch.errors import listed, quoted
from glmrasch.estimators.abilities import solve_abilities

_MOST_DESCRIBED = 8


def free_line(tried: list[Account]) -> Account:
    """The estimator that lies closest on any slope. It diagnoses; it never makes an agreement."""
    lines = []
    for account in {account.estimator: account for account in tried}.values():
        claim, ours = account.claim, account.solution.difficulty
        slope = robust_line(claim.estimates.values, ours)[1]
        fit = compare(claim.estimates, ours, slope, claim.study.slack) if slope else None
        if fit and not (account.estimator.variant and lines):
            theirs = np.where(claim.omitted.sum() == 1 and claim.omitted, 0, claim.estimates.values)
            lines.append(
                replace(
                    account,
                    correction=Factor(),
                    unit=Factor(abs(slope)),
                    theirs=theirs,
                    comparison=fit,
                )
            )
    return min(lines, key=lambda line: np.nanmedian(np.abs(line.comparison.gaps)), default=tried[0])


def next_cycle(account: Account) -> float:
    """The furthest that one more cycle of JMLE would move an item from their values."""
    groups, kept = account.claim.study.screened.groups, account.solution.finite
    gaps = account.comparison.gaps[kept]
    if not np.abs(gaps).max() < 5:
        return np.inf
    difficulty = account.solution.difficulty[kept] + gaps
    ability = solve_abilities(groups.cells, groups.score, difficulty).ability
    step = item_step(groups, ability, difficulty, groups.totals)
    return float(np.abs(step - step.mean()).max())


def each_fault(account: Account, faults: Array) -> list[str]:
    """A sentence for each of the first few items at fault."""
    items, fit, ours = (
        account.claim.study.data.items,
        account.comparison,
        account.solution.difficulty,
    )
    converted, sentences = fit.convert(account.theirs), []
    left = list(np.flatnonzero(faults))

    def fits(value: float, item: int) -> bool:
        return bool(np.isfinite(ours[item]) and abs(value - ours[item]) <= 2 * fit.tolerances[item])

    while left and len(sentences) < _MOST_DESCRIBED:
        item = left.pop(0)
        name, gap = quoted(items[item]), fit.gaps[item]
        partners = [j for j in left if fits(converted[item], j) and fits(converted[j], item)]
        if partners:
            left.remove(partners[0])
            sentences.append(f"Items {name} and {quoted(items[partners[0]])} are swapped.")
        elif not account.claim.listed[item]:
            why = ", and its place is not that of a reference item" if np.isfinite(gap) else ""
            sentences.append(f"Item {name} is not in the output{why}.")
        elif not np.isfinite(ours[item]):
            sentences.append(f"Item {name} is extreme here, and at the other end there.")
        elif not np.isfinite(gap):
            sentences.append(f"Item {name} has no finite estimate there.")
        elif fits(fit.convert(-account.theirs)[item], item):
            sentences.append(f"Item {name} has its sign reversed.")
        else:
            way = "harder" if gap > 0 else "easier"
            sentences.append(f"Item {name} is {abs(gap):.3f} logits {way} there.")
    return sentences + ([f"The others at fault are {listed(items[left])}."] if left else [])
