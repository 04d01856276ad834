"""Labelled values with a covariance, and tests on them."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Hypotheses, Matrix
from glmrasch.base.linear import Basis
from glmrasch.errors import RaschError, listed

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults

Table = TypeVar("Table", pd.Series, pd.DataFrame)


@dataclass(frozen=True)
class ChiSquareTest:
    """The result of a test whose statistic is chi-square in large samples.

    Attributes
    ----------
    name : str
        What was tested.
    statistic : float
        The test statistic.
    df : int
        Its degrees of freedom.
    moments : tuple of float, or None
        Its mean and variance under the null hypothesis in this sample. If they are given, the
        p-value is corrected: it comes from the scaled chi-square distribution with those moments.
    """

    name: str
    statistic: float
    df: int
    moments: tuple[float, float] | None = None

    @property
    def pvalue(self) -> float:
        """The probability of a statistic at least this large under the null hypothesis."""
        from scipy.special import chdtrc

        mean, variance = self.moments or (self.df, 2 * self.df)
        scale = variance / (2 * mean)
        return float(chdtrc(mean / scale, max(self.statistic, 0) / scale))

    def __repr__(self) -> str:
        if self.moments is None:
            return f"{self.name}: chi2({self.df}) = {self.statistic:.3f}, p = {self.pvalue:.3g}"
        return f"{self.name}: {self.statistic:.3f} on {self.df} df, corrected p = {self.pvalue:.3g}"


@dataclass(frozen=True)
class FTest:
    """The result of a test whose statistic is referred to an F distribution.

    Attributes
    ----------
    name : str
        What was tested.
    statistic : float
        The test statistic.
    df : int
        The degrees of freedom of the numerator.
    df_denom : float
        The degrees of freedom of the denominator.
    """

    name: str
    statistic: float
    df: int
    df_denom: float

    @property
    def pvalue(self) -> float:
        """The probability of a statistic at least this large under the null hypothesis."""
        from scipy.special import fdtrc

        return float(fdtrc(self.df, self.df_denom, self.statistic))

    def __repr__(self) -> str:
        degrees = f"{self.df}, {self.df_denom:g}"
        return f"{self.name}: F({degrees}) = {self.statistic:.3f}, p = {self.pvalue:.3g}"


class ClusterDegrees(int):
    """The degrees of freedom of a sandwich: the number of clusters, minus one."""


def on_scale_of(method: str | None, table: Table) -> Table:
    """Whatever part of the table later serves as anchors still knows its scale."""
    if method:
        table.attrs["method"] = method
    return table


def critical_value(alpha: float) -> float:
    """The normal quantile of a two-sided 1 − alpha interval."""
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise RaschError(f"alpha must lie between 0 and 1, not {alpha}.")
    return -NormalDist().inv_cdf(alpha / 2)


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Labelled estimates with their full covariance, and inference under statsmodels' names.

    Attributes
    ----------
    labels : Index
        The names of the estimates.
    df_t : float or None
        The degrees of freedom, where intervals and tests use the t and F distributions, as they do
        with weights or clusters. If None, they use the normal and chi-square distributions.
    """

    labels: pd.Index
    _values: Array
    _cov: Array
    # Given this, intervals and tests use t and F, as statsmodels does under `use_t=True`.
    df_t: float | None = field(default=None, kw_only=True)
    # The estimator, where the values can serve as anchors.
    calibrated_by: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self._values.flags.writeable = self._cov.flags.writeable = False

    @property
    def params(self) -> pd.Series:
        """The estimates, by label."""
        params = pd.Series(self._values.copy(), self.labels.copy(), name="estimate", copy=False)
        return on_scale_of(self.calibrated_by, params)

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        errors = np.sqrt(np.maximum(self._cov.diagonal(), 0))
        return pd.Series(errors, self.labels.copy(), name="se", copy=False)

    @property
    def tvalues(self) -> pd.Series:
        """Each estimate divided by its standard error; NaN for one that is fixed."""
        errors = self.bse
        return (self.params / errors.where(errors > 0)).rename("z" if self.df_t is None else "t")

    @property
    def pvalues(self) -> pd.Series:
        """The two-sided p-value of the hypothesis that each parameter is 0."""
        far = self.tvalues.abs()
        if self.df_t is None:
            return (far / math.sqrt(2)).map(math.erfc).astype(float).rename("p")
        from scipy.special import stdtr

        return (2 * stdtr(self.df_t, -far)).rename("p")

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix of `params`.

        Returns
        -------
        DataFrame
            With the labels of `params` on both axes.
        """
        return pd.DataFrame(self._cov, self.labels.copy(), self.labels.copy(), copy=True)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return Wald confidence intervals for `params`.

        Parameters
        ----------
        alpha : float, default 0.05
            The intervals have the level 1 − alpha.

        Returns
        -------
        DataFrame
            With the columns `lower` and `upper`.
        """
        margin = critical_value(alpha) * self.bse
        if self.df_t is not None:
            from scipy.special import stdtrit

            margin = -stdtrit(self.df_t, alpha / 2) * self.bse
        return pd.DataFrame({"lower": self.params - margin, "upper": self.params + margin})

    def to_frame(self) -> pd.DataFrame:
        """Return the estimates with their standard errors.

        Returns
        -------
        DataFrame
            With the columns `estimate` and `se`.
        """
        return on_scale_of(self.calibrated_by, pd.concat([self.params, self.bse], axis=1))

    def coefficient_table(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the estimates with their standard errors, tests against 0 and intervals.

        Parameters
        ----------
        alpha : float, default 0.05
            The intervals have the level 1 − alpha.

        Returns
        -------
        DataFrame
            With the columns `estimate`, `se`, `z` (or `t`), `p`, `lower` and `upper`.
        """
        return pd.concat(
            [self.to_frame(), self.tvalues, self.pvalues, self.conf_int(alpha)], axis=1
        )

    def transform(
        self, matrix: Matrix, labels: Iterable[Hashable], offset: Array | float = 0.0
    ) -> Estimates:
        """Return the estimates of `offset + matrix @ params`.

        A variance that is only rounding error becomes 0.

        Parameters
        ----------
        matrix : 2-D array or sparse array
            One row per new estimate, and one column per entry of `params`.
        labels : iterable
            The names of the new estimates.
        offset : float or array, default 0
            The constant to add.

        Returns
        -------
        Estimates
        """
        matrix = Basis(len(self._values), matrix).fastest
        cov = matrix @ self._cov @ matrix.T
        fixed = cov.diagonal() <= 1e-14 * (abs(matrix) @ np.abs(self._cov.diagonal()) ** 0.5) ** 2
        cov[fixed], cov[:, fixed] = 0, 0
        index = labels if isinstance(labels, pd.Index) else pd.Index(labels)
        return Estimates(index, offset + matrix @ self._values, cov, df_t=self.df_t)

    def t_test(self, hypotheses: Hypotheses) -> ContrastResults:
        """Test linear hypotheses about the parameters, one at a time.

        Parameters
        ----------
        hypotheses : str, mapping, DataFrame or array
            Text such as `"I1 = I2, I3 = 0"`; a mapping from label to weight, to test that the
            weighted sum is 0; or a frame or matrix with one row of weights per hypothesis. Labels
            that are numbers cannot be used in text.

        Returns
        -------
        statsmodels.stats.contrast.ContrastResults

        Examples
        --------
        >>> gr.Rasch(gr.datasets.load("lsat6")).fit().t_test("I2 = I4").effect.round(2).tolist()
        [0.31]
        """
        from statsmodels.stats.contrast import ContrastResults

        contrasts, null = self._contrasts(hypotheses)
        sd = contrasts.bse.to_numpy()
        if not sd.all():
            raise RaschError(
                "The restriction or the anchors fix this contrast, so it cannot be tested."
            )
        z = (contrasts._values - null) / sd
        if self.df_t is not None:
            return ContrastResults(effect=contrasts._values, t=z, sd=sd, df_denom=self.df_t)
        return ContrastResults(effect=contrasts._values, statistic=z, sd=sd, distribution="norm")

    def wald_test(self, hypotheses: Hypotheses) -> ChiSquareTest | FTest:
        """Test linear hypotheses about the parameters jointly.

        A hypothesis that follows from the others and from the restriction that fixes the origin
        adds no degree of freedom.

        Parameters
        ----------
        hypotheses : str, mapping, DataFrame or array
            As in `t_test`.

        Returns
        -------
        ChiSquareTest or FTest
            An F test if `df_t` is set, as it is with weights or clusters.

        Examples
        --------
        >>> gr.Rasch(gr.datasets.load("lsat6")).fit().wald_test("I1 = I2 = I3 = I4 = I5 = 0").df
        4
        """
        contrasts, null = self._contrasts(hypotheses)
        scale = np.where(contrasts.bse > 0, contrasts.bse, 1)
        variances, axes = np.linalg.eigh(contrasts._cov / np.outer(scale, scale))
        gaps, varies = ((contrasts._values - null) / scale) @ axes, variances > 1e-10
        clustered = isinstance(self.df_t, ClusterDegrees)
        if clustered and varies.sum() + (not varies.all()) > (self.df_t or 0):
            raise RaschError("There are too few clusters to test these contrasts together.")
        if not varies.any() or np.abs(gaps[~varies]).max(initial=0) > 1e-6:
            raise RaschError("The restriction or the anchors already settle this hypothesis.")
        statistic = float((gaps[varies] ** 2 / variances[varies]).sum())
        df = int(varies.sum())
        if self.df_t is None:
            return ChiSquareTest("Wald test", statistic, df)
        # As in Hotelling's test, each further contrast uses up a cluster (Korn and Graubard, 1990).
        left = self.df_t - (df - 1) * clustered
        return FTest("Wald test", statistic / df * left / self.df_t, df, left)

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
