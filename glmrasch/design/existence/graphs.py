"""Whether finite estimates exist, decided from a graph before anything is fitted.

The nodes are the thresholds. There is an edge i → j when i is the last that someone reached on one
item, and j the first that they did not reach on any: with two categories, they passed i and failed
j. The joint likelihood never falls along a change d of the thresholds with d_i ≤ d_j on every edge,
so estimates exist only if the model allows no such change. With every threshold free that is strong
connection (Fischer, 1981).

Sparse data go through a node for each person, i → person → j. Thresholds always come first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal, TypeVar

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.least_squares import flat_directions
from glmrasch.base.linear import ParameterMap
from glmrasch.base.matrices import indicator
from glmrasch.data.cells import Cells, DenseCells, Rows, blocks
from glmrasch.data.counts import Counts, ScoreGroups

Found = TypeVar("Found")
# Takes rows to their answers on the items and steps that screening has left.
Remaining = Callable[[Counts], Counts]


@dataclass(frozen=True)
class Obstacle:
    """Sets of items with no link between them, or one set that lies beyond all the others."""

    kind: Literal["disconnected", "easier", "harder"]
    sets: list[Array]


def on_samples(
    counts: Counts, remaining: Remaining, find: Callable[[Counts, Rows], Found | None]
) -> Found | None:
    """Run `find` on growing samples. More rows only add edges, so finding nothing is final."""
    n_rows, size = counts.cells.shape[0], 256
    while 2 * size < n_rows:
        # Golden-ratio spacing cannot fall in step with booklets that are dealt in turn.
        rows = np.sort((np.arange(size) * 0.6180339887 % 1 * n_rows).astype(np.intp))
        if find(remaining(counts.take(rows)), rows) is None:
            return None
        size *= 8
    return find(remaining(counts), slice(None))


def _sides(counts: Counts) -> tuple[Matrix, Matrix]:
    """Rows × thresholds: who answered just above each, and who just below."""
    by_category = counts.by_category
    if counts.count is not None:
        by_category = [answers > 0 for answers in by_category]
    return counts.cells.step_matrix(by_category[1:]), counts.cells.step_matrix(by_category[:-1])


def _through_rows(into: Matrix, out_of: Matrix) -> Matrix:
    entering, leaving = (sparse.csr_array(side, copy=True) for side in (into, out_of))
    graph = sparse.block_array([[None, entering.T], [leaving, None]], format="csr")
    graph.eliminate_zeros()
    return graph


def _edges(counts: Counts) -> Matrix:
    """The graph on the thresholds alone."""
    pieces = list(blocks(counts.cells, (1 << 22) // counts.cells.steps.most))
    sides = map(_sides, map(counts.take, pieces) if len(pieces) > 1 else [counts])
    products = (above.astype(np.float32).T @ below.astype(np.float32) > 0 for above, below in sides)
    return reduce(add, products)


def _graph(counts: Counts) -> Matrix:
    if isinstance(counts.cells, DenseCells):
        return _edges(counts)
    mixed = np.flatnonzero((counts.score > 0) & (counts.score < counts.cells.highest))
    return _through_rows(*_sides(counts.take(mixed)))


def components(graph: Matrix, connection: str) -> Array:
    """A number for each node's "strong" or "weak" component."""
    if isinstance(graph, np.ndarray):
        if _near_the_first(graph) and _near_the_first(graph.T):
            return np.zeros(len(graph), dtype=np.intp)
        graph = sparse.csr_array(graph)
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, connection=connection)[1]


def _near_the_first(edges: Array) -> bool:
    """Nearly always, a few steps lead from the first node to all."""
    reached, steps = edges[0], 0
    while steps < 4 and not reached.all():
        reached, steps = reached | edges[reached].any(axis=0), steps + 1
    return bool(reached.all())


def _joined(graph: Matrix, anchored: Array) -> Matrix:
    """The graph with a cycle through the anchors, which cannot move against each other."""
    nodes = np.flatnonzero(anchored)
    if len(nodes) < 2:
        return graph
    cycle = sparse.csr_array((np.ones(len(nodes), bool), (nodes, np.roll(nodes, 1))), graph.shape)
    return sparse.csr_array(graph) + cycle


def members(labels: Array) -> list[Array]:
    """The positions that have each label."""
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=min)


def graph_obstacle(graph: Matrix, n_items: int) -> Obstacle | None:
    """What keeps the first `n_items` nodes from being strongly connected, if anything."""
    strong = components(graph, "strong")
    if (strong[:n_items] == strong[0]).all():
        return None
    weak = components(graph, "weak")[:n_items]
    if (weak != weak[0]).any():
        return Obstacle("disconnected", members(weak))
    tails, heads = (strong[nodes] for nodes in graph.nonzero())
    between = tails != heads
    ends = [
        Obstacle(kind, [np.flatnonzero(strong[:n_items] == label)])  # type: ignore[arg-type]
        for kind, touched in (("easier", heads), ("harder", tails))
        for label in np.setdiff1d(strong[:n_items], touched[between])
    ]
    return min(ends, key=lambda end: len(end.sets[0]))


