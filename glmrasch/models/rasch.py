"""The Rasch model: screen, estimate and label, once for every method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.threads import blas_threads_for
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_responses
from glmrasch.design.difficulty import FormulaItems
from glmrasch.design.existence.graphs import linked_sets
from glmrasch.design.problem import Problem, Specification
from glmrasch.errors import ExistenceError, RaschError, listed, quoted, warn
from glmrasch.estimators import cmle, jmle, mmle, pmle
from glmrasch.estimators.newton import Fit
from glmrasch.models.choice import Choice, default_choice, scale_clash
from glmrasch.models.doubts import NAME_THE_METHOD, design_doubt
from glmrasch.models.results import Results


def _fit_pmle(problem: Problem) -> Fit:
    as_responses(problem.data, "PMLE")
    # Extreme persons have no pair, so they can stay.
    return pmle.fit(problem.items.counts.keep_columns(problem.screened.kept_items), problem.map)


ESTIMATORS: dict[str, Callable[[Problem], Fit]] = {
    "jmle": lambda problem: jmle.fit(problem.groups, problem.map),
    "cmle": lambda problem: cmle.fit(problem.groups, problem.map),
    "mmle": lambda problem: mmle.fit(problem.groups, problem.map, problem.regressors),
    "pmle": _fit_pmle,
}


class Rasch(Specification):
    """The model `logit p = ability − difficulty`.

    `data` is `Responses`, a `ScoreTable`, a wide DataFrame or a 2-D array.

    - `restriction`: the item whose difficulty is 0, or weights c for Σ c·difficulty = 0. By
      default the difficulties sum to zero.
    - `anchors`: fixed difficulties, from a mapping, a Series or an earlier result.
    - `difficulty`: a formula over `item`, covariates and facets, such as "btype + situ".
    - `ability`: a formula over person covariates, for MMLE's latent regression.

    >>> result = gr.Rasch(gr.datasets.load("lsat6")).fit("cmle")
    >>> result.params.round(4).tolist()
    [-1.2561, 0.4749, 1.236, 0.1684, -0.6232]
    """

    def fit(
        self,
        method: str | None = None,
        *,
        bias_correction: bool = False,
        equivalent_groups: bool = False,
    ) -> Results:
        """Fit by joint, conditional, marginal or pairwise maximum likelihood.

        `method` is "jmle", "cmle", "mmle" or "pmle". `bias_correction` shrinks JMLE by (L − 1)/L.
        `equivalent_groups` tells MMLE that groups with no item in common have the same abilities.

        With no method it is the one that calibrated the anchors, or that an option needs, and
        otherwise CMLE. Where the design leaves the choice in doubt, as an adaptive test does, the
        method must be named.
        """
        origin = self.items.origin
        choice = Choice(str(method).lower(), bias_correction)
        if method is None:
            choice = default_choice(
                origin,
                bias_correction=bias_correction,
                has_regression=self.ability is not None,
                equivalent_groups=equivalent_groups,
            )
        with blas_threads_for(len(self.data.items)):
            result = self.estimate(choice, equivalent_groups)
            doubt = design_doubt(self, result.problem)
        if doubt and method is None:
            raise RaschError(f"{doubt} {NAME_THE_METHOD}")
        cautions = tuple(filter(None, (doubt, scale_clash(origin, choice))))
        for caution in cautions:
            warn(caution)
        if cautions:
            return replace(result, notes=(*cautions, *result.notes), cautions=cautions)
        return result

    def estimate(self, choice: Choice, equivalent_groups: bool = False) -> Results:
        """The fit, with no question asked about whether the method suits the data."""
        method, bias_correction = choice.method, choice.bias_correction
        if method not in ESTIMATORS:
            raise RaschError(
                f"There is no method {quoted(method)}. There are {listed(ESTIMATORS)}."
            )
        if bias_correction and method != "jmle":
            raise RaschError(f"The bias correction is for JMLE; {method.upper()} needs none.")
        if equivalent_groups and method != "mmle":
            raise RaschError(f"Only MMLE can use equivalent groups, and {method.upper()} cannot.")
        with blas_threads_for(len(self.data.items)):
            problem = self.problem(method, equivalent_groups=equivalent_groups)
            anyone = len(problem.groups.size) > 0
            factor = jmle.correction_factor(problem.groups) if bias_correction and anyone else None
            if not anyone:
                fit = _anchors_alone(problem, method)
            elif factor is None:
                fit = ESTIMATORS[method](problem)
            else:
                fit = jmle.fit_corrected(problem.groups, problem.map, factor)

        size = problem.map.basis.size
        shown = problem.label(fit.coefficients[:size], fit.cov[:size, :size])
        notes = _notes(problem, fit, choice, factor, equivalent_groups)
        displacement = None
        if self.items.origin.anchored.any():
            displacement = self._displacement(problem, choice)
        return Results(
            shown.labels,
            shown.values,
            shown.cov,
            self,
            choice,
            problem,
            fit,
            notes,
            factor,
            displacement,
        )

    def _displacement(self, problem: Problem, choice: Choice) -> Array:
        """Each anchor's free estimate less its value, with the free fit centred on the anchors."""
        data, origin = self.data, self.items.origin
        displacement = np.full(len(data.items), np.nan)
        linked = np.zeros(len(data.items), dtype=np.intp)
        if not isinstance(self.items, FormulaItems):
            linked = linked_sets(problem.grouping.groups.cells)
        for members in (linked == label for label in np.unique(linked[origin.anchored])):
            if members.sum() < 2:
                continue
            part = data if members.all() else _linked_part(data, members)
            try:
                model = Rasch(part, difficulty=self.difficulty, ability=self.ability)
                free = model.estimate(choice)
            except ExistenceError:
                continue  # the anchors alone make these items estimable
            gaps = free.items["difficulty"].to_numpy() - origin.anchors[members]
            if np.isfinite(gaps).any():
                gaps -= gaps[np.isfinite(gaps)].mean()
            displacement[members] = gaps
        return displacement


