"""A model bound to data: screened, known to have a maximum, and ready for any estimator."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base.estimates import ClusterDegrees, Estimates
from glmrasch.base.linear import ParameterMap
from glmrasch.base.matrices import indicator
from glmrasch.data.counts import Counts, Grouping, ScoreGroups
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.design.existence.screening import Screened
from glmrasch.design.items import ItemModel
from glmrasch.design.population import Regression, Spreads
from glmrasch.design.survey import Survey
from glmrasch.design.terms import INTERCEPT
from glmrasch.design.thresholds import ThresholdModel, category_notes
from glmrasch.errors import ExistenceError, listed
from glmrasch.estimators.sandwich import Persons


@dataclass(frozen=True, eq=False)
class Problem:
    data: Responses | ScoreTable
    items: ItemModel
    grouping: Grouping  # of every row, with raw scores
    thresholds: ThresholdModel
    regression: Regression | None
    spreads: Spreads | None = None
    survey: Survey | None = None
    start: Array | None = None  # near the maximum, if deciding existence went there

    @property
    def screened(self) -> Screened:
        return self.thresholds.screened

    @property
    def map(self) -> ParameterMap:
        """From the free parameters to the thresholds that are kept."""
        model = self.thresholds.map
        return model if self.start is None else replace(model, start=self.start)

    @property
    def weight(self) -> Array | None:
        """By person."""
        return self.survey.weight if self.survey else None

    @cached_property
    def sampled(self) -> Persons | None:
        """The persons in the fit, where weights or clusters call for a sandwich."""
        if self.survey is None:
            return None
        rows = self.kept_rows
        group_of = (np.cumsum(self.screened.kept_groups) - 1)[self.grouping.group_of[rows]]
        weight, cluster = (
            None if v is None else v[rows] for v in (self.weight, self.survey.cluster)
        )
        return Persons(self.kept_counts(), group_of, weight, cluster)

    @cached_property
    def groups(self) -> ScoreGroups:
        """What the estimators see. Screening went by the counts, and weights come in here."""
        groups, persons = self.screened.groups, self.sampled
        if persons is None or persons.weight is None or persons.group_of is None:
            return groups
        totals = persons.counts.cells.step_sums(persons.counts.reached, persons.weight)
        return replace(groups, weight=np.bincount(persons.group_of, persons.weight), totals=totals)

    @property
    def kept_rows(self) -> Array:
        """Positions of the persons (or of a table's rows) that are in the fit."""
        return np.flatnonzero(self.screened.kept_groups[self.grouping.group_of])

    def kept_counts(self) -> Counts:
        """Those rows' answers to the virtual items that are in the fit."""
        return self.screened.remaining(self.items.counts.take(self.kept_rows))

    @property
    def regressors(self) -> Matrix:
        """By score group in the fit."""
        if self.regression is None:
            return np.ones((len(self.groups.weight), 1))
        return self.regression.regressors[self.grouping.example[self.screened.kept_groups]]

    @property
    def spread(self) -> Array | None:
        """By score group in the fit, the number of its standard deviation."""
        if self.spreads is None or not isinstance(self.data, Responses):
            return None
        numbers = self.spreads.numbers(self.data.person_covariates)
        numbers = numbers[self.grouping.example[self.screened.kept_groups]]
        if len(empty := self.spreads.labels.delete(np.unique(numbers))):
            raise ExistenceError(f"Nobody of {self.spreads.name} {listed(empty)} gave an answer.")
        return numbers

    @property
    def slope_names(self) -> list[str]:
        names = self.regression.formula.names if self.regression else [INTERCEPT]
        return ["mean"] if names == [INTERCEPT] else names

    @property
    def sd_names(self) -> list[str]:
        return [f"sd[{label}]" for label in self.spreads.labels] if self.spreads else ["sd"]

    @property
    def reads_persons(self) -> list[str]:
        """The person covariates on which the population depends."""
        names = self.regression.formula.terms.reads() if self.regression else []
        return [*names, self.spreads.name] if self.spreads else names

    @property
    def shown(self) -> tuple[pd.Index, Matrix | None]:
        """The parameters that a result shows, and the rows that give them from the coefficients."""
        labels, rows = self.items.shown(self.screened.kept_items)
        size, own = self.map.basis.size, self.thresholds.n_difficulty
        if size == own:
            return labels, rows
        first = indicator(np.arange(own), size)
        return labels, first if rows is None else rows @ first

    def label(self, coefficients: Array, cov: Array) -> Estimates:
        labels, rows = self.shown
        if rows is None:
            return Estimates(labels, coefficients, cov, df_t=self.df_t)
        return self.estimates_of(rows, labels, coefficients, cov)

    @cached_property
    def df_t(self) -> ClusterDegrees | None:
        """Only the clusters of the persons in the fit count."""
        if self.survey is None or not len(rows := self.kept_rows):
            return None
        cluster = self.survey.cluster
        return ClusterDegrees(len(rows if cluster is None else np.unique(cluster[rows])) - 1)

    def estimates_of(
        self, rows: Matrix, labels: pd.Index, coefficients: Array, cov: Array
    ) -> Estimates:
        varies = cov.diagonal() > 1e-20 * cov.diagonal().max()  # or else the constraints fix it
        cov = cov * np.outer(varies, varies)
        return Estimates(pd.RangeIndex(len(cov)), coefficients, cov, df_t=self.df_t).transform(
            rows, labels
        )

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
