"""One record for each estimator. Everything that differs between them is read from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from glmrasch.design.problem import Problem
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.estimators import cmle, jmle, mmle, pmle
from glmrasch.estimators.newton import Fit


@dataclass(frozen=True)
class Estimator:
    name: str  # as a calibration records it
    method: str  # as `Rasch.fit` takes it
    title: str
    likelihood: str
    fit: Callable[[Problem], Fit]
    errors: str = "full inverse information"
    bias_correction: bool = False
    marginal: bool = False  # abilities come from a population, so extreme persons stay
    needs_rows: bool = False  # a score table is not enough
    stretches: bool = False  # its scale is wider than the true one
    has_ratio_test: bool = False  # its likelihood ratios are chi-square

    def __reduce__(self) -> tuple[Any, ...]:
        return estimator_named, (self.name,)


JMLE = Estimator(
    "jmle", "jmle", "JMLE", "joint", lambda p: jmle.fit(p.groups, p.map), stretches=True
)
CORRECTED_JMLE = Estimator(
    "jmle_corrected",
    "jmle",
    "bias-corrected JMLE",
    "joint",
    lambda p: jmle.fit_corrected(p.groups, p.map),
    bias_correction=True,
)
CMLE = Estimator(
    "cmle", "cmle", "CMLE", "conditional", lambda p: cmle.fit(p.groups, p.map), has_ratio_test=True
)
MMLE = Estimator(
    "mmle",
    "mmle",
    "MMLE",
    "marginal",
    lambda p: mmle.fit(p.groups, p.map, p.regressors),
    marginal=True,
    has_ratio_test=True,
)
PMLE = Estimator(
    "pmle",
    "pmle",
    "PMLE",
    "pairwise",
    # Extreme persons have no pair, so they can stay.
    lambda p: pmle.fit(p.screened.remaining(p.items.counts), p.map),
    errors="sandwich, clustered by person",
    needs_rows=True,
)

ESTIMATORS = {each.name: each for each in (JMLE, CORRECTED_JMLE, CMLE, MMLE, PMLE)}
METHODS = tuple(dict.fromkeys(each.method for each in ESTIMATORS.values()))


def estimator_named(name: str) -> Estimator:
    if name not in ESTIMATORS:
        raise RaschError(f"There is no method {quoted(name)}. There are {listed(ESTIMATORS)}.")
    return ESTIMATORS[name]
