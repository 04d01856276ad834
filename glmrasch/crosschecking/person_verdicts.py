"""Explain the persons' measures, or name the persons at fault."""

import numpy as np

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.alignment import SHARP
from glmrasch.crosschecking.baseline import Baseline
from glmrasch.crosschecking.conventions import EXACT, VARIANTS
from glmrasch.crosschecking.item_candidates import ItemCandidate, solutions
from glmrasch.crosschecking.person_candidates import PersonCandidate, person_candidates
from glmrasch.crosschecking.search import nearest, rivals, tied
from glmrasch.crosschecking.verdicts import Verdict, identified
from glmrasch.errors import counted, listed
from glmrasch.readers.programs.output import Printed

_SAME_ORIGIN = 0.03  # logits

PersonVerdict = Verdict[PersonCandidate]


def judge_persons(
    baseline: Baseline, theirs: Printed, scale: float | None, items: ItemCandidate | None
) -> PersonVerdict:
    """With an explanation of the `items`, the persons must rest on the same estimator and unit."""
    tried = _search(baseline, theirs, scale, items)
    if not tried:
        sentence = "The persons have too few finite measures, or too few digits, to confirm."
        return Verdict(False, [sentence], np.ones(len(theirs.values), dtype=bool), None)
    if agreeing := [candidate for candidate in tried if not candidate.faults.any()]:
        ranking = sorted(
            tied(agreeing), key=lambda candidate: not _has_known_origin(candidate, items)
        )
        return _agreement(ranking, items)
    best = nearest(tried, [len(np.unique(c.rows.group[c.alignment.inside])) for c in tried])
    faults = best.faults[best.rows.row_of]
    names = listed(baseline.data.persons[faults], 5)
    sentences = [f"The measures of {counted(faults.sum(), 'person')} disagree: {names}."]
    if (lacking := faults & ~np.isfinite(theirs.values)).any():
        sentences.append(f"The output has no finite measure for {lacking.sum():,} of them.")
    if 3 * (faults & ~lacking).sum() > len(faults):
        sentences.append("They come from other data or another model, or are in another order.")
        return Verdict(False, sentences, faults, best)
    sentences += [f"The rest are {_description(best)}.", wording.remainder(best.alignment)]
    return identified(False, sentences, faults, best)


def _search(
    baseline: Baseline, theirs: Printed, scale: float | None, items: ItemCandidate | None
) -> list[PersonCandidate]:
    if items is not None:
        # Some programs score the persons on a finer grid than they fit on.
        family = [
            e for e in EXACT if e.family == items.estimator.family and items.estimator.variant
        ]
        fits = [(items.estimator, items.solution), *solutions(baseline, family)]
        return list(
            person_candidates(baseline, theirs, fits, items.unit.value, items.alignment.excess)
        )
    tried: list[PersonCandidate] = []
    for fit in solutions(baseline, EXACT + VARIANTS):
        tried += (found := list(person_candidates(baseline, theirs, [fit], scale)))
        if any(c.alignment.gap_bound < SHARP / 10 and not c.faults.any() for c in found):
            break
    return tried


def _has_known_origin(candidate: PersonCandidate, items: ItemCandidate | None) -> bool:
    zeros = [0.0, candidate.solution.mean]
    if items is not None:
        zeros += [items.alignment.zero, items.alignment.zero * items.correction.value]
    near = _SAME_ORIGIN + candidate.alignment.rounding
    return any(zero is not None and abs(candidate.alignment.zero - zero) <= near for zero in zeros)


def _description(candidate: PersonCandidate) -> str:
    return f"{candidate.rule.name} on the difficulties of {wording.short_name(candidate)}"


def _agreement(ranking: list[PersonCandidate], items: ItemCandidate | None) -> PersonVerdict:
    best, others = ranking[0], rivals(ranking)
    sentences = [
        f"The persons' measures are {_description(best)}.",
        wording.remainder(best.alignment),
        *wording.also(others),
    ]
    stand_ins = best.converted[best.is_stand_in]
    if np.isfinite(stand_ins).any():
        how = best.rule.extremes if best.follows_rule_at_extremes else "given values of their own"
        sentences.append(f"Extreme scores are {how}.")
    elif len(stand_ins):
        sentences.append("Extreme scores have no finite measure.")
    agrees = items is None or _has_known_origin(best, items)
    if not agrees:
        shift = wording.logits(abs(best.alignment.zero - (items.alignment.zero if items else 0)))
        sentences.append(f"But their origin is {shift} from the items', so the two disagree.")
    faults = np.full(len(best.rows.row_of), not agrees)
    return identified(agrees, sentences, faults, best, others)
