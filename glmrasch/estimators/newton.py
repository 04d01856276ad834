"""Newton's method under linear constraints: the one driver of every estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import ParameterMap
from glmrasch.base.memory import reuse_freed_memory
from glmrasch.base.progress import with_progress
from glmrasch.base.threads import blas_threads_for
from glmrasch.errors import not_converged
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.solving import Cholesky, Solver, solver, updated

# Steps are measured in logits.
_CONVERGED = 2e-11  # the error left after the last step
_LONGEST = 3.0
_MOST_STEPS = 200


class Point:
    """A log-likelihood at one value of the coefficients."""

    gradient: Array
    # A Newton step up to this long is sure to climb, so the log-likelihood need not be computed.
    safe_step = 0.05
    # After a step up to this long, the old curvature is a better buy than a new one.
    small_step = 0.05
    # After a last step shorter than this, the point stands for the maximum as it is.
    negligible_step = 0.0

    @cached_property
    def llf(self) -> float:
        raise NotImplementedError

    def information(self) -> Matrix:
        """Minus the second derivatives."""
        raise NotImplementedError

    def curvature(self) -> Matrix | Curvature:
        """The information or something near it, in the form that is cheapest for a step."""
        return self.information()

    def strides(self, step: Array) -> Array:
        """The step in units of the longest that is worth a try."""
        return step / _LONGEST


P = TypeVar("P", bound=Point)


@dataclass(frozen=True, eq=False)
class Maximum(Generic[P]):
    coefficients: Array
    point: P
    steps: int


@dataclass(frozen=True, eq=False)
class Population:
    """Abilities are normal, with mean `regressors @ slopes`."""

    slopes: Array
    sds: Array  # one, or one for each group
    joint_cov: Array  # of the items' coefficients, the slopes and the sds

    @property
    def sd(self) -> float:
        """Where everyone shares it."""
        return float(self.sds.item())

    @property
    def mean(self) -> float:
        """Where the only regressor is a constant."""
        return float(self.slopes.item())

    @property
    def cov(self) -> Array:
        """Of the slopes and the sds."""
        count = len(self.slopes) + len(self.sds)
        return self.joint_cov[-count:, -count:]


@dataclass(frozen=True, eq=False)
class Fit:
    """What every estimator returns."""

    coefficients: Array
    cov: Array
    llf: float
    steps: int
    ability: Array | None = None  # by score group, where the estimator yields it on the way
    population: Population | None = None
    bias_factor: float | None = None

    def __post_init__(self) -> None:
        self.coefficients.flags.writeable = self.cov.flags.writeable = False


def maximise(
    objective: Callable[[Array], P],
    model: ParameterMap,
    start: Array,
    converged: float = _CONVERGED,
) -> Maximum[P]:
    """The maximum of `objective`, from a `start` that obeys the model's constraints."""
    reuse_freed_memory()
    with blas_threads_for(model.basis.size):
        return _iterate(objective, model, start, converged)


def _iterate(
    objective: Callable[[Array], P], model: ParameterMap, start: Array, converged: float
) -> Maximum[P]:
    coefficients, point = start, objective(start)
    solve: Solver | None = None
    previous, needs_exact = np.inf, False
    for steps in with_progress(range(1, _MOST_STEPS + 1), "Fitting", "steps"):
        fresh = solve is None
        solve = solve or solver(point.information() if needs_exact else point.curvature(), model)
        step = solve(point.gradient)
        if not needs_exact and not point.gradient @ step >= 0:
            solve, needs_exact = None, True
            continue
        reach = model.basis.reach(step)
        if not np.isfinite(reach):
            break
        slow = reach > previous / 10
        # Rounding can stop a weakly determined estimate short: within 1e-6 standard errors.
        stalled = slow and fresh and needs_exact and reach < 1e-2 and point.gradient @ step < 1e-12
        # The next step would shrink at least as this one did.
        left = reach if slow or previous == np.inf else reach * max(reach / previous, 1e-4)
        if left < converged or stalled:
            coefficients = coefficients + step
            point = point if reach < point.negligible_step else objective(coefficients)
            return Maximum(coefficients, point, steps)

        before = coefficients, point.gradient
        coefficients, point = climb(objective, model, coefficients, point, step)
        # Slow progress near the maximum, or for long, means that a cheap curvature is too rough.
        needs_exact |= slow and (previous < 0.05 or steps > 8)
        previous = reach
        if slow or reach > point.small_step:
            solve = None
        else:
            solve = updated(solve, coefficients - before[0], before[1] - point.gradient)
    raise not_converged()


def climb(
    objective: Callable[[Array], P], model: ParameterMap, start: Array, point: P, step: Array
) -> tuple[Array, P]:
    """Take as much of a step as does not lower the likelihood."""
    reach, fraction = model.basis.reach(step), 1.0
    if reach > point.safe_step:
        fraction /= max(model.basis.reach(point.strides(step)), 1)
    trial = objective(start + fraction * step)
    while fraction * reach > point.safe_step and not trial.llf >= point.llf:
        fraction /= 2
        trial = objective(start + fraction * step)
    return start + fraction * step, trial


def covariance(information: Matrix, model: ParameterMap) -> Array:
    """The inverse information under the constraints, as a covariance of the coefficients."""
    with blas_threads_for(information.shape[0]):
        inverse = Cholesky(model.constraints.reduce_square(information)).inverse()
    return model.constraints.lift_square(inverse)
