"""Data and a model for them, and the way from there to a problem."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from glmrasch._typing import Array, ByPerson, Restriction
from glmrasch.base.frozen import Frozen
from glmrasch.data.responses import Responses
from glmrasch.data.table import Data, ScoreTable, as_data, as_responses
from glmrasch.design.anchors import AnchorsLike
from glmrasch.design.clusters import require_several_clusters
from glmrasch.design.existence import refusals
from glmrasch.design.existence.patterns import LIKELIHOODS
from glmrasch.design.existence.screening import screen
from glmrasch.design.formula_items import FormulaItems
from glmrasch.design.items import FreeItems, ItemModel
from glmrasch.design.origin import make_origin
from glmrasch.design.population import Regression, Spreads
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import OWN, StepSets, step_sets
from glmrasch.design.survey import Survey, usable_persons
from glmrasch.design.terms import Terms, term_name
from glmrasch.design.thresholds import ThresholdModel
from glmrasch.design.virtual import formula_columns
from glmrasch.errors import RaschError, listed, quoted


class Specification(Frozen):
    """Data and a model for them, checked as far as is possible without knowing the estimator."""

    data: Responses | ScoreTable
    items: ItemModel
    difficulty: str | None
    ability: str | None
    steps: str
    variance: str | None
    step_sets: StepSets | None
    survey: Survey | None
    notes: tuple[str, ...]  # on persons who were left out
    _literal = False  # whether a difficulty formula must be taken exactly as written

    def __init__(
        self,
        data: Data,
        restriction: Restriction | None = None,
        anchors: AnchorsLike | None = None,
        difficulty: str | None = None,
        ability: str | None = None,
        *,
        steps: str = OWN,
        variance: str | None = None,
        weights: ByPerson | None = None,
        clusters: ByPerson | None = None,
        missing: Literal["raise", "drop"] = "raise",
    ) -> None:
        if missing not in ("raise", "drop"):
            raise RaschError(f"missing= is 'raise' or 'drop', not {quoted(missing)}.")
        data, survey = as_data(data), None
        notes: tuple[str, ...] = ()
        if weights is not None or clusters is not None:
            data = as_responses(data, "A fit with weights or clusters")
            survey = Survey.of(data, weights, clusters)
        if isinstance(data, Responses) and (survey or missing == "drop"):
            formulas = (
                Terms(text, formula_columns(data)) for text in (difficulty, ability) if text
            )
            needed = [str(variance), *(name for terms in formulas for name in terms.reads())]
            data, notes = usable_persons(data, survey, needed, missing)
            survey = survey and survey.on(data.persons)
        origin = make_origin(data.items, restriction, anchors, data.scales)
        items: ItemModel
        if difficulty in (None, "item") and not (isinstance(data, Responses) and data.has_facets):
            items = FreeItems(data, origin)
        else:
            text = "item" if difficulty is None else difficulty
            items = FormulaItems(as_responses(data, "A formula"), text, origin, self._literal)
        vars(self).update(data=data, items=items, difficulty=difficulty, ability=ability)
        vars(self).update(steps=steps, step_sets=step_sets(items, steps), variance=variance)
        vars(self).update(survey=survey, notes=notes)

    def problem(self, likelihood: str = "joint", *, equivalent_groups: bool = False) -> Problem:
        """Screen the data, and decide whether that likelihood has a maximum."""
        if likelihood != "marginal":
            self._require_nothing_absorbed()
            return self.given_abilities(likelihood)
        regression, absorbed = self.items.beside_abilities(self.ability)
        problem = self._screened(regression, absorbed, keep_extreme_persons=True)
        if len(problem.groups.weight):
            start = refusals.require_marginal_existence(problem, equivalent_groups)
            problem = problem if start is None else replace(problem, start=start)
        return problem

    def given_abilities(self, likelihood: str = "conditional") -> Problem:
        """The problem in which whatever is constant within a person cancels, and is not refused."""
        problem = self.unchecked_given_abilities()
        if len(problem.groups.weight):
            start = refusals.require_existence(problem.thresholds, LIKELIHOODS.get(likelihood))
            problem = problem if start is None else replace(problem, start=start)
        return problem

    def unchecked_given_abilities(self) -> Problem:
        """The same, whether or not its estimates exist."""
        return self._screened(None, self.items.person_directions, keep_extreme_persons=False)

    def _screened(
        self, regression: Regression | None, absorbed: Array, keep_extreme_persons: bool
    ) -> Problem:
        items, sets, steps = self.items, self.step_sets, self.items.counts.cells.steps
        keys, spreads = [regression.stratum] if regression else [], None
        if keep_extreme_persons and self.variance is not None:
            data = as_responses(self.data, "A variance for each group")
            spreads = Spreads.of(data, self.variance)
            keys.append(spreads.numbers(data.person_covariates))
        grouping = items.counts.group(keys)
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
        problem = Problem(self.data, items, grouping, thresholds, regression, spreads, self.survey)
        require_several_clusters(problem, marginal=keep_extreme_persons)
        return problem

    def _all_anchored(self, answered: Array) -> bool:
        origin, steps = self.items.origin, self.items.data_steps
        fixed = ~np.isnan(origin.anchors) & (steps.top == 1)
        if origin.thresholds is not None:
            fixed |= ~(np.isnan(origin.thresholds) & steps.present).any(axis=0)
        return self.items.formula is None and bool(answered.any() and fixed[answered].all())

    def _require_nothing_absorbed(self) -> None:
        if self.variance is not None:
            raise RaschError("Only MMLE has a variance of ability for each group: use fit('mmle').")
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
