"""Newton's method under linear constraints: the one driver of every estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, TypeVar

import numpy as np
from scipy.linalg import lapack

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap
from glmrasch.base.threads import blas_threads_for
from glmrasch.errors import ConvergenceError

# Steps are measured in logits.
_CONVERGED = 2e-11  # the error left after the last step
_LONGEST = 3.0
_MOST_STEPS = 200


@dataclass(frozen=True)
class Curvature:
    """An information matrix that is too large to form at each step."""

    times: Callable[[Array], Array]
    diagonal: Array


class Point:
    """A log-likelihood at one value of the coefficients."""

    gradient: Array
    # A Newton step up to this long is sure to climb, so the log-likelihood need not be computed.
    safe_step = 0.05
    # After a step up to this long, the old curvature is a better buy than a new one.
    small_step = 0.05

    @cached_property
    def llf(self) -> float:
        raise NotImplementedError

    def information(self) -> Array:
        """Minus the second derivatives."""
        raise NotImplementedError

    def curvature(self) -> Array | Curvature:
        """The information, in the form that is cheapest for taking a step."""
        return self.information()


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
    sd: float
    joint_cov: Array  # of the items' coefficients, the slopes and the sd

    @property
    def mean(self) -> float:
        """Where the only regressor is a constant."""
        return float(self.slopes.item())

    @property
    def cov(self) -> Array:
        """Of the slopes and the sd."""
        return self.joint_cov[-len(self.slopes) - 1 :, -len(self.slopes) - 1 :]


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
    with blas_threads_for(model.basis.size):
        return _iterate(objective, model, start, converged)


def _iterate(
    objective: Callable[[Array], P], model: ParameterMap, start: Array, converged: float
) -> Maximum[P]:
    constraints = model.constraints
    coefficients, point = start, objective(start)
    solve, previous = None, np.inf
    for steps in range(1, _MOST_STEPS + 1):
        fresh = solve is None
        solve = solve or _solver(point.curvature(), model)
        step = constraints.lift(solve(constraints.reduce(point.gradient)))
        reach = model.basis.reach(step)
        if not np.isfinite(reach):
            break
        slow = reach > previous / 10
        # Rounding can stop a weakly determined estimate short: within 1e-6 standard errors.
        stalled = slow and fresh and reach < 1e-2 and point.gradient @ step < 1e-12
        # The next step would shrink at least as this one did.
        left = reach if slow or steps == 1 else reach * max(reach / previous, 1e-4)
        if left < converged or stalled:
            coefficients = coefficients + step
            return Maximum(coefficients, objective(coefficients), steps)

        fraction = min(1.0, _LONGEST / reach)
        trial = objective(coefficients + fraction * step)
        while fraction * reach > point.safe_step and not trial.llf >= point.llf:
            fraction /= 2
            trial = objective(coefficients + fraction * step)
        coefficients, point, previous = coefficients + fraction * step, trial, reach
        if slow or reach > point.small_step:
            solve = None
    raise ConvergenceError(
        "The estimates did not converge. The data barely determine them: look for items, or sets "
        "of items, that nearly everyone passed or failed, and for anchors that are not in logits."
    )


def covariance(information: Array, model: ParameterMap) -> Array:
    """The inverse information under the constraints, as a covariance of the coefficients."""
    inverse = model.constraints.reduce_square(information)
    if inverse.size:
        with blas_threads_for(len(inverse)):
            factor, failed = lapack.dpotrf(inverse.T, overwrite_a=True)  # Fortran order: no copy
            upper = lapack.dpotri(factor, overwrite_c=True)[0]
        if failed:
            raise ConvergenceError(
                "The data are too few to determine this model: its information matrix is singular."
            )
        inverse = np.add(upper, upper.T, order="C")
        np.fill_diagonal(inverse, upper.diagonal())
    return model.constraints.lift_square(inverse)


def _solver(curvature: Array | Curvature, model: ParameterMap) -> Callable[[Array], Array]:
    if not len(model.constraints.free):
        return np.copy
    if isinstance(curvature, Curvature):
        return partial(_conjugate_gradients, curvature, model)
    reduced = model.constraints.reduce_square(curvature)
    factor, failed = lapack.dpotrf(reduced)
    if not failed:
        return lambda gradient: lapack.dpotrs(factor, gradient)[0]
    # Far from its maximum the marginal likelihood is not concave: climb along every eigenvector.
    values, vectors = np.linalg.eigh(np.nan_to_num(reduced))
    values = np.maximum(np.abs(values), 1e-12 * np.abs(values).max() + 1e-100)
    return lambda gradient: vectors @ (gradient @ vectors / values)


def _conjugate_gradients(curvature: Curvature, model: ParameterMap, gradient: Array) -> Array:
    from scipy.sparse.linalg import LinearOperator, cg

    constraints, shape = model.constraints, (len(gradient),) * 2
    diagonal = curvature.diagonal[constraints.free]

    def times(params: Array) -> Array:
        return constraints.reduce(curvature.times(constraints.lift(params)))

    return cg(
        LinearOperator(shape, times, dtype=float),
        gradient,
        rtol=1e-4,
        M=LinearOperator(shape, lambda residual: residual / diagonal, dtype=float),
    )[0]