def find_obstacle(counts: Counts, remaining: Remaining, anchored: Array) -> Obstacle | None:
    """Fischer's condition on the remaining thresholds, of which some may be `anchored`."""

    def find(part: Counts, _: Rows) -> Obstacle | None:
        return graph_obstacle(_joined(_graph(part), anchored), len(anchored))

    return on_samples(counts, remaining, find)


def holds_together(counts: Counts, remaining: Remaining, left: ScoreGroups, cells: Cells) -> bool:
    """Whether each set that `cells` link is strongly connected.

    Then any identified model has a maximum. Those cells have no row with an extreme score.
    """
    if not ((left.totals > 0) & (left.totals < left.cells.steps.for_steps(left.answered))).all():
        return False
    n_sets = len(np.unique(linked_sets(cells)))

    def find(part: Counts, _: Rows) -> bool | None:
        strong = components(_graph(part), "strong")[: len(left.totals)]
        return len(np.unique(strong)) > n_sets or None

    return not on_samples(counts, remaining, find)


def swap_components(persons: Counts) -> Array:
    """The strong components under the edges that move a point between two different items."""
    steps, edges = persons.cells.steps, _edges(persons)
    crossable = steps.flat(steps.possible[1:] & steps.possible[:-1])

    def is_swap(tail: Array, head: Array) -> Array:
        return (steps.column_of[tail] != steps.column_of[head]) & crossable[tail] & crossable[head]

    if isinstance(edges, np.ndarray):
        return components(edges & is_swap(*np.ogrid[: steps.size, : steps.size]), "strong")
    edges = sparse.coo_array(edges)
    edges.data &= is_swap(edges.row, edges.col)
    edges.eliminate_zeros()
    return components(sparse.csr_array(edges), "strong")


def linked_sets(cells: Cells) -> Array:
    """A number for each item, the same where persons link the items."""
    if not isinstance(cells, DenseCells):
        graph = _through_rows(*[cells.matrix(cells.answered)] * 2)
    elif cells.mask is None:
        return np.zeros(cells.shape[1], dtype=np.intp)
    else:
        graph = cells.ones.T @ cells.ones > 0
    return components(graph, "weak")[: cells.shape[1]]


def identifies(cells: Cells, model: ParameterMap, regressors: Matrix) -> bool:
    """Whether every change of the parameters and slopes moves the log odds of some answer."""
    linked = linked_sets(cells)
    of_row = cells.weighted_lengths(linked) // np.maximum(cells.lengths, 1)
    labels = np.append(linked[cells.steps.column_of], of_row)
    return not flat_directions(model.beside(regressors), labels).size


def graph_direction(graph: Matrix, model: ParameterMap) -> Array | None:
    """A change of the free parameters that falls along no edge. Further nodes move freely."""
    moves, constraints = model.basis.to_sparse(), model.constraints
    n_nodes, size = moves.shape
    if not len(constraints.free):
        return None
    flat = flat_directions(model, components(graph, "weak")[:n_nodes])
    if flat.size:
        return flat[:, 0]
    # Such a change is constant on each strong component, so only the edges between them count.
    strong = components(graph, "strong")
    edges = np.column_stack([strong[nodes] for nodes in graph.nonzero()])
    edges = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0)
    if not len(edges):
        return None
    from scipy.optimize import linprog  # slow to import, and seldom needed

    n_levels = strong.max() + 1
    rises = indicator(edges[:, 1], n_levels) - indicator(edges[:, 0], n_levels)
    rises = sparse.hstack([sparse.csr_array((len(edges), size)), rises], format="csr")
    total_rise, levels = rises.sum(axis=0), indicator(strong[:n_nodes], n_levels)
    equations = sparse.block_array([[moves, -levels], [constraints.rows(), None]])
    best = linprog(
        -total_rise,
        A_ub=sparse.vstack([-rises, sparse.csr_array(total_rise[None])]),
        b_ub=np.append(np.zeros(len(edges)), 1),
        A_eq=equations,
        b_eq=np.zeros(equations.shape[0]),
        bounds=(None, None),
    )
    return best.x[constraints.free] if best.success and best.fun < -0.5 else None


def find_direction(counts: Counts, remaining: Remaining, model: ParameterMap) -> Array | None:
    """A direction in the parameters along which the joint likelihood does not get worse."""
    return on_samples(counts, remaining, lambda part, _: graph_direction(_graph(part), model))


def find_marginal_direction(
    counts: Counts, remaining: Remaining, model: ParameterMap, regressors: Matrix
) -> Array | None:
    """The same for MMLE, where each row's ability moves with its `regressors`."""

    def find(part: Counts, rows: Rows) -> Array | None:
        return graph_direction(_through_rows(*_sides(part)), model.beside(regressors[rows]))

    return on_samples(counts, remaining, find)
