"""Say only what the evidence shows: the conventions, the rows at fault, other data, or nothing."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.comparison import FEW_DIGITS, line
from glmrasch.crosschecking.conventions import EXACT, Multiplier
from glmrasch.crosschecking.joint import next_cycle
from glmrasch.crosschecking.other_data import changes, objections, other_totals
from glmrasch.crosschecking.ranking import Ranking, has_known_origin, ranked
from glmrasch.crosschecking.search import Candidate, Search
from glmrasch.crosschecking.standard_errors import error_kind
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError

_USUAL_STEP = 0.005  # logits; Winsteps stops when no estimate moves further in a cycle
_NEAR_ENOUGH = 0.05  # logits from the maximum; its cycles crawl, so it can stop ten steps short
_SMALLEST_USER_SCALE = 2.5  # a smaller slope could be another model's


@dataclass(frozen=True, eq=False)
class Verdict:
    search: Search
    agrees: bool
    sentences: list[str]
    shown: Candidate | None = None  # in the table
    ranking: Ranking | None = None  # only if the numbers are reproduced, apart from the faults
    faults: tuple[Hashable, ...] = ()
    change: str = ""  # that takes our data to theirs

    @property
    def best(self) -> Candidate | None:
        return self.ranking.best if self.ranking else None


def judge(search: Search, on: Callable[[Responses], Search] | None = None) -> Verdict:
    """`on` gives the same search on other data."""
    found = _of_estimates(search, on)
    if not (shown := found.shown) or not (against := list(objections(shown))):
        return found
    if found.agrees and found.ranking:
        fit = f"The estimates themselves fit {wording.finding(found.ranking)}."
        faults = tuple(search.matched.owners(other_totals(found.shown)))
        found = replace(found, sentences=[fit], faults=faults)
    elif found.best is None and not found.faults:  # the objection is the explanation
        found = replace(found, sentences=[wording.distance(shown)])
    return replace(found, agrees=False, sentences=against + found.sentences)


def _of_estimates(search: Search, on: Callable[[Responses], Search] | None) -> Verdict:
    everything = search.run()
    tried = [candidate for candidate in everything if not candidate.has_free_slope]
    lines = [c for c in everything if c.has_free_slope and c.comparison.agrees]
    if agreeing := [c for c in tried if c.comparison.agrees] or _supported_slopes(
        search, lines, tried
    ):
        best = (ranking := ranked(search, agreeing, tried)).best
        if not any(candidate.is_evidence for candidate in agreeing):
            return Verdict(search, False, wording.inconclusive(best), best)
        sentences = wording.agreement(ranking)
        if search.items and not has_known_origin(search, best):
            gap = wording.logits(abs(best.comparison.shift - search.items.comparison.shift))
            sentences.append(f"But their origin is {gap} from the items', so the two disagree.")
            return Verdict(search, False, sentences, best, ranking)
        return Verdict(search, True, sentences, best, ranking)
    if not tried:
        return Verdict(search, False, ["There are too few finite values, or too few digits."])

    def distance(c: Candidate) -> float:  # each departure from plain logits must halve it
        departures = sum(map(bool, (c.estimator.variant, c.correction.phrase, c.unit.phrase)))
        return float(np.nanmean(np.abs(c.comparison.gaps))) * 2**departures

    # Rows are not to blame if another candidate comes far closer to all of them.
    closest, reach = min(tried, key=distance), 4 * min(c.comparison.worst for c in tried)
    partly = [c for c in tried if c.comparison.few_explain_it and c.comparison.worst <= reach]
    partly = partly if any(candidate.is_evidence for candidate in partly) else []
    if on and not any(c.is_settled() for c in partly) and (found := _on_other_data(closest, on)):
        return replace(found, search=search)
    if not partly:
        return Verdict(search, False, wording.unexplained(closest, lines), closest)
    # Any candidate that fits the same rows is a rival, even if it would not have singled them out.
    off = min((candidate.comparison.off for candidate in partly), key=np.sum)
    ranking = ranked(search, [c for c in tried if np.array_equal(c.comparison.off, off)], tried)
    best, listed = ranking.best, search.matched.listed
    if (off & listed).any() and (np.isfinite(best.comparison.theirs) & ~listed).any():
        off = off & listed  # the reference was only inferred from them
    sentences, faults = wording.faults(ranking, off), tuple(search.matched.owners(off))
    return Verdict(search, False, sentences, best, ranking, faults)


def _supported_slopes(
    search: Search, lines: list[Candidate], tried: list[Candidate]
) -> list[Candidate]:
    """A slope that is no convention needs other evidence."""
    for each in lines:
        if each.unit.value >= _SMALLEST_USER_SCALE and not search.scale and error_kind(each):
            return [each]  # its standard errors are on the same scale
        if each.estimator is not EXACT["jmle"] or each.fits.model.items.origin.given:
            continue
        if each.comparison.rounding > FEW_DIGITS:  # a fitted slope would pass for a shortfall
            continue
        # JMLE that stopped early falls short along the scale, and its next cycle would do little.
        groups, thresholds = each.solution.problem.groups, each.solution.thresholds
        for unit in dict.fromkeys(candidate.unit for candidate in tried):
            shrink, step = each.unit.value / unit.value, _USUAL_STEP + 2 * each.comparison.rounding
            short = abs(1 - shrink) * np.abs(thresholds).max()
            if short <= _NEAR_ENOUGH and next_cycle(groups, shrink * thresholds) <= step:
                phrase = f"stopped early, but near the maximum, at {shrink:.4f} times its spread"
                return [replace(each, unit=unit, correction=Multiplier(shrink, phrase, short))]
    return []


def _on_other_data(closest: Candidate, on: Callable[[Responses], Search]) -> Verdict | None:
    def scatter(candidate: Candidate) -> float:
        return line(candidate.matched.output.estimates.values, candidate.comparison.expected)[1]

    for change, data, items in changes(closest):
        with suppress(RaschError):
            # A change that brings the closest estimator no closer is not worth a full search.
            near = min(map(scatter, (search := on(data)).candidates(closest.estimator)), default=0)
            if near <= 0.9 * scatter(closest) and (found := _of_estimates(search, None)).agrees:
                told = [f"The estimates disagree. {change}. On data changed in that way:"]
                found = replace(found, sentences=told + found.sentences, change=change)
                return replace(found, agrees=False, shown=closest, faults=items)
    return None
