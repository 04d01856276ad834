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
from glmrasch.design.existence.screening import LIMIT_BY_STATUS
from glmrasch.design.origin import Calibration
from glmrasch.design.problem import Problem
from glmrasch.design.terms import INTERCEPT
from glmrasch.errors import RaschError, counted
from glmrasch.estimators.abilities import ability_variances, solve_abilities
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.estimators.newton import Fit
from glmrasch.models.displacement import displacement
from glmrasch.models.estimators import Estimator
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
        if self.reason and origin.anchored.any() and origin.method is None:
            notes.append(
                "The anchors do not say which method calibrated them. If it was plain JMLE, as in "
                "Winsteps, name that method: its scale is wider than that of the others."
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
                "Every person stands at the mean, with the error that their own answers would give."
            )
        return tuple(notes)

    @property
    def params(self) -> pd.Series:
        return self._recording_method(super().params)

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
        return int(self.problem.groups.weight.sum())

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
    def _displacement(self) -> Array:
        return displacement(self)

    @property
    def items(self) -> pd.DataFrame:
        """By item: difficulty, se, correct, answered, status and, with anchors, displacement.

        The counts are over all persons. Where a formula gives an item several difficulties, this
        is their mean over conditions that are the same for all items, and `virtual_items` has each.
        """
        table = item_table(self.problem, self.fit.coefficients, self.fit.cov)
        if self.problem.items.origin.anchored.any():
            table["displacement"] = self._displacement.copy()
        return self._recording_method(table)

    @property
    def virtual_items(self) -> pd.DataFrame:
        """As `items`, for each item under each group, rater or other condition of the formula."""
        return virtual_table(self.problem, self.fit.coefficients, self.fit.cov)

    @cached_property
    def _group_ability(self) -> tuple[Array, Array]:
        problem, groups = self.problem, self.problem.groups
        difficulty = self.difficulty[problem.screened.kept_items]
        if not len(groups.weight):
            ability = variance = np.empty(0)
        elif population := self.fit.population:
            mean, sd = problem.regressors @ population.slopes, population.sd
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
            basis, cov = problem.map.basis, self.fit.cov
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


def as_result(result: object) -> Results:
    if not isinstance(result, Results):
        raise RaschError(
            f"This needs a fitted model, not {type(result).__name__}: give Rasch(data).fit()."
        )
    return result
