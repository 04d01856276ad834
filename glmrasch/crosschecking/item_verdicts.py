"""Judge the item estimates: explain the agreement, or name what is at fault."""

from dataclasses import replace

import numpy as np

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.alignment import SHARP
from glmrasch.crosschecking.data_mistakes import data_mistakes
from glmrasch.crosschecking.faults import each_fault, free_line
from glmrasch.crosschecking.item_candidates import ItemCandidate, ReportedItems
from glmrasch.crosschecking.search import nearest, ranked, rivals, search, tied
from glmrasch.crosschecking.stopping import stopped_early
from glmrasch.crosschecking.verdicts import ItemVerdict, Verdict, agreement, identified
from glmrasch.errors import counted, listed

_NEAR_MISS = 0.03  # logits


def judge_items(reported: ReportedItems) -> ItemVerdict:
    """Try the diagnoses from the most exact to the most vague."""
    tried = search(reported)
    if agreeing := [candidate for candidate in tried if candidate.agrees]:
        return agreement(ranked(agreeing))
    if not tried:
        sentence = "The estimates have too few finite values, or too few digits, to confirm."
        return Verdict(False, [sentence], reported.baseline.screened.kept_items, None)
    best = nearest(tried, [candidate.support for candidate in tried])
    if _mostly_agrees(best) and best.alignment.gap_bound < SHARP:
        return _all_but_a_few(best, tried)
    if verdict := stopped_early(tried) or _other_data(best):
        return verdict
    line = free_line(tried)
    if line.agrees:
        return _unknown_slope(line)
    fit = best.alignment
    # A slightly wrong slope leaves the middle items inside, and would fault the innocent ends.
    barely_outside = fit.outside & (np.abs(fit.gaps) < 4 * fit.tolerances)
    if _mostly_agrees(best) and barely_outside.sum() <= 1:
        is_loose = fit.excess > fit.rounding / 2 + 5 * SHARP
        return (_near_miss(tried) if is_loose else None) or _all_but_a_few(best, tried)
    return _near_miss(tried) or _outliers(line) or _unexplained(line)


def _mostly_agrees(candidate: ItemCandidate) -> bool:
    return (
        candidate.support > 1
        and candidate.alignment.inside.sum() > candidate.alignment.outside.sum()
    )


def _all_but_a_few(candidate: ItemCandidate, tried: list[ItemCandidate]) -> ItemVerdict:
    faults = candidate.faults
    others = rivals([candidate, *tied([c for c in tried if np.array_equal(c.faults, faults)])])
    if candidate.reported.omitted.sum() == 1 and (faults & candidate.reported.listed).any():
        faults = faults & candidate.reported.listed  # the reference was only inferred from them
    sentences = [
        *each_fault(candidate, faults),
        f"The rest agree with {wording.short_name(candidate)}.",
        wording.remainder(candidate.alignment, " among them"),
        *wording.also(others),
    ]
    return identified(False, sentences, faults, candidate, others)


def _other_data(shown: ItemCandidate) -> ItemVerdict | None:
    for mistake in data_mistakes(shown.reported):
        if agreeing := [candidate for candidate in search(mistake.reported) if candidate.agrees]:
            best = ranked(agreeing)[0]
            sentences = [
                "The estimates disagree.",
                mistake.sentence,
                f"On data changed in that way, they agree with {wording.short_name(best)}.",
                wording.remainder(best.alignment),
            ]
            return Verdict(False, sentences, mistake.items, shown, best.estimator.family)
    return None


def _on(line: ItemCandidate) -> str:
    return f"a straight line on {line.estimator.name}, of slope {line.alignment.slope:.4g}"


def _unknown_slope(line: ItemCandidate) -> ItemVerdict:
    sentences = [
        f"The estimates disagree. They lie on {_on(line)}, but no convention gives that slope.",
        "A fit that did not converge, a penalty or another model can do this.",
        "If it is a user scale, state it with scale= (--scale).",
    ]
    return Verdict(False, sentences, np.isfinite(line.alignment.gaps), line)


def _near_miss(tried: list[ItemCandidate]) -> ItemVerdict | None:
    candidate = min(tried, key=lambda c: np.nanmax(c.alignment.gaps) - np.nanmin(c.alignment.gaps))
    candidate = replace(candidate, alignment=candidate.alignment.centred())
    if (distance := np.nanmax(np.abs(candidate.alignment.gaps))) > _NEAR_MISS:
        return None
    sentences = [
        f"The estimates disagree. They come within {wording.logits(distance)} of "
        f"{wording.short_name(candidate)}, which is more than their digits allow.",
        "Either the fit did not converge, or the data or the model differ a little.",
    ]
    return Verdict(False, sentences, candidate.faults, candidate)


def _outliers(line: ItemCandidate) -> ItemVerdict | None:
    """An item with other answers, such as under a wrong key, disturbs the others a little."""
    sizes = np.abs(line.alignment.gaps)
    usual = float(np.nanmedian(sizes))
    far = sizes > np.maximum(10 * usual, 3 * line.alignment.tolerances)
    if not far.any() or usual > _NEAR_MISS or len(sizes) <= 5:
        return None
    far |= line.faults & np.isnan(sizes)
    sentences = [
        *each_fault(line, far),
        f"The rest lie near {_on(line)}.",
        "A wrong key or an anchor can do this.",
    ]
    return Verdict(False, sentences, far, line)


def _unexplained(line: ItemCandidate) -> ItemVerdict:
    items, sizes = line.reported.baseline.data.items, np.abs(line.alignment.gaps)
    worst = np.argsort(-np.where(line.faults, np.nan_to_num(sizes, nan=np.inf), 0))
    sentences = [
        "The estimates disagree with every estimator and convention known here: they come from "
        "other data, from another model, or from a fit that did not converge.",
        f"Even {_on(line)}, misses {counted(line.faults.sum(), 'item')} of {len(items)} by up to "
        f"{wording.logits(np.nanmax(sizes))}, most of all "
        f"{listed(items[worst[: min(3, line.faults.sum())]])}.",
    ]
    return Verdict(False, sentences, line.faults, line)
