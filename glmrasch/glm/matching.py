"""Any statsmodels fit, matched to a form's rows and columns.

Two GLMs are the same model if they have the same family, link, responses and weights, and their
columns span the same space. Then regressing one design on the other translates the coefficients,
whatever the contrasts, the order of the terms, or the formula engine.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from glmrasch._typing import Array, Matrix
from glmrasch.errors import RaschError, counted

if TYPE_CHECKING:
    from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults
    from statsmodels.genmod.families import Family


class OtherModel(RaschError):
    def __str__(self) -> str:
        return (
            f"This is not a fit of this form: it differs in its {self.args[0]}. Use form.fit(), or "
            "smf.glm(form.formula, form.frame, family=form.family, offset=form.offset, "
            "var_weights=form.weights).fit()."
        )


@dataclass(frozen=True, eq=False)
class Match:
    """A fit in the coefficients of the form's own design."""

    coefficients: Array
    cov: Array | None  # if the fit asked for another than the inverse information
    clusters: Array | None  # by row of the form, where the covariance is clustered one way


@dataclass(frozen=True, eq=False)
class Target:
    """A form as numbers."""

    frame: pd.DataFrame
    family: Family
    design: Matrix  # sparse, and of full rank
    offset: Array
    response: Array  # a count, or a proportion
    weight: Array  # a row's trials, times any sampling weight
    any_scale: bool  # whether the weights matter only up to a factor

    def match(self, fit: LikelihoodModelResults) -> Match:
        _require_plain_maximum(fit)
        model, (n_rows, n_columns) = fit.model, self.design.shape
        self._require_family(model)
        if len(model.exog) != n_rows:
            raise OtherModel(
                f"data: it has {counted(len(model.exog), 'row')}, and the form {n_rows:,}"
            )
        if (rank := int(model.df_model) + 1) != n_columns:
            raise OtherModel(
                f"design matrix: it has {counted(rank, 'independent column')}, and the form "
                f"{n_columns:,}"
            )
        refusals = []
        for rows in _row_orders(model, self.frame):
            try:
                return self._match_rows(fit, rows)
            except OtherModel as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _require_family(self, model: LikelihoodModel) -> None:
        from statsmodels.discrete.discrete_model import Poisson
        from statsmodels.genmod import families

        if (family := getattr(model, "family", None)) is None or isinstance(model, Poisson):
            is_count = isinstance(model, Poisson)
            family = families.Poisson() if is_count else families.Binomial(model.link)
        if type(family) is not type(self.family):
            raise OtherModel("family")
        if type(family.link) is not type(self.family.link):
            raise OtherModel("link")

    def _match_rows(self, fit: LikelihoodModelResults, rows: Array) -> Match:
        """`rows` holds the fit's row for each of the form's."""
        model = fit.model
        sign = self._sign(model.endog[rows])
        weight = np.ones(len(rows)) * getattr(model, "iweights", 1) * getattr(model, "n_trials", 1)
        ratio = weight[rows] / self.weight
        if not np.allclose(ratio, ratio[0] if self.any_scale else 1):
            raise OtherModel("weights")

        columns = model.exog[rows]
        change = self._regressed(columns)
        left = self.design @ change
        left -= columns
        unexplained, whole = (np.einsum("rc,rc->c", each, each) for each in (left, columns))
        if (unexplained > 1e-14 * whole).any():
            raise OtherModel("terms")
        given = (getattr(model, name, None) for name in ("offset", "exposure"))
        linear = sum((each for each in given if each is not None), model.exog @ fit.params)
        linear = sign * linear[rows] - self.offset
        ours = self._regressed(linear)
        ours += self._regressed(linear - self.design @ ours)  # the normal equations lose digits
        if not np.allclose(linear, self.design @ ours, atol=1e-6):
            raise OtherModel("offset")
        if not has_own_covariance(fit):
            return Match(ours, None, None)
        groups = np.asarray(fit.cov_kwds.get("groups") if fit.cov_type == "cluster" else None)
        clusters = groups[rows] if groups.ndim == 1 else None
        return Match(ours, change @ _own_covariance(fit) @ change.T, clusters)

    def _sign(self, response: Array) -> int:
        """−1 for a fit of the wrong answers, which is what patsy makes of a boolean response."""
        from statsmodels.genmod.families import Binomial

        if np.allclose(response, self.response):
            return 1
        if isinstance(self.family, Binomial) and np.allclose(1 - response, self.response):
            return -1
        raise OtherModel("response")

    @cached_property
    def _gram(self) -> tuple[Array, bool]:
        return cho_factor((self.design.T @ self.design).toarray())

    def _regressed(self, values: Array) -> Array:
        return cho_solve(self._gram, self.design.T @ values, check_finite=False)


def _row_orders(model: LikelihoodModel, ours: pd.DataFrame) -> Iterator[Array]:
    """Guesses at the fit's row for each of ours: by shared columns, by index, and by position."""
    theirs, labels = getattr(model.data, "frame", None), model.data.row_labels
    if isinstance(theirs, pd.DataFrame) and theirs is not ours:
        if len(theirs) > len(ours) and theirs.index.is_unique:  # some had missing values
            theirs = theirs.loc[labels]
        shared = (name for name in ours if name in theirs)
        texts = [[np.array([*map(str, side[name])]) for side in (ours, theirs)] for name in shared]
        # A column that was recoded cannot identify a row.
        if keys := [(a, b) for a, b in texts if np.array_equal(np.sort(a), np.sort(b))]:
            own, other = (np.lexsort(side[::-1]) for side in zip(*keys, strict=True))
            yield other[np.argsort(own)]
    if labels is not None and labels.is_unique and ours.index.isin(labels).all():
        yield labels.get_indexer(ours.index)
    yield np.arange(len(ours))


def has_own_covariance(fit: LikelihoodModelResults) -> bool:
    """statsmodels keeps every covariance but the scaled inverse information in one attribute."""
    return hasattr(fit, "cov_params_default") or bool(fit.scale != 1)


def _own_covariance(fit: LikelihoodModelResults) -> Array:
    cov = np.asarray(fit.cov_params())
    if len(cov) > fit.model.df_model + 1:
        raise RaschError(
            "This fit's columns determine one another, so its own covariance is not reliable. "
            "Remove the redundant terms, or fit without cov_type and scale."
        )
    if not np.isfinite(cov).all():
        raise RaschError("This fit's covariance is not finite. Check its cov_type and scale.")
    return cov


def _require_plain_maximum(fit: LikelihoodModelResults) -> None:
    from statsmodels.discrete.discrete_model import Logit, Poisson, Probit
    from statsmodels.genmod.generalized_linear_model import GLM

    # Not isinstance: GEE and the penalised models are subclasses that solve other equations.
    is_known = type(getattr(fit, "model", None)) in (GLM, Logit, Poisson, Probit)
    if not is_known or fit.model.exog is None:
        raise RaschError(
            "This needs the result of smf.glm(...).fit(), smf.logit or smf.poisson, with its data. "
            'For errors clustered by person, give that call cov_type="cluster".'
        )
    is_penalised = getattr(fit, "regularized", False) or hasattr(fit, "trimmed")
    if is_penalised or not hasattr(fit, "cov_params"):
        raise RaschError(
            "A regularised fit is not a maximum of the likelihood, and has no valid covariance. "
            "Use .fit()."
        )
    if hasattr(fit, "constraints"):
        raise RaschError(
            "A constrained fit is a different model from this form. Give the constraint to "
            "glm_form, as restriction=, anchors= or difficulty=."
        )
