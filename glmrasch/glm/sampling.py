"""Sampling weights and clusters in the forms.

The items' covariance is the estimators' sandwich. A weight says nothing of how well a person was
measured, so an ability keeps the information of its own answers, and adds the items' error.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import unflatten
from glmrasch.data.counts import Counts, Grouping
from glmrasch.design.problem import Problem
from glmrasch.estimators import pmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.given_score import given_score
from glmrasch.estimators.sandwich import Persons, robust
from glmrasch.glm.selection import merged_cells


def weighted_table(persons: Counts, grouping: Grouping, weight: Array) -> Counts:
    """Model (3)'s counts, as sums of weights."""
    own, cells, target = persons.cells, grouping.groups.cells, merged_cells(persons, grouping)
    of_answer = np.repeat(weight, own.lengths)
    # Every sum runs in the persons' order, so that an empty category's difference is exactly 0.
    sums = (np.bincount(target, of_answer * own.flat(step)) for step in persons.reached)
    reached = [unflatten(cells, each) for each in sums]
    return Counts.of_groups(cells, reached, np.bincount(grouping.group_of, weight))


def item_covariance(problem: Problem, method: str, naive: Array, coefficients: Array) -> Array:
    """From the inverse information: the sandwich wherever the method or the sample needs one."""
    basis, persons, groups = problem.map.basis, problem.sampled, problem.groups
    if method == "pmle":
        return pmle.clustered(naive, persons or Persons(problem.kept_counts()), basis, coefficients)
    if persons is None:
        return naive
    chances = solve_abilities(groups.cells, groups.score, basis.apply(coefficients)).chances
    expected = given_score(groups.score, chances).reached if method == "cmle" else chances.reached
    return robust(naive, persons, groups.cells, expected, basis)


def with_abilities(cov: Array, slopes: Array, own: Array) -> Array:
    """The covariance of some abilities and the items, from that of the items.

    The abilities have the covariance `own` given the items, and move with them by `slopes`.
    """
    cross = slopes @ cov
    return np.block([[own + cross @ slopes.T, cross], [cross.T, cov]])
