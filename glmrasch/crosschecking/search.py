"""Fit the candidates in turn, and compare each with their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.progress import with_progress
from glmrasch.crosschecking import conventions
from glmrasch.crosschecking.comparison import FEW_DIGITS, Agreement, Expected, compare, line
from glmrasch.crosschecking.conventions import EXACT, VARIANTS, KnownEstimator, Multiplier
from glmrasch.crosschecking.fits import Fits, Solution
from glmrasch.crosschecking.items import expected_items
from glmrasch.crosschecking.matching import Matched
from glmrasch.crosschecking.persons import expected_persons
from glmrasch.errors import ConvergenceError, RaschError

# Logits. On very large samples CMLE and MMLE come within 1e-4 of each other, but not within 1e-5.
_UNRIVALLED = 1e-5
_SAME_DIGITS = 1e-4  # beyond their rounding; no program's default rule for stopping is tighter
_LEAST_SPREAD = 0.1  # logits; on less, a large unit would shrink any gap into the tolerance
_MANY_VALUES = 30  # so many do not all round alike by chance


@dataclass(frozen=True, eq=False)
class Candidate:
    """One program's conventions, and how closely they reproduce the output."""

    matched: Matched
    fits: Fits
    estimator: KnownEstimator
    solution: Solution
    correction: Multiplier
    unit: Multiplier
    comparison: Agreement
    has_free_slope: bool  # then it is evidence, and no convention

    @property
    def is_all_anchored(self) -> bool:
        """Whether the items leave nothing to estimate, and so cannot identify an estimator."""
        return not len(self.solution.problem.map.constraints.free)

    @property
    def is_evidence(self) -> bool:
        """Whether its agreement could not be chance. Persons are many, so theirs never is."""
        return not self.matched.of_items or self.comparison.is_beyond_chance or self.is_all_anchored

    def is_settled(self, coarsest: float = np.inf) -> bool:
        """Whether it reproduces most rows so well that no later estimator could do better."""
        found = self.comparison
        if self.has_free_slope or found.excess > min(_SAME_DIGITS, coarsest - found.rounding):
            return False
        enough = 3 if found.rounding < _SAME_DIGITS else _MANY_VALUES
        return found.few_explain_it and found.count(found.inside) >= enough


@dataclass(frozen=True, eq=False)
class Search:
    """`scale` is a stated user scale. Persons may be tied to the candidate of their `items`."""

    matched: Matched
    models: Sequence[Fits]
    scale: float | None = None
    items: Candidate | None = None
    may_name: bool = True  # an estimator: persons may not, if the items of their run could not

    def run(self) -> list[Candidate]:
        """It stops once the matter is settled. Any exact estimator may be another's rival."""
        estimators = [*EXACT.values(), *VARIANTS]
        models, tried = self.models, list[Candidate]()
        if self.items:  # some programs measure the persons on another grid than they fit on
            own = self.items.estimator
            estimators = [own, *(e for e in estimators if e.method == own.method == "mmle")]
        for count, estimator in with_progress(
            enumerate(dict.fromkeys(estimators), 1), "Searching", "estimators"
        ):
            tried += replace(self, models=models).candidates(estimator)
            coarsest = FEW_DIGITS if self.items or count >= len(EXACT) else _UNRIVALLED
            if any(candidate.is_settled(coarsest) for candidate in tried):
                break
            if any(candidate.is_settled(FEW_DIGITS) for candidate in tried):
                # A model that misses under this estimator could fit under another only by chance.
                fitting = {c.fits for c in tried if c.comparison.few_explain_it}
                models = [fits for fits in models if fits in fitting]
        return tried

    def candidates(self, estimator: KnownEstimator) -> Iterator[Candidate]:
        for fits in [self.items.fits] if self.items else self.models:
            try:
                if solution := fits.of(estimator.solve):
                    yield from self._of_solution(fits, estimator, solution)
            except ConvergenceError:
                fits.failed.append(estimator.name)
            except RaschError:  # it has no estimates for this model and these data
                continue

    def _of_solution(
        self, fits: Fits, estimator: KnownEstimator, solution: Solution
    ) -> Iterator[Candidate]:
        matched, of_items = self.matched, self.matched.of_items
        is_anchored = bool(of_items and fits.model.items.origin.given)
        corrections = conventions.corrections(estimator, solution)
        corrections += [self.items.correction] if self.items else []
        forms = list(expected_items(matched, fits, solution)) if of_items else []
        for correction in dict.fromkeys(corrections):
            if not of_items:
                forms = list(expected_persons(matched, fits, solution, correction.value))
            for expected in forms:
                allowed = self._allowed(estimator, expected)
                for theirs in matched.completions(np.isfinite(expected.ours)):
                    known = self._units(solution, theirs.values, expected.ours)
                    slopes = [*product(known, (1, -1) if of_items else (1,), [False])]
                    is_plain = of_items and not (estimator.variant or correction.phrase)
                    if is_plain and (free := line(theirs.values, expected)[0]):
                        slopes.append((conventions.user_scale(abs(free)), np.sign(free), True))
                    for unit, sign, is_free in slopes:
                        slope = sign * unit.value * (correction.value if of_items else 1)
                        # Anchors fix the origin, unless a user scale moves it.
                        fixed = is_anchored and not unit.is_user_scale
                        if found := compare(theirs, expected, slope, allowed, fixed):
                            record = estimator, solution, correction, unit
                            yield Candidate(matched, fits, *record, found, is_free)

    def _units(self, solution: Solution, theirs: Array, ours: Array) -> list[Multiplier]:
        if self.items or self.scale or not (both := np.isfinite(theirs) & np.isfinite(ours)).any():
            return [self.items.unit if self.items else conventions.user_scale(self.scale or 1)]
        # Deciles let a few faults pass by. A unit that is off by half cannot even be the closest.
        wide, narrow = (np.ptp(np.quantile(each[both], [0.1, 0.9])) for each in (theirs, ours))
        others = conventions.units(solution) if narrow > _LEAST_SPREAD else []
        return [Multiplier(), *(u for u in others if abs(wide / u.value - narrow) < narrow / 2)]

    def _allowed(self, estimator: KnownEstimator, expected: Expected) -> Array:
        """Logits beyond rounding, for their rule for stopping: more where the top is flat.

        At their defaults, the programs in validation/crosscheck_peers.py stop within this.
        """
        allowed = 0.002 + 0.01 * np.minimum(np.nan_to_num(expected.error), 1)
        if self.items:  # persons are no closer than the items that they were measured on
            return allowed + self.items.comparison.excess + self.items.correction.shortfall
        output = self.matched.output  # anchors that were read from it are rounded too
        anchors = output.estimates.rounding[output.anchored].max(initial=0) / (self.scale or 1)
        return allowed * (estimator.slack if self.matched.of_items else 1) + anchors
