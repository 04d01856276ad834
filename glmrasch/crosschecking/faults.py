"""Measure and describe how estimates that do not agree go wrong."""

from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.alignment import align, robust_line
from glmrasch.crosschecking.conventions import Multiplier
from glmrasch.crosschecking.item_candidates import ItemCandidate
from glmrasch.errors import counted, listed, quoted

_MOST_DESCRIBED = 8


def free_line(tried: list[ItemCandidate]) -> ItemCandidate:
    """The exact estimator that lies closest on any slope. By itself it is never an agreement."""
    lines = []
    for candidate in {c.estimator: c for c in tried if not c.estimator.variant}.values():
        reported, ours = candidate.reported, candidate.solution.difficulty
        slope = robust_line(reported.estimates.values, ours)[1]
        for theirs in reported.completions() if slope else ():
            if fit := align(theirs, ours, slope, reported.baseline.stopping_tolerance):
                unit = Multiplier(abs(slope))
                lines.append(
                    replace(
                        candidate,
                        correction=Multiplier(),
                        unit=unit,
                        theirs=theirs.values,
                        alignment=fit,
                    )
                )

    def misfit(line: ItemCandidate) -> tuple[bool, float]:
        return not line.agrees, float(np.nanmean(np.sqrt(np.abs(line.alignment.gaps))))

    return min(lines, key=misfit, default=tried[0])


def each_fault(candidate: ItemCandidate, faults: Array) -> list[str]:
    """Their count, then a sentence for each of the first few items at fault."""
    items, fit, ours = (
        candidate.reported.baseline.data.items,
        candidate.alignment,
        candidate.solution.difficulty,
    )
    converted = fit.convert(candidate.theirs)
    sentences = [f"The estimates disagree on {counted(faults.sum(), 'item')}."]
    if (omitted := faults & candidate.reported.omitted).sum() > 1:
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
        elif not candidate.reported.listed[item]:
            sentences.append(f"Item {name} is omitted, and the rest do not make it a reference.")
        elif not np.isfinite(ours[item]):
            sentences.append(f"Item {name} is extreme here, and at the other end there.")
        elif not np.isfinite(gap):
            sentences.append(f"Item {name} has no finite estimate there.")
        elif fits(fit.convert(-candidate.theirs)[item], item):
            sentences.append(f"Item {name} has its sign reversed.")
        else:
            way = "harder" if gap > 0 else "easier"
            sentences.append(f"Item {name} is {abs(gap):.3f} logits {way} there.")
    return sentences + ([f"The others at fault are {listed(items[left])}."] if left else [])
