"""Infit and outfit given the score, with p-values that hold their size.

With π = P(correct | score), a squared residual is π(1 − π) + (1 − 2π)(x − π). So both mean
squares are weighted sums T = Σ w (x − π) over independent persons. The variance of T is exact,
less what the estimated difficulties explain (Glas, 1988). A few unlikely answers can dominate T,
so its tails come from its whole distribution and not from its moments.
"""

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import indicator, quadratic_forms, to_dense
from glmrasch.diagnostics.fitted import ratio
from glmrasch.diagnostics.refit import Part
from glmrasch.diagnostics.significance import two_sided
from glmrasch.diagnostics.tails import tail_areas
from glmrasch.estimators.kernels.item_pairs import half_pair_sums

COLUMNS = "conditional_infit", "conditional_outfit", "infit_p", "outfit_p"


def conditional_fit(parts: list[Part], item_of: Array, n_items: int) -> dict[str, Array]:
    """`COLUMNS` by item. An item with virtual items in several parts is judged in its largest."""
    values, most = np.full((len(COLUMNS), n_items), np.nan), np.zeros(n_items)
    for part in parts:
        items, local = np.unique(item_of[part.columns], return_inverse=True)
        answers = np.bincount(local, part.screened.groups.answered)
        larger = answers > most[items]
        values[:, items[larger]] = _Sums(part, local).statistics()[:, larger]
        most[items[larger]] = answers[larger]
    return dict(zip(COLUMNS, values, strict=True))


class _Sums:
    """Weighted sums of residuals given the score, one for each item of a part."""

    def __init__(self, part: Part, item_of: Array) -> None:
        self.part, self.item_of, self.member = part, item_of, indicator(item_of)
        self.cells, self.size = part.table.cells, part.screened.groups.weight
        self.count = self.cells.by_row(self.size) * self.cells.ones
        self.chance = np.clip(part.given_score.right, 1e-13, 1 - 1e-13)
        self.variance = self.count * self.chance * (1 - self.chance)
        self.residual = part.table.points - self.count * self.chance

    def total(self, values: Array) -> Array:
        return np.bincount(self.item_of, self.cells.column_sums(values))

    def spread(self, by_item: Array) -> Array:
        return self.cells.by_column(by_item[self.item_of])

    def statistics(self) -> Array:
        infit = 1 - 2 * self.chance
        outfit = infit / (self.chance * (1 - self.chance))
        return np.array(
            [
                1 + ratio(self.total(infit * self.residual), self.total(self.variance)),
                1 + ratio(self.total(outfit * self.residual), self.total(self.count)),
                self.p_values(infit),
                self.p_values(outfit),
            ]
        )

    def p_values(self, weights: Array) -> Array:
        # Centring takes out the item's own difficulty, which is most of what estimation explains.
        mean = np.nan_to_num(ratio(self.total(weights * self.variance), self.total(self.variance)))
        floor = 1e-9 * self.total((weights**2 + 1e-6) * self.variance)
        weights = (weights - self.spread(mean)) * self.cells.ones
        independent = self.total(weights**2 * self.variance)
        exact = self.exact_variance(weights, independent)
        testable = (independent > floor) & (exact > 1e-6 * independent)
        weights *= self.spread(testable / np.sqrt(np.where(testable, independent, 1)))
        z = self.normal_deviates(weights, np.where(testable, 1 - ratio(exact, independent), 0))
        return np.where(testable, two_sided(z), np.nan)

    def normal_deviates(self, weights: Array, explained: Array) -> Array:
        """The size of z for sums of variance 1, of which the fit has `explained` a share."""
        from scipy.special import ndtri

        observed, cells = self.total(weights * self.residual), self.cells
        widening = 3 * self.total(np.square(weights**2 * self.variance) / np.maximum(self.count, 1))
        item_of = np.tile(self.item_of[cells.coordinates()[1]], 2)
        weights, chance, count = map(cells.flat, (weights, self.chance, self.count))
        values = np.concatenate([weights * (1 - chance), -weights * chance])
        expected = np.concatenate([count * chance, count * (1 - chance)])
        z = -ndtri(np.minimum(tail_areas(observed, item_of, values, expected).min(axis=0), 0.5))

        # Two corrections hold for a sum that is nearly normal, and fade as it grows lumpy: for the
        # kurtosis that Poisson numbers of persons add, and for the other estimated difficulties.
        smooth = 1 / (1 + np.bincount(item_of, expected * np.square(values**2), len(z)))
        near = np.minimum(z, 4)
        z += smooth * widening * (near**3 - 3 * near) / 24
        return z / np.sqrt(1 - smooth * explained)

    def exact_variance(self, weights: Array, independent: Array) -> Array:
        variance = independent
        if self.member.shape[0] > self.member.shape[1]:  # a person may answer an item twice
            variance = (self.member.T @ self.covariance(weights, weights) @ self.member).diagonal()
        with_totals = self.member.T @ self.covariance(weights, self.cells.ones)
        slopes = to_dense(self.part.basis.pull(with_totals))
        return variance - quadratic_forms(slopes, self.part.fit.cov)

    def covariance(self, left: Array, right: Array) -> Matrix:
        """Cov(Σ left_i x_i, Σ right_j x_j | scores), for all virtual items i and j."""
        cells, count, difficulty = self.cells, self.count, self.part.difficulty
        chance, twin = self.part.given_score.right, self.part.given_score.twin

        def half(own: Array, other: Array) -> Matrix:
            first, *rest = half_pair_sums(
                cells, own * chance, own * twin, count * other, difficulty
            )
            return sum(rest, first)

        means = cells.matrix(count * left * chance).T @ cells.matrix(right * chance)
        same = sparse.diags_array(cells.column_sums(count * left * right * (chance - twin)))
        return half(left, right) + half(right, left).T - means + same
