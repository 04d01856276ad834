"""Candidate explanations in plain sentences."""

from collections.abc import Sequence

import numpy as np

from glmrasch.crosschecking.alignment import Alignment
from glmrasch.crosschecking.conventions import EXACT
from glmrasch.crosschecking.item_candidates import ItemCandidate, solutions
from glmrasch.crosschecking.matching import Matching
from glmrasch.crosschecking.origins import MEAN_ABILITY, SUM_ZERO
from glmrasch.crosschecking.search import Candidate
from glmrasch.errors import counted, listed, quoted


def logits(value: float) -> str:
    if 0 < abs(value) < 1e-6:
        return "under 0.000001 logits"
    return f"{np.format_float_positional(value, 2, fractional=False, trim='-')} logits"


def formula(alignment: Alignment) -> str:
    """What takes their numbers to ours."""
    offset, slope = round(float(alignment.offset), 4), alignment.slope
    text = f"(theirs {'+' if offset < 0 else '−'} {abs(offset):.7g})" if offset else "theirs"
    if abs(slope) != 1:
        text += f" / {abs(slope):.5g}"
    elif slope > 0:
        text = text.strip("()")
    return f"ours = {'−' * (slope < 0)}{text}"


def short_name(candidate: Candidate) -> str:
    return ", ".join([candidate.estimator.name, *_multipliers(candidate)])


def _multipliers(candidate: Candidate) -> list[str]:
    return [each.phrase for each in (candidate.correction, candidate.unit) if each.phrase]


def also(rivals: Sequence[Candidate]) -> list[str]:
    names = " or from ".join(f"{short_name(r)} ({formula(r.alignment)})" for r in rivals)
    return [f"These data and digits cannot tell that from {names}."] if rivals else []


def matched(matching: Matching, noun: str) -> str:
    text = f"Matched {counted(matching.found.sum(), noun)} {matching.how}"
    if matching.ignored:
        text += f", and passed over {counted(len(matching.ignored), 'row')} for other terms"
    return text + "."


def estimator(candidate: Candidate) -> str:
    programs = candidate.estimator.programs
    return candidate.estimator.description + (f", as in {programs}" if programs else "")


def conventions(candidate: ItemCandidate) -> str:
    """The sign, the multipliers and the origin."""
    sign = "difficulties" if candidate.alignment.slope > 0 else "easinesses (the sign is reversed)"
    return f"They are {', '.join([sign, *_multipliers(candidate), _origin(candidate)])}."


def _origin(candidate: ItemCandidate) -> str:
    origin, items = candidate.origin, candidate.reported.baseline.data.items
    if origin is None:
        return f"with the mean item at {candidate.alignment.offset:.4g}"
    if origin.kind == SUM_ZERO:
        return "and sum to zero"
    if origin.kind == MEAN_ABILITY:
        return "with the origin at the mean ability"
    return f"with the origin at item {quoted(items[origin.item])}"


def remainder(alignment: Alignment, after: str = "") -> str:
    within = ", which is their rounding" if alignment.rounding > 1e-6 > alignment.excess else ""
    gap = logits(alignment.largest)
    return f"With {formula(alignment)}, the largest gap{after} is {gap}{within}."


def details(candidate: ItemCandidate) -> list[str]:
    """The variant's distance from the exact estimator, the items not printed, and the errors."""
    reported, sentences = candidate.reported, []
    items, family = reported.baseline.data.items, candidate.estimator.family
    if candidate.estimator.variant:
        for _, exact in solutions(reported.baseline, [e for e in EXACT if e.family == family]):
            both = exact.finite & candidate.solution.finite
            gaps = candidate.solution.difficulty[both] - exact.difficulty[both]
            sentences.append(
                f"Here 'ours' is that variant; exact {family.upper()} differs from it by up to "
                f"{logits(np.abs(gaps - gaps.mean()).max())}."
            )
    if reported.omitted.sum() == 1:
        sentences.append(f"The omitted item {listed(items[reported.omitted])} is their reference.")
    if (aside := ~candidate.solution.finite).any():
        sentences.append(f"There is no finite difficulty to compare for {listed(items[aside])}.")
    if candidate.error_kind:
        sentences.append(f"Their standard errors are {candidate.error_kind}.")
    elif reported.errors is not None and np.isfinite(ratio := error_ratio(candidate)):
        sentences.append(
            f"Their standard errors are of no kind known here, and about {ratio:.2f} times ours."
        )
    return sentences


def error_ratio(candidate: ItemCandidate) -> float:
    ours, theirs = candidate.our_errors, candidate.their_errors
    both = np.isfinite(theirs) & np.isfinite(ours) & (ours > 0)
    return float(np.median(theirs[both] / ours[both])) if both.any() else np.nan
