"""A model bound to data: screened, known to have a maximum, and ready for any estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.estimates import Estimates
from glmrasch.base.frozen import Frozen
from glmrasch.base.linear import ParameterMap
from glmrasch.data.counts import Counts, Grouping, ScoreGroups
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_data, as_responses
from glmrasch.design.existence import refusals
from glmrasch.design.existence.patterns import rivals_by_pair, rivals_by_score
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.formula_items import FormulaItems
from glmrasch.design.items import FreeItems, ItemModel
from glmrasch.design.origin import make_origin
from glmrasch.design.population import Regression
from glmrasch.design.sharing import OWN, StepSets, step_sets
from glmrasch.design.terms import term_name
from glmrasch.design.thresholds import ThresholdModel, category_notes
from glmrasch.errors import RaschError, listed, quoted

_RIVALS = {"conditional": rivals_by_score, "pairwise": rivals_by_pair}


@dataclass(frozen=True, eq=False)
class Problem:
    data: Responses | ScoreTable
    items: ItemModel
    grouping: Grouping  # of every row, with raw scores
    thresholds: ThresholdModel
    regression: Regression | None

    @property
    def screened(self) -> Screened:
        return self.thresholds.screened

    @property
    def map(self) -> ParameterMap:
        """From the free parameters to the thresholds that are kept."""
        return self.thresholds.map

    @property
    def groups(self) -> ScoreGroups:
        """What the estimators see."""
        return self.screened.groups

    @property
    def kept_rows(self) -> Array:
        """Positions of the persons (or of a table's rows) that are in the fit."""
        return np.flatnonzero(self.screened.kept_groups[self.grouping.group_of])

    def kept_counts(self) -> Counts:
        """Those rows' answers to the virtual items that are in the fit."""
        return self.screened.remaining(self.items.counts.take(self.kept_rows))

    @property
    def regressors(self) -> Array:
        """By score group in the fit."""
        if self.regression is None:
            return np.ones((len(self.groups.weight), 1))
        return self.regression.regressors[self.grouping.example[self.screened.kept_groups]]

    @property
    def shown(self) -> tuple[pd.Index, Matrix | None]:
        """The parameters that a result shows, and the rows that give them from the coefficients."""
        labels, rows = self.items.shown(self.screened.kept_items)
        size, own = self.map.basis.size, self.thresholds.n_difficulty
        if size == own:
            return labels, rows
        first = sparse.csr_array(sparse.eye_array(own, size))
        return labels, first if rows is None else rows @ first

    def label(self, coefficients: Array, cov: Array) -> Estimates:
        labels, rows = self.shown
        if rows is None:
            return Estimates(labels, coefficients, cov)
        return estimates_of(rows, labels, coefficients, cov)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the request on the way to the fit."""
        items, kept = self.items, self.screened.kept_items
        notes = [*items.origin.notes, *(self.regression.notes if self.regression else ())]
        notes += items.notes
        if not kept.all():
            aside = items.items[np.unique(items.item_of[~kept])]
            notes.append(
                f"Set aside with no finite difficulty, and no part in the origin: {listed(aside)}."
            )
            notes.append("Whether a person is extreme is judged on the items that remain.")
        return (*notes, *category_notes(self.thresholds))


def estimates_of(rows: Matrix, labels: pd.Index, coefficients: Array, cov: Array) -> Estimates:
    varies = cov.diagonal() > 1e-20 * cov.diagonal().max()  # or else the constraints fix it
    every = Estimates(pd.RangeIndex(len(cov)), coefficients, cov * np.outer(varies, varies))
    return every.transform(rows, labels)


class Specification(Frozen):
    """Data and a model for them, checked as far as is possible without knowing the estimator."""

    data: Responses | ScoreTable
    items: ItemModel
    difficulty: str | None
    ability: str | None
    steps: str
    step_sets: StepSets | None

    def __init__(
        self,
        data: Any,
        restriction: Any = None,
        anchors: Any = None,
        difficulty: str | None = None,
        ability: str | None = None,
        *,
        steps: str = OWN,
    ) -> None:
        data = as_data(data)
        origin = make_origin(data.items, restriction, anchors, data.scales)
        items: ItemModel
        if difficulty in (None, "item") and not (isinstance(data, Responses) and data.has_facets):
            items = FreeItems(data, origin)
        else:
            text = "item" if difficulty is None else difficulty
            items = FormulaItems(as_responses(data, "A formula"), text, origin)
        vars(self).update(data=data, items=items, difficulty=difficulty, ability=ability)
        vars(self).update(steps=steps, step_sets=step_sets(items, steps))

    def problem(self, likelihood: str = "joint", *, equivalent_groups: bool = False) -> Problem:
        """Screen the data, and decide whether that likelihood has a maximum."""
        if likelihood != "marginal":
            self._require_nothing_absorbed()
            return self.given_abilities(likelihood)
        regression, absorbed = self.items.beside_abilities(self.ability)
        problem = self._screened(regression, absorbed, keep_extreme_persons=True)
        if len(problem.groups.weight):
            refusals.require_marginal_existence(problem.thresholds, regression, equivalent_groups)
        return problem

    def given_abilities(self, likelihood: str = "conditional") -> Problem:
        """The problem in which whatever is constant within a person cancels, and is not refused."""
        problem = self._screened(None, self.items.person_directions, keep_extreme_persons=False)
        if len(problem.groups.weight):
            refusals.require_existence(problem.thresholds, _RIVALS.get(likelihood))
        return problem

    def _screened(
        self, regression: Regression | None, absorbed: Array, keep_extreme_persons: bool
    ) -> Problem:
        items, sets, steps = self.items, self.step_sets, self.items.counts.cells.steps
        grouping = items.counts.group(list(regression.regressors.T) if regression else ())
        raw = grouping.groups
        # With no threshold to estimate, even a lone perfect score has an answer.
        scoring = bool(items.origin.given) and self._all_anchored(raw.answered > 0)
        if scoring and not ((raw.score > 0) & (raw.score < raw.cells.highest)).any():
            keep_extreme_persons = False
        movable = [numbers[steps.column_of] for numbers in items.movable()]
        movable += sets.movable(items) if sets else []
        screened = screen(raw, movable, sets, keep_extreme_persons=keep_extreme_persons)
        if not scoring:
            refusals.require_something_left(raw, screened)
            refusals.require_no_unravelling(items, raw, screened)
        difficulties = items.parameter_map(screened.kept_items, absorbed)
        thresholds = ThresholdModel(items, sets, screened, difficulties)
        return Problem(self.data, items, grouping, thresholds, regression)

    def _all_anchored(self, answered: Array) -> bool:
        origin, steps = self.items.origin, self.items.data_steps
        fixed = ~np.isnan(origin.anchors) & (steps.top == 1)
        if origin.thresholds is not None:
            fixed |= ~(np.isnan(origin.thresholds) & steps.present).any(axis=0)
        return self.items.formula is None and bool(answered.any() and fixed[answered].all())

    def _require_nothing_absorbed(self) -> None:
        if self.ability is not None:
            raise RaschError(
                "This method gives each person an ability, which absorbs the ability formula "
                f"{quoted(self.ability)}. MMLE can fit it: use fit('mmle')."
            )
        if names := [term_name(term) for term in self.items.person_terms]:
            raise RaschError(
                f"This method absorbs the term {listed(names)} into the abilities: it is constant "
                "within each person. MMLE can fit it: move it to "
                f"ability={quoted(' + '.join(names))} and use fit('mmle')."
            )
