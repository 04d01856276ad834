"""The distribution of the answers given the score, with no elementary symmetric functions.

It is the same at any ability. Near a group's own ability the score is close to the mode of its
distribution, so nothing overflows. With φ(ω) = Σ p_k ω^k for each item, P(score) and every moment
given the score are Fourier inversions of Π φ(ω) over N roots of unity, exact but for the chance of
a score N away from the observed one.
"""

from collections.abc import Callable, Iterator
from functools import cache
from operator import matmul
from typing import Protocol, TypeVar

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, to_dense
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import Cells, Stack, blocks
from glmrasch.estimators.kernels.categories import Chances, higher_of, tail_sums
from glmrasch.estimators.kernels.item_pairs import between_items, half_pair_sums, pair_covariance

_CACHED_CELLS = 1 << 12
_CACHED_VALUES = 1 << 16
_WORTH_THREADS = 1 << 19

Result = TypeVar("Result")


class GivenScore(Protocol):
    score_chance: Array  # by row: P(score) at the ability used
    reached: Stack  # P(x ≥ h | score)

    def covariance(self, weight: Array, thresholds: Array, basis: Basis) -> Array:
        """The covariance of the totals given the scores, in the coefficients."""

    def covariances(
        self, weight: Array, thresholds: Array, function: Array, others: list[Array]
    ) -> list[Matrix]:
        """Σ weight × Cov(f(x_i), g(x_j) | score) for all columns i and j, and each g of `others`.

        A function is its values, scores × cell values. `function` is f, and has mean zero.
        """


def given_score(score: Array, chances: Chances) -> GivenScore:
    """From `chances` at abilities that suit the scores."""
    return (TwoCategories if chances.cells.steps.binary else AnyCategories)(score, chances)


def _over_rows(work: Callable[[slice], Result], cells: Cells, size: int) -> Iterator[Result]:
    if cells.size * cells.steps.most**2 < _WORTH_THREADS:
        return map(work, blocks(cells, size))
    return map_ahead(work, blocks(cells, 4 * size))


