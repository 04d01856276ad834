"""Centre and scale numeric columns, so that birth years and timestamps fit as well as ages.

A covariate far from zero is nearly a multiple of the constant, and `item:x` of `item`. Taking
those earlier columns out of it changes the coefficients but not the model.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from glmrasch._typing import Array, Matrix
from glmrasch.base.least_squares import Projection
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import scale_rows, to_dense, unit_columns

# A share of a column is taken out only when it dwarfs what is left, which keeps columns sparse.
_DWARFS = 10.0
# What is left below this share of a column is rounding: the earlier columns determine it.
_ROUNDING = 1e-10


def standardising(matrix: Matrix, numeric: list[slice]) -> tuple[Matrix, Matrix]:
    """`matrix @ change` and the triangular `change`, given the columns of each numeric term."""
    size = matrix.shape[1]
    is_numeric = np.zeros(size, dtype=bool)
    for span in numeric:
        is_numeric[span] = True
    matrix, change = _rescaled(matrix, is_numeric)  # or squares could leave the range of floats
    done, is_changed = ~is_numeric, False
    stands_apart = _stands_apart(matrix, done) if len(numeric) > 2 else done.copy()
    for span in numeric:
        earlier, own = np.flatnonzero(done), np.arange(size)[span]
        done[span] = True
        if stands_apart[span].all():
            continue
        before, columns = matrix[:, earlier], matrix[:, own]
        if not (shares := sparse.csr_array(_large_shares(before, columns))).nnz:
            continue
        left = columns - before @ shares
        varies = _lengths(left) > _ROUNDING * _lengths(columns)
        place, others = _rows(own, size), sparse.diags_array(1.0 * ~np.isin(np.arange(size), own))
        matrix = matrix @ others + left @ scale_rows(place, 1.0 * varies)
        change = change - change @ _rows(earlier, size).T @ shares @ place
        is_changed = True
    if is_changed:
        matrix, scale = _rescaled(matrix, is_numeric)
        change = change @ scale
    return matrix, change


def _rescaled(matrix: Matrix, columns: Array) -> tuple[Matrix, Matrix]:
    """With those columns near 1 in size; and the factors, powers of two that round nothing."""
    matrix, largest = sparse.csr_array(matrix, copy=True), np.zeros(len(columns))
    np.maximum.at(largest, matrix.indices, np.abs(matrix.data))
    scale = np.where(columns, np.ldexp(1.0, -np.frexp(largest)[1]), 1)
    matrix.data = matrix.data * scale[matrix.indices]
    matrix.sort_indices()  # once, and not in each product
    return matrix, sparse.csr_array(sparse.diags_array(scale))


def _stands_apart(matrix: Matrix, fixed: Array) -> Array:
    """By column, whether it is plain that the `fixed` ones and those before it dwarf nothing."""
    before, (columns, _) = matrix[:, fixed], unit_columns(matrix[:, ~fixed])
    explained = to_dense(columns.T @ before) @ Projection(before).coefficients(columns)
    gram = Basis(columns.shape[1]).gram(columns) - explained + 1e-9 * np.eye(columns.shape[1])
    (factor, failed), apart = lapack.dpotrf(gram), fixed.copy()
    apart[~fixed] = (factor.diagonal() > 2 / _DWARFS) & (not failed)
    return apart


def _rows(positions: Array, size: int) -> Matrix:
    return sparse.csr_array(sparse.eye_array(size))[positions]


def _lengths(matrix: Matrix) -> Array:
    return np.sqrt((matrix**2).sum(axis=0))


def _large_shares(earlier: Matrix, columns: Matrix) -> Array:
    """The least-squares coefficients of `columns` on `earlier`, where they dwarf the residual."""
    lengths = np.maximum(_lengths(earlier), 1e-300)
    moments = to_dense(earlier.T @ columns) / lengths[:, None]
    shares = Projection(earlier).coefficients(columns) * lengths[:, None]
    squares = _lengths(columns) ** 2
    residual = np.sqrt(np.maximum(squares - (shares * moments).sum(axis=0), 1e-14 * squares))
    large = np.abs(shares) > residual / np.sqrt(max(len(lengths), 1))
    return shares * (large & (squares > (_DWARFS * residual) ** 2)) / lengths[:, None]
