"""Draws of the likelihood ratio of two nested models, under the smaller and given the scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import to_dense
from glmrasch.data.cells import distinct, from_coordinates, unflatten
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.design.problem import Problem
from glmrasch.diagnostics.comparisons.nested_moments import Model, joint_columns
from glmrasch.diagnostics.nulls.simulated_ratio import PARAMETERS, Answers, kept_totals
from glmrasch.diagnostics.ridge import Refit
from glmrasch.models.results import Results


def null_ratios(result: Results, smaller: Model, larger: Model, df: int) -> Iterator[float]:
    """The draws keep each total for which the smaller model has a parameter of its own.

    The models describe every answer in the smaller one's `result`.
    """
    PARAMETERS.check(larger.design.shape[1])
    problem, models = result.problem, (smaller, larger)
    counts = problem.kept_counts()
    column, first, steps, lowest = joint_columns(smaller, larger)
    shape, virtual = (counts.cells.shape[0], len(first)), smaller.column_of[first]
    cells, order, _ = from_coordinates(shape, counts.cells.coordinates()[0], column, steps)
    points = unflatten(cells, counts.cells.flat(counts.points)[order])
    population = result.fit.population  # the refits start with its mean at 0
    centre = np.mean(problem.regressors @ population.slopes) if population else 0
    rows = [model.steps_of(first, steps, lowest) for model in models]
    thresholds = problem.map.basis.apply(result.fit.coefficients) - centre
    thresholds = thresholds[(np.cumsum(problem.screened.kept_steps) - 1)[rows[0]]]
    answers = Answers.of(Counts(cells, points, counts.count), thresholds)

    # The scores settle a latent regression. So both refits have every regressor, and those that
    # the larger model adds are drawn as the chi-square that they give.
    regressions = [each.problem.regression for each in models if each.problem.regression]
    regressors = [x for each in regressions for x in to_dense(each.regressors[problem.kept_rows]).T]
    added = max(larger.problem.regressors.shape[1] - problem.regressors.shape[1], 0)
    grouping, rng = answers.counts.group(regressors), np.random.default_rng(1)
    by_group = None
    if result.fitted_by.marginal:
        constant = np.ones(len(grouping.group_of))
        by_group = np.column_stack([constant, *regressors])[grouping.example]
    few, many = (
        Refit(model.design[own], thresholds, df, by_group)
        for model, own in zip(models, rows, strict=True)
    )
    for draw in answers.draws(_kept_totals(problem, virtual, steps)):
        groups = replace(grouping.groups, totals=draw.totals.astype(float))
        yield 2 * (many.llf(groups) - few.llf(groups)) + np.sum(rng.normal(size=added) ** 2)


def _kept_totals(problem: Problem, virtual: Array, steps: Steps) -> Array:
    label, sets = distinct(problem.items.movable())[0][virtual], problem.thresholds.sets
    if sets is None or sets.anchored.any():
        return label[steps.column_of]
    return kept_totals(steps, label, sets.set_of[virtual])