def _frequencies(variance: Array, cells: Cells) -> tuple[Array, Array]:
    """The angles of half the roots of unity, since conjugates pair up, and the weight of each."""
    most = cells.steps.most
    count = int(min(8 * np.sqrt(variance.max()) + 9 * most, cells.highest.max() + 1))
    # φ vanishes at −1 for two equal chances, and at a cube root for three. At a root of prime order
    # above the number of categories, no such chances make it vanish.
    count = count | 1 if most == 1 else _prime_from(max(count, most + 2))
    angles = 2 * np.pi / count * np.arange(count // 2 + 1)
    return angles, np.where(angles > 0, 2, 1) / count


@cache
def _prime_from(number: int) -> int:
    is_prime = all(number % factor for factor in range(2, int(number**0.5) + 1))
    return number if is_prime else _prime_from(number + 1)


def _terms(cells: Cells, score: Array, factors: Array, angles: Array, weights: Array) -> Array:
    """Frequencies × rows: the terms whose real parts add up to P(score)."""
    scores = np.arange(score.min(), score.max() + 1)
    phases = weights[:, None] * np.exp(-1j * np.outer(angles, scores))
    return cells.row_products(factors) * phases[:, score - score.min()]


class AnyCategories:
    def __init__(self, score: Array, chances: Chances) -> None:
        self._cells, self._score, self._chances = chances.cells, score, chances
        self.score_chance, given = np.empty(len(score)), np.empty_like(chances.reached)

        def fill(rows: slice) -> None:
            cells, index, chance, powers, factors, terms = self._transformed(rows)
            self.score_chance[rows] = terms.real.sum(axis=0)
            # Without its own item, a term says how likely the rest are to make up the score.
            others = cells.by_row(terms / self.score_chance[rows]) / factors
            given[:, index] = chance[1:] * np.tensordot(powers.T[1:], others, 1).real

        list(_over_rows(fill, self._cells, self._block(1)))
        self.reached: Stack = tail_sums(given)

    def _block(self, depth: float, output: int = 0) -> int:
        """The cells to take at once, if each has `depth` values for every frequency."""
        depth *= len(_frequencies(self._chances.information, self._cells)[0])
        return int(max(_CACHED_VALUES, output / 4) / depth)

    def _transformed(self, rows: slice) -> tuple:
        cells, index = self._cells.take(rows)
        chance = self._chances.by_category[:, index]
        angles, weights = _frequencies(self._chances.information[rows], cells)
        powers = np.exp(1j * np.outer(angles, np.arange(len(chance))))
        factors = np.tensordot(powers, chance, 1)
        factors[factors == 0] = 1e-100  # it divides out again
        terms = _terms(cells, self._score[rows], factors, angles, weights)
        return cells, index, chance, powers, factors, terms

    def covariance(self, weight: Array, thresholds: Array, basis: Basis) -> Array:
        def between(rows: slice) -> Array:
            cells, _, chance, powers, factors, terms = self._transformed(rows)
            cell, step = cells.step_places
            scores = np.arange(len(chance)).reshape(-1, *[1] * (chance.ndim - 1))
            # Frequencies × steps of cells: the share of φ that comes from x ≥ h.
            reaching = chance.take(cell, axis=-1) * (scores > cells.steps.level_of[step])
            shares = np.tensordot(powers, reaching, 1)
            scale = cells.by_row(np.sqrt(terms * weight[rows] / self.score_chance[rows])) / factors
            shares *= scale.take(cell, axis=-1)
            return between_items(cells, shares.real, basis) - between_items(
                cells, shares.imag, basis
            )

        cells, reached = self._cells, self.reached
        own = higher_of(np.array([cells.column_sums(level, weight) for level in reached]))
        second = sum(
            _over_rows(between, cells, self._block(cells.steps.top.mean(), basis.size**2)),
            basis.project(cells.steps.block_diagonal(own)),
        )
        return second - basis.gram(cells.step_matrix(reached * cells.by_row(np.sqrt(weight))))

    def covariances(
        self, weight: Array, thresholds: Array, function: Array, others: list[Array]
    ) -> list[Matrix]:
        everywhere = [np.broadcast_to(each, function.shape) for each in (function, *others)]

        def between(rows: slice) -> Array:
            cells, index, chance, powers, factors, terms = self._transformed(rows)
            # The share of φ that each function of the answer has.
            left, *rest = (
                np.tensordot(powers, chance * f[:, index], 1) / factors for f in everywhere
            )
            left *= cells.by_row(terms * weight[rows] / self.score_chance[rows])
            first = [cells.matrix(values).T for values in left]
            sums = (sum(map(matmul, first, map(cells.matrix, right))) for right in rest)
            return np.array([to_dense(each).real for each in sums])

        cells, size = self._cells, self._cells.shape[1]
        found: Array = np.zeros((len(others), size, size))
        for part in _over_rows(between, cells, self._block(len(others), size**2)):
            found += part
        given = -np.diff([cells.ones, *self.reached], axis=0, append=0) * function
        for square, other in zip(found, others, strict=True):
            np.fill_diagonal(square, cells.column_sums((given * other).sum(axis=0), weight))
        return list(found)


class TwoCategories:
    """Here φ = q + pω, the inversion is real, and pairs of items follow from single ones."""

    def __init__(self, score: Array, chances: Chances) -> None:
        self._cells = cells = chances.cells
        self.score_chance = np.empty(len(score))
        # `twin` is P(correct, and so is an item of the same difficulty | score).
        self.right, self.twin = np.empty_like(chances.mean), np.empty_like(chances.mean)
        self.reached: Stack = self.right[None]

        def fill(rows: slice) -> None:
            part, index = cells.take(rows)
            # With the rows innermost in memory, products and sums over items are vectorised.
            p, w = (np.asfortranarray(values[index]) for values in (chances.mean, chances.variance))
            inverted = _invert(part, score[rows], p, w)
            self.score_chance[rows], self.right[index], self.twin[index] = inverted

        list(_over_rows(fill, cells, max(_CACHED_CELLS, 32 * cells.size // len(score))))

    def covariance(self, weight: Array, thresholds: Array, basis: Basis) -> Array:
        cells, right, twin = self._cells, self.right, self.twin
        pairs = pair_covariance(cells, right, twin, weight, thresholds, basis)
        return pairs + basis.diagonal(cells.column_sums(right - twin, weight))

    def covariances(
        self, weight: Array, thresholds: Array, function: Array, others: list[Array]
    ) -> list[Matrix]:
        cells, chance, twin = self._cells, self.right, self.twin
        count, left = cells.by_row(weight) * cells.ones, function[1] - function[0]

        def half(own: Array, other: Array) -> Matrix:
            first, *rest = half_pair_sums(
                cells, own * chance, own * twin, count * other, thresholds
            )
            return sum(rest, first)

        def covariance(right: Array) -> Matrix:
            means = cells.matrix(count * left * chance).T @ cells.matrix(right * chance)
            same = sparse.diags_array(cells.column_sums(count * left * right * (chance - twin)))
            return half(left, right) + half(right, left).T - means + same

        return [covariance((other[1] - other[0]) * cells.ones) for other in others]


def _invert(cells: Cells, score: Array, p: Array, w: Array) -> tuple[Array, Array, Array]:
    variance = cells.row_sums(w)
    angles, weights = _frequencies(variance, cells)
    # |Π φ| is at most exp(−variance × (1 − cos)), so on a long test the far roots add nothing.
    near = variance.min() * (1 - np.cos(angles)) < 42
    angles, weights = angles[near], weights[near]
    roots = np.exp(1j * angles)
    offsets = (roots - 1).reshape(-1, *[1] * p.ndim)
    factors = offsets * p.astype(complex)
    factors += 1
    terms = _terms(cells, score, factors, angles, weights)
    score_chance = terms.real.sum(axis=0)
    terms /= score_chance
    # An item's share of φ is pω/(q + pω) = (wω + p²)/|q + pω|², so the rest is real.
    scale = 2 * offsets.real * w
    scale += 1
    np.reciprocal(scale, out=scale)
    powers = np.stack([terms, terms * roots[:, None], terms * roots[:, None] ** 2]).real
    square = p * p
    once = cells.combine(powers[:2], scale)
    twice = cells.combine(powers, np.square(scale, out=scale))
    twin = square * (square * twice[0] + 2 * w * twice[1]) + w * w * twice[2]
    return score_chance, square * once[0] + w * once[1], twin
