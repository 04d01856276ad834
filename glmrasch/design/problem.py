"""A model bound to data: screened, known to have a maximum, and ready for any estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base.estimates import Estimates
from glmrasch.base.frozen import Frozen
from glmrasch.base.linear import ParameterMap
from glmrasch.data.counts import Counts, Grouping, ScoreGroups
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_data, as_responses
from glmrasch.design.difficulty import FormulaItems, FreeItems
from glmrasch.design.existence import refusals
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.origin import make_origin
from glmrasch.design.population import Regression, beside_formula
from glmrasch.design.terms import INTERCEPT
from glmrasch.errors import RaschError, listed, quoted


@dataclass(frozen=True, eq=False)
class Problem:
    data: Responses | ScoreTable
    items: FreeItems | FormulaItems
    grouping: Grouping  # of every row, with raw scores
    screened: Screened
    map: ParameterMap  # for the virtual items that are kept
    regression: Regression | None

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
        return self.items.counts.take(self.kept_rows).keep_columns(self.screened.kept_items)

    @property
    def regressors(self) -> Array:
        """By score group in the fit."""
        if self.regression is None:
            return np.ones((len(self.groups.size), 1))
        return self.regression.regressors[self.grouping.example[self.screened.kept_groups]]

    @property
    def shown(self) -> tuple[pd.Index, Matrix | None]:
        """The parameters that a result shows, and the rows that give them from the coefficients."""
        items, kept = self.items, self.screened.kept_items
        if isinstance(items, FreeItems):
            return items.items if kept.all() else items.items[kept], None
        names, rows = pd.Index(items.formula.names), items.formula.to_written
        shown = ~(rows @ items.undetermined(kept)).any(axis=1)
        if not items.origin.anchored.any():
            shown &= names != INTERCEPT  # it only restates the restriction
        return names[shown], rows[np.flatnonzero(shown)]

    def label(self, coefficients: Array, cov: Array) -> Estimates:
        labels, rows = self.shown
        if rows is None:
            return Estimates(labels, coefficients, cov)
        varies = cov.diagonal() > 1e-20 * cov.diagonal().max()  # or else the constraints fix it
        cov = cov * np.outer(varies, varies)
        return Estimates(pd.RangeIndex(len(cov)), coefficients, cov).transform(rows, labels)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the request on the way to the fit."""
        items, kept = self.items, self.screened.kept_items
        notes = [*items.origin.notes, *(self.regression.notes if self.regression else ())]
        if isinstance(items, FormulaItems) and isinstance(self.data, Responses):
            unused = [
                name for name in self.data.facets if str(name) not in items.formula.terms.reads()
            ]
            if unused:
                notes.append(
                    f"The model has no term for {listed(unused)}: add one with difficulty=."
                )
        if not kept.all():
            aside = items.items[np.unique(items.item_of[~kept])]
            notes.append(
                f"Set aside with no finite difficulty, and no part in the origin: {listed(aside)}."
            )
            notes.append("Whether a person is extreme is judged on the items that remain.")
        return tuple(notes)


class Specification(Frozen):
    """Data and a model for them, checked as far as is possible without knowing the estimator."""

    data: Responses | ScoreTable
    items: FreeItems | FormulaItems
    difficulty: str | None
    ability: str | None

    def __init__(
        self,
        data: Any,
        restriction: Any = None,
        anchors: Any = None,
        difficulty: str | None = None,
        ability: str | None = None,
    ) -> None:
        data = as_data(data)
        origin = make_origin(data.items, restriction, anchors)
        items: FreeItems | FormulaItems
        if difficulty in (None, "item") and not (isinstance(data, Responses) and data.has_facets):
            items = FreeItems(data.items, data.counts, origin)
        else:
            text = "item" if difficulty is None else difficulty
            items = FormulaItems(as_responses(data, "A formula"), text, origin)
        vars(self).update(data=data, items=items, difficulty=difficulty, ability=ability)

    def problem(self, method: str, *, equivalent_groups: bool = False) -> Problem:
        """Screen the data and decide existence for `method`."""
        return self._problem(*self._population(method), method == "mmle", equivalent_groups)

    def given_scores(self) -> Problem:
        """CMLE's problem, in which whatever is constant within a person cancels, unrefused."""
        items = self.items
        absorbed = items.person_directions if isinstance(items, FormulaItems) else np.empty(0)
        return self._problem(None, absorbed, marginal=False, equivalent_groups=False)

    def _problem(
        self,
        regression: Regression | None,
        absorbed: Array,
        marginal: bool,
        equivalent_groups: bool,
    ) -> Problem:
        items = self.items
        grouping = items.counts.group(list(regression.regressors.T) if regression else ())
        raw = grouping.groups
        # With no difficulty to estimate, even a lone perfect score has an answer.
        anchored = items.origin.anchored[items.item_of[raw.answered > 0]]
        scoring = isinstance(items, FreeItems) and anchored.any() and anchored.all()
        if scoring and not ((raw.score > 0) & (raw.score < raw.cells.lengths)).any():
            marginal = False
        screened = screen(raw, items.movable(), keep_extreme_persons=marginal)
        if not scoring:
            refusals.require_something_left(raw, screened)
            refusals.require_no_unravelling(items, raw, screened)
        if isinstance(items, FormulaItems):
            model = items.parameter_map(screened.kept_items, absorbed)
        else:
            model = items.parameter_map(screened.kept_items)
        if marginal:
            refusals.require_marginal_existence(
                items, screened, model, regression, equivalent_groups
            )
        else:
            refusals.require_existence(items, screened, model)
        return Problem(self.data, items, grouping, screened, model, regression)

    def _population(self, method: str) -> tuple[Regression | None, Array]:
        """The latent regression, and the directions of a formula that the abilities absorb."""
        items, ability = self.items, self.ability
        if method != "mmle" and ability is not None:
            raise RaschError(
                f"{method.upper()} gives each person an ability, which absorbs the ability formula "
                f"{quoted(ability)}. MMLE can fit it: use fit('mmle')."
            )
        if isinstance(items, FreeItems):
            if ability is None:
                return None, np.empty(0)
            return Regression.of(as_responses(self.data, "A formula"), ability), np.empty(0)
        if method == "mmle":
            return beside_formula(as_responses(self.data, "A formula"), ability, items)
        items.require_no_person_term(method)
        return None, items.person_directions
