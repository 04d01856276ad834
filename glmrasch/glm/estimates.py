"""A GLM form's estimates in the paper's terms, with the inference that its fit asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.estimates import Estimates
from glmrasch.design.problem import Problem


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


@dataclass(frozen=True, eq=False, repr=False)
class FormEstimates(GlmEstimates):
    """The paper's θ or γ, then its β, labelled ("ability", …) and ("difficulty", …)."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        units: pd.Index,
        levels: Array,
        coefficients: Array,
        cov: Array,
        df_t: float | None = None,
    ) -> FormEstimates:
        items, shown = problem.shown
        values = np.concatenate([levels, coefficients])
        if shown is not None:
            rows = sparse.csr_array(sparse.block_diag([sparse.eye_array(len(units)), shown]))
            values, cov = rows @ values, rows @ cov @ rows.T
        kinds = np.repeat(["ability", "difficulty"], [len(units), len(items)])
        labels = pd.Index([*units, *items], dtype=object, tupleize_cols=False)
        index = pd.MultiIndex.from_arrays([kinds, labels], names=["kind", "label"])
        return cls(index, values, cov.copy(), df_t)

    def _part(self, kind: str) -> pd.Series:
        chosen = self.labels.get_level_values("kind") == kind
        labels = self.labels.get_level_values("label")[chosen].infer_objects()
        return pd.Series(self.values[chosen], labels, name=kind)

    @property
    def ability(self) -> pd.Series:
        """θ by person in model (1), γ by score group in (2) and (3), and empty otherwise."""
        return self._part("ability")

    @property
    def difficulty(self) -> pd.Series:
        """β by item, or the coefficients of a difficulty formula."""
        return self._part("difficulty")
