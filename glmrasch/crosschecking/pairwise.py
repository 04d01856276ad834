"""Pairwise estimators other than maximum likelihood on the plain table of wins."""

import numpy as np
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.errors import ConvergenceError
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.pair_counts import count_wins
from glmrasch.estimators.pmle import fit_contests


def wins(baseline: Baseline, kept: Array) -> Array:
    """How often item i was passed and item j failed."""
    table = count_wins(baseline.data.counts.keep_columns(kept))
    return table.toarray() if sparse.issparse(table) else table


def smoothed(baseline: Baseline) -> CentredSolution:
    """A constant, which shrinks with the size of the data, is added to every count of wins."""
    n_items, n_persons = len(baseline.data.items), baseline.answering.groups.weight.sum()
    constant = min(1.0, 0.548 * n_items ** (-0.2 * np.log10(n_persons)))
    kept = np.ones(n_items, dtype=bool)
    pairs = Contests.of_wins(wins(baseline, kept) + constant * (1 - np.eye(n_items)))
    model = ParameterMap(Basis(n_items, None), Constraints.summing_to_zero(np.ones(n_items)))
    return CentredSolution.centred(kept, fit_contests(pairs, model).coefficients)


def minimum_chi_square(baseline: Baseline) -> CentredSolution:
    """Fischer's MINCHI: the minimum of Σ n_ij² / (n_ij + n_ji) · exp(β_i − β_j)."""
    exact = baseline.result("pmle")
    kept = exact.problem.screened.kept_items
    table = wins(baseline, kept)
    weights, difficulty = table**2 / np.maximum(table + table.T, 1), exact.params.to_numpy()
    for _ in range(5000):
        odds = np.exp(difficulty)
        step = np.log(odds @ weights / (weights @ (1 / odds))) / 2 - difficulty
        difficulty = difficulty + 0.8 * step  # a whole step swings for ever between two items
        if np.abs(step).max() < 1e-8:
            return CentredSolution.centred(kept, difficulty)
    raise ConvergenceError("The minimum chi-square fit did not converge.")


def mean_log_ratios(baseline: Baseline) -> CentredSolution | None:
    """Choppin's row means of log ratios, from the cube of the table."""
    kept = baseline.screened.kept_items
    cube = np.linalg.matrix_power(wins(baseline, kept), 3)
    np.fill_diagonal(cube, 1)
    return CentredSolution.centred(kept, np.log(cube.T / cube).mean(axis=1)) if cube.all() else None
