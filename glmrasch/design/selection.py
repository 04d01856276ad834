"""Is what a person met related to their ability?

If items, raters and response covariates are dealt at random, nothing else that a person met can
predict an answer once its own item and covariates are allowed for. That holds whether or not the
Rasch model fits, so misfit raises no alarm here. It is tested by least squares, for a few
summaries of what each person met, and needs only the score groups and the item totals.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.counts import ScoreGroups

_FALSE_ALARMS = 1e-4  # the chance of one, over all the summaries that could have been tried
_TRIED = 3  # the columns, and the covariates, whose takers stand out most
MATERIAL = 0.1  # logits


class _OwnCell:
    """Least squares on an answer's own column and covariates. Arrays are by virtual item."""

    def __init__(self, answered: Array, column_of: Array, covariates: Array) -> None:
        self._answered, self._column_of = answered, column_of
        self.by_column = np.maximum(np.bincount(column_of, answered), 1)
        self.covariates = covariates
        if covariates.size:
            # Orthonormal over the answers, with no part that the columns explain.
            centred = covariates - self._column_means(answered[:, None] * covariates)
            values, axes = np.linalg.eigh(centred.T @ (answered[:, None] * centred))
            varies = values > 1e-10 * answered.sum()
            self.covariates = centred @ (axes[:, varies] / np.sqrt(values[varies]))

    def _column_means(self, sums: Array) -> Array:
        means = [np.bincount(self._column_of, each) / self.by_column for each in sums.T]
        return np.transpose(means)[self._column_of]

    def fitted(self, sums: Array) -> Array:
        """The fitted values of some variables, from their sums over each virtual item's answers."""
        return self._column_means(sums) + self.covariates @ (self.covariates.T @ sums)

    def column_means(self, sums: Array) -> Array:
        return self._column_means(sums[:, None])[:, 0]


def as_numbers(covariates: pd.DataFrame) -> Array:
    """Numbers standardised, and anything else as indicators."""
    other = [name for name, column in covariates.items() if column.dtype.kind not in "biuf"]
    numbers = pd.get_dummies(covariates, columns=other).to_numpy(dtype=float)
    return (numbers - numbers.mean(axis=0)) / np.maximum(numbers.std(axis=0), 1e-300)


def ability_shifts(
    groups: ScoreGroups, column_of: Array, covariates: Array, regressors: Array
) -> Array:
    """How much abler than the rest, in logits, the takers of each virtual item are.

    There is one column for each summary whose relation to ability is beyond chance and material,
    and usually none. `groups` holds every person. What their `regressors` explain does not count.
    """
    size, answered = groups.weight, groups.answered
    met = groups.cells.matrix(groups.cells.ones)
    own = _OwnCell(answered, column_of, covariates)
    residual = groups.score - met @ own.fitted(groups.totals[:, None])[:, 0]

    summaries = met @ _features(groups, own, column_of, residual)
    weighted = size[:, None] * regressors
    summaries -= regressors @ (np.linalg.pinv(weighted.T @ regressors) @ (weighted.T @ summaries))
    typical = own.fitted(((size[:, None] * summaries).T @ met).T)
    spread = (size * groups.cells.lengths) @ summaries**2 - answered @ typical**2
    products = (size * residual) @ summaries

    share = own.column_means(groups.totals)
    variance = share * (1 - share)
    scale = spread * (answered @ variance) / answered.sum()  # from proportions to logits
    slopes = np.divide(products, scale, out=np.zeros_like(scale), where=scale > 1e-9)
    shifts = (typical - answered @ typical / answered.sum()) * slopes * (answered > 0)[:, None]
    material = np.abs(shifts).max(axis=0) > MATERIAL
    if material.any():
        noise = _null_variance(groups, residual, variance, summaries, typical)
        count = len(own.by_column) + own.covariates.shape[1] + 1
        material &= products**2 > NormalDist().inv_cdf(_FALSE_ALARMS / 2 / count) ** 2 * noise
    return shifts[:, material]


def _features(groups: ScoreGroups, own: _OwnCell, column_of: Array, residual: Array) -> Array:
    """By virtual item, what to add up over a person's answers: hardness, columns, covariates."""
    size, cells = groups.weight, groups.cells
    share = groups.score / np.maximum(cells.lengths, 1)
    usual, excess = np.array([size * share, size * residual]) @ cells.matrix(cells.ones)
    # Judged within persons, since an adaptive test gives every item the same share correct.
    hardness = own.column_means(usual - groups.totals)
    contrast = own.by_column * np.maximum(size.sum() - own.by_column, 1)
    columns = np.argsort(np.bincount(column_of, excess) ** 2 / contrast)[-_TRIED:]
    covariates = np.argsort(np.abs(excess @ own.covariates))[-_TRIED:]
    scaled = own.covariates[:, covariates] * np.sqrt(groups.answered.sum())
    return np.column_stack([hardness, column_of[:, None] == columns, scaled])


def _null_variance(
    groups: ScoreGroups, residual: Array, variance: Array, summaries: Array, typical: Array
) -> Array:
    """The variance of Σ (summary − typical) × answer, if a person's answers correlate alike."""
    size, met, sd = groups.weight, groups.cells.matrix(groups.cells.ones), np.sqrt(variance)
    sds, variances = met @ sd, met @ variance
    apart, together = size @ variances, size @ sds**2
    correlation = np.clip((size @ residual**2 - apart) / max(together - apart, 1e-9), 0, 1)

    common = sds[:, None] * summaries - met @ (sd[:, None] * typical)
    unique = (size * variances) @ summaries**2 + (groups.answered * variance) @ typical**2
    unique -= 2 * size @ (summaries * (met @ (variance[:, None] * typical)))
    expected = correlation * size @ common**2 + (1 - correlation) * unique
    # A few unusual persons must not raise the alarm alone, so their own residuals count too.
    observed = (size * (residual / np.maximum(sds, 1e-9)) ** 2) @ common**2
    return np.maximum(expected, observed)
