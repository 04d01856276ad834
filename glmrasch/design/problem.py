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
from glmrasch.design.existence import refusals
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.formula_items import FormulaItems
from glmrasch.design.items import FreeItems, ItemModel
from glmrasch.design.origin import make_origin
from glmrasch.design.population import Regression
from glmrasch.design.terms import term_name
from glmrasch.errors import RaschError, listed, quoted


@dataclass(frozen=True, eq=False)
class Problem:
    data: Responses | ScoreTable
    items: ItemModel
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
        return self.items.shown(self.screened.kept_items)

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
        notes += items.notes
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
    items: ItemModel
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
        items: ItemModel
        if difficulty in (None, "item") and not (isinstance(data, Responses) and data.has_facets):
            items = FreeItems(data, origin)
        else:
            text = "item" if difficulty is None else difficulty
            items = FormulaItems(as_responses(data, "A formula"), text, origin)
        vars(self).update(data=data, items=items, difficulty=difficulty, ability=ability)

    def problem(self, *, marginal: bool = False, equivalent_groups: bool = False) -> Problem:
        """Screen the data and decide existence: for MMLE if `marginal`, or else for the others."""
        if marginal:
            return self._problem(
                *self.items.beside_abilities(self.ability), True, equivalent_groups
            )
        self._require_nothing_absorbed()
        return self.given_scores()

    def given_scores(self) -> Problem:
        """CMLE's problem, in which whatever is constant within a person cancels, unrefused."""
        return self._problem(None, self.items.person_directions, False, False)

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
        scoring = items.formula is None and anchored.any() and anchored.all()
        if scoring and not ((raw.score > 0) & (raw.score < raw.cells.lengths)).any():
            marginal = False
        screened = screen(raw, items.movable(), keep_extreme_persons=marginal)
        if not scoring:
            refusals.require_something_left(raw, screened)
            refusals.require_no_unravelling(items, raw, screened)
        model = items.parameter_map(screened.kept_items, absorbed)
        if marginal:
            refusals.require_marginal_existence(
                items, screened, model, regression, equivalent_groups
            )
        else:
            refusals.require_existence(items, screened, model)
        return Problem(self.data, items, grouping, screened, model, regression)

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
