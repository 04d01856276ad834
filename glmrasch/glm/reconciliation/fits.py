"""Each model's own fit, by statsmodels or by the block solver, in one shape."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.base.linear import ParameterMap, to_dense
from glmrasch.data.cells import DenseCells, SparseCells, blocks
from glmrasch.data.counts import ScoreGroups
from glmrasch.design.problem import Problem
from glmrasch.errors import ConvergenceError
from glmrasch.estimators import jmle
from glmrasch.estimators.abilities import ability_variances
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.newton import covariance
from glmrasch.glm.builders import FormBuilder
from glmrasch.glm.estimates import FormEstimates
from glmrasch.models.tables import item_table

STATSMODELS, BLOCK_SOLVER = "statsmodels", "block solver"


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit:
    """One of the three models. Its units are persons in model (1), and score groups otherwise."""

    model: int
    engine: str
    formula: str  # the model as statsmodels takes it, whichever engine fitted it
    glm: Any  # statsmodels' results, or None from the block solver
    problem: Problem
    units: pd.Index
    levels: Array  # the ability of each unit
    level_variance: Array
    level_information: Array
    coefficients: Array
    coefficient_cov: Array
    item_information: Array  # in the free parameters
    # For chosen units: their information with the free parameters, and their covariance with
    # one another and with the coefficients. Model (1)'s whole matrices may not fit in memory.
    cross_information: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    llf: float
    deviance: float
    df_resid: int

    @property
    def ability(self) -> pd.Series:
        """θ by person, or γ by score group."""
        return pd.Series(self.levels, self.units, name="ability", copy=True)

    @property
    def ability_se(self) -> pd.Series:
        return pd.Series(np.sqrt(self.level_variance), self.units, name="se")

    @property
    def difficulty(self) -> pd.Series:
        return self.problem.label(self.coefficients, self.coefficient_cov).params.rename(
            "difficulty"
        )

    @property
    def items(self) -> pd.DataFrame:
        return item_table(self.problem, self.coefficients, self.coefficient_cov)

    @property
    def estimates(self) -> FormEstimates:
        """Abilities and difficulties with their whole covariance, as from `form.estimates`."""
        limits.COVARIANCE.check(len(self.units))
        cov = self.inverse(np.arange(len(self.units)))
        return FormEstimates.of(self.problem, self.units, self.levels, self.coefficients, cov)

    def __repr__(self) -> str:
        return f"<Model ({self.model}) by {self.engine}: log-likelihood {self.llf:.4f}>"


def fit_model(builder: FormBuilder, model: int, engine: str) -> ModelFit:
    if engine == "statsmodels":
        return by_statsmodels(builder, model)
    if engine == "auto" and suits_statsmodels(builder, model):
        with suppress(ConvergenceError):  # its steps have no safeguard, and the block solver's do
            return by_statsmodels(builder, model)
    return by_block_solver(builder, model)


def suits_statsmodels(builder: FormBuilder, model: int) -> bool:
    """Whether a dense fit takes no more than a few seconds."""
    cells = builder.grouping.groups.cells if model == 3 else builder.counts.cells
    rows, free = int(cells.lengths.sum()), len(builder.problem.map.constraints.free)
    columns = free + (cells.shape[0] if model == 1 else len(builder.groups))
    fits_formula = builder.problem.map.basis.matrix is None or free <= limits.FORMULA_TERMS.most
    return fits_formula and rows * columns <= 1e7 and rows * columns**2 <= 5e9


def by_statsmodels(builder: FormBuilder, model: int) -> ModelFit:
    form = builder.build(model)
    glm = form.fit()
    solution, count = form.solution(glm), len(form.predictor.units)
    information, cov = solution.information, solution.cov
    return ModelFit(
        model=model,
        engine=STATSMODELS,
        formula=form.formula,
        glm=glm,
        problem=builder.problem,
        units=form.predictor.units,
        levels=solution.levels,
        level_variance=cov.diagonal()[:count],
        level_information=information.diagonal()[:count],
        coefficients=solution.coefficients,
        coefficient_cov=cov[count:, count:],
        item_information=information[count:, count:],
        cross_information=partial(np.take, information[:count, count:], axis=0),
        inverse=partial(_part_of, cov, count),
        llf=float(glm.llf),
        deviance=float(glm.deviance),
        df_resid=int(glm.df_resid),
    )


def _part_of(cov: Array, n_units: int, units: Array) -> Array:
    chosen = np.concatenate([units, np.arange(n_units, len(cov))])
    return cov[np.ix_(chosen, chosen)]


def _own_cells(builder: FormBuilder, model: int) -> tuple[ScoreGroups, Array]:
    """A row for each unit, holding the model's own observations; and their correct counts."""
    counts, grouping = builder.counts, builder.grouping
    if model == 3:
        return grouping.groups, counts.merge(grouping).points
    totals = counts.totals.astype(float)
    if model == 1:
        return ScoreGroups(
            counts.cells, counts.score, np.ones(len(counts.score)), totals
        ), counts.points
    # Model (2): a group's row holds every answer of its members, so each item occurs many times.
    members = counts.take(np.argsort(grouping.group_of, kind="stable"))
    lengths = np.bincount(grouping.group_of, counts.cells.lengths).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    cells = SparseCells((len(lengths), len(totals)), starts, members.cells.coordinates()[1])
    correct = members.cells.flat(members.points)
    return ScoreGroups(cells, cells.row_sums(correct), np.ones(len(lengths)), totals), correct


