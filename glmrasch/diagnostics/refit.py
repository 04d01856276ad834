"""Conditional fits for tests. Given the scores, no ability and no bias of JMLE enters."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.least_squares import null_directions
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.base.matrices import indicator
from glmrasch.data.counts import Counts, Grouping
from glmrasch.data.responses import Responses
from glmrasch.data.steps import Steps
from glmrasch.data.table import ScoreTable
from glmrasch.design.existence.graphs import find_obstacle, linked_sets
from glmrasch.design.existence.patterns import LIKELIHOODS
from glmrasch.design.existence.refusals import require_existence
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.items import FreeItems
from glmrasch.design.origin import make_origin
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import OWN, StepSets
from glmrasch.design.thresholds import ThresholdModel
from glmrasch.diagnostics.ridge import maximise_with_ridge
from glmrasch.errors import ExistenceError, RaschError
from glmrasch.estimators import cmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.jmle import first_guess
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.given_score import GivenScore, given_score
from glmrasch.estimators.newton import Fit, Point, covariance, maximise
from glmrasch.models.estimators import CMLE
from glmrasch.models.results import Results

# It moves a finite estimate by about 1e-6 of its variance. An infinite one stops near 12 logits
# from its start, with a variance near 1e5.
_RIDGE = 1e-6
INFINITE_VARIANCE = 100


@dataclass(frozen=True, eq=False)
class Part:
    """CMLE on a set of items that the data place on one scale."""

    columns: Array  # their positions among all the items
    counts: Counts  # before screening, with every row
    grouping: Grouping
    screened: Screened
    basis: Basis
    coefficients: Array
    llf: float
    find_cov: Callable[[], Array]  # it can cost more than the fit, and few tests need it
    model: ThresholdModel | None = None  # where it is that of a result

    @classmethod
    def of(cls, problem: Problem, fit: Fit) -> Part:
        columns, counts = np.flatnonzero(problem.screened.kept_items), problem.items.counts
        data = columns, counts, problem.grouping, problem.screened, problem.map.basis
        return cls(*data, fit.coefficients, fit.llf, lambda: fit.cov, problem.thresholds)

    @cached_property
    def cov(self) -> Array:
        return self.find_cov()

    @property
    def difficulty(self) -> Array:
        """By step: with ordered categories, the thresholds."""
        return self.basis.apply(self.coefficients)

    @cached_property
    def group_of(self) -> Array:
        """Each row's score group in the fit, or -1 for an extreme score."""
        kept = self.screened.kept_groups
        return np.where(kept, np.cumsum(kept) - 1, -1)[self.grouping.group_of]

    def rows(self, chosen: Array) -> Counts:
        """The answers in the fit of the rows that a mask chooses."""
        rows = np.flatnonzero(chosen & (self.group_of >= 0))
        return self.screened.remaining(self.counts.take(rows))

    @cached_property
    def table(self) -> Counts:
        """The answers of each score group in the fit."""
        merged, screened = self.counts.merge(self.grouping), self.screened
        return screened.remaining(merged.take(np.flatnonzero(screened.kept_groups)))

    @cached_property
    def ability(self) -> Array:
        """By score group."""
        groups = self.screened.groups
        return solve_abilities(groups.cells, groups.score, self.difficulty).ability

    @property
    def chances(self) -> Chances:
        return Chances(self.screened.groups.cells, self.ability, self.difficulty)

    @cached_property
    def given_score(self) -> GivenScore:
        return given_score(self.screened.groups.score, self.chances)


def shared_steps(data: Responses | ScoreTable, source: object) -> Array:
    """By column, a number for the steps that it has: -1 for right/wrong.

    They are shared as in `source` if that is a result, and otherwise each item has its own.
    """
    top = data.counts.cells.steps.top
    set_of = data.column_item.copy() if isinstance(data, Responses) else np.arange(len(top))
    if isinstance(source, Results) and source.model.step_sets:
        set_of += len(source.model.step_sets.labels)  # a column with no answers is in none
        set_of[source.model.items.column_of] = source.model.step_sets.set_of
    return np.where(top > 1, set_of, -1)


def free_parts(counts: Counts, set_of: Array | None = None) -> list[Part]:
    """CMLE with every item free, in each strong component of Fischer's graph.

    Where the data have no finite estimates, the components drift infinitely far apart and the
    likelihood rises to the product of theirs. An extreme item is a component with no part.

    Thresholds can drift apart within an item too, so ordered categories make a single part, which
    a ridge holds together. Its coefficients begin with the difficulties. Columns with the same
    number in `set_of` share their steps, and by default none do.
    """
    n_rows, n_items = counts.cells.shape
    limits.ITEMS.check(n_items)
    if n_rows and counts.cells.steps.most > 1:
        return _ordered_part(counts, np.arange(n_items) if set_of is None else set_of)
    parts, pending = [], [np.arange(n_items)] if n_rows else []
    while pending:
        columns = pending.pop()
        if len(columns) < 2:
            continue
        within = counts.keep_columns(np.isin(np.arange(n_items), columns))
        grouping = within.group()
        screened = screen(grouping.groups, [np.arange(len(columns))])
        columns = columns[screened.kept_items]
        if not len(columns):
            continue
        obstacle = find_obstacle(within, screened.remaining, np.zeros(len(columns), dtype=bool))
        if obstacle:
            pending += [columns[members] for members in obstacle.sets]
            pending.append(np.delete(columns, np.concatenate(obstacle.sets)))
            continue
        basis = Basis(len(columns))
        model = ParameterMap(basis, Constraints.summing_to_zero(np.ones(len(columns))))
        groups = screened.groups
        best = maximise(cmle.Conditional(groups, basis), model, first_guess(groups, model))
        fit = best.coefficients, best.point.llf, partial(_cov_at, best.point, model)
        parts.append(Part(columns, within, grouping, screened, basis, *fit))
    return parts


