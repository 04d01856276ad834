"""The distribution of the answers given the score, with no elementary symmetric functions.

It is the same at any ability. Near a group's own ability the score is close to the mode of its
distribution, so nothing overflows. With φ(ω) = Σ p_k ω^k for each item, P(score) and every moment
given the score are Fourier inversions of Π φ(ω) over N roots of unity, exact but for the chance of
a score N away from the observed one. A few abilities, the *centres*, are near enough for all rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import as_real
from glmrasch.data.cells import Cells, DenseCells
from glmrasch.errors import not_converged
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.mixture import Block, Mixture, Piece, split

# In standard deviations of the score at the centre. Rounding errors grow as exp(distance² / 2).
_NEAR, _TOO_FAR = 2.5, 4.0
_FEW_CELLS = 1 << 12  # up to here, one block with all the centres costs less than one for each
_TINY = 1e-100
_NEGLIGIBLE = -40.0  # the log of a term of the inversion


@dataclass(frozen=True, eq=False)
class _Centred:
    block: Block
    centres: Array
    which: Array  # by row: its centre


class _FarFromCentre(Exception):
    pass


class Conditioning:
    """The distribution at any thresholds. It keeps its centres as long as they suit."""

    def __init__(self, score: Array, near: Chances) -> None:
        """`near` is at abilities that suit the scores."""
        self._score, self.near = score, near
        self._blocks = list(_centred(near, _NEAR))

    def at(self, thresholds: Array) -> GivenScore:
        cells, score, distance = self.near.cells, self._score, _NEAR
        while True:
            try:
                limit = _TOO_FAR if distance > 0.01 else np.inf
                return GivenScore(cells, score, thresholds, self._blocks, limit)
            except _FarFromCentre:
                self.near = near_scores(cells, score, thresholds)
                self._blocks, distance = list(_centred(self.near, distance)), distance / 2


def near_scores(cells: Cells, score: Array, thresholds: Array) -> Chances:
    """The chances at abilities that suit the scores, extreme ones too."""
    inner = adjust_extremes(score, cells.highest)
    return solve_abilities(cells, inner, thresholds, tolerance=0.01).chances


def given_score(score: Array, chances: Chances) -> GivenScore:
    """From `chances` at abilities that suit the scores."""
    return Conditioning(score, chances).at(chances.thresholds)


def _centred(near: Chances, distance: float) -> Iterator[_Centred]:
    """The fewest centres such that each row has one within `distance`."""
    cells = near.cells
    # Where there is little information it can grow fast, which the second term allows for.
    radius = distance / np.sqrt(near.information + 2 * cells.steps.most)
    which, left, centres = np.empty(len(radius), np.intp), np.arange(len(radius)), list[float]()
    while len(left):
        centre = (near.ability[left] + radius[left]).min()
        is_far = near.ability[left] - radius[left] > centre
        which[left[~is_far]], left = len(centres), left[is_far]
        centres.append(centre)
    if cells.size <= _FEW_CELLS:
        yield _Centred(Block.of(cells), np.array(centres), which)
        return
    for number, centre in enumerate(centres):
        for block in split(cells, np.flatnonzero(which == number)):
            yield _Centred(block, np.array([centre]), np.zeros(block.cells.shape[0], np.intp))


class GivenScore(Mixture):
    log_symmetric: Array  # by row: the log of the elementary symmetric function of its score

    def __init__(
        self, cells: Cells, score: Array, thresholds: Array, centred: list[_Centred], limit: float
    ) -> None:
        self.log_symmetric, pieces = np.empty(len(score)), []
        for each in centred:
            rows, steps = each.block.rows, each.block.steps
            piece, self.log_symmetric[rows] = _invert(each, score[rows], thresholds[steps], limit)
            pieces.append(piece)
        super().__init__(cells, thresholds, pieces)


def _invert(rows: _Centred, score: Array, thresholds: Array, limit: float) -> tuple[Piece, Array]:
    cells, steps, n_centres = rows.block.cells, rows.block.cells.steps, len(rows.centres)
    own = np.arange(len(score)), rows.which

    def row_sums(values: Array) -> Array:
        """From columns × centres × anything: over each row's columns, at its own centre."""
        sums = rows.block.answered @ values.reshape(len(values), -1)
        return sums if n_centres == 1 else sums.reshape(len(score), n_centres, -1)[own]

    at = Chances(DenseCells((n_centres, cells.shape[1]), None, steps), rows.centres, thresholds)
    mean, variance, log_normaliser = row_sums(
        np.array([at.mean, at.variance, at.log_normaliser]).T
    ).T
    if not np.isfinite(log_normaliser).all():  # the thresholds are hundreds of logits apart
        raise not_converged()
    sd, distance = np.sqrt(variance), np.abs(score - mean)
    if (distance > limit * (sd + 1e-3)).any():
        raise _FarFromCentre
    needed = np.minimum(distance + 9 * (sd + steps.most), np.maximum(score, cells.highest - score))
    angles, shares, powers = _roots(int(needed.max()) + 1, steps.most)

    chance = np.ascontiguousarray(at.by_category.T)
    factors = _polynomials(chance, powers)  # columns × centres × frequencies
    squares = _squared_sizes(factors)
    if squares.min() < _TINY**2:  # φ divides out again, so any tiny value will do
        factors[squares < _TINY**2] = _TINY
        squares = _squared_sizes(factors)
    logs = np.log(squares)
    log_size = row_sums(logs) / 2
    # The moments leave out one or two items, which may be what makes a term small.
    matters = log_size.max(axis=0) - logs.min() > _NEGLIGIBLE
    kept = np.s_[..., : np.flatnonzero(matters)[-1] + 1]
    factors = np.ascontiguousarray(factors[kept])

    phase = row_sums(np.arctan2(factors.imag.copy(), factors.real.copy()))
    phase -= score[:, None] * angles[kept]
    terms = _from_polar(np.exp(np.maximum(log_size[kept], -600)) * shares[kept], phase)
    score_chance = terms.real.sum(axis=1)
    weights = terms * (1 / score_chance)[:, None]
    if n_centres > 1:
        weights, terms = np.zeros((len(score), n_centres, terms.shape[1]), complex), weights
        weights[own] = terms

    reaching = steps.for_steps(chance) * steps.reaching[:, None]
    curves = _polynomials(reaching, powers[kept])
    np.conjugate(factors, out=factors)  # over its squared size, this is faster than a division
    factors *= 1 / squares[kept]
    curves *= steps.for_steps(factors)
    piece = Piece(rows.block, weights.reshape(len(score), -1), curves.reshape(steps.size, -1))
    return piece, np.log(score_chance) + log_normaliser - score * rows.centres[rows.which]


