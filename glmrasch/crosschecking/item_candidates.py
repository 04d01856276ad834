"""Candidate explanations of their item estimates: an estimator, correction, unit and sign."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.alignment import Alignment, align, robust_line, spread_ratio
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.crosschecking.conventions import (
    KnownEstimator,
    Multiplier,
    corrections,
    units,
    user_scale,
)
from glmrasch.crosschecking.origins import OriginConvention, find_origin
from glmrasch.crosschecking.standard_errors import error_kind, error_kinds
from glmrasch.errors import RaschError
from glmrasch.readers.programs.output import Printed

_SMALLEST_USER_SCALE = 2.5  # below this, a slope could be another model's


@dataclass(frozen=True, eq=False)
class ReportedItems:
    """Their numbers, in the order of our items."""

    baseline: Baseline
    estimates: Printed
    errors: Printed | None
    listed: Array  # whether the output has a row for the item
    scale: float | None = None

    @cached_property
    def omitted(self) -> Array:
        """The items that have a difficulty, and no row."""
        return ~self.listed & self.baseline.screened.kept_items

    def completions(self) -> list[Printed]:
        """One omitted item is the reference: it is 0, or makes the sum 0."""
        if self.omitted.sum() != 1:
            return [self.estimates]
        values, rounding = self.estimates.values, self.estimates.rounding
        finite = np.isfinite(values)
        return [
            Printed(np.where(self.omitted, value, values), np.where(self.omitted, error, rounding))
            for value, error in ((0.0, 0.0), (-values[finite].sum(), rounding[finite].sum()))
        ]


@dataclass(frozen=True, eq=False)
class ItemCandidate:
    """One way that their numbers could have come about, and how closely it fits them."""

    reported: ReportedItems
    estimator: KnownEstimator
    solution: CentredSolution
    correction: Multiplier
    unit: Multiplier
    theirs: Array  # with the reference item filled in
    alignment: Alignment

    @cached_property
    def faults(self) -> Array:
        """The items that are off, have no value, or are extreme in the wrong direction."""
        baseline, ours = self.reported.baseline, self.solution.difficulty
        lacking = baseline.screened.kept_items & ~np.isfinite(self.theirs)
        converted = self.alignment.convert(self.theirs)
        backwards = np.isinf(ours) & (np.sign(converted) == -np.sign(ours))
        return self.alignment.outside | lacking | backwards

    @property
    def agrees(self) -> bool:
        return not self.faults.any()

    @cached_property
    def support(self) -> int:
        """The distinct difficulties that agree. Items with equal totals agree for nothing."""
        return len(np.unique(self.solution.difficulty[self.alignment.inside].round(3)))

    @cached_property
    def origin(self) -> OriginConvention | None:
        return find_origin(self.alignment, self.theirs, self.solution)

    @property
    def our_errors(self) -> Array:
        """Those of the family's exact estimator."""
        try:
            return self.reported.baseline.result(self.estimator.family).items["se"].to_numpy()
        except RaschError:  # a variant can exist where its family's exact estimator does not
            return np.full(len(self.theirs), np.nan)

    @property
    def their_errors(self) -> Array:
        """In logits."""
        errors = self.reported.errors
        return (
            np.full(len(self.theirs), np.nan) if errors is None else errors.values
        ) / self.unit.value

    @cached_property
    def error_kind(self) -> str | None:
        if self.reported.errors is None or np.isnan(self.our_errors).all():
            return None
        kinds = error_kinds(
            self.reported.baseline, self.estimator.family, self.solution, self.origin
        )
        return error_kind(self.reported.errors, kinds, self.unit.value, self.correction.value)


def solutions(
    baseline: Baseline, estimators: Sequence[KnownEstimator]
) -> Iterator[tuple[KnownEstimator, CentredSolution]]:
    """The estimators that have an answer on these data, each fitted when its turn comes."""
    for estimator in estimators:
        try:
            solution = estimator.solve(baseline)
        except RaschError:
            continue
        if solution is not None:
            yield estimator, solution


def item_candidates(
    reported: ReportedItems, estimator: KnownEstimator, solution: CentredSolution
) -> Iterator[ItemCandidate]:
    """Every candidate with this estimator, the plainest first."""
    baseline = reported.baseline
    share = np.where(baseline.screened.kept_items, estimator.tolerance_share, 1)
    allowed = baseline.stopping_tolerance * share

    def aligned(
        theirs: Printed, correction: Multiplier, unit: Multiplier, sign: float
    ) -> ItemCandidate | None:
        slope = sign * unit.value * correction.value
        found = align(theirs, solution.difficulty, slope, allowed)
        if found is None:
            return None
        return ItemCandidate(reported, estimator, solution, correction, unit, theirs.values, found)

    completions = reported.completions()
    ratio = spread_ratio(reported.estimates.values, solution.difficulty)
    for unit, correction, sign, theirs in product(
        units(solution, reported.scale, ratio),
        corrections(baseline, estimator),
        (1, -1),
        completions,
    ):
        if found := aligned(theirs, correction, unit, sign):
            yield found

    # Any other user scale needs a second witness: standard errors on that same scale.
    if reported.errors is not None and reported.scale is None:
        slope = robust_line(reported.estimates.values, solution.difficulty)[1]
        for theirs in completions if abs(slope) >= _SMALLEST_USER_SCALE else ():
            found = aligned(theirs, Multiplier(), user_scale(abs(slope)), np.sign(slope))
            if found and found.error_kind:
                yield found
