"""The likelihood-ratio test of one model within another."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.base.least_squares import null_directions
from glmrasch.base.matrices import averaging
from glmrasch.data.cells import distinct, from_coordinates
from glmrasch.design.existence.graphs import linked_sets
from glmrasch.design.existence.screening import screen
from glmrasch.design.problem import Problem
from glmrasch.diagnostics.comparisons.nested_draws import null_ratios
from glmrasch.diagnostics.comparisons.nested_moments import Model, joint_columns, nested_moments
from glmrasch.diagnostics.design_check import require_simple_sample, testable
from glmrasch.diagnostics.nulls.simulated_ratio import simulated
from glmrasch.errors import RaschError
from glmrasch.models.estimators import CMLE
from glmrasch.models.results import Results, as_result


def lr_test(smaller: Results, larger: Results) -> ChiSquareTest:
    """Test a model against a larger one that contains it, by their likelihood ratio.

    The models may differ in their formulas, anchors or `steps`, as the rating-scale and
    partial-credit models do. Joint and pairwise likelihood ratios are not chi-square, so JMLE and
    PMLE results are fitted again by CMLE.

    A parameter with an infinite estimate still counts as a degree of freedom, unless it affects
    only answers that the smaller model also sets aside.

    Parameters
    ----------
    smaller, larger : Results
        Fits to the same data by the same method, without weights, clusters or `variance`.

    Returns
    -------
    ChiSquareTest
        With `statistic`, `df` and `pvalue`. The p-value is corrected for parameters that rest on
        few answers; on sparse data, by seeded simulation.

    Examples
    --------
    >>> data = gr.datasets.load("verbal_aggression")
    >>> lltm = gr.Rasch(data, difficulty="btype + situ + mode").fit("cmle")
    >>> gr.lr_test(lltm, gr.Rasch(data).fit("cmle")).df
    19
    """
    kind, other = (as_result(result).fitted_by.likelihood for result in (smaller, larger))
    if kind != other:
        raise RaschError(
            f"A {kind} and a {other} likelihood cannot be compared. Fit both models by one method."
        )
    if not _same_data(smaller.problem, larger.problem):
        raise RaschError("The two models were fitted to different data, so they are not nested.")
    for result in (smaller, larger):
        require_simple_sample(result, "A likelihood-ratio test")
        if result.problem.spreads:
            raise RaschError(
                "The likelihood-ratio test does not cover variance=. Use wald_test, or for the SDs "
                "population_estimates.wald_test."
            )
    if not larger.fitted_by.marginal:
        testable(larger, "A likelihood-ratio test")
    name = f"Likelihood-ratio test ({kind})"
    if not smaller.fitted_by.has_ratio_test:
        if kind == "joint":
            _require_same_anchors(smaller, larger)
        name = f"Likelihood-ratio test (conditional refits of {smaller.method.upper()} results)"
        smaller, larger = smaller.model.estimate(CMLE), larger.model.estimate(CMLE)

    problems, rows = (smaller.problem, larger.problem), smaller.problem.kept_rows
    alike, first = distinct([problem.grouping.group_of[rows] for problem in problems])
    size = smaller.problem.items.counts.count
    rows, count = rows[first], np.bincount(alike, None if size is None else size[rows])
    person, kept = _kept_answers(smaller.problem, rows)
    null, other_model = (_model(problem, rows, kept) for problem in problems)

    few, many, together = _ranks(null, other_model, rows, person[kept], kind == "marginal")
    if together == few == many:
        raise RaschError("On these data the two models are the same, so there is nothing to test.")
    if together == few:
        raise RaschError("The first model contains the second. Give the smaller model first.")
    if together > many:
        raise RaschError("The models are not nested: each can fit something that the other cannot.")
    moments = nested_moments(smaller, rows, count, null, other_model, many - few)
    test = ChiSquareTest(name, max(2 * (larger.llf - smaller.llf), 0.0), many - few, moments)
    if moments:
        return test
    rows = smaller.problem.kept_rows
    kept = _kept_answers(smaller.problem, rows)[1]
    null, other_model = (_model(problem, rows, kept) for problem in problems)
    return simulated(test, null_ratios(smaller, null, other_model, test.df))


def _kept_answers(problem: Problem, rows: Array) -> tuple[Array, Array]:
    """For each answer of some rows: its row among them, and whether its item is in the fit."""
    person, columns = problem.items.counts.cells.take(rows)[0].coordinates()
    return person, problem.screened.kept_items[columns]


def _same_data(one: Problem, other: Problem) -> bool:
    def content(problem: Problem) -> list[Array]:
        counts = problem.data.counts
        answers = counts.cells.flat(counts.points)
        return [*counts.cells.coordinates(), answers, counts.score, counts.cells.steps.top]

    return one.data is other.data or (
        one.data.items.equals(other.data.items)
        and all(map(np.array_equal, content(one), content(other)))
    )


def _require_same_anchors(smaller: Results, larger: Results) -> None:
    def fixed(result: Results) -> Array:
        origin = result.problem.items.origin
        values = np.full((origin.anchors.size, result.problem.items.data_steps.most + 1), np.nan)
        values[:, 0] = origin.anchors
        if origin.thresholds is not None:
            values[:, 1 : len(origin.thresholds) + 1] = origin.thresholds.T
        return values

    anchors = fixed(smaller), fixed(larger)
    binding = max(np.count_nonzero(~np.isnan(values)) for values in anchors) > 1
    if binding and not np.array_equal(*anchors, equal_nan=True):
        raise RaschError(
            "JMLE stretches the scale, so a test would reject sound anchors that came from it. "
            "To test anchors, take them from CMLE or MMLE and fit both models by that method."
        )


def _model(problem: Problem, rows: Array, kept: Array) -> Model:
    """The model of some persons' `kept` answers, with nothing set aside."""
    items, everything = problem.items, np.ones(len(problem.items.item_of), dtype=bool)
    difficulties = items.parameter_map(everything, items.person_directions[..., :0])
    whole = screen(problem.grouping.groups, [], keep_extreme_persons=True)
    model = replace(problem.thresholds, screened=whole, difficulties=difficulties).map
    offset = model.basis.apply(model.constraints.offset)
    columns = items.counts.cells.take(rows)[0].coordinates()[1][kept]
    return Model(problem, sparse.csr_array(model.to_sparse()), offset, columns)


