"""Is what a person met related to their ability?

If items, raters and response covariates are dealt at random, nothing else that a person met can
predict an answer once its own item and covariates are allowed for. That holds whether or not the
Rasch model fits, so misfit raises no alarm here. It is tested by least squares, for a few
summaries of what each person met, and needs only the score groups and the item totals.
"""

from statistics import NormalDist

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, indicator
from glmrasch.data.counts import ScoreGroups

# The chance of a false alarm from the hardness of what was met, and again from all else together.
_FALSE_ALARMS = 1e-4
_TRIED = 3  # the columns, and the covariates, whose takers stand out most
_NEARLY_ALL = 0.75
MATERIAL = 0.1  # logits


class _OwnCell:
    """Least squares on an answer's own column and covariates. Arrays are by virtual item."""

    def __init__(self, answered: Array, column_of: Array, covariates: Matrix | None) -> None:
        self._answered, self.column_of, self.covariates = answered, column_of, covariates
        self.by_column = np.maximum(np.bincount(column_of, answered), 1)
        if covariates is not None:
            gram, root = Basis(covariates.shape[1]).gram, sparse.diags_array(np.sqrt(answered))
            sums = indicator(column_of).T @ root @ (root @ covariates)
            within = gram(root @ covariates) - gram(sparse.diags_array(self.by_column**-0.5) @ sums)
            self.spread = np.sqrt(np.maximum(within.diagonal(), 1e-9))
            self._inverse = np.linalg.pinv(within, 1e-10, hermitian=True)

    def column_means(self, sums: Array) -> Array:
        """Of each row of `sums`, which holds a variable's sum over each virtual item's answers."""
        means = [np.bincount(self.column_of, each) / self.by_column for each in sums]
        return np.array(means)[:, self.column_of]

    def fitted(self, sums: Array) -> Array:
        means = self.column_means(sums)
        if self.covariates is None:
            return means
        line = (sums - means * self._answered) @ self.covariates @ self._inverse @ self.covariates.T
        return means + line - self.column_means(line * self._answered)


def ability_shifts(
    groups: ScoreGroups, column_of: Array, covariates: Matrix | None, regressors: Array
) -> Array:
    """How much abler than the rest, in logits, the takers of each virtual item are.

    There is one row for each summary whose relation to ability is beyond chance and material, and
    usually none. `groups` holds every person. What their `regressors` explain does not count.
    """
    weight, answered, steps = groups.weight, groups.answered, groups.cells.steps
    met, own = groups.cells.matrix(groups.cells.ones), _OwnCell(answered, column_of, covariates)
    points = steps.by_column(groups.totals)
    residual = groups.score - met @ own.fitted(points[None])[0]

    squares = steps.by_column((2 * steps.level_of + 1) * groups.totals)
    mean, square = own.column_means(np.array([points, squares]))
    variance, excess = np.maximum(square - mean**2, 0), (weight * residual) @ met
    # Where nearly everyone met every item, the takers' own scores show any shift at once.
    if covariates is None and answered.min() > _NEARLY_ALL * weight.sum():
        logits = np.abs(excess / answered).max() * weight.sum() / max(answered @ variance, 1e-9)
        if logits < MATERIAL / 3:
            return np.empty((0, len(answered)))

    summaries = _features(groups, own, points, excess) @ met.T
    weighted = weight[:, None] * regressors
    summaries -= summaries @ weighted @ np.linalg.pinv(weighted.T @ regressors) @ regressors.T
    weighted = summaries * weight
    typical, products = own.fitted(weighted @ met), weighted @ residual
    spread = (weighted * summaries) @ groups.cells.lengths - typical**2 @ answered

    scale = spread * (answered @ variance) / answered.sum()  # from points to logits
    slopes = np.divide(products, scale, out=np.zeros_like(scale), where=scale > 1e-9)
    centred = typical - (typical @ answered / answered.sum())[:, None]
    shifts = centred * slopes[:, None] * (answered > 0)
    material = np.abs(shifts).max(axis=1) > MATERIAL
    if material.any():
        noise = _null_variance(groups, residual, variance, summaries, typical)
        others = len(own.by_column) + (0 if covariates is None else covariates.shape[1] + 1)
        chances = _FALSE_ALARMS / np.array([1, *[others] * (len(noise) - 1)])
        material &= products**2 > np.square([NormalDist().inv_cdf(p / 2) for p in chances]) * noise
    return shifts[material]


def _features(groups: ScoreGroups, own: _OwnCell, points: Array, excess: Array) -> Array:
    """Rows by virtual item, to add up over a person's answers: hardness, columns, covariates."""
    weight, cells = groups.weight, groups.cells
    share = groups.score / np.maximum(cells.highest, 1)
    usual = (weight * share) @ cells.matrix(cells.ones)
    # Judged within persons, since an adaptive test gives every item the same share correct.
    hardness = own.fitted((usual * cells.steps.top - points)[None])
    contrast = own.by_column * np.maximum(weight.sum() - own.by_column, 1)
    columns = np.argsort(np.bincount(own.column_of, excess) ** 2 / contrast)[-_TRIED:]
    features = [hardness, columns[:, None] == own.column_of]
    if own.covariates is not None:
        best = np.argsort(np.abs(excess @ own.covariates) / own.spread)[-_TRIED:]
        values = np.vstack([own.covariates[:, best].T.toarray(), own.covariates.sum(axis=1)])
        features.append(values - own.column_means(values * groups.answered))
    return np.vstack(features)


def _null_variance(
    groups: ScoreGroups, residual: Array, variance: Array, summaries: Array, typical: Array
) -> Array:
    """The variance of Σ (summary − typical) × answer, if a person's answers correlate alike."""
    weight, met, sd = groups.weight, groups.cells.matrix(groups.cells.ones), np.sqrt(variance)
    sds, variances = met @ sd, met @ variance
    apart, together = weight @ variances, weight @ sds**2
    correlation = np.clip((weight @ residual**2 - apart) / max(together - apart, 1e-9), 0, 1)

    common = (sds * summaries - (sd * typical) @ met.T) ** 2
    unique = summaries**2 @ (weight * variances) + typical**2 @ (groups.answered * variance)
    unique -= 2 * (summaries * ((variance * typical) @ met.T)) @ weight
    expected = correlation * common @ weight + (1 - correlation) * unique
    # A few unusual persons must not raise the alarm alone, so their own residuals count too.
    observed = common @ (weight * (residual / np.maximum(sds, 1e-9)) ** 2)
    return np.maximum(expected, observed)
