"""Judge the item estimates: explain the agreement, or name what is at fault."""

from dataclasses import dataclass, replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking import wording
from glmrasch.crosschecking.accounts import Account, Claim
from glmrasch.crosschecking.comparison import SHARP
from glmrasch.crosschecking.faults import each_fault, free_line, next_cycle
from glmrasch.crosschecking.other_data import slips
from glmrasch.crosschecking.search import nearest, ranked, rivals, search
from glmrasch.errors import counted, listed

_WINSTEPS_STEP = 0.005  # logits; by default it stops when no estimate moves further in a cycle
_EARLY_BUT_NEAR = 0.05  # logits from the maximum


@dataclass(frozen=True, eq=False)
class Verdict:
    agrees: bool
    sentences: list[str]
    faults: Array
    account: Account | None  # what the table of items shows
    method: str | None = None
    rivals: tuple[str, ...] = ()


def judge(claim: Claim) -> Verdict:
    tried = search(claim)
    if agreeing := [account for account in tried if account.agrees]:
        return _agreement(ranked(agreeing))
    if not tried:
        sentence = "They have too few finite values, or too few digits, to confirm anything."
        return Verdict(False, [sentence], claim.study.screened.kept_items, None)
    best = nearest(tried, [_distinct_inside(account) for account in tried])
    fit = best.comparison
    mostly = fit.inside.sum() > fit.outside.sum() and _distinct_inside(best) > 1
    if mostly and fit.blur < SHARP and not claim.omitted.any():
        return _all_but_a_few(best)
    line = free_line(tried)
    return (
        _stopped_early(tried)
        or _other_data(claim, best)
        or (_all_but_a_few(best) if mostly and not _is_better(line, best) else _off_scale(line))
    )


def _distinct_inside(account: Account) -> int:
    return len(np.unique(account.solution.difficulty[account.comparison.inside].round(3)))


def _is_better(line: Account, account: Account) -> bool:
    """A slightly wrong slope leaves the middle items inside, and faults the innocent ends."""
    near_misses = np.abs(account.comparison.gaps) < 4 * account.comparison.tolerances
    return line.agrees or bool((account.comparison.outside & near_misses).sum() > 1)


def _agreement(ranking: list[Account]) -> Verdict:
    best, others = ranking[0], rivals(ranking)
    sentences = [
        f"They agree with {wording.estimator(best)}.",
        wording.conventions(best),
        wording.remainder(best.comparison),
        *wording.also(others),
        *wording.details(best),
    ]
    names = tuple(map(wording.short_name, others))
    return Verdict(True, sentences, best.faults, best, best.estimator.family, names)


def _all_but_a_few(account: Account) -> Verdict:
    faults = account.faults
    if account.claim.omitted.sum() == 1 and (faults & account.claim.listed).any():
        faults = faults & account.claim.listed  # the reference was only inferred from them
    sentences = [
        f"They disagree on {counted(faults.sum(), 'item')}.",
        *each_fault(account, faults),
        f"The rest agree with {wording.short_name(account)}.",
        wording.remainder(account.comparison, " among them"),
    ]
    return Verdict(False, sentences, faults, account, account.estimator.family)


def _stopped_early(tried: list[Account]) -> Verdict | None:
    """JMLE's cycles can crawl, so that a rule on the size of a step stops them short."""
    plain = [a for a in tried if a.estimator.name == "JMLE" and not a.correction.phrase]
    if not plain:
        return None
    line = free_line(plain)
    slope = line.comparison.slope
    account = min(plain, key=lambda a: (abs(a.comparison.slope - slope), a.faults.sum()))
    fit = account.comparison
    gaps = fit.gaps - np.nanmean(fit.gaps)
    step, largest = next_cycle(account), float(np.nanmax(np.abs(gaps)))
    if step > _WINSTEPS_STEP + 2 * fit.rounding or (account.faults & np.isnan(gaps)).any():
        return None
    centred = replace(
        fit, offset=fit.offset + fit.slope * np.nanmean(fit.gaps), gaps=gaps, excess=largest
    )
    cause = (
        f"Their spread is {slope / fit.slope:.3f} times the converged one, and one more cycle "
        f"would move no item by more than {wording.logits(step)}."
    )
    if line.agrees and largest <= _EARLY_BUT_NEAR:
        near = replace(
            centred, inside=np.isfinite(gaps), tolerances=np.full(len(gaps), _EARLY_BUT_NEAR)
        )
        verdict = _agreement([replace(account, comparison=near)])
        verdict.sentences.insert(1, f"The fit stopped early, but near the maximum. {cause}")
        return verdict
    if largest <= _EARLY_BUT_NEAR:
        return None
    account = replace(account, comparison=replace(centred, inside=np.abs(gaps) <= fit.tolerances))
    sentences = [
        f"They disagree: they look like JMLE that stopped early, {wording.logits(largest)} short.",
        cause,
        "It did not converge; run it again with a tighter criterion.",
    ]
    return Verdict(False, sentences, account.faults, account, "jmle")


def _other_data(claim: Claim, shown: Account) -> Verdict | None:
    for slip in slips(claim):
        if agreeing := [account for account in search(slip.claim) if account.agrees]:
            best = ranked(agreeing)[0]
            # A near miss on these data is no evidence for other data that fit only as well.
            if shown.comparison.inside.sum() > 2 and not shown.comparison.outside.any():
                if best.comparison.blur > shown.comparison.blur:
                    continue
            sentences = [
                "They disagree.",
                slip.sentence,
                f"On data changed in that way, they agree with {wording.short_name(best)}.",
                wording.remainder(best.comparison),
            ]
            return Verdict(False, sentences, slip.items, shown, best.estimator.family)
    return None


def _off_scale(line: Account) -> Verdict:
    """No convention gives the slope, so a free line can only point at the items."""
    fit, items = line.comparison, line.claim.study.data.items
    against = f"a straight line on {line.estimator.name} with slope {fit.slope:.4g}"
    if line.agrees:
        sentences = [
            f"They disagree. They lie on {against}, but no convention gives that slope.",
            "A fit that did not converge, a penalty or another model can do this.",
            "If it is a user scale, state it with scale=.",
        ]
        return Verdict(False, sentences, np.isfinite(fit.gaps), line)
    sizes = np.abs(fit.gaps)
    usual = float(np.nanmedian(sizes))
    far = (sizes > np.maximum(10 * usual, 3 * fit.tolerances)) | (line.faults & np.isnan(sizes))
    if far.any() and usual < 0.05 and len(items) > 5:
        sentences = [
            f"They disagree on {counted(far.sum(), 'item')}.",
            *each_fault(line, far),
            f"The rest lie near {against}, as when a miskeyed item has disturbed the others.",
        ]
        return Verdict(False, sentences, far, line)
    worst = np.argsort(-sizes)[: min(3, line.comparison.outside.sum())]
    sentences = [
        "They disagree with every estimator and convention known here: they come from other data, "
        "from another model, or from a fit that did not converge.",
        f"Even {against} misses {counted(line.faults.sum(), 'item')} of {len(items)}, by up to "
        f"{wording.logits(np.nanmax(sizes))}; the worst are {listed(items[worst])}.",
    ]
    return Verdict(False, sentences, line.faults, line)
