"""Accounts of an output: an estimator, correction, unit and sign, held against the numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.comparison import Comparison, compare, robust_line, spread_ratio
from glmrasch.crosschecking.conventions import Estimator, Factor, corrections, units, user_scale
from glmrasch.crosschecking.origins import Origin, find_origin
from glmrasch.crosschecking.standard_errors import error_kind, error_kinds
from glmrasch.crosschecking.study import Solution, Study
from glmrasch.errors import RaschError
from glmrasch.readers.programs.output import Printed

_SMALLEST_USER_SCALE = 2.5  # below this, a slope could be another model's


@dataclass(frozen=True, eq=False)
class Claim:
    """Their numbers, in the order of our items."""

    study: Study
    estimates: Printed
    errors: Printed | None
    listed: Array  # whether the output has a row for the item
    scale: float | None = None

    @cached_property
    def omitted(self) -> Array:
        """The items that have a difficulty, and no row."""
        return ~self.listed & self.study.screened.kept_items

    def completions(self) -> list[Printed]:
        """One omitted item is the reference: it is 0, or makes the sum 0."""
        if self.omitted.sum() != 1:
            return [self.estimates]
        values, rounding = self.estimates.values, self.estimates.rounding
        finite = np.isfinite(values)
        return [
            Printed(np.where(self.omitted, value, values), np.where(self.omitted, blur, rounding))
            for value, blur in ((0.0, 0.0), (-values[finite].sum(), rounding[finite].sum()))
        ]


@dataclass(frozen=True, eq=False)
class Account:
    claim: Claim
    estimator: Estimator
    solution: Solution
    correction: Factor
    unit: Factor
    theirs: Array  # with the reference item filled in
    comparison: Comparison

    @cached_property
    def faults(self) -> Array:
        """The items that are off, have no value, or are extreme in the wrong direction."""
        study, ours = self.claim.study, self.solution.difficulty
        lacking = study.screened.kept_items & ~np.isfinite(self.theirs)
        converted = self.comparison.convert(self.theirs)
        backwards = np.isinf(ours) & (np.sign(converted) == -np.sign(ours))
        return self.comparison.outside | lacking | backwards

    @property
    def agrees(self) -> bool:
        return not self.faults.any()

    @cached_property
    def support(self) -> int:
        """The distinct difficulties that agree. Items with equal totals agree for nothing."""
        return len(np.unique(self.solution.difficulty[self.comparison.inside].round(3)))

    @cached_property
    def origin(self) -> Origin | None:
        return find_origin(self.comparison, self.theirs, self.solution)

    @property
    def our_errors(self) -> Array:
        """Those of the family's exact estimator."""
        try:
            return self.claim.study.result(self.estimator.family).items["se"].to_numpy()
        except RaschError:  # a variant can exist where its family's exact estimator does not
            return np.full(len(self.theirs), np.nan)

    @property
    def their_errors(self) -> Array:
        """In logits."""
        errors = self.claim.errors
        return (
            np.full(len(self.theirs), np.nan) if errors is None else errors.values
        ) / self.unit.value

    @cached_property
    def error_kind(self) -> str | None:
        if self.claim.errors is None or np.isnan(self.our_errors).all():
            return None
        kinds = error_kinds(self.claim.study, self.estimator.family, self.solution, self.origin)
        return error_kind(self.claim.errors, kinds, self.unit.value, self.correction.value)


def solutions(
    study: Study, estimators: Sequence[Estimator]
) -> Iterator[tuple[Estimator, Solution]]:
    """The estimators that have an answer on these data, each fitted when its turn comes."""
    for estimator in estimators:
        try:
            solution = estimator.solve(study)
        except RaschError:
            continue
        if solution is not None:
            yield estimator, solution


def accounts(claim: Claim, estimator: Estimator, solution: Solution) -> Iterator[Account]:
    """Every account with this estimator, the plainest first."""
    allowed = claim.study.slack * np.where(claim.study.screened.kept_items, estimator.slack, 1)

    def account(theirs: Printed, correction: Factor, unit: Factor, sign: float) -> Account | None:
        slope = sign * unit.value * correction.value
        found = compare(theirs, solution.difficulty, slope, allowed)
        if found is None:
            return None
        return Account(claim, estimator, solution, correction, unit, theirs.values, found)

    completions = claim.completions()
    ratio = spread_ratio(claim.estimates.values, solution.difficulty)
    for unit, correction, sign, theirs in product(
        units(solution, claim.scale, ratio),
        corrections(claim.study, estimator),
        (1, -1),
        completions,
    ):
        if found := account(theirs, correction, unit, sign):
            yield found

    # Any other user scale needs a second witness: standard errors on that same scale.
    if claim.errors is not None and claim.scale is None:
        slope = robust_line(claim.estimates.values, solution.difficulty)[1]
        for theirs in completions if abs(slope) >= _SMALLEST_USER_SCALE else ():
            found = account(theirs, Factor(), user_scale(abs(slope)), np.sign(slope))
            if found and found.error_kind:
                yield found
