"""A GLM form: what to give statsmodels, and the way back from its coefficients."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.design.problem import Problem
from glmrasch.errors import ConvergenceError, RaschError, counted, warn
from glmrasch.estimators import pmle
from glmrasch.glm.estimates import FormEstimates

BINOMIAL, POISSON = "binomial", "poisson"
METHODS = {1: "jmle", 2: "jmle", 3: "jmle", "pairwise": "pmle", "conditional": "cmle"}


def new_family(name: str) -> Any:
    """A new one each time, since a `Binomial` remembers the trials of its last model."""
    from statsmodels.genmod import families

    return families.Poisson() if name == POISSON else families.Binomial()


@dataclass(frozen=True, eq=False)
class Predictor:
    """The linear predictor: `cells @ constants + loading @ levels + item_rows @ thresholds`.

    A level is a unit's ability. A cell is a set of rows whose total count is given, and its
    constant only reproduces that total.
    """

    cells: Matrix
    units: pd.Index
    loading: Matrix
    item_rows: Matrix


@dataclass(frozen=True, eq=False)
class TranslatedFit:
    """A GLM fit in the units' levels and the model's coefficients, with the cells eliminated."""

    levels: Array
    coefficients: Array
    information: Array  # on the levels and the free parameters
    cov: Array  # of the levels and the coefficients: the fit's own, if it asked for one


@dataclass(frozen=True, eq=False, repr=False)
class GlmForm:
    """Arguments for `smf.glm(form.formula, form.frame, family=form.family, offset=form.offset)`.

    `offset` is None unless items are anchored. `family_name` is "binomial" or "poisson".
    """

    model: int | str
    frame: pd.DataFrame
    formula: str
    family_name: str
    offset: Array | None
    problem: Problem
    predictor: Predictor

    @property
    def family(self) -> Any:
        return new_family(self.family_name)

    @property
    def n_coefficients(self) -> int:
        free = self.problem.map.constraints.free
        return self.predictor.cells.shape[1] + len(self.predictor.units) + len(free)

    def fit(self) -> Any:
        """statsmodels' own GLM results, converged to rounding."""
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.tools.sm_exceptions import ModelWarning

        limits.GLM_CELLS.check(len(self.frame) * self.n_coefficients)
        has_constant = self.model != "pairwise" or self.family_name == POISSON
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
            if self.family_name == POISSON:
                start = _log_count_regression(model, self._offset)
            if self.offset is not None:
                # Neither IRLS nor Newton's method has a line search, and far anchors need one.
                start = model.fit(start, method="bfgs", max_start_irls=0, maxiter=1000).params
            # Newton's method spares IRLS's repeated SVDs.
            fit = model.fit(start, method="newton", max_start_irls=0, tol=1e-10)
            fit.converged = fit.mle_retvals["converged"] and bool(np.isfinite(fit.params).all())
            if fit.converged:
                return fit
        raise ConvergenceError(
            f"statsmodels did not converge on the form {self.model!r}. glmrasch.Rasch, and "
            "reconcile's engine='block', take safer steps."
        )

    def translate(self, fit: Any) -> TranslatedFit:
        """`fit` in our parameters, once it is known to be a converged fit of this form.

        The formula engines order and name their columns differently. Whatever they do, our own
        design spans the same space, so regressing on it translates their coefficients.
        """
        self._require_same_glm(fit)
        glm, params, predictor = fit.model, np.asarray(fit.params), self.predictor
        parts = (
            predictor.cells,
            predictor.loading,
            predictor.item_rows @ self.problem.map.to_sparse(),
        )
        design = sparse.csr_array(sparse.hstack(parts, format="csr"))
        gram = cho_factor((design.T @ design).toarray())

        def regressed(values: Array) -> Array:
            return cho_solve(gram, design.T @ values, check_finite=False)

        linear = glm.predict(params, which="linear") - self._offset
        ours = regressed(linear)
        ours += regressed(linear - design @ ours)  # the normal equations lose digits
        self._require(np.allclose(linear, design @ ours, atol=1e-6), "formula or offset")

        # IRLS reports the covariance of the iterate before the last, so take it anew.
        weights = sparse.diags_array(glm.hessian_factor(params, scale=1.0, observed=False))
        information = (design.T @ weights @ design).toarray()
        score = design.T @ glm.score_factor(params, scale=1.0)
        if np.abs(np.linalg.solve(information, score)).max() > 1e-6:
            raise ConvergenceError("This fit stopped short of the maximum. Use form.fit().")

        n_cells, n_units = predictor.cells.shape[1], len(predictor.units)
        shared, own = information[n_cells:, :n_cells], information.diagonal()[:n_cells]
        information = information[n_cells:, n_cells:] - shared / own @ shared.T
        if _has_own_covariance(fit):
            to_ours = regressed(glm.exog)[n_cells:]
            cov = to_ours @ _finite_covariance(fit) @ to_ours.T
        else:
            cov = np.linalg.inv(information)
        constraints = self.problem.map.constraints
        for _ in range(2):
            cov = np.vstack([cov[:n_units], constraints.lift(cov[n_units:])]).T
        levels, free = np.split(ours[n_cells:], [n_units])
        return TranslatedFit(levels, constraints.expand(free), information, cov)

    def estimates(self, fit: Any) -> FormEstimates:
        """The paper's parameters and their full covariance, from any converged fit of this form.

        A fit with `cov_type=` or `scale=` keeps its own covariance, and `use_t=True` holds too.
        """
        found, problem = self.translate(fit), self.problem
        cov, df = found.cov, getattr(fit, "df_resid_inference", fit.df_resid)
        if self.model == "pairwise" and _has_own_covariance(fit):
            warn(
                "These standard errors are the fit's own. A row of the pairwise form pools many "
                "persons, so no cov_type or scale can allow for the pairs that one person shares. "
                "Fit without them to get the sandwich clustered by person."
            )
        elif self.model == "pairwise":
            cov = pmle.sandwich(problem.kept_counts(), problem.map.basis, found.coefficients, cov)
            df = len(problem.kept_rows) - 1  # statsmodels' rule for clusters
        elif self.model == 3 and _scale_ignores_trials(fit):
            warn(
                f"These standard errors use the fit's own scale, {fit.scale:.4g}, but statsmodels' "
                'scale="X2" ignores the number of trials in a row. For the Pearson dispersion, '
                "fit again with scale=fit.pearson_chi2 / fit.df_resid."
            )
        df_t = float(df) if fit.use_t else None
        method, units = METHODS[self.model], self.predictor.units
        return FormEstimates.of(problem, method, units, found.levels, found.coefficients, cov, df_t)

    def _require_same_glm(self, fit: Any) -> None:
        _require_plain_maximum(fit)
        glm = fit.model
        self._require(type(glm.family) is type(self.family), "family")
        self._require(type(glm.family.link) is type(self.family.link), "link")
        self._require(glm.exog.shape == (len(self.frame), self.n_coefficients), "design matrix")
        self._require(np.allclose(glm.endog, self._outcome), "response")
        self._require(bool((glm.iweights == 1).all()), "weights")

    @property
    def _offset(self) -> Array | float:
        return 0.0 if self.offset is None else self.offset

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


def _log_count_regression(model: Any, offset: Array | float) -> Array:
    """A start for a Poisson GLM, whose counts may be far from exp(0)."""
    counts, design = model.endog + 0.5, model.exog
    target = np.log(counts) - offset
    return np.linalg.solve(design.T * counts @ design, counts * target @ design)


def _finite_covariance(fit: Any) -> Array:
    cov = np.asarray(fit.cov_params())
    if not np.isfinite(cov).all():
        raise RaschError("This fit's covariance is not finite. Check its cov_type and scale.")
    return cov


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
