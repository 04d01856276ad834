"""P-values, and which of many to believe."""

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.estimates import critical_value


def two_sided(z: Array) -> Array:
    from scipy.special import ndtr

    return 2 * ndtr(-np.abs(z))


def holm(p: Array) -> Array:
    """Holm's (1979) adjustment, in any shape. NaN is no test and does not count."""
    flat = p.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.maximum.accumulate(flat[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p.shape)


def simes(one: Array, other: Array) -> Array:
    """Simes's (1986) p-value for two tests that tend to agree. NaN is no test."""
    return np.fmin(np.fmax(one, other), 2 * np.minimum(one, other))


def flagged(p: Array, alpha: float) -> Array:
    critical_value(alpha)  # refuses an alpha that is no probability
    return p < alpha
