"""Conditional maximum likelihood.

The likelihood given the score is the joint likelihood at *any* ability, divided by P(score) at
that ability. Its gradient is the expected totals given the scores, less the observed ones, and
its information is their covariance given the scores.
"""

from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.jmle import JointPoint, Profile, correction_factor, first_guess
from glmrasch.estimators.kernels.given_score import given_score
from glmrasch.estimators.newton import Fit, Point, covariance, maximise


class ConditionalPoint(Point):
    def __init__(self, joint: JointPoint) -> None:
        self.joint, groups = joint, joint.groups
        self.given = given_score(groups.score, joint.chances)
        expected = groups.cells.step_sums(self.given.reached, groups.weight)
        self.gradient = joint.basis.pull(expected - groups.totals)

    @cached_property
    def llf(self) -> float:
        scores = self.joint.groups.weight @ np.log(self.given.score_chance)
        return self.joint.llf_at_chances - float(scores)

    def information(self) -> Array:
        joint = self.joint
        return self.given.covariance(joint.groups.weight, joint.thresholds, joint.basis)


def fit(groups: ScoreGroups, model: ParameterMap) -> Fit:
    profile = Profile(groups, model.basis)
    # Bias-corrected JMLE is close, and costs less than one conditional step.
    joint = maximise(profile, model, first_guess(groups, model), converged=0.05)
    start = model.nearest(correction_factor(groups) * joint.point.thresholds)
    best = maximise(lambda coefficients: ConditionalPoint(profile(coefficients)), model, start)
    point = best.point
    cov = covariance(point.information(), model)
    return Fit(best.coefficients, cov, point.llf, best.steps, point.joint.ability)
