"""Infit, outfit and point-measure correlations (Wright and Masters, 1982)."""

from collections.abc import Callable

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import blocks
from glmrasch.diagnostics.fitted import Fitted, correlation, ratio

_CACHED_VALUES = 1 << 16


def of_items(fitted: Fitted) -> dict[str, Array]:
    right, wrong, correct = fitted.chances.mean, fitted.chances.lowest, fitted.table.points
    squares = correct * wrong**2 + fitted.table.incorrect * right**2
    precision = _precision(fitted)
    columns = _statistics(
        fitted,
        fitted.by_item(squares, fitted.measured),
        fitted.by_item(squares * precision, fitted.measured),
        lambda values: fitted.by_item(values, fitted.size * fitted.measured),
    )
    # Extreme persons have no residual, but they belong in a correlation with ability.
    ability = fitted.ability - fitted.ability.mean()
    n, y, yy = (fitted.by_item(fitted.cells.ones, fitted.size * ability**p) for p in range(3))
    x, xy = (fitted.by_item(correct, ability**p) for p in range(2))
    return {**columns, "point_measure": correlation(n, x, y, x, yy, xy)}


def of_persons(fitted: Fitted) -> dict[str, Array]:
    cells, right, precision = fitted.cells, fitted.chances.mean, _precision(fitted)
    persons = np.flatnonzero(fitted.group_of >= 0)
    groups = fitted.group_of[persons]
    counts = fitted.result.problem.items.counts.take(persons).keep_columns(fitted.kept)

    def total(values: Array) -> Array:
        return cells.row_sums(values)[groups]

    # (x − p)² = p² + x(1 − 2p), so each person adds only a weighted score to the group's sums.
    easiness = cells.by_column(fitted.difficulty.mean() - fitted.difficulty) * cells.ones
    weights = 1 - 2 * right, (1 - 2 * right) * precision, easiness
    scores = np.empty((len(weights), len(persons)))
    for rows in blocks(counts.cells, _CACHED_VALUES):
        part, index = counts.take(rows), cells.take(groups[rows])[1]
        for score, weight in zip(scores, weights, strict=True):
            score[rows] = part.cells.row_sums(part.points * weight[index])

    squares, standardised = total(right**2) + scores[0], total(right**2 * precision) + scores[1]
    columns = _statistics(fitted, squares, standardised, total)
    n, x = cells.lengths[groups], fitted.table.score[groups]
    columns["point_measure"] = correlation(n, x, total(easiness), x, total(easiness**2), scores[2])
    padded = np.full((len(columns), len(fitted.group_of)), np.nan)
    padded[:, persons] = list(columns.values())
    return dict(zip(columns, padded, strict=True))


def _precision(fitted: Fitted) -> Array:
    return np.nan_to_num(ratio(fitted.cells.ones, fitted.chances.variance))


def _statistics(
    fitted: Fitted, squares: Array, standardised: Array, total: Callable[[Array], Array]
) -> dict[str, Array]:
    """From the sums of squared residuals; `total` sums cell values over the same answers."""
    variance, ones = fitted.chances.variance, fitted.cells.ones
    information, n = total(variance), total(ones)
    infit, outfit = ratio(squares, information), ratio(standardised, n)
    # The variance of a squared residual is W(1 − 4W), for W = p(1 − p).
    infit_variance = ratio(total(variance * (1 - 4 * variance)), information**2)
    outfit_variance = ratio(total(_precision(fitted) - 4 * ones), n**2)
    return {
        "infit": infit,
        "infit_zstd": _wilson_hilferty(infit, infit_variance),
        "outfit": outfit,
        "outfit_zstd": _wilson_hilferty(outfit, outfit_variance),
    }


def _wilson_hilferty(mean_square: Array, variance: Array) -> Array:
    sd = np.sqrt(np.where(variance > 1e-14, variance, np.nan))
    return (np.cbrt(mean_square) - 1) * 3 / sd + sd / 3
