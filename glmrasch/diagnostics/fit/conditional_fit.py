"""Infit and outfit given the score, with p-values that hold their size.

Given the scores, both mean squares are sums T = Σ f(x) over independent persons, where f is a
squared residual less its expectation, weighted. The variance of T is exact, less what the estimated
thresholds explain (Glas, 1988). A few unlikely answers can dominate T, so its tails come from its
whole distribution and not from its moments.

A function f is an array of its values: scores × cell values.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import quadratic_forms
from glmrasch.diagnostics.fitted import ratio
from glmrasch.diagnostics.nulls.tails import tail_areas
from glmrasch.diagnostics.refit import Part
from glmrasch.diagnostics.significance import two_sided
from glmrasch.estimators.kernels.answer_functions import covariances

COLUMNS = "conditional_infit", "conditional_outfit", "infit_p", "outfit_p"


def conditional_fit(
    parts: list[Part], item_of: Array, n_items: int, own_steps: bool
) -> dict[str, Array]:
    """`COLUMNS` by item. An item with virtual items in several parts is judged in its largest."""
    values, most = np.full((len(COLUMNS), n_items), np.nan), np.zeros(n_items)
    for part in parts:
        items, local = np.unique(item_of[part.columns], return_inverse=True)
        answers = np.bincount(local, part.screened.groups.answered)
        larger = answers > most[items]
        values[:, items[larger]] = _Sums(part, local, own_steps).statistics()[:, larger]
        most[items[larger]] = answers[larger]
    return dict(zip(COLUMNS, values, strict=True))


class _Sums:
    """Sums of functions of the answers given the score, one for each item of a part."""

    def __init__(self, part: Part, item_of: Array, own_steps: bool) -> None:
        self.part, self.item_of = part, item_of
        self.cells = cells = part.table.cells
        chance = -np.diff([np.ones(cells.value_shape), *part.given_score.reached], axis=0, append=0)
        self.chance = np.maximum(chance, 1e-13) * cells.by_column(cells.steps.possible)
        # An answer that the score settles, such as a lone one, says nothing of fit.
        self.open = cells.ones * (chance.max(axis=0) < 1 - 1e-12)
        self.count = cells.by_row(part.screened.groups.weight) * self.open
        self.answers = np.array(part.table.by_category) * self.open
        self.expected = self.count * self.chance
        self.scores = np.arange(len(chance)).reshape(-1, *[1] * (chance.ndim - 1))
        self.reaching = [1.0 * (self.scores > step) for step in range(cells.steps.most)]
        # The sufficient statistics of what each item has to itself.
        self.own = [self.centred(f) for f in (self.reaching if own_steps else [self.scores])]

    def total(self, values: Array) -> Array:
        return np.bincount(self.item_of, self.cells.column_sums(values))

    def spread(self, by_item: Array) -> Array:
        return self.cells.by_column(by_item[self.item_of])

    def centred(self, function: Array) -> Array:
        return function - np.einsum("k...,k...->...", self.chance, function)

    def observed(self, function: Array) -> Array:
        return self.total(np.einsum("k...,k...->...", function, self.answers))

    def products(self, one: Array, other: Array) -> Array:
        """Cell values: the covariance of two centred functions, times the persons."""
        return np.einsum("k...,k...,k...->...", self.expected, one, other)

    def statistics(self) -> Array:
        squares = self.centred(self.scores) ** 2
        variance = np.maximum((self.chance * squares).sum(axis=0), 1e-13)
        infit, outfit = squares - variance, squares / variance - 1
        return np.array(
            [
                1 + ratio(self.observed(infit), self.total(self.count * variance)),
                1 + ratio(self.observed(outfit), self.total(self.count)),
                self.p_values(infit),
                self.p_values(outfit),
            ]
        )

    def p_values(self, function: Array) -> Array:
        floor = 1e-9 * self.total(
            self.products(function, function) + 1e-6 * self.products(self.own[0], self.own[0])
        )
        function = self.beyond_own(function) * self.open
        independent = self.total(self.products(function, function))
        exact = self.exact_variance(function, independent)
        testable = (independent > floor) & (exact > 1e-6 * independent)
        function *= self.spread(testable / np.sqrt(np.where(testable, independent, 1)))
        z = self.normal_deviates(function, np.where(testable, 1 - ratio(exact, independent), 0))
        return np.where(testable, two_sided(z), np.nan)

    def beyond_own(self, function: Array) -> Array:
        """Less its regression on the item's own statistics: most of what estimation explains."""
        moments = np.array(
            [[self.total(self.products(f, own)) for own in self.own] for f in (function, *self.own)]
        ).T
        slopes = np.linalg.pinv(moments[:, :, 1:], 1e-11, hermitian=True) @ moments[:, :, :1]
        fitted = (
            own * self.spread(slope) for own, slope in zip(self.own, slopes.T[0], strict=True)
        )
        return function - sum(fitted)

    def normal_deviates(self, function: Array, explained: Array) -> Array:
        """The size of z for sums of variance 1, of which the fit has `explained` a share."""
        from scipy.special import ndtri

        variance, cells = self.products(function, function), self.cells
        widening = 3 * self.total(variance**2 / np.maximum(self.count, 1))
        item_of = np.tile(self.item_of[cells.coordinates()[1]], len(function))
        values, expected = (
            np.concatenate([*map(cells.flat, f)]) for f in (function, self.expected)
        )
        values[expected == 0] = 0
        areas = tail_areas(self.observed(function), item_of, values, expected)
        z = -ndtri(np.minimum(areas.min(axis=0), 0.5))

        # Two corrections hold for a sum that is nearly normal, and fade as it grows lumpy: for the
        # kurtosis that Poisson numbers of persons add, and for the other estimated difficulties.
        smooth = 1 / (1 + np.bincount(item_of, expected * np.square(values**2), len(z)))
        near = np.minimum(z, 4)
        z += smooth * widening * (near**3 - 3 * near) / 24
        return z / np.sqrt(1 - smooth * explained)

    def exact_variance(self, function: Array, independent: Array) -> Array:
        part, item_of, variance = self.part, self.item_of, independent
        twice = len(item_of) > len(independent)  # a person may answer an item twice
        others = [*self.reaching, *[function] * twice]
        found = covariances(
            part.given_score, part.screened.groups.weight, function, others, item_of
        )
        if twice:
            variance = np.bincount(item_of, found[item_of, np.arange(len(item_of)), -1])
        with_totals = self.cells.steps.flat(found.T)
        return variance - quadratic_forms(part.basis.pull(with_totals.T), part.cov)