def _squared_sizes(values: Array) -> Array:
    parts = np.square(as_real(values))
    return parts[..., ::2] + parts[..., 1::2]


def _polynomials(coefficients: Array, powers: Array) -> Array:
    """Real coefficients, on the last axis, at the `powers` of each frequency."""
    values = coefficients.reshape(-1, len(powers)) @ as_real(powers)
    return values.view(complex).reshape(*coefficients.shape[:-1], -1)


def _from_polar(size: Array, phase: Array) -> Array:
    """By the tangent of half the angle, which takes a fraction of the time of a sine and cosine."""
    tangent = np.tan(phase / 2)
    square = tangent * tangent
    size = size / (1 + square)
    values = np.empty(size.shape, complex)
    values.real, values.imag = size * (1 - square), 2 * size * tangent
    return values


@lru_cache(maxsize=64)
def _roots(count: int, most: int) -> tuple[Array, Array, Array]:
    """Half the roots of unity, since conjugates pair up: their angles, shares and powers."""
    # φ vanishes at −1 for two equal chances, and at a cube root for three. At a root of prime order
    # above the number of categories, no such chances make it vanish.
    count = count | 1 if most == 1 else _prime_from(max(count, most + 2))
    angles = 2 * np.pi / count * np.arange(count // 2 + 1)
    powers = np.exp(1j * np.outer(np.arange(most + 1), angles))
    return angles, np.where(angles > 0, 2, 1) / count, powers


@cache
def _prime_from(number: int) -> int:
    is_prime = all(number % factor for factor in range(2, int(number**0.5) + 1))
    return number if is_prime else _prime_from(number + 1)
