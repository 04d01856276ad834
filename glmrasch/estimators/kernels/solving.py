"""Solve with an information matrix: by Cholesky's factor, or by conjugate gradients."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from glmrasch._typing import Array, Matrix
from glmrasch.base.elimination import eliminate
from glmrasch.base.linear import Constraints, ParameterMap
from glmrasch.base.matrices import mirrored
from glmrasch.errors import ConvergenceError
from glmrasch.estimators.kernels.curvature import Curvature

Solver = Callable[[Array], Array]  # from a gradient to a step


class Cholesky:
    """Cholesky's factor of the information, after any sparse part has been eliminated."""

    def __init__(self, square: Matrix) -> None:
        self._sparse = None if isinstance(square, np.ndarray) else eliminate(square)
        self._dense = square if self._sparse is None else self._sparse.schur
        self._upper, self._failed = self._dense, False
        if self._dense.size:
            self._upper, self._failed = lapack.dpotrf(self._dense.T)  # Fortran order is faster

    def solve(self, gradient: Array) -> Array:
        solve = (
            self._solve_dense if self._sparse is None else self._sparse.solver(self._solve_dense)
        )
        return solve(gradient)

    def _solve_dense(self, gradient: Array) -> Array:
        if not self._failed:
            return lapack.dpotrs(self._upper, gradient)[0] if len(gradient) else gradient
        values, vectors = self._eigen
        return vectors @ (gradient @ vectors / values)

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        """Far from its maximum the marginal likelihood is not concave: climb along every axis."""
        values, vectors = np.linalg.eigh(np.nan_to_num(self._dense))
        return np.maximum(np.abs(values), 1e-12 * np.abs(values).max() + 1e-100), vectors

    def weakest(self) -> float:
        """About the smallest eigenvalue."""
        if self._failed:
            return 0.0
        pivot = lapack.dpocon(self._upper, 1.0)[0] if self._upper.size else np.inf
        if self._sparse is not None and self._sparse.gone.nnz:
            pivot = min(pivot, np.abs(self._sparse.gone.data).max() ** -2)
        return float(pivot)

    def inverse(self) -> Array:
        """It overwrites the factor, so it comes last."""
        if self._failed:
            raise ConvergenceError(
                "The data are too few to determine this model: its information matrix is singular."
            )
        inverse = self._upper
        if inverse.size:
            inverse = mirrored(lapack.dpotri(inverse, overwrite_c=True)[0].T)
        return inverse if self._sparse is None else self._sparse.inverse(inverse)


def solver(curvature: Matrix | Curvature, model: ParameterMap) -> Solver:
    constraints = model.constraints
    solve: Solver = np.copy
    if len(constraints.free) and isinstance(curvature, Curvature):
        solve = _conjugate_gradients(curvature, constraints)
    elif len(constraints.free):
        solve = Cholesky(constraints.reduce_square(curvature)).solve
    return lambda gradient: constraints.lift(solve(constraints.reduce(gradient)))


def updated(solve: Solver, step: Array, fall: Array) -> Solver:
    """Corrected by BFGS, for a `step` along which the gradient was seen to `fall` so much."""
    if not (bend := step @ fall) > 0:
        return solve

    def corrected(gradient: Array) -> Array:
        along = step @ gradient / bend
        rest = solve(gradient - along * fall)
        return rest + (along - fall @ rest / bend) * step

    return corrected


def _conjugate_gradients(curvature: Curvature, constraints: Constraints) -> Solver:
    from scipy.sparse.linalg import LinearOperator, cg, splu

    def times(params: Array) -> Array:
        return constraints.reduce(curvature.times(constraints.lift(params)))

    free = constraints.free
    main = curvature.main_part.tocsr()[free][:, free]
    diagonal = sparse.diags_array(main.diagonal() + 1e-8)
    if main.nnz > 10 * len(free):  # its factor could fill in
        main = diagonal
    roughly = splu((main + 1e-8 * diagonal).tocsc()).solve
    whole, part = (LinearOperator((len(free),) * 2, f, dtype=float) for f in (times, roughly))
    return lambda gradient: cg(whole, gradient, rtol=1e-4, maxiter=500, M=part)[0]