def by_block_solver(builder: FormBuilder, model: int) -> ModelFit:
    parameters = builder.problem.map
    groups, correct = _own_cells(builder, model)
    best = jmle.maximum(groups, parameters)
    point, cells, size = best.point, groups.cells, groups.weight
    cov = covariance(point.information(), parameters)
    information = size * point.chances.information
    coupling = cells.matrix(point.chances.variance * cells.by_row(size))
    if model == 2 and isinstance(builder.counts.cells, DenseCells):
        coupling = coupling.toarray()  # one entry for each item, in place of one for each answer
    variance = ability_variances(cells, point.chances, parameters.basis, cov, size)
    llf, deviance = point.llf, -2 * point.llf
    if model == 3:
        llf, deviance = _binomial_fit(groups, correct, point.chances)
    return ModelFit(
        model=model,
        engine=BLOCK_SOLVER,
        formula=builder.formula(model),
        glm=None,
        problem=builder.problem,
        units=builder.persons if model == 1 else builder.groups,
        levels=point.ability,
        level_variance=variance,
        level_information=information,
        coefficients=best.coefficients,
        coefficient_cov=cov,
        item_information=parameters.constraints.reduce_square(
            point.chances.item_information(size, parameters.basis)
        ),
        cross_information=partial(_cross_information, coupling, parameters),
        inverse=partial(_block_inverse, coupling, parameters, information, cov),
        llf=llf,
        deviance=deviance,
        df_resid=int(cells.lengths.sum()) - len(size) - len(parameters.constraints.free),
    )


def _binomial_fit(groups: ScoreGroups, correct: Array, chances: Chances) -> tuple[float, float]:
    from scipy.stats import binom

    fitted = saturated = 0.0
    for rows in blocks(groups.cells, 1 << 18):
        cells, index = groups.cells.take(rows)
        parts = cells.by_row(groups.weight[rows]), correct[index], chances.mean[index]
        n, right, chance = map(cells.flat, parts)
        fitted += binom.logpmf(right, n, chance).sum()
        saturated += binom.logpmf(right, n, right / n).sum()
    return float(fitted), float(2 * (saturated - fitted))


def _cross_information(coupling: Matrix, parameters: ParameterMap, units: Array) -> Array:
    return -parameters.constraints.reduce(to_dense(parameters.basis.pull(coupling[units])).T).T


def _block_inverse(
    coupling: Matrix, parameters: ParameterMap, information: Array, cov: Array, units: Array
) -> Array:
    """The inverse of a matrix with a diagonal block, from that of its Schur complement."""
    slopes = to_dense(parameters.basis.pull(coupling[units])) / information[units, None]
    cross = slopes @ cov
    own = (units == units[:, None]) / information[units]
    return np.block([[own + cross @ slopes.T, cross], [cross.T, cov]])
