"""Two sets of numbers on a known slope: the offset, and what is left."""

from dataclasses import dataclass, replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.readers.programs.output import Printed

COARSEST = 0.1  # logits of rounding; past this, the digits are too few to confirm anything
SHARP = 1e-4  # logits; a match this close is no coincidence


def stopping_tolerance(errors: Array) -> Array:
    """Logits allowed beyond rounding, for a program's own rule for stopping."""
    return 0.002 + 0.01 * np.minimum(errors, 1)


@dataclass(frozen=True, eq=False)
class Alignment:
    """`theirs = offset + slope × (ours + gap)`. Gaps and tolerances are in logits."""

    slope: float
    offset: float
    gaps: Array  # NaN where either side has no finite value
    tolerances: Array
    inside: Array
    excess: float  # by which the gaps inside go past what rounding explains
    rounding: float

    @property
    def outside(self) -> Array:
        return np.isfinite(self.gaps) & ~self.inside

    @property
    def largest(self) -> float:
        """Of the gaps inside."""
        return float(np.abs(self.gaps[self.inside]).max())

    @property
    def gap_bound(self) -> float:
        """How closely those inside are known to agree."""
        return self.excess + self.rounding

    @property
    def zero(self) -> float:
        """Where their 0 lies on our scale."""
        return -self.offset / self.slope

    def centred(self) -> "Alignment":
        """With the offset that makes the gaps sum to zero, for when no item is singled out."""
        shift = float(np.nanmean(self.gaps))
        gaps = self.gaps - shift
        return replace(
            self,
            offset=self.offset + self.slope * shift,
            gaps=gaps,
            inside=np.abs(gaps) <= self.tolerances,
            excess=max(float(np.nanmax(np.abs(gaps))) - self.rounding, 0.0),
        )

    def convert(self, theirs: Array) -> Array:
        return (theirs - self.offset) / self.slope


def align(
    theirs: Printed, ours: Array, slope: float, allowed: Array, weights: Array | None = None
) -> Alignment | None:
    """The offset is the one that most values agree on, so a bad value cannot drag it.

    None if there is too little to compare.
    """
    both = np.isfinite(theirs.values) & np.isfinite(ours)
    rounding = theirs.rounding / abs(slope)
    if both.sum() < 2 or (usual := float(np.median(rounding[both]))) > COARSEST:
        return None
    raw = np.full(len(ours), np.nan)
    raw[both] = theirs.values[both] / slope - ours[both]
    tolerances = rounding + allowed
    low, high = raw - tolerances, raw + tolerances
    point = _most_covered(low[both], high[both], None if weights is None else weights[both])
    inside = (low <= point) & (point <= high)
    top, bottom = (raw - rounding)[inside].max(), (raw + rounding)[inside].min()
    centre = float(np.clip((top + bottom) / 2, low[inside].max(), high[inside].min()))
    excess = max(float(top - bottom) / 2, 0.0)
    # No offset is the plainer story, where it fits about as well.
    if max(top, -bottom) <= min(2 * excess + usual / 10 + 1e-6, allowed[inside].min()):
        centre = 0.0
    slope = float(slope)
    return Alignment(slope, centre * slope, raw - centre, tolerances, inside, excess, usual)


def _most_covered(low: Array, high: Array, weights: Array | None) -> float:
    weights = np.ones(len(low)) if weights is None else weights
    ends = np.concatenate([low, high])
    order = np.argsort(ends, kind="stable")
    return float(ends[order[np.cumsum(np.concatenate([weights, -weights])[order]).argmax()]])


def spread_ratio(theirs: Array, ours: Array) -> float:
    """Of the interquartile ranges: the size of the slope, roughly, in any order of the values."""
    both = np.isfinite(theirs) & np.isfinite(ours)
    low = both.sum() // 4
    if both.sum() < 2:
        return np.nan
    their_range, our_range = (
        float(np.ptp(np.sort(values[both])[[low, -1 - low]])) for values in (theirs, ours)
    )
    return their_range / our_range if our_range > 1e-6 else np.nan


def robust_line(theirs: Array, ours: Array) -> tuple[float, float]:
    """Siegel's repeated medians: the offset and slope, whatever nearly half the points do.

    Importing SciPy's `siegelslopes` would take longer than a usual check does.
    """
    both = np.flatnonzero(np.isfinite(theirs) & np.isfinite(ours))
    both = both[:: len(both) // 300 + 1]
    x, y = ours[both], theirs[both]
    by_point = [
        np.median((y - y_one)[apart] / (x - x_one)[apart])
        for x_one, y_one in zip(x, y, strict=True)
        if (apart := np.abs(x - x_one) > 1e-6).any()
    ]
    slope = float(np.median(by_point)) if by_point else 0.0
    return float(np.median(y - slope * x)) if len(x) else 0.0, slope
