"""Refuse what a sandwich cannot measure: an estimate that rests on one cluster.

That cluster's gradient is then zero, and the standard error would be far too small.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.least_squares import flat_directions, null_directions
from glmrasch.design.existence.graphs import linked_sets
from glmrasch.design.problem import Problem
from glmrasch.errors import RaschError, quoted
from glmrasch.estimators.sandwich import Persons


def require_several_clusters(problem: Problem, marginal: bool) -> None:
    persons, survey = problem.sampled, problem.survey
    if survey is None or survey.clusters is None or persons is None or not len(problem.kept_rows):
        return
    cluster = np.asarray(persons.cluster)
    if not np.ptp(cluster):
        raise RaschError(
            "Everyone in the fit is in one cluster, and standard errors need two or more."
        )
    if persons.counts.cells.complete and not problem.reads_persons:
        return
    unknown = partial(_unidentified, problem, persons, marginal)
    with_all, pending = unknown(np.arange(len(cluster))), [np.unique(cluster)]
    # By halves: where the rest can do without many clusters, it can do without each.
    while pending:
        for some in np.array_split(pending.pop(), 2):
            if unknown(np.flatnonzero(~np.isin(cluster, some))) <= with_all:
                continue
            if len(some) == 1:
                label = survey.clusters.iloc[problem.kept_rows[cluster == some[0]][0]]
                raise RaschError(
                    f"An estimate rests on a single cluster, {quoted(label)}, so it has no "
                    "clustered standard error. Only that cluster has some item, link between "
                    "items, or level of a covariate. Merge that level or leave it out."
                )
            pending.append(some)


def _unidentified(problem: Problem, persons: Persons, marginal: bool, chosen: Array) -> int:
    """The number of directions that some of the persons in the fit say nothing about."""
    cells, count = persons.counts.cells.take(chosen)[0], 0
    if len(problem.map.constraints.free):
        answered = cells.column_sums(cells.answered)[cells.steps.column_of] > 0
        linked = linked_sets(cells)[cells.steps.column_of][answered]
        model = replace(problem.map, basis=problem.map.basis.of_rows(np.flatnonzero(answered)))
        count += flat_directions(model, None if marginal else linked).shape[1]
    if problem.regression:
        count += null_directions(problem.regression.regressors[problem.kept_rows[chosen]]).shape[1]
    if (spread := problem.spread) is not None:
        count -= len(np.unique(spread[np.asarray(persons.group_of)[chosen]]))
    return count
