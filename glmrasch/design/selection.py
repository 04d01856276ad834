"""Is what a person met related to their ability?

If items, raters and response covariates are dealt at random, nothing else that a person met can
predict an answer once its own item and covariates are allowed for. That holds whether or not the
Rasch model fits, so misfit raises no alarm here. It is tested by least squares, for a few
summaries of what each person met. Until one of them raises an alarm, it needs only the score groups
and the item totals.
"""

from statistics import NormalDist

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.least_squares import Projection
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import indicator, scale_rows, to_dense
from glmrasch.data.cells import blocks
from glmrasch.data.counts import Counts, ScoreGroups
from glmrasch.design.items import ItemModel

# The chance of a false alarm from the hardness of what was met, and again from all else together.
_FALSE_ALARMS = 1e-4
_TRIED = 3  # the columns, and the covariates, whose takers stand out most
_NEARLY_ALL = 0.75
MATERIAL = 0.1  # logits
_MATERIAL_TO_TESTS = 0.5  # standard errors of a difficulty
_BLOCK = 1 << 20  # cell values


class _OwnCell:
    """Least squares on an answer's own column and covariates. Arrays are by virtual item."""

    def __init__(self, answered: Array, column_of: Array, covariates: Matrix | None) -> None:
        self.column_of, self.covariates = column_of, covariates
        self.by_column = np.maximum(np.bincount(column_of, answered), 1)
        if covariates is not None:
            gram = Basis(covariates.shape[1]).gram
            sums = indicator(column_of).T @ scale_rows(covariates, answered)
            between = gram(scale_rows(sums, self.by_column**-0.5))
            within = gram(scale_rows(covariates, np.sqrt(answered))) - between
            self.spread = np.sqrt(np.maximum(within.diagonal(), 1e-9))
            self._inverse = np.linalg.pinv(within, 1e-10, hermitian=True)
            self._centres = scale_rows(sums, 1 / self.by_column)

    def column_means(self, sums: Array) -> Array:
        """Of each row of `sums`, which holds a variable's sum over each virtual item's answers."""
        return (self._column_sums(sums) / self.by_column).take(self.column_of, axis=1)

    def _column_sums(self, sums: Array) -> Array:
        return np.array([np.bincount(self.column_of, each) for each in sums])

    def fitted(self, sums: Array) -> Array:
        if self.covariates is None:
            return self.column_means(sums)
        totals = self._column_sums(sums)
        slopes = (sums @ self.covariates - totals @ self._centres) @ self._inverse
        levels = totals / self.by_column - slopes @ self._centres.T
        return levels.take(self.column_of, axis=1) + slopes @ self.covariates.T

    def paired(self, left: Matrix, right: Matrix) -> float:
        """The sum over rows of `fitted(left) @ right`, without forming the fitted values."""
        columns = indicator(self.column_of)
        first, second = left @ columns, right @ columns
        total = (first * second).sum(axis=0) @ (1 / self.by_column)
        if self.covariates is not None:
            first = left @ self.covariates - first @ self._centres
            second = right @ self.covariates - second @ self._centres
            total += np.vdot(to_dense(first.T @ second), self._inverse)
        return float(total)


