"""Conditional maximum likelihood, with no elementary symmetric functions.

The likelihood given the score is the joint likelihood at *any* ability, divided by P(score) at
that ability. Near the group's own ability the score is close to the mode of its Poisson-binomial
distribution, so nothing overflows. P(score) and P(item correct | score) are then Fourier
inversions of φ(ω) = Π (q_j + p_j ω) over N roots of unity, exact but for the chance of a score
N away from the observed one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import Cells, blocks
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import Chances
from glmrasch.estimators.jmle import JointPoint, Profile, correction_factor, log_odds
from glmrasch.estimators.kernels.item_pairs import pair_covariance
from glmrasch.estimators.newton import Fit, Point, covariance, maximise

_CACHED_CELLS = 1 << 12
_WORTH_THREADS = 1 << 19


@dataclass(frozen=True, eq=False)
class Conditional:
    score_chance: Array  # by row: P(score) at the ability used
    right: Array  # cell values: P(correct | score)
    twin: Array  # cell values: P(correct, and so is an item of the same difficulty | score)


def condition(cells: Cells, score: Array, chances: Chances) -> Conditional:
    """Probabilities given each row's score, from `chances` at abilities that suit the scores."""
    score_chance = np.empty(len(score))
    right, twin = np.empty_like(chances.mean), np.empty_like(chances.mean)

    def fill(rows: slice) -> None:
        part, index = cells.take(rows)
        # With the rows innermost in memory, products and sums over items are vectorised.
        p, w = np.asfortranarray(chances.mean[index]), np.asfortranarray(chances.variance[index])
        score_chance[rows], right[index], twin[index] = _invert(part, score[rows], p, w)

    size = max(_CACHED_CELLS, 32 * cells.size // len(score))
    if cells.size < _WORTH_THREADS:
        list(map(fill, blocks(cells, size)))
    else:
        list(map_ahead(fill, blocks(cells, 4 * size)))
    return Conditional(score_chance, right, twin)


def _frequencies(score_variance: Array, length: int) -> tuple[Array, Array]:
    """The angles of the roots of unity that matter, and the weight of each."""
    # An odd count avoids ω = −1, where q + pω can vanish. Conjugate roots pair up.
    count = int(min(8 * np.sqrt(score_variance.max()) + 9, length + 1)) | 1
    angles = 2 * np.pi / count * np.arange(count // 2 + 1)
    # |φ| is at most exp(−variance × (1 − cos)), so on a long test the far roots add nothing.
    angles = angles[score_variance.min() * (1 - np.cos(angles)) < 42]
    return angles, np.where(angles > 0, 2, 1) / count


def _invert(cells: Cells, score: Array, p: Array, w: Array) -> tuple[Array, Array, Array]:
    angles, weights = _frequencies(cells.row_sums(w), cells.lengths.max())
    roots = np.exp(1j * angles)
    offsets = (roots - 1).reshape(-1, *[1] * p.ndim)
    factors = offsets * p.astype(complex)
    factors += 1
    phases = weights[:, None] * np.exp(
        -1j * np.outer(angles, np.arange(score.min(), score.max() + 1))
    )
    terms = cells.row_products(factors) * phases[:, score - score.min()]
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


class ConditionalPoint(Point):
    def __init__(self, joint: JointPoint) -> None:
        self.joint, groups = joint, joint.groups
        self.given = condition(groups.cells, groups.score, joint.chances)
        expected = groups.cells.column_sums(self.given.right, groups.weight)
        self.gradient = joint.basis.pull(expected - groups.totals)

    @cached_property
    def llf(self) -> float:
        scores = self.joint.groups.weight @ np.log(self.given.score_chance)
        return self.joint.llf_at_chances - float(scores)

    def information(self) -> Array:
        """The covariance of the item totals given the scores."""
        joint, right, twin = self.joint, self.given.right, self.given.twin
        cells, size = joint.groups.cells, joint.groups.weight
        pairs = pair_covariance(cells, right, twin, size, joint.difficulty, joint.basis)
        return pairs + joint.basis.diagonal(cells.column_sums(right - twin, size))


def fit(groups: ScoreGroups, model: ParameterMap) -> Fit:
    profile = Profile(groups, model.basis)
    # Bias-corrected JMLE is close, and costs less than one conditional step.
    joint = maximise(profile, model, model.nearest(1.15 * log_odds(groups)), converged=0.05)
    start = model.nearest(correction_factor(groups) * joint.point.difficulty)
    best = maximise(lambda coefficients: ConditionalPoint(profile(coefficients)), model, start)
    point = best.point
    cov = covariance(point.information(), model)
    return Fit(best.coefficients, cov, point.llf, best.steps, point.joint.ability)
