"""Tail areas of weighted sums of binomial counts (Barndorff-Nielsen's r*, 1986)."""

from collections.abc import Callable

import numpy as np

from glmrasch._typing import Array

_MOST_STEPS = 100


def normal_deviates(
    observed: Array,
    weights: Array,
    chance: Array,
    count: Array,
    total: Callable[[Array], Array],
    spread: Callable[[Array], Array],
) -> Array:
    """The z with Φ(z) = P(T ≤ observed), for several sums T = Σ weights × (correct − expected).

    Each T has variance 1, or no weight. `total` adds cell values up to one number a sum, and
    `spread` goes the other way.
    """
    from scipy.special import expit

    log_odds, mass = np.log(chance) - np.log1p(-chance), count * weights
    target = observed + total(mass * chance)

    # Tilt the chances until the observed sum is the expected one: Newton steps inside a bracket.
    tilt = np.zeros(len(observed))
    low, high = np.full(len(tilt), -np.inf), np.full(len(tilt), np.inf)
    for _ in range(_MOST_STEPS):
        tilted = expit(log_odds + spread(tilt) * weights)
        pulled = mass * tilted
        excess = target - total(pulled)
        curvature = np.maximum(total(pulled * weights * (1 - tilted)), 1e-100)
        moving = np.abs(excess) > 1e-7
        if not moving.any():
            break
        low, high = np.where(excess > 0, tilt, low), np.where(excess < 0, tilt, high)
        step = np.minimum(
            np.abs(excess) / curvature, np.minimum(1 + np.abs(tilt), (high - low) / 2)
        )
        tilt = tilt + moving * np.sign(excess) * step

    shifted = np.logaddexp(0, log_odds + spread(tilt) * weights) + np.log1p(-chance)
    root = np.sqrt(np.maximum(2 * (tilt * target - total(count * shifted)), 0))
    # At the centre r* is 0/0, and its limit is a sixth of the skewness.
    skewness = total(mass * weights**2 * chance * (1 - chance) * (1 - 2 * chance))
    central = root < 1e-3
    wald, root = (np.where(central, 1, v) for v in (np.abs(tilt) * np.sqrt(curvature), root))
    corrected = root + np.log(wald / root) / root
    # At an end of its range T has an atom, where r* fails; the mid-p is then half that atom.
    at_end = ~central & (curvature < 1e-5)
    corrected = np.where(at_end, _half_atom(root), corrected)
    return np.where(central, observed + skewness / 6, np.sign(observed) * corrected)


def _half_atom(root: Array) -> Array:
    from scipy.special import ndtri_exp

    return -ndtri_exp(-(root**2) / 2 - np.log(2))