def _ordered_part(counts: Counts, set_of: Array) -> list[Part]:
    steps, labels, grouping = counts.cells.steps, pd.RangeIndex(len(set_of)), counts.group()
    items = FreeItems(ScoreTable(labels, counts), make_origin(labels, None, None, None))
    sets = _step_sets(steps, set_of)
    screened = screen(grouping.groups, [steps.column_of, *sets.movable(items)], sets)
    columns, groups = np.flatnonzero(screened.kept_items), screened.groups
    if groups.cells.lengths.max(initial=0) < 2:
        return []
    linked = indicator(np.unique(linked_sets(groups.cells), return_inverse=True)[1]).T.toarray()
    origins = ParameterMap(Basis(len(columns)), Constraints.solving(linked, np.zeros(len(linked))))
    model = ThresholdModel(items, sets, screened, origins).map
    likelihood, ridge = cmle.Conditional(groups, model.basis), _RIDGE * np.eye(model.basis.size)
    best = maximise_with_ridge(likelihood, model, first_guess(groups, model), ridge, converged=1e-5)
    fit = best.coefficients, best.point.plain.llf, partial(_cov_at, best.point, model)
    return [Part(columns, counts, grouping, screened, model.basis, *fit)]


def _cov_at(point: Point, model: ParameterMap) -> Array:
    return covariance(point.information(), model)


def _step_sets(steps: Steps, set_of: Array) -> StepSets:
    """With no anchors, and each column an item."""
    ordered, codes = steps.top > 1, np.full(len(set_of), -1)
    _, first, codes[ordered] = np.unique(set_of[ordered], return_index=True, return_inverse=True)
    members = indicator(codes + 1)[:, 1:]
    held = np.zeros((steps.most + 1, len(first)), dtype=bool)
    own = Steps(steps.top[ordered][first])
    return StepSets(OWN, False, pd.RangeIndex(len(first)), codes, own, members, held[1:], held)


def free_refit(source: Responses | ScoreTable | Results, set_of: Array | None = None) -> list[Part]:
    """`free_parts` of some data, or of a result's. A result of that model shares its own refit.

    For a result, any `set_of` must be its `shared_steps`.
    """
    if not isinstance(source, Results):
        return free_parts(source.counts, set_of)
    is_free = isinstance(source.problem.items, FreeItems)
    if is_free and (set_of is not None or source.model.steps == OWN):
        with suppress(RaschError):
            return conditional_refit(source)
    return free_parts(source.data.counts, set_of)


def conditional_refit(result: Results) -> list[Part]:
    """The result's model by CMLE, with anchors freed: they may be on JMLE's stretched scale."""
    if result not in _REFITS:
        _REFITS[result] = _refit(result)
    return _REFITS[result]


# Several tests of one result need the same refit.
_REFITS: WeakKeyDictionary[Results, list[Part]] = WeakKeyDictionary()


def _refit(result: Results) -> list[Part]:
    items = result.problem.items
    if result.fitted_by is CMLE and not items.origin.anchored.any():
        return [Part.of(result.problem, result.fit)]
    plain = items.counts.cells.steps.most == 1
    if items.formula is None and plain:
        return free_parts(items.counts)
    try:
        problem = _conditional_problem(result)
    except RaschError as error:
        if not plain:
            raise RaschError(
                f"These tests refit the model by CMLE, which fails. {error}"
            ) from error
        return free_parts(items.counts)  # only the anchors or MMLE's population held it together
    return [Part.of(problem, cmle.fit(problem.groups, problem.map))]


def _conditional_problem(result: Results) -> Problem:
    """The result's model given the scores, with no anchors.

    Anchors or MMLE's population may be all that links some sets of items, as with one rater per
    person. The scores absorb any shift between such sets, so a test may fix it at will.
    """
    model = result.model.unanchored(result.data)
    try:
        return model.given_abilities()
    except ExistenceError:
        problem = model.unchecked_given_abilities()
    free, cells = problem.thresholds.difficulties, problem.screened.groups.cells
    shifts = free.constraints.lift(null_directions(free.to_sparse(), linked_sets(cells))).T
    fixed = ParameterMap(free.basis, free.constraints.restricted(shifts, np.zeros(len(shifts))))
    thresholds = replace(problem.thresholds, difficulties=fixed)
    return replace(
        problem,
        thresholds=thresholds,
        start=require_existence(thresholds, LIKELIHOODS["conditional"]),
    )
