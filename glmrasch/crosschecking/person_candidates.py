"""Candidate explanations of their persons' measures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.crosschecking.abilities import ABILITY_RULES, AbilityRule
from glmrasch.crosschecking.alignment import Alignment, align, spread_ratio, stopping_tolerance
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.crosschecking.conventions import KnownEstimator, Multiplier, corrections, units
from glmrasch.data.cells import distinct
from glmrasch.readers.programs.output import Printed


@dataclass(frozen=True, eq=False)
class PersonRows:
    """The distinct pairs of a score group and their value: few, however many the persons."""

    theirs: Printed
    group: Array
    size: Array
    side: Array  # 1 for a perfect score, −1 for a zero, NaN for no answers, otherwise 0
    row_of: Array  # by person

    @classmethod
    def of(cls, baseline: Baseline, theirs: Printed, items: Array) -> "PersonRows":
        groups, group_of = baseline.scored_on(items)
        row_of, first = distinct([group_of, theirs.values])
        side = 1.0 * (groups.score == groups.cells.lengths) - (groups.score == 0)
        group, values = group_of[first], Printed(theirs.values[first], theirs.rounding[first])
        return cls(values, group, np.bincount(row_of), np.append(side, np.nan)[group], row_of)

    def spread(self, by_group: Array) -> Array:
        return np.append(by_group, np.nan)[self.group]


@dataclass(frozen=True, eq=False)
class PersonCandidate:
    estimator: KnownEstimator
    solution: CentredSolution
    correction: Multiplier  # of the difficulties that the persons were measured on
    unit: Multiplier
    rule: AbilityRule
    rows: PersonRows
    ours: Array  # this and the following are by row
    errors: Array
    alignment: Alignment

    @cached_property
    def converted(self) -> Array:
        return self.alignment.convert(self.rows.theirs.values)

    @cached_property
    def is_stand_in(self) -> Array:
        """The extreme scores, where programs have values of their own."""
        return (np.abs(self.rows.side) == 1) & bool(self.rule.extremes)

    @property
    def follows_rule_at_extremes(self) -> bool:
        near = np.abs(self.converted - self.ours) <= self.alignment.tolerances
        return bool(near[self.is_stand_in].all())

    @cached_property
    def faults(self) -> Array:
        """By row. A stand-in must be the same for one score, and beyond any other score."""
        rows, converted = self.rows, self.converted
        lacking = (rows.side == 0) & ~np.isfinite(converted)
        faults = self.alignment.outside | lacking
        if self.is_stand_in.any():
            ranked = pd.DataFrame({"group": rows.group, "value": converted}).iloc[
                np.argsort(-rows.size)
            ]
            usual = ranked.groupby("group")["value"].transform("first").sort_index().to_numpy()
            alike = np.isclose(converted, usual, rtol=0, atol=self.alignment.tolerances.max())
            # A score of 1 lies about 1.3 logits inside a score of 0.3, and a WLE is nearer still.
            inward = np.where(rows.side > 0, 1, -1) * (self.ours - converted) > 1.4
            faults |= self.is_stand_in & ~np.isnan(converted) & (inward | ~alike)
        return faults


def person_candidates(
    baseline: Baseline,
    theirs: Printed,
    fits: Iterable[tuple[KnownEstimator, CentredSolution]],
    scale: float | None,
    allowance: float = 0.0,
) -> Iterator[PersonCandidate]:
    """`allowance` is the gap, in logits, that their items are known to have."""
    for estimator, solution in fits:
        groups = baseline.scored_on(solution.finite)[0]
        rows = PersonRows.of(baseline, theirs, solution.finite)
        for correction, rule in product(corrections(baseline, estimator), ABILITY_RULES):
            difficulty = correction.value * solution.difficulty[solution.finite]
            if (measures := rule.measure(groups, difficulty, solution)) is None:
                continue
            ours, errors = map(rows.spread, measures)
            compared = np.where((rows.side == 0) | (not rule.extremes), ours, np.nan)
            allowed = np.nan_to_num(stopping_tolerance(errors)) + allowance
            for unit in units(solution, scale, spread_ratio(rows.theirs.values, compared)):
                if fit := align(rows.theirs, compared, unit.value, allowed, rows.size):
                    yield PersonCandidate(
                        estimator, solution, correction, unit, rule, rows, ours, errors, fit
                    )
