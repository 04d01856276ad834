"""Measure and describe how estimates that do not agree go wrong."""

from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.accounts import Account
from glmrasch.crosschecking.alignment import align, robust_line
from glmrasch.crosschecking.conventions import Multiplier
from glmrasch.errors import counted, listed, quoted

_MOST_DESCRIBED = 8


def free_line(tried: list[Account]) -> Account:
    """The exact estimator that lies closest on any slope. By itself it is never an agreement."""
    lines = []
    for account in {a.estimator: a for a in tried if not a.estimator.variant}.values():
        claim, ours = account.claim, account.solution.difficulty
        slope = robust_line(claim.estimates.values, ours)[1]
        for theirs in claim.completions() if slope else ():
            if fit := align(theirs, ours, slope, claim.baseline.slack):
                unit = Multiplier(abs(slope))
                lines.append(
                    replace(
                        account,
                        correction=Multiplier(),
                        unit=unit,
                        theirs=theirs.values,
                        alignment=fit,
                    )
                )

    def misfit(line: Account) -> tuple[bool, float]:
        return not line.agrees, float(np.nanmean(np.sqrt(np.abs(line.alignment.gaps))))

    return min(lines, key=misfit, default=tried[0])


def each_fault(account: Account, faults: Array) -> list[str]:
    """Their count, then a sentence for each of the first few items at fault."""
    items, fit, ours = (
        account.claim.baseline.data.items,
        account.alignment,
        account.solution.difficulty,
    )
    converted = fit.convert(account.theirs)
    sentences = [f"The estimates disagree on {counted(faults.sum(), 'item')}."]
    if (omitted := faults & account.claim.omitted).sum() > 1:
        sentences.append(f"The output has no row for {listed(items[omitted])}.")
        faults = faults & ~omitted
    left = np.flatnonzero(faults).tolist()

    def fits(value: float, item: int) -> bool:
        return bool(np.isfinite(ours[item]) and abs(value - ours[item]) <= 2 * fit.tolerances[item])

    while left and len(sentences) <= _MOST_DESCRIBED:
        item = left.pop(0)
        name, gap = quoted(items[item]), fit.gaps[item]
        partners = [j for j in left if fits(converted[item], j) and fits(converted[j], item)]
        if partners:
            left.remove(partners[0])
            sentences.append(f"Items {name} and {quoted(items[partners[0]])} are swapped.")
        elif not account.claim.listed[item]:
            sentences.append(f"Item {name} is omitted, and the rest do not make it a reference.")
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
