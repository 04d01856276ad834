"""The sandwich covariance: naive @ Σ gg' @ naive, where g is a cluster's weighted gradient.

It holds where the inverse information does not: under sampling weights, where persons come in
clusters, and for the pairs of PMLE. There is no small-sample factor.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import indicator, scale_rows, side_by_side, to_dense
from glmrasch.base.progress import with_progress
from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import Cells, DenseCells, Stack
from glmrasch.data.counts import Counts

# From the positions of some persons to their gradients, one in each row.
Gradients = Callable[[Array], Matrix]


@dataclass(frozen=True, eq=False)
class Persons:
    """The persons in a fit, one by one."""

    counts: Counts
    group_of: Array | None = None  # their score groups
    weight: Array | None = None
    cluster: Array | None = None  # without clusters, each person is one

    @property
    def is_plain(self) -> bool:
        return self.weight is None and self.cluster is None


def sandwich(naive: Array, meat: Array) -> Array:
    cov = naive @ meat @ naive
    return (cov + cov.T) / 2


def outer_products(
    persons: Persons, gradients: Gradients, at_once: int = 1 << 20, cost: Array | None = None
) -> Array:
    """Σ gg' over the clusters, taking persons who `cost` about `at_once` at a time.

    By default a person costs their cell values.
    """
    cells, cluster = persons.counts.cells, persons.cluster
    # Without clusters to keep together, a piece has few items if its persons share a booklet.
    order = np.argsort(cells.answered_sets if cluster is None else cluster, kind="stable")

    def summed(rows: Array) -> tuple[Array, Array, Array]:
        """The products within a piece, and its first and last clusters, which may run on."""
        found = gradients(rows)
        if persons.weight is not None:
            found = scale_rows(found, persons.weight[rows])
        gram = Basis(found.shape[1]).gram
        if cluster is None:
            return gram(found), rows[:0], np.empty((0, found.shape[1]))
        labels, local = np.unique(cluster[rows], return_inverse=True)
        sums, ends = indicator(local).T.tocsr() @ found, np.unique([0, len(labels) - 1])
        return gram(sums[1:-1]), labels[ends], to_dense(sums[ends])

    if cost is None:
        cost = (
            np.full(len(order), cells.shape[1]) if isinstance(cells, DenseCells) else cells.lengths
        )
    pieces = np.split(order, np.flatnonzero(np.diff(np.cumsum(cost[order]) // max(at_once, 1))) + 1)
    total, labels, ends = np.zeros(()), [], []
    for inner, *edge in with_progress(map_ahead(summed, pieces), "Standard errors", "blocks"):
        total = total + inner
        labels.append(edge[0])
        ends.append(edge[1])
    joined = indicator(np.unique(np.concatenate(labels), return_inverse=True)[1]).T @ np.vstack(
        ends
    )
    return total + joined.T @ joined


def robust(
    naive: Array,
    persons: Persons | None,
    cells: Cells,
    expected: Stack,
    basis: Basis,
    others: Matrix | None = None,
) -> Array:
    """The covariance under any weights and clusters, for a likelihood of score groups.

    A person's gradient in the thresholds is what their group is `expected` to reach, less what
    they did. `others` holds each group's gradient in any further parameters.
    """
    if persons is None or persons.group_of is None:
        return naive
    counts, group_of = persons.counts, persons.group_of

    def gradients(rows: Array) -> Matrix:
        own, index = counts.take(rows), cells.take(group_of[rows])[1]
        gaps = [mean[index] - reached for mean, reached in zip(expected, own.reached, strict=True)]
        found = basis.pull(own.cells.step_matrix(gaps))
        return found if others is None else side_by_side([found, others[group_of[rows]]])

    return sandwich(naive, outer_products(persons, gradients, (1 << 20) // cells.steps.most))
