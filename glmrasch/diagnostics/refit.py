"""Conditional fits for tests. Given the scores, no ability and no bias of JMLE enters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.data.counts import Counts, Grouping
from glmrasch.design.existence.graphs import find_obstacle
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.problem import Problem
from glmrasch.errors import RaschError
from glmrasch.estimators import cmle
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.given_score import GivenScore, given_score
from glmrasch.estimators.newton import Fit
from glmrasch.models.estimators import CMLE
from glmrasch.models.results import Results


@dataclass(frozen=True, eq=False)
class Part:
    """CMLE on a set of items that the data place on one scale."""

    columns: Array  # their positions among all the items
    counts: Counts  # before screening, with every row
    grouping: Grouping
    screened: Screened
    basis: Basis
    fit: Fit

    @classmethod
    def of(cls, problem: Problem, fit: Fit) -> Part:
        columns, counts = np.flatnonzero(problem.screened.kept_items), problem.items.counts
        return cls(columns, counts, problem.grouping, problem.screened, problem.map.basis, fit)

    @property
    def difficulty(self) -> Array:
        return self.basis.apply(self.fit.coefficients)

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
    def given_score(self) -> GivenScore:
        groups = self.screened.groups
        chances = Chances(groups.cells, np.asarray(self.fit.ability), self.difficulty)
        return given_score(groups.score, chances)


def free_parts(counts: Counts) -> list[Part]:
    """CMLE with every item free, in each strong component of Fischer's graph.

    Where the data have no finite estimates, the components drift infinitely far apart and the
    likelihood rises to the product of theirs. An extreme item is a component with no part.
    """
    n_rows, n_items = counts.cells.shape
    limits.ITEMS.check(n_items)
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
        fit = cmle.fit(screened.groups, model)
        parts.append(Part(columns, within, grouping, screened, basis, fit))
    return parts


def conditional_refit(result: Results) -> list[Part]:
    """The result's model by CMLE, with anchors freed: they may be on JMLE's stretched scale."""
    items = result.problem.items
    if result.fitted_by is CMLE and not items.origin.anchored.any():
        return [Part.of(result.problem, result.fit)]
    plain = items.counts.cells.steps.most == 1
    if items.formula is None and plain:
        return free_parts(items.counts)
    try:
        problem = result.model.unanchored(result.data).given_abilities()
    except RaschError as error:
        if not plain:
            raise RaschError(
                f"These tests refit the model by CMLE, which fails. {error}"
            ) from error
        return free_parts(items.counts)  # only the anchors or MMLE's population held it together
    return [Part.of(problem, cmle.fit(problem.groups, problem.map))]
