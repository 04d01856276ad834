"""A fitted Rasch model, labelled in the user's terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmrasch import limits
from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.data.screening import LIMIT_BY_STATUS, STATUS_LABELS, Status
from glmrasch.data.table import ScoreTable, as_responses
from glmrasch.design.difficulty import FormulaItems
from glmrasch.design.formula import INTERCEPT
from glmrasch.design.problem import Problem
from glmrasch.errors import counted
from glmrasch.estimates import Estimates
from glmrasch.estimators.abilities import Chances, ability_variances, solve_abilities
from glmrasch.estimators.newton import Fit
from glmrasch.estimators.quadrature import expected_abilities
from glmrasch.linear import quadratic_forms
from glmrasch.summary import Summarised, Summary

if TYPE_CHECKING:
    from glmrasch.model import Rasch

LIKELIHOODS = {"jmle": "joint", "cmle": "conditional", "mmle": "marginal", "pmle": "pairwise"}


@dataclass(frozen=True, eq=False, repr=False)
class Results(Summarised, Estimates):
    """What `Rasch.fit` returns. `params` holds the finite difficulties, or a formula's coefficients."""

    model: Rasch
    method: str
    problem: Problem
    fit: Fit
    notes: tuple[str, ...]  # what was done to the data or the estimates
    bias_factor: float | None = None
    displacement: Array | None = None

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
        screened, basis = self.problem.screened, self.problem.map.basis
        difficulty = -LIMIT_BY_STATUS[screened.item_status]
        difficulty[screened.kept_items] = basis.difficulties(self.fit.coefficients[: basis.size])
        difficulty.flags.writeable = False
        return difficulty

    @property
    def _coefficient_cov(self) -> Array:
        size = self.problem.map.basis.size
        return self.fit.cov[:size, :size]

    @cached_property
    def _item_columns(self) -> dict[str, Array]:
        items, raw = self.problem.items, self.problem.grouping.groups
        status, difficulty = self.problem.screened.item_status, self.difficulty
        correct, answered = raw.totals, raw.answered
        if isinstance(items, FormulaItems):
            with np.errstate(invalid="ignore"):
                difficulty = items.item_means @ difficulty
            variance = quadratic_forms(items.item_means @ items.matrix, self._coefficient_cov)
            correct, answered = (
                np.bincount(items.item_of, counts, len(items.items))
                for counts in (correct, answered)
            )
            status = _item_status(status, items.item_of, len(items.items))
            difficulty[status == Status.NO_RESPONSES] = np.nan
        else:
            variance = np.zeros(len(status))
            variance[status == 0] = self._coefficient_cov.diagonal()
        status = np.where(items.origin.anchored, Status.ANCHORED.value, status)
        difficulty = np.where(items.origin.anchored, items.origin.anchors, difficulty)
        variance[items.origin.anchored] = 0
        columns = _columns("difficulty", difficulty, variance, "correct", correct, answered, status)
        if self.displacement is not None:
            columns["displacement"] = self.displacement
        return columns

    @property
    def items(self) -> pd.DataFrame:
        """By item: difficulty, se, correct, answered, status and, with anchors, displacement.

        The counts are over all persons. Where a formula gives an item several difficulties, this
        is their mean, and `virtual_items` has each.
        """
        return pd.DataFrame(self._item_columns, self.data.items)

    @property
    def virtual_items(self) -> pd.DataFrame:
        """As `items`, for each item under each group, rater or other condition of the formula."""
        items, raw = self.problem.items, self.problem.grouping.groups
        if not isinstance(items, FormulaItems):
            return self.items
        variance = quadratic_forms(items.matrix, self._coefficient_cov)
        status = self.problem.screened.item_status
        columns = _columns(
            "difficulty", self.difficulty, variance, "correct", raw.totals, raw.answered, status
        )
        return pd.DataFrame(columns, pd.MultiIndex.from_frame(items.virtual.frame))

    @cached_property
    def _group_ability(self) -> tuple[Array, Array]:
        problem, groups = self.problem, self.problem.groups
        difficulty = self.difficulty[problem.screened.kept_items]
        if self.method == "mmle":
            *slopes, sd = self.fit.coefficients[problem.map.basis.size :]
            mean = problem.regressors @ slopes
            ability, error = expected_abilities(groups.cells, groups.score, difficulty, mean, sd)
            variance = error**2
        else:
            ability = solve_abilities(
                groups.cells, groups.score, difficulty, self.fit.ability
            ).ability
            chances = Chances(groups.cells, ability, difficulty)
            basis, cov = problem.map.basis, self._coefficient_cov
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
        columns = _columns(
            "ability", ability, variance, "score", raw.score, raw.cells.lengths, status
        )
        return pd.DataFrame(columns).take(self.problem.grouping.group_of).set_axis(persons)

    @property
    def population(self) -> pd.DataFrame | None:
        """MMLE's mean ability, or its regression coefficients, and `sd`, with standard errors."""
        if self.method != "mmle":
            return None
        regression, size = self.problem.regression, self.problem.map.basis.size
        names = regression.formula.names if regression else [INTERCEPT]
        labels = pd.Index([*(["mean"] if names == [INTERCEPT] else names), "sd"])
        return Estimates(
            labels, self.fit.coefficients[size:], self.fit.cov[size:, size:]
        ).to_frame()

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
        persons = np.bincount(problem.screened.group_status, problem.grouping.groups.size)
        facts = {
            "Persons": _tally(persons),
            "Items": _tally(self.items["status"].map(_STATUS_CODES).pipe(np.bincount)),
            "Origin": problem.items.origin.description,
        }
        tables = {"Items": self.items}
        if isinstance(problem.items, FormulaItems):
            facts["Difficulty"] = problem.items.formula.terms.text
            tables = {"Coefficients": self.to_frame().join(self.conf_int()), **tables}
        if problem.regression and problem.regression.formula.terms.reads():
            facts["Ability"] = problem.regression.formula.terms.text
        if self.population is not None:
            tables = {"Population": self.population, **tables}
        facts["Log-likelihood"] = f"{self.llf:.4f} ({LIKELIHOODS[self.method]})"
        facts["Standard errors"] = (
            "sandwich, clustered by person" if self.method == "pmle" else "full inverse information"
        )
        return Summary.of(f"Rasch model by {self._name}", facts, tables, self.notes)

    @property
    def _name(self) -> str:
        return f"{'bias-corrected ' if self.bias_factor else ''}{self.method.upper()}"

    def __repr__(self) -> str:
        sizes = counted(self.nobs, "person"), counted(len(self.data.items), "item")
        return f"<Results: {self._name}, {', '.join(sizes)}; see .summary()>"


