"""Existence of CMLE and PMLE for ordered categories, where it does not follow from that of JMLE.

Along a change d of the thresholds, the conditional likelihood never falls exactly when every
observed pattern is a cheapest way to make its score, at a cost of d for each step reached. Moving
one point between two items gives one rival, so d is constant on each strong component of the graph
of such swaps, which settles nearly all data. Among the changes that are left, a linear programme
proposes one and dynamic programming finds the rivals that refute it, until one stands or none does.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.least_squares import flat_directions, null_directions
from glmrasch.base.linear import ParameterMap
from glmrasch.base.progress import with_progress
from glmrasch.data.cells import Cells, Rows, blocks, unflatten
from glmrasch.data.counts import Counts, ScoreGroups
from glmrasch.design.existence import graphs
from glmrasch.design.existence.certificate import Attempt, pair_witness, score_witness
from glmrasch.design.existence.screening import Screened
from glmrasch.estimators.kernels.pair_counts import count_outcomes

_TOLERANCE = 1e-7
_MANY = 100  # changes that are left; with more, Newton's method is faster than the programme


@dataclass(frozen=True)
class Likelihood:
    # Takes the data to rows whose patterns it sets against all others with their score.
    rivals: Callable[[Counts], Counts]
    witness: Callable[[ScoreGroups, ParameterMap, Counts], Attempt]


def rivals_by_score(counts: Counts) -> Counts:
    """Those of CMLE."""
    return counts.merge()


def rivals_by_pair(counts: Counts) -> Counts:
    """Those of PMLE: each pair of answers that occurs, as a test of two items."""
    pairs, steps = count_outcomes(counts), counts.cells.steps
    rows = np.tile(np.arange(len(pairs.count)), 2)
    columns, scores = (
        np.append(pairs.first, pairs.second),
        np.append(pairs.first_score, pairs.second_score),
    )
    return Counts.from_coordinates((len(pairs.count), len(steps.top)), rows, columns, scores, steps)


LIKELIHOODS = {
    "conditional": Likelihood(rivals_by_score, score_witness),
    "pairwise": Likelihood(rivals_by_pair, pair_witness),
}


def conditional_direction(
    counts: Counts, screened: Screened, model: ParameterMap, likelihood: Likelihood
) -> tuple[Array | None, Array | None]:
    """Any direction in the parameters along which the likelihood does not get worse.

    Also returns coefficients near the maximum, if those were what showed that there is none.
    """
    attempt: Attempt | None = None

    def find(part: Counts, rows: Rows) -> Array | None:
        nonlocal attempt
        # A group's row does not say which of its answers came from one person.
        persons = part if part.count is None else part.take(np.flatnonzero(part.count == 1))
        strong = graphs.swap_components(persons)
        if not np.ptp(strong):
            return None
        is_sample = not isinstance(rows, slice)
        # Where columns have many answers, a larger sample will join them up at less cost.
        can_wait = is_sample and counts.cells.lengths.sum() > 50 * counts.cells.shape[1]
        if can_wait and model.basis.size > _MANY:
            return strong
        if not (left := flat_directions(model, strong)).size:
            return None
        if can_wait:
            return left
        searches = [left]
        if left.shape[1] > _MANY:
            remaining = screened.remaining
            attempt = attempt or likelihood.witness(screened.groups, model, remaining(counts))
            if attempt.witness is not None:
                return None
            if is_sample:
                return left
            # Look first among the thresholds that Newton's method was still moving.
            change = model.basis.apply(attempt.step)
            is_still = np.abs(change - np.median(change)) <= np.ptp(change) / 20
            merged = np.where(np.isin(strong, strong[is_still]), 0, strong + 1)
            searches.insert(0, flat_directions(model, merged))
        rivals = likelihood.rivals(part)
        for among in searches:
            if among.size and (direction := _unrefuted(rivals, model.moves(among))) is not None:
                return among @ direction
        return None

    is_fixed = not len(model.constraints.free)
    direction = None if is_fixed else graphs.on_samples(counts, screened.remaining, find)
    return direction, attempt.witness if attempt else None


def _unrefuted(table: Counts, moves: Array) -> Array | None:
    cuts, rng = np.zeros((0, moves.shape[1])), np.random.default_rng(0)
    for _ in with_progress(itertools.count(), "Checking that estimates exist", "rounds"):
        if (direction := _allowed(cuts, rng)) is None:
            break
        direction /= np.abs(moves @ direction).max()
        found = [_cuts(table.take(rows), moves, direction) for rows in _pieces(table.cells)]
        if not sum(map(len, found)):
            return direction
        cuts = np.vstack([cuts, *found])
    return None


def _pieces(cells: Cells) -> list[slice]:
    return list(blocks(cells, (1 << 24) // (cells.highest.max(initial=0) + 1)))


def _allowed(cuts: Array, rng: np.random.Generator) -> Array | None:
    """A v ≠ 0 with `cuts @ v ≥ 0`."""
    from scipy.optimize import linprog  # slow to import, and seldom needed

    if (flat := null_directions(cuts)).size:
        return flat @ rng.normal(size=flat.shape[1])
    total = cuts.sum(axis=0)
    rows, bounds = sparse.csr_array(np.vstack([-cuts, total])), np.append(0 * cuts[:, 0], 1)
    best = linprog(-total, A_ub=rows, b_ub=bounds, bounds=(None, None))
    return best.x if best.success and best.fun < -0.5 else None


def _cuts(table: Counts, moves: Array, direction: Array) -> Array:
    """For rows with a cheaper rival under `direction`: the rival's steps less their own."""
    cells, count = table.cells, 1 if table.count is None else table.cells.by_row(table.count)
    cheapest = _cheapest(cells, table.score, moves @ direction)
    gaps = [(cheapest > level) - reached / count for level, reached in enumerate(table.reached)]
    cuts = cells.step_matrix(gaps) @ moves
    saving = cuts @ direction
    worst = np.argsort(saving)[: min((saving < -_TOLERANCE).sum(), 2 * len(direction))]
    return np.where(np.abs(cuts[worst]) < 1e-11, 0, cuts[worst])  # or rounding would count as rank


def _cheapest(cells: Cells, score: Array, change: Array) -> Array:
    """Cell values: for each row, the pattern with its score that costs least."""
    rows, columns = cells.coordinates()
    place = np.arange(len(rows)) - np.repeat(
        np.cumsum(cells.lengths) - cells.lengths, cells.lengths
    )
    # Answers × scores × rows. A row with fewer answers can only add 0.
    costs = np.full((cells.lengths.max(initial=0), cells.steps.most + 1, len(score)), np.inf)
    costs[:, 0] = 0
    costs[place, :, rows] = cells.steps.running_sums(change).T[columns]

    best = np.full((score.max(initial=0) + 1, len(score)), np.inf)  # by the score so far
    best[0], choices = 0, []
    for cost in costs:
        options = np.full((len(cost), *best.shape), np.inf)
        for points, added in enumerate(cost[: len(best)]):
            options[points, points:] = best[: len(best) - points] + added
        best = options.min(axis=0)
        choices.append(options.argmin(axis=0).astype(np.uint8))
    chosen, left = np.zeros((len(costs), len(score)), dtype=np.intp), score
    for at in reversed(range(len(costs))):
        chosen[at] = choices[at][left, np.arange(len(score))]
        left = left - chosen[at]
    return unflatten(cells, chosen[place, rows])
