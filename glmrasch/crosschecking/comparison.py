"""Their numbers beside ours, for items and persons alike: the shift, and the gaps that are left."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr

from glmrasch._typing import Array
from glmrasch.readers.programs.output import Printed

# Logits of rounding. Estimators differ by about this much, so coarser digits confirm nothing.
_COARSEST = 0.1
FEW_DIGITS = 0.01  # logits of rounding; more can hide the difference between any two estimators
_ODDS = 1000  # against chance, before anything is said to agree


@dataclass(frozen=True, eq=False)
class Expected:
    """What one solution would print in their rows, in logits and on our origin."""

    name: str  # the parameterisation, or the kind of measure
    ours: Array  # NaN where there is nothing to compare, and ±∞ for what is extreme
    loading: Array  # how far each moves when the origin moves by 1
    error: Array  # a rough standard error
    influence: Array | float  # roughly how far one person's answers can move it
    inner: Array | None = None  # persons' stand-ins for ±∞ lie beyond this, and items' beyond 0
    anchored: Array | bool = False


@dataclass(frozen=True, eq=False)
class Agreement:
    """`theirs = slope × (ours + loading × shift + gap)`. All but theirs are in logits."""

    theirs: Array
    expected: Expected
    slope: float
    shift: float
    gaps: Array  # NaN where either side has no finite value
    roundings: Array
    tolerances: Array

    @property
    def converted(self) -> Array:
        return self.theirs / self.slope - self.expected.loading * self.shift

    @cached_property
    def inside(self) -> Array:
        return np.abs(self.gaps) <= self.tolerances

    @cached_property
    def outside(self) -> Array:
        return np.abs(self.gaps) > self.tolerances

    @cached_property
    def off(self) -> Array:
        """The rows that are outside, lack a value, or have a wrong stand-in."""
        ours, converted, inner = self.expected.ours, self.converted, self.expected.inner
        off = self.outside | (np.isfinite(ours) & ~np.isfinite(converted))
        rows = np.flatnonzero(np.isinf(ours) & ~np.isnan(converted))
        given = converted[rows].clip(-1e6, 1e6) - (0 if inner is None else inner[rows])
        off[rows] = np.sign(ours[rows]) * given < 0
        if inner is not None:  # persons with the same items and score share their stand-in
            usual = pd.Series(given).groupby(inner[rows]).transform("median").to_numpy()
            off[rows] |= np.abs(given - usual) > self.tolerances[rows]
        return off

    @property
    def agrees(self) -> bool:
        return not self.outside.any() and not self.off.any()

    @cached_property
    def excess(self) -> float:
        """By which the gaps inside go past what rounding explains."""
        return float((np.abs(self.gaps) - self.roundings)[self.inside].max(initial=0))

    @property
    def worst(self) -> float:
        """The largest of the gaps outside."""
        return float(np.abs(self.gaps[self.outside]).max(initial=0))

    @cached_property
    def rounding(self) -> float:
        return float(np.median(self.roundings[np.isfinite(self.gaps)]))

    def count(self, rows: Array) -> int:
        """Of the estimates. Items with equal totals, or persons with one score, count once."""
        return len(np.unique(self.expected.ours[rows > self.expected.anchored].round(3)))

    @property
    def is_beyond_chance(self) -> bool:
        """Whether the rows inside are too many and too close to be luck.

        Wrong numbers are taken to fall anywhere within a logit. A free origin uses up one row.
        """
        checks = self.count(self.inside) - (not np.any(self.expected.anchored))
        return (2 * (self.rounding + self.excess) + 1e-9) ** max(checks, 0) * _ODDS < 1

    def could_pass_for(self, other: "Agreement", has_free_slope: bool) -> bool:
        """Whether, with a person more or less, these conventions might fit as `other` does."""
        rows = other.inside > self.expected.anchored
        gaps, near = self.gaps[rows], other.roundings[rows] + other.excess
        moved = np.broadcast_to(self.expected.influence, rows.shape)[rows]
        if not rows.any() or not (np.abs(gaps) <= 2 * (near + 2 * moved)).all():
            return False
        shifts = np.linspace(-1, 1, 21)[:, None] * np.median(near + moved)
        sizes = np.abs(gaps - shifts * self.expected.loading[rows])
        if other.rounding > FEW_DIGITS:  # of so many candidates, one often fits by luck
            return bool((sizes <= near + 2 * moved).all(axis=1).any())
        chances = ndtr((near - sizes) / moved) - ndtr((-near - sizes) / moved)
        fitted = has_free_slope + (not np.any(self.expected.anchored))  # each uses up a row
        checked = np.sort(chances)[:, : max(len(gaps) - fitted, 0)]
        return bool(checked.prod(axis=1).max() * _ODDS > 1)

    @cached_property
    def few_explain_it(self) -> bool:
        """Whether the rows that are off account for the whole disagreement."""
        if self.inside.sum() <= self.outside.sum() or not self.outside.any():
            return not self.outside.any()
        sizes, influence = np.abs(self.gaps), self.expected.influence
        least = (sizes / influence)[self.outside].min()
        contrast = least / ((sizes + self.roundings) / influence)[self.inside].max(initial=1e-9)
        # A person more or less moves an item by up to that influence, or three times it under the
        # pairwise estimators. That can single out steps, but not an item or two by a factor of 100.
        is_lone = self.outside.sum() <= 2 and self.expected.loading[self.outside].all()
        if contrast < 4 or (least < 3 and not (is_lone and contrast > 100)):
            return False
        # Gaps that were all alike would leave so many so small less than once in 1,000 times.
        small, large = self.count(self.inside), self.count(self.outside)
        return (small - 1) * math.log(contrast) > math.log(_ODDS * math.comb(small + large, large))


def compare(
    theirs: Printed, expected: Expected, slope: float, allowed: Array, is_anchored: bool
) -> Agreement | None:
    """The shift is the one that most rows agree on. None if there is too little to compare."""
    both = np.isfinite(theirs.values) & np.isfinite(expected.ours)
    roundings, loading = theirs.rounding / abs(slope), expected.loading
    if both.sum() < 2 or np.median(roundings[both]) > _COARSEST:
        return None
    gaps, tolerances, shift = np.full(len(both), np.nan), roundings + allowed, 0.0
    gaps[both] = theirs.values[both] / slope - expected.ours[both]
    if not is_anchored and (rows := both & (loading != 0)).any():
        widths = (each[rows] / np.abs(loading[rows]) for each in (roundings, tolerances))
        shift = _shift(gaps[rows] / loading[rows], *widths)
    gaps -= loading * shift
    return Agreement(theirs.values, expected, float(slope), shift, gaps, roundings, tolerances)


def _shift(shifts: Array, roundings: Array, tolerances: Array) -> float:
    """The middle of the rows that can agree with the median row."""
    median = np.argpartition(shifts, len(shifts) // 2)[len(shifts) // 2]
    near = np.abs(shifts - shifts[median]) <= tolerances + tolerances[median]
    low, high = (shifts - tolerances)[near].max(), (shifts + tolerances)[near].min()
    if low > high:
        return float(shifts[median])
    top, bottom = (shifts - roundings)[near].max(), (shifts + roundings)[near].min()
    # No shift is the plainer story, where the gaps past rounding stay about as small.
    if (
        max(top, -bottom) <= max(top - bottom, 0) + roundings[median] / 5 + 1e-6
        and low <= 0 <= high
    ):
        return 0.0
    return float(np.clip((top + bottom) / 2, low, high))


def line(theirs: Array, expected: Expected) -> tuple[float, float]:
    """The least-squares slope on ours, and the scatter about that line in their units."""
    both = np.isfinite(theirs) & np.isfinite(expected.ours)
    design = np.column_stack([expected.ours[both], expected.loading[both]])
    fitted = np.linalg.lstsq(design, theirs[both], rcond=None)[0]
    return float(fitted[0]), float(np.linalg.norm(theirs[both] - design @ fitted))