_STATUS_CODES = {status.label: status.value for status in Status}


def _columns(
    measure: str,
    value: Array,
    variance: Array,
    total: str,
    right: Array,
    answered: Array,
    status: Array,
) -> dict[str, Array]:
    return {
        measure: value,
        "se": np.where(np.isfinite(value), np.sqrt(np.maximum(variance, 0)), np.abs(value)),
        total: right.astype(np.int64),
        "answered": answered.astype(np.int64),
        "status": STATUS_LABELS[status],
    }


def _item_status(of_virtual: Array, item_of: Array, n_items: int) -> Array:
    """The status that an item's virtual items share, or PARTLY_EXTREME."""
    least, most = np.full(n_items, len(Status)), np.full(n_items, -1)
    np.minimum.at(least, item_of, of_virtual)
    np.maximum.at(most, item_of, of_virtual)
    status = np.where(least == most, most, Status.PARTLY_EXTREME.value)
    return np.where(most < 0, Status.NO_RESPONSES.value, status)


def _tally(by_status: Array) -> str:
    parts = [f"{int(n):,} {label}" for n, label in zip(by_status, STATUS_LABELS, strict=False) if n]
    return f"{int(by_status.sum()):,}" + (f" ({', '.join(parts)})" if by_status[1:].any() else "")