def ability_shifts(
    items: ItemModel, groups: ScoreGroups, regressors: Matrix, *, for_tests: bool = False
) -> Array:
    """How much abler than the rest, in logits, the takers of each virtual item are.

    There is one row for each summary whose relation to ability is beyond chance and material, and
    usually none. `groups` holds every person. What their `regressors` explain does not count.
    Tests grow more sensitive with the sample, so `for_tests` lowers what is material as it grows.
    """
    column_of, covariates = items.column_of, items.response_covariates
    weight, answered, steps = groups.weight, groups.answered, groups.cells.steps
    met, own = groups.cells.matrix(groups.cells.ones), _OwnCell(answered, column_of, covariates)
    points = steps.by_column(groups.totals)
    expected = own.fitted(points[None])[0]
    residual = groups.score - met @ expected

    squares = steps.by_column((2 * steps.level_of + 1) * groups.totals)
    mean, square = own.column_means(np.array([points, squares]))
    variance, excess = np.maximum(square - mean**2, 0), (weight * residual) @ met
    least = np.full(len(answered), MATERIAL)
    if for_tests:
        information = np.maximum(own.by_column[column_of] * variance, 1e-9)
        least = np.minimum(least, _MATERIAL_TO_TESTS / np.sqrt(information))
    # Where nearly everyone met every item, the takers' own scores show any shift at once.
    if covariates is None and answered.min() > _NEARLY_ALL * weight.sum():
        logits = np.abs(excess / answered).max() * weight.sum() / max(answered @ variance, 1e-9)
        if logits < least.min() / 3:
            return np.empty((0, len(answered)))

    summaries = _features(groups, own, points, excess) @ met.T
    root = np.sqrt(weight)
    slopes = Projection(scale_rows(regressors, root)).coefficients((summaries * root).T)
    summaries -= (regressors @ slopes).T
    weighted = summaries * weight
    typical, products = own.fitted(weighted @ met), weighted @ residual
    spread = (weighted * summaries) @ groups.cells.lengths - typical**2 @ answered

    scale = spread * (answered @ variance) / answered.sum()  # from points to logits
    scale[~(scale > 1e-9)] = np.inf
    centred = typical - (typical @ answered / answered.sum())[:, None]
    centred *= answered > 0
    reach = np.array([np.abs(each / least).max() for each in centred]) / scale
    alarm = np.abs(products) * reach > 1
    if alarm.any():
        noise = _null_variance(groups, residual, variance, summaries, typical)
        others = len(own.by_column) + (0 if covariates is None else covariates.shape[1] + 1)
        chances = _FALSE_ALARMS / np.array([1, *[others] * (len(noise) - 1)])
        critical = np.square([NormalDist().inv_cdf(p / 2) for p in chances])
        if alarm[0] and products[0] ** 2 > critical[0] * noise[0]:
            echo = _echo(items.counts, own, expected, squares)
            # Persons who share several items cancel some of it, and with complete data all.
            products[0] -= np.clip(products[0], min(echo, 0), max(echo, 0))
            # Two takers of an item each enter the other's hardness, so their terms covary.
            noise[0] += echo**2 / others
        alarm = (np.abs(products) * reach > 1) & (products**2 > critical * noise)
    return centred[alarm] * (products / scale)[alarm, None]


def _echo(counts: Counts, own: _OwnCell, expected: Array, squares: Array) -> float:
    """The part of Σ hardness met × residual in which a person's answers meet themselves.

    A wrong answer makes its item look harder, and the person's other answers better by contrast.
    That adds up over the items, however few answers each has. Without it, each person is tested
    against the hardness that the others found.
    """
    per_answer = 1 / own.by_column[own.column_of]
    echo = squares @ per_answer
    for rows in blocks(counts.cells, _BLOCK):
        part = counts.take(rows)
        cells, count = part.cells, np.ones(len(part.score)) if part.count is None else part.count
        mean = part.points / cells.by_row(count)
        errors = mean - cells.by_column(expected) * cells.ones
        rest = cells.by_row(cells.row_sums(errors)) * cells.ones - errors
        shortfall = cells.outer(count * _share(part), cells.steps.top) - part.points
        echo += own.paired(cells.matrix(shortfall), cells.matrix(rest))
        # With `squares`, this restores the variance within rows that stand for several persons.
        echo -= cells.column_sums(mean * part.points) @ per_answer
    return float(echo)


def _share(rows: Counts | ScoreGroups) -> Array:
    return rows.score / np.maximum(rows.cells.highest, 1)


def _features(groups: ScoreGroups, own: _OwnCell, points: Array, excess: Array) -> Array:
    """Rows by virtual item, to add up over a person's answers: hardness, columns, covariates."""
    weight, cells = groups.weight, groups.cells
    usual = (weight * _share(groups)) @ cells.matrix(cells.ones)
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
