"""Conditional maximum likelihood, with no elementary symmetric functions.

The likelihood given the score is the joint likelihood at *any* ability, divided by P(score) at
that ability. Near the group's own ability the score is close to the mode of its Poisson-binomial
distribution, so nothing overflows. P(score) and P(item correct | score) are then Fourier
inversions of φ(ω) = Π (q_j + p_j ω) over N roots of unity, exact but for the chance of a score
N away from the observed one.
"""

from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import Cells, blocks
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import Chances
from glmrasch.estimators.jmle import JointPoint, Profile, log_odds
from glmrasch.estimators.newton import Fit, Point, covariance, maximise
from glmrasch.estimators.pairs import pair_covariance
from glmrasch.linear import ParameterMap

_CACHED_VALUES = 1 << 15


@dataclass(frozen=True, eq=False)
class Conditional:
    score_chance: Array  # by row: P(score) at the ability used
    right: Array  # cell values: P(correct | score)
    twin: Array  # cell values: P(correct, and so is an item of the same difficulty | score)


def condition(cells: Cells, score: Array, chances: Chances) -> Conditional:
    """Probabilities given each row's score, from `chances` at abilities that suit the scores."""
    count = int(min(8 * np.sqrt(chances.information.max()) + 9, cells.lengths.max() + 1)) | 1
    # An odd count avoids ω = −1, where q + pω can vanish. Conjugate roots pair up.
    angles = 2 * np.pi / count * np.arange(count // 2 + 1)
    roots, multiplicity = np.exp(1j * angles), np.where(angles > 0, 2, 1) / count
    offsets = (roots - 1).reshape(-1, *[1] * chances.right.ndim)
    score_chance = np.empty(len(score))
    right, twin = np.empty_like(chances.right), np.empty_like(chances.right)
    for rows in blocks(cells, _CACHED_VALUES // len(roots)):
        part, index = cells.take(rows)
        p, w = chances.right[index], chances.variance[index]
        factors = offsets * p
        factors += 1
        terms = part.row_products(factors) * np.exp(-1j * np.outer(angles, score[rows]))
        terms *= multiplicity[:, None]
        score_chance[rows] = terms.real.sum(axis=0)
        terms /= score_chance[rows]
        # An item's share of φ is pω/(q + pω) = (wω + p²)/|q + pω|², so the rest is real.
        scale = 2 * offsets.real * w
        scale += 1
        np.reciprocal(scale, out=scale)
        powers = np.stack([terms, terms * roots[:, None], terms * roots[:, None] ** 2]).real
        square = p * p
        sums = part.combine(powers[:2], scale)
        right[index] = square * sums[0] + w * sums[1]
        sums = part.combine(powers, np.square(scale, out=scale))
        twin[index] = square * (square * sums[0] + 2 * w * sums[1]) + w * w * sums[2]
    return Conditional(score_chance, right, twin)


class ConditionalPoint(Point):
    def __init__(self, joint: JointPoint) -> None:
        self.joint, groups = joint, joint.groups
        self.given = condition(groups.cells, groups.score, joint.chances)
        expected = groups.cells.column_sums(self.given.right, groups.size)
        self.gradient = joint.basis.pull(expected - groups.totals)

    @property
    def llf(self) -> float:
        scores = self.joint.groups.size @ np.log(self.given.score_chance)
        return self.joint.llf_at_chances - float(scores)

    def information(self) -> Array:
        """The covariance of the item totals given the scores."""
        joint, right, twin = self.joint, self.given.right, self.given.twin
        cells, size = joint.groups.cells, joint.groups.size
        pairs = pair_covariance(cells, right, twin, size, joint.difficulty, joint.basis)
        return pairs + joint.basis.diagonal(cells.column_sums(right - twin, size))


def fit(groups: ScoreGroups, model: ParameterMap) -> Fit:
    profile = Profile(groups, model.basis)
    start = model.nearest(1.1 * log_odds(groups))
    best = maximise(lambda coefficients: ConditionalPoint(profile(coefficients)), model, start)
    point = best.point
    cov = covariance(point.information(), model)
    return Fit(best.coefficients, cov, point.llf, best.steps, point.joint.ability)
