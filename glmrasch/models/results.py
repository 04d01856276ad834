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
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_responses
from glmrasch.design.difficulty import FormulaItems
from glmrasch.design.existence.screening import LIMIT_BY_STATUS
from glmrasch.design.origin import Calibration
from glmrasch.design.problem import Problem
from glmrasch.design.terms import INTERCEPT
from glmrasch.errors import RaschError, counted
from glmrasch.estimators.abilities import Chances, ability_variances, solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.estimators.newton import Fit
from glmrasch.models.choice import Choice, in_prose
from glmrasch.models.tables import (
    head_count,
    item_table,
    measure_table,
    virtual_difficulties,
    virtual_table,
)

if TYPE_CHECKING:
    from glmrasch.models.rasch import Rasch

Table = TypeVar("Table", pd.Series, pd.DataFrame)

LIKELIHOODS = {"jmle": "joint", "cmle": "conditional", "mmle": "marginal", "pmle": "pairwise"}


@dataclass(frozen=True, eq=False, repr=False)
class Results(Summarised, Calibration, Estimates):
    """A fit. `params` holds the finite difficulties, or a formula's coefficients."""

    model: Rasch
    choice: Choice
    problem: Problem
    fit: Fit
    notes: tuple[str, ...]  # what was done to the data or the estimates
    bias_factor: float | None = None
    displacement: Array | None = None
    cautions: tuple[str, ...] = ()  # those of the notes that were given as warnings

    @property
    def method(self) -> str:
        return self.choice.method

    @property
    def params(self) -> pd.Series:
        return self._recording_method(super().params)

    def _recording_method(self, table: Table) -> Table:
        """Whatever part of it later serves as anchors still knows its scale."""
        table.attrs["method"] = self.choice.name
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
        return int(self.problem.groups.size.sum())

    @property
    def df_model(self) -> int:
        """The number of free item parameters, and of MMLE's population parameters."""
        model = self.problem.map
        return len(model.constraints.free) + len(self.fit.coefficients) - model.basis.size

    @cached_property
    def difficulty(self) -> Array:
        """By virtual item, with infinities and NaN for those set aside."""
        difficulty = virtual_difficulties(self.problem, self._coefficients[0])
        difficulty.flags.writeable = False
        return difficulty

    @property
    def _coefficients(self) -> tuple[Array, Array]:
        size = self.problem.map.basis.size
        return self.fit.coefficients[:size], self.fit.cov[:size, :size]

    @property
    def items(self) -> pd.DataFrame:
        """By item: difficulty, se, correct, answered, status and, with anchors, displacement.

        The counts are over all persons. Where a formula gives an item several difficulties, this
        is their mean over conditions that are the same for all items, and `virtual_items` has each.
        """
        table = item_table(self.problem, *self._coefficients)
        if self.displacement is not None:
            table["displacement"] = self.displacement.copy()
        return self._recording_method(table)

    @property
    def virtual_items(self) -> pd.DataFrame:
        """As `items`, for each item under each group, rater or other condition of the formula."""
        return virtual_table(self.problem, *self._coefficients)

    @cached_property
    def _group_ability(self) -> tuple[Array, Array]:
        problem, groups = self.problem, self.problem.groups
        difficulty = self.difficulty[problem.screened.kept_items]
        if not len(groups.size):
            ability = variance = np.empty(0)
        elif self.method == "mmle":
            *slopes, sd = self.fit.coefficients[problem.map.basis.size :]
            mean = problem.regressors @ slopes
            if sd:
                ability, error = expected_abilities(
                    groups.cells, groups.score, difficulty, mean, sd
                )
                variance = error**2
            else:  # a posterior with no spread would claim a perfect measurement
                ability, variance = mean, 1 / Chances(groups.cells, mean, difficulty).information
        else:
            solved = solve_abilities(groups.cells, groups.score, difficulty, self.fit.ability)
            ability, chances = solved.ability, solved.chances
            basis, cov = problem.map.basis, self._coefficients[1]
            variance = ability_variances(groups.cells, chances, basis, cov)
        kept = problem.screened.kept_groups
        abilities, variances = LIMIT_BY_STATUS[problem.screened.group_status], np.zeros(len(kept))
        abilities[kept], variances[kept] = ability, variance
        return abilities, variances

    @property
    def persons(self) -> pd.DataFrame:
        """By person: ability, se, raw score, answered and status.

        MMLE gives the posterior mean and standard deviation. The other methods give maximum
        likelihood, with an error that includes that of the difficulties.
        """
        persons = as_responses(self.data, "A table of persons").persons
        raw, status = self.problem.grouping.groups, self.problem.screened.group_status
        ability, variance = self._group_ability
        names, answered = ("ability", "score"), raw.cells.lengths
        by_group = measure_table(names, ability, variance, raw.score, answered, status)
        return by_group.take(self.problem.grouping.group_of).set_axis(persons)

    @property
    def population(self) -> pd.DataFrame | None:
        """MMLE's mean ability, or its regression coefficients, and `sd`, with standard errors."""
        if self.method != "mmle":
            return None
        regression, size = self.problem.regression, self.problem.map.basis.size
        names = regression.formula.names if regression else [INTERCEPT]
        labels = pd.Index([*(["mean"] if names == [INTERCEPT] else names), "sd"])
        values, cov = self.fit.coefficients[size:].copy(), self.fit.cov[size:, size:].copy()
        if regression:
            rows = regression.formula.to_written
            values[:-1], cov[:-1, :-1] = rows @ values[:-1], rows @ cov[:-1, :-1] @ rows.T
        return Estimates(labels, values, cov).to_frame()

    def predict(self) -> pd.DataFrame:
        """The probability of a correct answer, by person and item.

        Where a formula makes difficulty depend on more than the item, only for the answers given.
        """
        data, counts = as_responses(self.data, "Prediction"), self.problem.items.counts
        ability = self._group_ability[0][self.problem.grouping.group_of]
        with np.errstate(invalid="ignore", over="ignore"):
            if counts is data.counts and not data.has_facets:
                limits.CELLS.check(len(ability) * len(data.items))
                chance = 1 / (1 + np.exp(self.difficulty - ability[:, None]))
                return pd.DataFrame(chance, data.persons, data.items, copy=False)
            rows, columns = counts.cells.coordinates()
            answers = 1 / (1 + np.exp(self.difficulty[columns] - ability[rows]))
        return data.to_frame(answers)

    def summary(self) -> Summary:
        problem = self.problem
        facts, tables = head_count(problem, self.items), {"Items": self.items}
        if self.choice.reason:
            facts = {"Method": str(self.choice), **facts}
        if self.cautions:
            facts = {"Warning": "these estimates are in doubt; see the first note", **facts}
        if isinstance(problem.items, FormulaItems):
            tables = {"Coefficients": self.to_frame().join(self.conf_int()), **tables}
        if problem.regression and problem.regression.formula.terms.reads():
            facts["Ability"] = problem.regression.formula.terms.text
        if self.population is not None:
            tables = {"Population": self.population, **tables}
        facts["Log-likelihood"] = f"{self.llf:.4f} ({LIKELIHOODS[self.method]})"
        facts["Standard errors"] = (
            "sandwich, clustered by person" if self.method == "pmle" else "full inverse information"
        )
        return Summary.of(f"Rasch model by {self.estimator}", facts, tables, self.notes)

    @property
    def estimator(self) -> str:
        """The method as prose names it, such as "bias-corrected JMLE"."""
        return in_prose(self.choice.name)

    def __repr__(self) -> str:
        sizes = counted(self.nobs, "person"), counted(len(self.data.items), "item")
        return f"<Results: {self.estimator}, {', '.join(sizes)}; see .summary()>"


def as_result(result: object) -> Results:
    if not isinstance(result, Results):
        raise RaschError(
            f"This needs a fitted model, not {type(result).__name__}: give Rasch(data).fit()."
        )
    return result
