"""Least squares on columns that may depend on one another, and the directions in which they do."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from glmrasch._typing import Array, Matrix
from glmrasch.base.elimination import WORTHWHILE, eliminate
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.base.matrices import (
    indicator,
    quadratic_forms,
    scale_rows,
    side_by_side,
    to_dense,
    unit_columns,
)

_RANK_TOLERANCE = 1e-11


class Projection:
    """Least squares on the columns of a matrix, which may depend on one another."""

    def __init__(self, matrix: Matrix) -> None:
        self._unit, self._length = unit_columns(matrix)
        self._sparse = None
        if _is_wide_and_sparse(matrix):
            self._sparse = eliminate(self._unit.T @ self._unit)
        gram = self._sparse.schur if self._sparse else Basis(matrix.shape[1]).gram(self._unit)
        # One column of length 1 or 0 is its own inverse.
        is_trivial = len(gram) < (1 if self._sparse else 2)
        self._inverse = gram if is_trivial else np.linalg.pinv(gram, 1e-12, hermitian=True)

    def coefficients(self, targets: Matrix) -> Array:
        """For a vector, or for each column of a matrix."""
        solve = self._sparse.solver(self._inverse.dot) if self._sparse else self._inverse.dot
        return (solve(to_dense(self._unit.T @ targets)).T / self._length).T

    def explained(self, targets: Matrix) -> Array:
        """The sum of squares of the fitted values of each column."""
        moments = targets.T @ self._unit
        if not self._sparse:
            return quadratic_forms(to_dense(moments), self._inverse)
        direct = np.ravel(((moments @ self._sparse.gone) ** 2).sum(axis=1))
        return direct + quadratic_forms(moments @ self._sparse.rest, self._inverse)


def _is_wide_and_sparse(matrix: Matrix) -> bool:
    return sparse.issparse(matrix) and matrix.shape[1] > WORTHWHILE


def null_directions(matrix: Matrix, labels: Array | None = None) -> Array:
    """Columns v that make `matrix @ v` zero or, given labels, constant within each label."""
    (unit, length), size = unit_columns(matrix), matrix.shape[1]
    means = None  # its product with `unit` holds what the labels explain
    if labels is not None:
        count = np.bincount(labels)
        count, labels = count[count > 0], (np.cumsum(count > 0) - 1)[labels]
        means = scale_rows(indicator(labels, len(count)), count[labels] ** -0.5)
    if _is_wide_and_sparse(matrix) and (means is None or means.shape[1] <= size):
        both = unit if means is None else side_by_side([unit, means])
        reduced = eliminate(both.T @ both)
        null = np.linalg.qr((reduced.rest @ _null_space(reduced.schur))[:size])[0]
    else:
        gram = Basis(size).gram
        null = _null_space(gram(unit) if means is None else gram(unit) - gram(means.T @ unit))
    return np.where(np.abs(null) < 1e-9, 0, null) / length[:, None]


def flat_directions(model: ParameterMap, labels: Array | None = None) -> Array:
    """`null_directions` of the map from the free parameters, which a tie could make dense."""
    matrix, constraints = model.basis.to_sparse(), model.constraints
    null = null_directions(matrix, labels)
    if null.size and len(constraints.tied):
        length = unit_columns(matrix)[1]
        unit, rows = np.linalg.qr(null * length[:, None])[0], constraints.rows()
        rows = unit_columns((rows @ sparse.diags_array(1 / length)).T)[0].T
        unit = unit @ _null_space((gaps := rows @ unit).T @ gaps)
        null = np.where(np.abs(unit) < 1e-9, 0, unit) / length[:, None]
    return null[constraints.free]


def _null_space(gram: Array) -> Array:
    """Of the cross-product of columns no longer than 1."""
    if not gram.size or not lapack.dpotrf(gram - _RANK_TOLERANCE * np.eye(len(gram)))[1]:
        return gram[:, :0]
    values, vectors = np.linalg.eigh(gram)
    return vectors[:, values < _RANK_TOLERANCE]
