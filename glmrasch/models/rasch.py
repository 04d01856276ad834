"""The Rasch model: screen, estimate and label, once for every method."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from glmrasch.base.threads import blas_threads_for
from glmrasch.data.table import as_responses
from glmrasch.design.problem import Problem, Specification
from glmrasch.errors import RaschError, warn
from glmrasch.estimators.newton import Fit, Population
from glmrasch.models.choice import default_estimator, named_estimator, scale_clash
from glmrasch.models.doubts import NAME_THE_METHOD, design_doubt
from glmrasch.models.estimators import Estimator
from glmrasch.models.results import Results


class Rasch(Specification):
    """The model `logit p = ability − difficulty`.

    With ordered categories, log P(k)/P(k − 1) = ability − threshold k, and an item's difficulty is
    the mean of its thresholds.

    `data` is `Responses`, a `ScoreTable`, a wide DataFrame or a 2-D array.

    - `restriction`: the item whose difficulty is 0, or weights c for Σ c·difficulty = 0. By
      default the difficulties sum to zero.
    - `anchors`: fixed difficulties or thresholds, from a mapping, a Series or an earlier result.
    - `difficulty`: a formula over `item`, covariates and facets, such as "btype + situ".
    - `ability`: a formula over person covariates, for MMLE's latent regression.
    - `steps`: who shares the thresholds' distances from the difficulty. "item" is partial credit,
      "common" the rating scale, and an item covariate or a facet shares them within its levels.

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
        origin, reason = self.items.origin, None
        if method is None:
            estimator, reason = default_estimator(
                origin,
                bias_correction=bias_correction,
                has_regression=self.ability is not None,
                equivalent_groups=equivalent_groups,
            )
        else:
            estimator = named_estimator(method, bias_correction)
        if equivalent_groups and not estimator.marginal:
            raise RaschError(f"Only MMLE can use equivalent groups, and {estimator.title} cannot.")
        with blas_threads_for(len(self.items.items)):
            result = self.estimate(estimator, equivalent_groups, reason)
            doubt = design_doubt(self, result.problem)
        if doubt and method is None:
            raise RaschError(f"{doubt} {NAME_THE_METHOD}")
        cautions = tuple(filter(None, (doubt, scale_clash(origin, estimator))))
        for caution in cautions:
            warn(caution)
        return replace(result, cautions=cautions) if cautions else result

    def estimate(
        self, estimator: Estimator, equivalent_groups: bool = False, reason: str | None = None
    ) -> Results:
        """The fit, with no question asked about whether the estimator suits the data."""
        if estimator.needs_rows:
            as_responses(self.data, estimator.title)
        equivalent_groups &= estimator.marginal
        with blas_threads_for(len(self.items.items)):
            problem = self.problem(estimator.likelihood, equivalent_groups=equivalent_groups)
            anyone = len(problem.groups.weight) > 0
            fit = estimator.fit(problem) if anyone else _anchors_alone(problem, estimator)
        shown = problem.label(fit.coefficients, fit.cov)
        request = self, estimator, reason, equivalent_groups
        return Results(shown.labels, shown.values, shown.cov, *request, problem, fit)

    def unanchored(self, data: Any) -> Rasch:
        """The same model for `data`, with the default origin."""
        return Rasch(data, difficulty=self.difficulty, ability=self.ability, steps=self.steps)


def _anchors_alone(problem: Problem, estimator: Estimator) -> Fit:
    """Every item is anchored and every score extreme, so nothing is estimated."""
    anchors, population = problem.map.constraints.offset, None
    if estimator.marginal:
        unknown = np.full(problem.regressors.shape[1], np.nan)
        population = Population(unknown, np.nan, np.diag([*0 * anchors, *unknown, np.nan]))
    return Fit(anchors.copy(), np.diag(0 * anchors), 0.0, 0, np.empty(0), population)