def _ranks(
    smaller: Model, larger: Model, rows: Array, person: Array, marginal: bool
) -> tuple[int, int, int]:
    """The dimensions of the two models and of their union, on the answers in the smaller fit.

    A change of the parameters has no effect if it moves all the thresholds in a set of linked items
    alike and, under MMLE, their persons' means with them. So no row is needed for each answer.
    """
    column, first, steps, lowest = joint_columns(smaller, larger)
    # Between two categories that are in use, only the mean of the thresholds counts.
    starts = steps.flat(steps.possible[:-1])
    mean = averaging(np.cumsum(starts) - 1, starts.sum())
    linked = linked_sets(from_coordinates((len(rows), len(first)), person, column)[0])
    answering, answer = np.unique(person, return_index=True)
    labels = linked[steps.column_of[starts]]
    if marginal:
        labels = np.append(labels, linked[column[answer]])

    def by_run(model: Model, values: Matrix) -> Matrix:
        return mean @ values[model.steps_of(first, steps, lowest)]

    def predictor(model: Model) -> Matrix:
        design, regression = by_run(model, model.design), model.problem.regression
        if not marginal:
            return design
        regressors = regression.regressors[rows] if regression else np.ones((len(rows), 1))
        return sparse.block_diag([design, sparse.csr_array(regressors)[answering]], format="csr")

    def rank(*matrices: Matrix) -> int:
        matrix = sparse.hstack(matrices, format="csr")
        if not matrix.shape[1]:
            return 0
        null = null_directions(matrix, labels)
        return matrix.shape[1] - null.shape[1]

    few, many = predictor(smaller), predictor(larger)
    gap = np.round(by_run(smaller, smaller.offset) - by_run(larger, larger.offset), 9)
    gap = np.pad(gap, (0, len(labels) - len(gap)))
    return rank(few), rank(many), rank(few, many, sparse.csr_array(gap[:, None]))
