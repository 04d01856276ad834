"""A GLM form: what to give statsmodels, and the way back from its coefficients."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.design.problem import Problem
from glmrasch.errors import ConvergenceError, RaschError, counted, warn
from glmrasch.estimators import pmle
from glmrasch.glm.estimates import FormEstimates


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each row's linear predictor is `level[unit_of] + item_rows @ difficulty`."""

    units: pd.Index
    unit_of: Array
    item_rows: Matrix


@dataclass(frozen=True, eq=False)
class Solution:
    """A GLM fit in the units' levels and the model's free parameters."""

    levels: Array
    coefficients: Array
    information: Array
    cov: Array  # of the levels and the coefficients: the fit's own, if it asked for one


@dataclass(frozen=True, eq=False, repr=False)
class GlmForm:
    """Arguments for `smf.glm(form.formula, form.frame, family=form.family, offset=form.offset)`.

    `offset` is None unless items are anchored.
    """

    model: int | str
    frame: pd.DataFrame
    formula: str
    offset: Array | None
    problem: Problem
    predictor: Predictor
    # The GLM's item coefficients are `coding @ params`; its levels fall short by `shift @ params`.
    coding: Array
    shift: Array

    @property
    def family(self) -> Any:
        """A new family each time, since a `Binomial` remembers the trials of its last model."""
        from statsmodels.genmod import families

        return families.Poisson() if self.model == "conditional" else families.Binomial()

    @property
    def n_coefficients(self) -> int:
        return len(self.predictor.units) + len(self.shift)

    def fit(self) -> Any:
        """statsmodels' own GLM results, converged to rounding."""
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.tools.sm_exceptions import ModelWarning

        limits.GLM_CELLS.check(len(self.frame) * self.n_coefficients)
        has_constant = self.model != "pairwise"
        with warnings.catch_warnings(), np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            # Existence is settled and failure is raised, so what is left to warn of is a saturated
            # fit, which is valid.
            warnings.simplefilter("ignore", ModelWarning)
            model = GLM.from_formula(
                self.formula,
                self.frame,
                family=self.family,
                offset=self.offset,
                hasconst=has_constant,
            )
            start = np.zeros(self.n_coefficients)
            if self.offset is not None:
                # Neither IRLS nor Newton's method has a line search, and far anchors need one.
                start = model.fit(start, method="bfgs", max_start_irls=0, maxiter=1000).params
            elif self.model == "conditional":
                start = model.fit().params
            # Newton's method spares IRLS's repeated SVDs.
            fit = model.fit(start, method="newton", max_start_irls=0, tol=1e-10)
            fit.converged = fit.mle_retvals["converged"] and bool(np.isfinite(fit.params).all())
            if fit.converged:
                return fit
        raise ConvergenceError(
            f"statsmodels did not converge on the form {self.model!r}. glmrasch.Rasch, and "
            "reconcile's engine='block', take safer steps."
        )

    def solution(self, fit: Any) -> Solution:
        """`fit` in our parameters, once it is known to be a converged fit of this form."""
        _require_plain_maximum(fit)
        glm, count = fit.model, len(self.predictor.units)
        self._require(type(glm.family) is type(self.family), "family")
        self._require(type(glm.family.link) is type(self.family.link), "link")
        self._require(glm.exog.shape == (len(self.frame), self.n_coefficients), "design matrix")
        self._require(np.allclose(glm.endog, self._outcome), "response")
        self._require(bool((glm.iweights == 1).all()), "weights")

        to_glm = np.eye(self.n_coefficients)
        to_glm[:count, count:], to_glm[count:, count:] = -self.shift, self.coding
        params = np.asarray(fit.params)
        levels, free = np.split(np.linalg.solve(to_glm, params), [count])
        model = self.problem.map
        coefficients = model.constraints.expand(free)
        expected = self.predictor.item_rows @ model.basis.apply(coefficients)
        expected += levels[self.predictor.unit_of] if count else 0
        found = glm.predict(params, which="linear")
        self._require(np.allclose(found, expected, atol=1e-6), "formula or offset")

        # IRLS reports the covariance of the iterate before the last, so take it anew.
        information = -glm.hessian(params, scale=1.0, observed=False)
        if np.abs(np.linalg.solve(information, glm.score(params, scale=1.0))).max() > 1e-6:
            raise ConvergenceError("This fit stopped short of the maximum. Use form.fit().")
        information = to_glm.T @ information @ to_glm
        if _has_own_covariance(fit):
            cov = np.asarray(fit.cov_params())
            if not np.isfinite(cov).all():
                raise RaschError(
                    "This fit's covariance is not finite. Check its cov_type and scale."
                )
            cov = np.linalg.solve(to_glm, np.linalg.solve(to_glm, cov).T)
        else:
            cov = np.linalg.inv(information)
        for _ in range(2):
            cov = np.vstack([cov[:count], model.constraints.lift(cov[count:])]).T
        return Solution(levels, coefficients, information, cov)

    def estimates(self, fit: Any) -> FormEstimates:
        """The paper's parameters and their full covariance, from any converged fit of this form.

        A fit with `cov_type=` or `scale=` keeps its own covariance, and `use_t=True` holds too.
        """
        solution, problem, units = self.solution(fit), self.problem, self.predictor.units
        levels, cov = solution.levels, solution.cov
        df = getattr(fit, "df_resid_inference", fit.df_resid)
        if self.model == "conditional":  # its levels only reproduce the sizes of the groups
            levels, cov, units = levels[:0], cov[len(units) :, len(units) :], units[:0]
        elif self.model == "pairwise" and _has_own_covariance(fit):
            warn(
                "These standard errors are the fit's own. A row of the pairwise form pools many "
                "persons, so no cov_type or scale can allow for the pairs that one person shares. "
                "Fit without them to get the sandwich clustered by person."
            )
        elif self.model == "pairwise":
            cov = pmle.sandwich(
                problem.kept_counts(), problem.map.basis, solution.coefficients, cov
            )
            df = len(problem.kept_rows) - 1  # statsmodels' rule for clusters
        elif self.model == 3 and _scale_ignores_trials(fit):
            warn(
                f"These standard errors use the fit's own scale, {fit.scale:.4g}, but statsmodels' "
                'scale="X2" ignores the number of trials in a row. For the Pearson dispersion, '
                "fit again with scale=fit.pearson_chi2 / fit.df_resid."
            )
        df_t = float(df) if fit.use_t else None
        return FormEstimates.of(problem, units, levels, solution.coefficients, cov, df_t)

    @property
    def _outcome(self) -> Array:
        first, *second = (self.frame[name] for name in self.formula.split(" ~ ")[0].split(" + "))
        return (first / (first + second[0]) if second else first).to_numpy()

    @staticmethod
    def _require(holds: bool, what: str) -> None:
        if not holds:
            raise RaschError(
                f"This is not a fit of this form: it differs in its {what}. Use form.fit(), or "
                "smf.glm(form.formula, form.frame, family=form.family, offset=form.offset).fit()."
            )

    def __repr__(self) -> str:
        return f"<GlmForm {self.model}: {self.formula}; {counted(len(self.frame), 'row')}>"


