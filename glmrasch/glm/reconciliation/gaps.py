"""How far apart two results are, and the table of checks that this makes."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from glmrasch._typing import Array

TOLERANCE = 1e-8

Gaps = Iterator[tuple[str, float]]


def gap(found: Array | float, expected: Array | float, floor: float = 1e-300) -> float:
    """The largest difference, relative to the largest expected entry or to `floor`."""
    scale = max(float(np.max(np.abs(expected), initial=0)), floor)
    return float(np.max(np.abs(np.subtract(found, expected)), initial=0)) / scale


def worst(gaps: Iterable[float]) -> float:
    return float(np.max([*gaps]))  # unlike max, this keeps a NaN


def seeded_sample(count: int, most: int) -> Array:
    """All positions or, where a check would be too large, the same few each time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def inverse_gap(found: Array, expected: Array, n_persons: int) -> float:
    """The gap between covariances of persons and then coefficients, block by block."""
    persons, items = slice(n_persons), slice(n_persons, None)
    floor = np.abs(expected[items, items]).max(initial=1e-300)
    parts = (persons, persons), (persons, items), (items, items)
    return worst(gap(found[part], expected[part], floor) for part in parts)


def judged(gaps: Iterable[tuple[str, float]]) -> pd.DataFrame:
    checks = pd.DataFrame({"gap": dict(gaps), "tolerance": TOLERANCE}).rename_axis("check")
    return checks.assign(ok=checks["gap"] <= TOLERANCE)
