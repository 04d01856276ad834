"""Our side of a check: a model of the data, and each estimator's solution once it is asked for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap
from glmrasch.data.responses import Responses
from glmrasch.data.table import as_responses
from glmrasch.design.problem import Problem
from glmrasch.errors import RaschError
from glmrasch.estimators.kernels.categories import SURE
from glmrasch.estimators.newton import Point, Population, covariance, maximise
from glmrasch.glm.sampling import item_covariance
from glmrasch.models.estimators import ESTIMATORS
from glmrasch.models.rasch import Rasch
from glmrasch.models.tables import virtual_difficulties

# Past this many items, one information matrix costs more than all the steps of a fit.
_MANY_ITEMS = 500
_PRECISION = 1e-8  # logits: far less than any program is allowed


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    coefficients: Array
    mean: float | None = None  # of the abilities, or the intercept of their regression
    ability: Array | None = None  # by score group, from a joint fit
    population: Population | None = None  # from a marginal fit
    nodes: Array | None = None  # of a fixed quadrature grid
    cov: Callable[[], Array] | None = None  # without it, that of the exact estimator serves

    @property
    def thresholds(self) -> Array:
        return self.problem.map.basis.apply(self.coefficients)


class Fits:
    """`Rasch(data, **keywords)`, and all that has been computed for it."""

    def __init__(self, data: Responses, keywords: dict[str, Any]) -> None:
        self.model, self.keywords = Rasch(data, **keywords), keywords
        self.data = as_responses(self.model.data, "A cross-check")
        self.failed: list[str] = []  # the estimators that did not converge
        self._known: dict[Any, Any] = {}

    def of(self, compute: Callable[..., Any], *arguments: Any) -> Any:
        """`compute(self, *arguments)`, once."""
        if (key := (compute, *arguments)) not in self._known:
            self._known[key] = compute(self, *arguments)
        return self._known[key]

    def problem(self, method: str) -> Problem:
        return self.of(_problem, ESTIMATORS[method].likelihood)

    @cached_property
    def screened(self) -> Problem:
        """JMLE's problem or else MMLE's, whose refusal means that nothing can be estimated."""
        with suppress(RaschError):
            return self.problem("jmle")
        return self.problem("mmle")

    @cached_property
    def limits(self) -> Array:
        """By item: 0 if it has a finite difficulty, and otherwise ±∞ or NaN."""
        problem = self.screened
        limits = virtual_difficulties(problem, np.zeros(problem.map.basis.size))
        return np.bincount(problem.items.item_of, limits, len(self.data.items))


def _problem(fits: Fits, likelihood: str) -> Problem:
    # Other programs take unlinked groups to be equivalent without being asked.
    problem = fits.model.problem(likelihood, equivalent_groups=True)
    if not len(problem.groups.weight):
        raise RaschError("Every score is extreme, so there is nothing to cross-check.")
    return problem


def with_cov(found: Solution, method: str, point: Callable[[], Point]) -> Solution:
    """With its covariance, which waits until it is asked for: only the best candidates need one."""

    def cov() -> Array:
        naive = covariance(point().information(), found.problem.map)
        return item_covariance(found.problem, method, naive, found.coefficients)

    return replace(found, cov=cache(cov))


def within_reach(ability: Array, thresholds: Array) -> tuple[Array, Array]:
    """Abilities whose odds do not overflow, and the rest, which changes no chance.

    One far value of a regressor can put a prior mean thousands of logits from the items.
    """
    near = ability.clip(thresholds.min() - SURE, thresholds.max() + SURE)
    return near, ability - near


def has_many_items(problem: Problem) -> bool:
    return problem.map.basis.matrix is None and problem.map.basis.size > _MANY_ITEMS


def solve(at: Callable[[Array], Point], model: ParameterMap, start: Array) -> Array:
    """The maximum, or a ConvergenceError."""
    return maximise(at, model, start, _PRECISION).coefficients
