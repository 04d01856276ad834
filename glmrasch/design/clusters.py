"""Refuse what a sandwich cannot measure: an estimate that rests on one cluster.

That cluster's gradient is then zero, and the standard error would be far too small.
"""

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import indicator
from glmrasch.design.problem import Problem
from glmrasch.errors import RaschError, listed


def require_several_clusters(problem: Problem) -> None:
    persons, items = problem.sampled, problem.items
    if persons is None or persons.cluster is None or not len(persons.cluster):
        return
    if not np.ptp(persons.cluster):
        raise RaschError("Everyone in the fit is in one cluster, and errors need two or more.")
    rows, columns = persons.counts.cells.coordinates()
    virtual = np.flatnonzero(problem.screened.kept_items)[columns]
    alone: list[str] = []
    for sets in items.movable():
        lone = _in_one_cluster(sets[virtual] + 1, persons.cluster[rows])[1:]
        alone += [*items.items[np.unique(items.item_of[np.isin(sets, np.flatnonzero(lone))])]]
    if (spread := problem.spread) is not None and persons.group_of is not None:
        lone = _in_one_cluster(spread[persons.group_of], persons.cluster)
        alone += [problem.sd_names[at] for at in np.flatnonzero(lone)]
    if problem.regression:
        regressors = problem.regression.regressors[problem.kept_rows]
        sums = indicator(persons.cluster).T @ regressors
        explained = (sums @ np.linalg.pinv(regressors.T @ regressors) * sums).sum(axis=1)
        if (explained > np.maximum(np.bincount(persons.cluster), 1) * (1 - 1e-7)).any():
            alone.append(problem.regression.formula.terms.text)
    if alone:
        raise RaschError(
            f"An estimate for {listed(dict.fromkeys(alone))} rests on a single cluster, so it has "
            "no clustered standard error. Merge or leave out what only one cluster has."
        )


def _in_one_cluster(number: Array, cluster: Array) -> Array:
    """By number, whether it occurs in exactly one cluster."""
    some = np.zeros(number.max() + 1, dtype=cluster.dtype)
    some[number] = cluster
    return (np.bincount(number) > 0) & (np.bincount(number, cluster != some[number]) == 0)
