"""Labelled values with a covariance, and tests on them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.errors import RaschError, listed


@dataclass(frozen=True)
class ChiSquareTest:
    """A test statistic that is chi-square in large samples.

    Given `moments`, its mean and variance under the hypothesis in this sample, the p-value is
    from the multiple of a chi-square that has them.
    """

    name: str
    statistic: float
    df: int
    moments: tuple[float, float] | None = None

    @property
    def pvalue(self) -> float:
        from scipy.special import chdtrc

        mean, variance = self.moments or (self.df, 2 * self.df)
        scale = variance / (2 * mean)
        return float(chdtrc(mean / scale, max(self.statistic, 0) / scale))

    def __repr__(self) -> str:
        if self.moments is None:
            return f"{self.name}: chi2({self.df}) = {self.statistic:.3f}, p = {self.pvalue:.3g}"
        return f"{self.name}: {self.statistic:.3f} on {self.df} df, corrected p = {self.pvalue:.3g}"


def critical_value(alpha: float) -> float:
    """The normal quantile of a two-sided 1 − alpha interval."""
    if not 0 < alpha < 1:
        raise RaschError(f"alpha must lie between 0 and 1, not {alpha}.")
    return -NormalDist().inv_cdf(alpha / 2)


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Estimates by label, with their full covariance, under statsmodels' names."""

    labels: pd.Index
    values: Array
    cov: Array

    def __post_init__(self) -> None:
        self.values.flags.writeable = self.cov.flags.writeable = False

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.values, self.labels.copy(), name="estimate", copy=True)

    @property
    def bse(self) -> pd.Series:
        errors = np.sqrt(np.maximum(self.cov.diagonal(), 0))
        return pd.Series(errors, self.labels.copy(), name="se")

    def cov_params(self) -> pd.DataFrame:
        return pd.DataFrame(self.cov, self.labels.copy(), self.labels.copy(), copy=True)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals that cover with probability 1 − alpha."""
        margin = critical_value(alpha) * self.bse
        return pd.DataFrame({"lower": self.params - margin, "upper": self.params + margin})

    def to_frame(self) -> pd.DataFrame:
        return pd.concat([self.params, self.bse], axis=1)

    def transform(self, matrix: Matrix, labels: Any, offset: Array | float = 0.0) -> Estimates:
        """The estimates of `offset + matrix @ params`. A variance of mere rounding becomes 0."""
        cov = matrix @ self.cov @ matrix.T
        fixed = cov.diagonal() <= 1e-14 * (abs(matrix) @ self.bse.to_numpy()) ** 2
        cov[fixed], cov[:, fixed] = 0, 0
        index = labels if isinstance(labels, pd.Index) else pd.Index(labels)
        return Estimates(index, offset + matrix @ self.values, cov)

    def t_test(self, hypotheses: Any) -> Any:
        """Test linear contrasts one by one; returns statsmodels' `ContrastResults`.

        Give text such as "I1 = I2, I3 = 0", a mapping from label to weight, a frame of such
        weights, or a matrix.
        """
        from statsmodels.stats.contrast import ContrastResults

        contrasts, null = self._contrasts(hypotheses)
        sd = contrasts.bse.to_numpy()
        if not sd.all():
            raise RaschError("The restriction or the anchors fix this contrast: it has no test.")
        z = (contrasts.values - null) / sd
        return ContrastResults(effect=contrasts.values, statistic=z, sd=sd, distribution="norm")

    def wald_test(self, hypotheses: Any) -> ChiSquareTest:
        """Test linear contrasts jointly. Those that the restriction implies count no degree."""
        contrasts, null = self._contrasts(hypotheses)
        scale = np.where(contrasts.bse > 0, contrasts.bse, 1)
        variances, axes = np.linalg.eigh(contrasts.cov / np.outer(scale, scale))
        gaps, varies = ((contrasts.values - null) / scale) @ axes, variances > 1e-10
        if not varies.any() or np.abs(gaps[~varies]).max(initial=0) > 1e-6:
            raise RaschError("The restriction or the anchors already settle this hypothesis.")
        statistic = float((gaps[varies] ** 2 / variances[varies]).sum())
        return ChiSquareTest("Wald test", statistic, int(varies.sum()))

    def _contrasts(self, hypotheses: Any) -> tuple[Estimates, Array]:
        from patsy import PatsyError
        from patsy.constraint import linear_constraint

        texts = hypotheses if isinstance(hypotheses, list | tuple) else [hypotheses]
        if isinstance(hypotheses, Mapping | pd.Series):
            hypotheses = self._weights(hypotheses)
        elif isinstance(hypotheses, pd.DataFrame):
            hypotheses = np.array([self._weights(row) for _, row in hypotheses.iterrows()])
        elif any(isinstance(text, str) for text in texts) and self._has_numeric_label:
            raise RaschError(
                "In text, a label that is a number cannot be told from a value. "
                "Give the weights as a mapping, such as {3: 1, 4: -1}."
            )
        try:
            parsed = linear_constraint(hypotheses, [str(label) for label in self.labels])
        except (PatsyError, ValueError) as error:
            raise RaschError(
                f"Cannot read the hypothesis: {error}\nThe estimates are {listed(self.labels)}."
            ) from error
        return self.transform(parsed.coefs, range(len(parsed.coefs))), parsed.constants.ravel()

    def _weights(self, by_label: Any) -> Array:
        weights = dict(by_label)
        if unknown := [label for label in weights if label not in self.labels]:
            raise RaschError(f"There is no finite estimate for {listed(unknown)}.")
        return np.array([weights.get(label, 0.0) for label in self.labels])

    @property
    def _has_numeric_label(self) -> bool:
        return any(re.fullmatch(r"[-+]?[\d.]+", str(label)) for label in self.labels)

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=60)