def _has_own_covariance(fit: Any) -> bool:
    """statsmodels keeps every covariance but the scaled inverse information in one attribute."""
    return hasattr(fit, "cov_params_default") or bool(fit.scale != 1)


def _scale_ignores_trials(fit: Any) -> bool:
    """Known by its value, since the model remembers only the `scale=` of its latest fit."""
    squares = (fit.model.endog - fit.mu) ** 2 / fit.family.variance(fit.mu)
    unweighted = np.isclose(fit.scale * fit.df_resid, squares.sum(), atol=0)
    return bool(fit.scale != 1 and unweighted and (fit.model.n_trials > 1).any())


def _require_plain_maximum(fit: Any) -> None:
    from statsmodels.genmod.generalized_linear_model import GLM

    # Not isinstance: GEE and the penalised models are subclasses that solve other equations.
    if type(getattr(fit, "model", None)) is not GLM or fit.model.exog is None:
        raise RaschError(
            "This needs the result of smf.glm(...).fit(), with its data. For errors clustered by "
            'person, give that call cov_type="cluster".'
        )
    if getattr(fit, "regularized", False) or not hasattr(fit, "cov_params"):
        raise RaschError(
            "A regularised fit is no maximum of the likelihood, and has no valid covariance. "
            "Use .fit()."
        )
    if hasattr(fit, "constraints"):
        raise RaschError(
            "A constrained fit is another model than this form. Give the constraint to glm_form, "
            "as restriction=, anchors= or difficulty=."
        )
