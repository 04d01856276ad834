"""A GLM form's estimates in the paper's terms, with the inference that its fit asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.estimates import Estimates
from glmrasch.design.problem import Problem, estimates_of
from glmrasch.models.results import Table
from glmrasch.models.threshold_tables import threshold_estimates, threshold_table


@dataclass(frozen=True)
class FTest:
    """A test statistic with an F reference distribution."""

    name: str
    statistic: float
    df: int
    df_denom: float

    @property
    def pvalue(self) -> float:
        from scipy.special import fdtrc

        return float(fdtrc(self.df, self.df_denom, self.statistic))

    def __repr__(self) -> str:
        degrees = f"{self.df}, {self.df_denom:g}"
        return f"{self.name}: F({degrees}) = {self.statistic:.3f}, p = {self.pvalue:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class GlmEstimates(Estimates):
    """Given `df_t`, intervals and tests use t and F, as statsmodels does under `use_t=True`."""

    df_t: float | None = None

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        from scipy.special import stdtrit

        normal = super().conf_int(alpha)
        if self.df_t is None:
            return normal
        margin = -stdtrit(self.df_t, alpha / 2) * self.bse
        return normal.assign(lower=self.params - margin, upper=self.params + margin)

    def transform(self, matrix: Array, labels: Any, offset: Array | float = 0.0) -> GlmEstimates:
        plain = super().transform(matrix, labels, offset)
        return GlmEstimates(plain.labels, plain.values, plain.cov, self.df_t)

    def t_test(self, hypotheses: Any) -> Any:
        test = super().t_test(hypotheses)
        if self.df_t is None:
            return test
        return type(test)(effect=test.effect, t=test.statistic, sd=test.sd, df_denom=self.df_t)

    def wald_test(self, hypotheses: Any) -> Any:
        test = super().wald_test(hypotheses)
        if self.df_t is None:
            return test
        return FTest(test.name, test.statistic / test.df, test.df, self.df_t)


def on_scale_of(method: str, table: Table) -> Table:
    """Whatever part of the table later serves as anchors still knows its scale."""
    table.attrs["method"] = method
    return table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormEstimates(GlmEstimates):
    """The paper's θ or γ, then its β, labelled ("ability", …) and ("difficulty", …).

    With ordered categories the finite thresholds follow, labelled ("threshold", (item, step)).
    """

    method: str  # the estimator that the form amounts to
    threshold_table: Callable[[], pd.DataFrame]

    @classmethod
    def of(
        cls,
        problem: Problem,
        method: str,
        units: pd.Index,
        levels: Array,
        coefficients: Array,
        cov: Array,
        df_t: float | None = None,
    ) -> FormEstimates:
        fitted = problem, coefficients, cov[len(units) :, len(units) :].copy()
        difficulties, shown = problem.shown
        labels = {"ability": units, "difficulty": difficulties}
        if problem.thresholds.sets:
            finite = labels["threshold"] = threshold_estimates(*fitted).labels
            item, step = map(finite.get_level_values, ("item", "step"))
            at = problem.items.items.get_indexer(item), step.to_numpy() - 1
            own = sparse.eye_array(len(coefficients)) if shown is None else shown
            shown = sparse.vstack([own, problem.thresholds.item_rows(*at)])
        kinds = np.repeat(list(labels), [len(each) for each in labels.values()])
        names = pd.Index([*chain(*labels.values())], dtype=object, tupleize_cols=False)
        index = pd.MultiIndex.from_arrays([kinds, names], names=["kind", "label"])
        values = np.concatenate([levels, coefficients])
        if shown is not None:
            rows = sparse.csr_array(sparse.block_diag([sparse.eye_array(len(units)), shown]))
            found = estimates_of(rows, index, values, cov)
            values, cov = found.values, found.cov
        table = partial(threshold_table, *fitted)
        return cls(index, values, cov.copy(), df_t, method=method, threshold_table=table)

    @property
    def params(self) -> pd.Series:
        return on_scale_of(self.method, super().params)

    def to_frame(self) -> pd.DataFrame:
        return on_scale_of(self.method, super().to_frame())

    def _part(self, kind: str) -> pd.Series:
        chosen = self.labels.get_level_values("kind") == kind
        labels = self.labels.get_level_values("label")[chosen].infer_objects()
        return on_scale_of(self.method, pd.Series(self.values[chosen], labels, name=kind))

    @property
    def ability(self) -> pd.Series:
        """θ by person in model (1), γ by score group in (2) and (3), and empty otherwise."""
        return self._part("ability")

    @property
    def difficulty(self) -> pd.Series:
        """β by item, or the coefficients of a difficulty formula."""
        return self._part("difficulty")

    @property
    def thresholds(self) -> pd.Series:
        """By item and step, as in `Results.thresholds`: with those that are not finite."""
        return on_scale_of(self.method, self.threshold_table()["threshold"])
