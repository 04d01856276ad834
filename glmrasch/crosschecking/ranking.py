"""Of the candidates that fit: the likeliest, its rivals, and whether the digits single it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmrasch.crosschecking.comparison import FEW_DIGITS
from glmrasch.crosschecking.search import Candidate, Search
from glmrasch.crosschecking.standard_errors import MEAN_TOLERANCE, error_kind, origin

_LUCK = 5  # what is left past rounding is their error in stopping, and chance can shrink it so much


@dataclass(frozen=True, eq=False)
class Ranking:
    search: Search
    best: Candidate
    rivals: Sequence[Candidate]  # they fit about as well
    near_misses: Sequence[Candidate]  # they do not fit, but are too close to be ruled out

    @property
    def possible(self) -> list[Candidate]:
        return [self.best, *self.rivals, *self.near_misses]

    @property
    def names_best(self) -> bool:
        """Items with enough digits are named beside their rivals. Persons show less than items."""
        is_sharp = self.best.matched.of_items and self.best.comparison.rounding <= FEW_DIGITS
        return self.search.may_name and not self.near_misses and (is_sharp or not self.rivals)

    @property
    def method(self) -> str | None:
        """Theirs, unless it is left open."""
        method = self.best.estimator.method
        is_shared = all(each.estimator.method == method for each in self.possible)
        return method if self.names_best or (self.search.may_name and is_shared) else None


def ranked(search: Search, fitting: list[Candidate], tried: list[Candidate]) -> Ranking:
    """With one rival or near miss of each other kind."""

    def oddness(c: Candidate) -> tuple[bool, ...]:
        known = has_known_origin(search, c), search.matched.of_items and error_kind(c)
        return not known[0], not known[1], bool(c.unit.phrase), bool(c.correction.phrase)

    least = min(fitting, key=lambda c: c.comparison.excess + c.comparison.rounding)

    def is_close(c: Candidate) -> bool:
        # Among the variants of one method, an error in stopping can hide in the rounding too.
        hidden = least.comparison.rounding * (c.estimator.method == least.estimator.method or 0.1)
        return c.comparison.excess <= _LUCK * (least.comparison.excess + hidden) + 1e-6

    close = list(filter(is_close, fitting))
    close = sorted(close, key=oddness) if len(close) > 1 else close
    best, *rivals = _one_of_each_kind(search, close)
    near = [c for c in tried if c not in fitting and _nearly_fits(c, best)]
    near = [c for c in near if oddness(c)[:2] <= oddness(best)[:2]]
    misses = _one_of_each_kind(search, [best, *rivals, *near])[1 + len(rivals) :]
    return Ranking(search, best, rivals, misses)


def _nearly_fits(candidate: Candidate, best: Candidate) -> bool:
    ours, found = candidate.comparison, best.comparison
    if best.matched.of_items:
        return ours.could_pass_for(found, best.has_free_slope)
    # Measures are a smooth function of the score, so that many persons say no more than a few.
    beyond = (np.abs(ours.gaps) - ours.roundings)[found.inside]
    return bool((beyond <= _LUCK * found.excess + found.rounding / 2).all())


def _one_of_each_kind(search: Search, candidates: list[Candidate]) -> list[Candidate]:
    """An exact estimator stands for its variants. If the first departs from one, they all count."""
    first, kinds = candidates[0], dict[tuple, Candidate]()
    for each in candidates:
        variant = first.estimator.variant and each.estimator.variant
        departure = variant, bool(first.correction.phrase and each.correction.phrase)
        measure = "" if search.matched.of_items else each.comparison.expected.name
        # Up to its comma, a unit's phrase names its kind: 1.7 and 1.702 are one.
        unit, sign = each.unit.phrase.partition(",")[0], each.comparison.slope > 0
        kind = each.estimator.method, each.fits, sign, unit, measure, search.items or departure
        kinds.setdefault(kind, each)
    return list(kinds.values())


def has_known_origin(search: Search, candidate: Candidate) -> bool:
    """Persons are measured from the items' zero, or from the mean item or the mean ability."""
    if search.matched.of_items:
        return bool(origin(candidate)[0])
    found, shifts = candidate.comparison, [0.0, -(candidate.solution.mean or 0)]
    if candidate.solution.ability is not None:  # a joint fit may centre them once more
        shifts.append(-float(np.mean(found.converted[np.isfinite(found.converted)])))
    if items := search.items:
        shifts += [items.comparison.shift, items.comparison.shift * items.correction.value]
    return min(abs(found.shift - shift) for shift in shifts) <= MEAN_TOLERANCE + 2 * found.rounding
