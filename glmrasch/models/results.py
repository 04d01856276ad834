"""A fitted Rasch model, labelled in the user's terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.estimates import Estimates
from glmrasch.base.summary import Summarised, Summary
from glmrasch.data.categories import RIGHT_WRONG
from glmrasch.data.cells import DenseCells
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_responses, require_right_wrong
from glmrasch.design.anchors import Calibration
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import OWN
from glmrasch.design.terms import INTERCEPT
from glmrasch.errors import RaschError, counted
from glmrasch.estimators.newton import Fit
from glmrasch.models.choice import bank_estimator
from glmrasch.models.displacement import displacement
from glmrasch.models.doubts import design_doubt
from glmrasch.models.estimators import Estimator
from glmrasch.models.persons import group_abilities
from glmrasch.models.prediction import predicted
from glmrasch.models.tables import (
    head_count,
    item_table,
    measure_table,
    virtual_difficulties,
    virtual_table,
)
from glmrasch.models.threshold_tables import step_table, threshold_estimates, threshold_table

if TYPE_CHECKING:
    from glmrasch.models.rasch import Rasch

Table = TypeVar("Table", pd.Series, pd.DataFrame)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Summarised, Calibration, Estimates):
    """A fit. `params` holds the finite difficulties, or a formula's coefficients."""

    model: Rasch
    fitted_by: Estimator
    reason: str | None  # why that was chosen; None where the user named it
    equivalent_groups: bool
    problem: Problem
    fit: Fit
    cautions: tuple[str, ...] = ()  # what was given as a warning

    @property
    def method(self) -> str:
        return self.fitted_by.method

    @property
    def bias_factor(self) -> float | None:
        return self.fit.bias_factor

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data or the estimates, after any cautions."""
        notes, origin = [*self.cautions, *self.problem.notes], self.problem.items.origin
        if self.reason and origin.given and bank_estimator(origin) is None:
            notes.append(
                "The anchors do not say which method calibrated them. If it was plain JMLE, as in "
                "Winsteps, name that method: its scale is wider than that of the others."
            )
        if origin.given and self.doubt_without_anchors:
            outcome = (
                "is not shown" if self.reason else "holds only if this method suits the design"
            )
            notes.append(
                "What a person met is related to their ability, so a fit without the anchors "
                f"depends on the method, and displacement {outcome}."
            )
        if self.bias_factor:
            notes.append(
                f"Bias correction: the difficulties and their covariance were multiplied by "
                f"{self.bias_factor:.4f}, and the abilities estimated again."
            )
        if self.equivalent_groups:
            notes.append("Groups with no item in common were taken to be equivalent in ability.")
        if self.fit.population and self.fit.population.sd == 0:
            notes.append(
                "The variance of ability is 0, on the boundary: the SD has no standard error. "
                "Posterior means would all be equal, so the abilities are maximum likelihood."
            )
        return tuple(notes)

    @property
    def params(self) -> pd.Series:
        return self._recording_method(super().params)

    def to_frame(self) -> pd.DataFrame:
        return self._recording_method(super().to_frame())

    def _recording_method(self, table: Table) -> Table:
        """Whatever part of it later serves as anchors still knows its scale."""
        table.attrs["method"] = self.fitted_by.name
        return table

    @property
    def data(self) -> Responses | ScoreTable:
        return self.problem.data

    @property
    def llf(self) -> float:
        """The log-likelihood of the method's own kind. Kinds cannot be compared."""
        return self.fit.llf

    @property
    def nobs(self) -> int:
        """The number of persons in the fit."""
        return int(self.problem.grouping.count @ self.problem.screened.kept_groups)

    @property
    def df_model(self) -> int:
        """The number of free item parameters, and of MMLE's population parameters."""
        population = self.fit.population
        return len(self.problem.map.constraints.free) + (len(population.cov) if population else 0)

    @cached_property
    def difficulty(self) -> Array:
        """By virtual item, with infinities and NaN for those set aside."""
        difficulty = virtual_difficulties(self.problem, self.fit.coefficients)
        difficulty.flags.writeable = False
        return difficulty

    @cached_property
    def doubt_without_anchors(self) -> str | None:
        """Why the design leaves the estimator of a free fit in doubt, if it does."""
        if self.problem.items.origin.given:
            return design_doubt(self.model.unanchored(self.data), self.problem)
        return next(iter(self.cautions), None)

    @cached_property
    def _displacement(self) -> Array:
        if self.reason and self.doubt_without_anchors:
            return np.full(len(self.data.items), np.nan)
        return displacement(self)

    @property
    def items(self) -> pd.DataFrame:
        """By item: difficulty, se, correct, answered, status and, with anchors, displacement.

        The counts are over all persons; with ordered categories, `correct` is the total score.
        Where a formula gives an item several difficulties, this
        is their mean over conditions that are the same for all items, and `virtual_items` has each.
        """
        table = item_table(self.problem, *self._fitted)
        if self.problem.items.origin.anchored.any():
            table["displacement"] = self._displacement.copy()
        return self._recording_method(table)

    @property
    def virtual_items(self) -> pd.DataFrame:
        """As `items`, for each item under each group, rater or other condition of the formula."""
        return self._recording_method(virtual_table(self.problem, *self._fitted))

    @property
    def _fitted(self) -> tuple[Array, Array]:
        return self.fit.coefficients, self.fit.cov

    @property
    def thresholds(self) -> pd.DataFrame:
        """By item and step: threshold, se, thurstonian, category, count, count_below and status.

        At the `threshold`, that step's `category` and the one below it are equally likely. At the
        `thurstonian` threshold, that category or a higher one has an even chance.
        """
        return self._recording_method(threshold_table(self.problem, *self._fitted))

    @property
    def threshold_estimates(self) -> Estimates:
        """The finite thresholds, with `cov_params()`, `conf_int()` and tests."""
        return threshold_estimates(self.problem, *self._fitted)

    @property
    def steps(self) -> pd.DataFrame | None:
        """The thresholds less their mean, by set of items and step; None for right/wrong items."""
        return step_table(self.problem, *self._fitted)

    def as_anchors(self) -> pd.Series:
        anchors = item_table(self.problem, *self._fitted)["difficulty"]
        if self.problem.thresholds.sets:
            thresholds = self.thresholds["threshold"]
            several = self.problem.items.data_steps.top > 1
            thresholds = thresholds[thresholds.index.isin(anchors.index[several], "item")]
            labels = pd.Index(
                [*anchors.index, *thresholds.index], dtype=object, tupleize_cols=False
            )
            anchors = pd.Series([*anchors, *thresholds], labels)
        scales = self.data.scales or [RIGHT_WRONG] * len(self.data.items)
        anchors.attrs["scales"] = dict(zip(self.data.items, scales, strict=True))
        return self._recording_method(anchors)

    @cached_property
    def _group_abilities(self) -> tuple[Array, Array, Array]:
        return group_abilities(self.problem, self.fit)

    @property
    def persons(self) -> pd.DataFrame:
        """By person: ability, se, raw score, answered and status.

        MMLE gives the posterior mean and standard deviation. The other methods give maximum
        likelihood, with an error that includes that of the difficulties.
        """
        persons = as_responses(self.data, "A table of persons").persons
        raw, (ability, variance, status) = self.problem.grouping.groups, self._group_abilities
        names, answered = ("ability", "score"), raw.cells.lengths
        by_group = measure_table(names, ability, variance, raw.score, answered, status)
        return by_group.take(self.problem.grouping.group_of).set_axis(persons)

    @property
    def population(self) -> pd.DataFrame | None:
        """MMLE's mean ability, or its regression coefficients, and `sd`, with standard errors."""
        population, regression = self.fit.population, self.problem.regression
        if population is None:
            return None
        names = regression.formula.names if regression else [INTERCEPT]
        labels = pd.Index([*(["mean"] if names == [INTERCEPT] else names), "sd"])
        values, cov = np.append(population.slopes, population.sd), population.cov.copy()
        if regression:
            rows = regression.formula.to_written
            values[:-1], cov[:-1, :-1] = rows @ values[:-1], rows @ cov[:-1, :-1] @ rows.T
        return Estimates(labels, values, cov).to_frame()

    def predict(self, score: int | None = None) -> pd.DataFrame:
        """By person and item: the expected score or, given `score`, the probability of that one.

        For a right/wrong item the expected score is the probability of a correct answer. Where a
        formula makes difficulty depend on more than the item, only the answers given have a value.
        """
        data, cells = as_responses(self.data, "Prediction"), self.problem.items.counts.cells
        if score is not None and score not in range(cells.steps.most + 1):
            raise RaschError(f"The scores run from 0 to {cells.steps.most}, and {score!r} is none.")
        everywhere = self.problem.items.counts is data.counts and not data.has_facets
        if everywhere:
            limits.CELLS.check(cells.shape[0] * cells.shape[1])
            cells = DenseCells(cells.shape, None, cells.ordered)
        ability = self._group_abilities[0][self.problem.grouping.group_of]
        thresholds = self.problem.map.basis.apply(self.fit.coefficients)
        values = predicted(self.problem, thresholds, cells, ability, score)
        if everywhere:
            return pd.DataFrame(values.reshape(cells.shape), data.persons, data.items, copy=False)
        return data.to_frame(values)

    def summary(self) -> Summary:
        problem = self.problem
        facts, tables = head_count(problem, self.items), {"Items": self.items}
        if sets := problem.thresholds.sets:
            tables["Thresholds"] = self.thresholds
            if sets.name != OWN:
                tables = {"Steps": self.steps, **tables}
        if self.reason:
            facts = {"Method": f"{self.estimator}, chosen because {self.reason}", **facts}
        if self.cautions:
            facts = {"Warning": "these estimates are in doubt; see the first note", **facts}
        if problem.items.formula:
            tables = {"Coefficients": self.to_frame().join(self.conf_int()), **tables}
        if problem.regression and problem.regression.formula.terms.reads():
            facts["Ability"] = problem.regression.formula.terms.text
        if self.population is not None:
            tables = {"Population": self.population, **tables}
        facts["Log-likelihood"] = f"{self.llf:.4f} ({self.fitted_by.likelihood})"
        facts["Standard errors"] = self.fitted_by.errors
        return Summary.of(f"Rasch model by {self.estimator}", facts, tables, self.notes)

    @property
    def estimator(self) -> str:
        """The method as prose names it, such as "bias-corrected JMLE"."""
        return self.fitted_by.title

    def __repr__(self) -> str:
        sizes = counted(self.nobs, "person"), counted(len(self.data.items), "item")
        return f"<Results: {self.estimator}, {', '.join(sizes)}; see .summary()>"


def right_wrong_result(result: object, task: str) -> Results:
    """As `as_result`, for a `task` that ordered categories would make wrong."""
    require_right_wrong(as_result(result).data, task)
    return as_result(result)


def as_result(result: object) -> Results:
    if not isinstance(result, Results):
        raise RaschError(
            f"This needs a fitted model, not {type(result).__name__}: give Rasch(data).fit()."
        )
    return result