def _anchors_alone(problem: Problem, method: str) -> Fit:
    """Every item is anchored and every score extreme, so nothing is estimated."""
    anchors, regression = problem.map.constraints.offset, problem.regression
    unknown = 1 + (regression.regressors.shape[1] if regression else 1) if method == "mmle" else 0
    values = np.pad(anchors, (0, unknown), constant_values=np.nan)
    return Fit(values, np.diag(0 * values), 0.0, 0, np.empty(0))


def _linked_part(data: Responses | ScoreTable, items: Array) -> Responses | ScoreTable:
    """The data on a set of items that no person links to the others."""
    if isinstance(data, Responses):
        return data.select(items=items)
    cells = data.counts.cells
    rows = np.flatnonzero(cells.row_sums(cells.answered & cells.by_column(items)))
    return ScoreTable(data.items[items], data.counts.take(rows).keep_columns(items))


def _notes(
    problem: Problem, fit: Fit, choice: Choice, factor: float | None, equivalent_groups: bool
) -> tuple[str, ...]:
    notes, origin = [*problem.notes], problem.items.origin
    if choice.reason and origin.anchored.any() and origin.method is None:
        notes.append(
            "The anchors do not say which method calibrated them. If it was plain JMLE, as in "
            "Winsteps, name that method: its scale is wider than that of the others."
        )
    if factor is not None:
        notes.append(
            f"Bias correction: the difficulties and their covariance were multiplied by "
            f"{factor:.4f}, and the abilities estimated again."
        )
    if equivalent_groups:
        notes.append("Groups with no item in common were taken to be equivalent in ability.")
    if choice.method == "mmle" and fit.coefficients[-1] == 0:
        notes.append(
            "The variance of ability is 0, on the boundary: the SD has no standard error. Every "
            "person stands at the mean, with the error that their own answers would give."
        )
    return tuple(notes)
