"""A slight ridge stops an infinite estimate where the likelihood has all but ceased to rise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, orth

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.base.matrices import side_by_side
from glmrasch.base.threads import blas_threads_for
from glmrasch.data.counts import ScoreGroups
from glmrasch.errors import ConvergenceError
from glmrasch.estimators.cmle import Conditional
from glmrasch.estimators.kernels.curvature import Curvature
from glmrasch.estimators.kernels.solving import Solver, solver, updated
from glmrasch.estimators.mmle import MarginalPoint, Sample
from glmrasch.estimators.newton import Maximum, Point, climb, maximise

_RIDGE, _RIDGE_OF_POPULATION = 1e-4, 1e-3
_STRONGER = 1, 30, 1000
_HIGHEST = 1e-6  # a log-likelihood above this comes from rounding
_QUICK_STEPS = 64
# The gain of a step, over the root of the test's degrees of freedom. Where estimates are infinite
# some ten times as much can remain, which is still under 0.01 standard deviations of the statistic.
_NEGLIGIBLE = 3e-4


class Penalised(Point):
    def __init__(self, plain: Point, shift: Array, penalty: Array) -> None:
        self.plain, self._shift, self._penalty = plain, shift, penalty
        self.gradient = plain.gradient - penalty @ shift

    @cached_property
    def llf(self) -> float:
        return self.plain.llf - float(self._shift @ self._penalty @ self._shift) / 2

    def information(self) -> Array:
        return self.plain.information() + self._penalty

    def curvature(self) -> Array | Curvature:
        plain, penalty = self.plain.curvature(), self._penalty
        if not isinstance(plain, Curvature):
            return plain + penalty
        return Curvature(
            lambda x: plain.times(x) + penalty @ x,
            plain.main_part + sparse.diags_array(penalty.diagonal()),
        )


def _penalised(
    likelihood: Callable[[Array], Point], start: Array, penalty: Array
) -> Callable[[Array], Penalised]:
    return lambda params: Penalised(likelihood(params), params - start, penalty)


@contextmanager
def _unless_it_fails() -> Iterator[None]:
    with (
        suppress(ConvergenceError, FloatingPointError),
        np.errstate(divide="raise", invalid="raise"),
    ):
        yield


def maximise_with_ridge(
    likelihood: Callable[[Array], Point],
    model: ParameterMap,
    start: Array,
    penalty: Array,
    converged: float,
) -> Maximum[Penalised]:
    """The `penalty` is a quadratic form in the distance from `start`.

    Thresholds that run far apart can leave a score so unlikely that rounding hides its chance. The
    ridge is then made stronger.
    """
    for factor in _STRONGER:
        with _unless_it_fails():
            objective = _penalised(likelihood, start, factor * penalty)
            best = maximise(objective, model, start, converged)
            if best.point.llf < _HIGHEST:
                return best
    raise ConvergenceError(
        "The data are too few for these tests: the estimates do not converge. Merge categories "
        "that few persons used, or compare larger groups."
    )


class Refit:
    """CMLE or, given `regressors`, MMLE, for answers that need not have finite estimates.

    The model is `thresholds` plus any change that the `design` allows. Random samples have nearly
    the same information there, so that of the first serves for all.
    """

    def __init__(
        self, design: Matrix, thresholds: Array, df: int, regressors: Array | None = None
    ) -> None:
        design = design[:, np.flatnonzero(abs(design).sum(axis=0))]
        design = side_by_side([design, thresholds[:, None]])
        basis = Basis(design.shape[1], design)
        gram = Basis(basis.size).gram(design)
        self._penalty = _RIDGE * (gram + 1e-6 * np.diag(gram.diagonal()))
        fixed = Constraints.fixing(np.append(np.full(basis.size - 1, np.nan), 1))
        if regressors is not None:
            scaled = regressors / np.linalg.norm(regressors, axis=0).clip(1e-300)
            regressors = orth(scaled) * np.sqrt(len(scaled))  # a step in a slope is one in logits
            size = regressors.shape[1] + 1
            fixed = fixed.extended(size)
            self._penalty = block_diag(self._penalty, _RIDGE_OF_POPULATION * np.eye(size))
        self._map, self._regressors = ParameterMap(basis, fixed), regressors
        self._negligible = _NEGLIGIBLE * np.sqrt(df)
        self._solve: Solver | None = None

    def llf(self, groups: ScoreGroups) -> float:
        likelihood, start = self._likelihood(groups), self._map.constraints.offset
        with _unless_it_fails(), blas_threads_for(self._map.basis.size):
            objective = _penalised(likelihood, start, self._penalty)
            params, point = start, objective(start)
            self._solve = solve = self._solve or solver(point.information(), self._map)
            for _ in range(_QUICK_STEPS):
                step = solve(point.gradient)
                gain = float(point.gradient @ step) / 2
                if gain < self._negligible and point.llf < _HIGHEST:
                    return point.plain.llf + gain
                moved, reached = climb(objective, self._map, params, point, step)
                solve = updated(solve, moved - params, point.gradient - reached.gradient)
                params, point = moved, reached
        best = maximise_with_ridge(likelihood, self._map, start, self._penalty, converged=0.002)
        return best.point.plain.llf

    def _likelihood(self, groups: ScoreGroups) -> Callable[[Array], Point]:
        if self._regressors is not None:
            return partial(MarginalPoint, Sample(groups, self._map.basis, self._regressors))
        return Conditional(groups, self._map.basis)
