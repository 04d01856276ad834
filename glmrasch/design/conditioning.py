"""Centre and scale numeric columns, so that birth years and timestamps fit as well as ages.

A covariate far from zero is nearly a multiple of the constant, and `item:x` of `item`. Taking
those earlier columns out of it changes the coefficients but not the model.
"""

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.least_squares import Projection
from glmrasch.base.matrices import to_dense

# A share of a column is taken out only when it dwarfs what is left, which keeps columns sparse.
_DWARFS = 10.0
# What is left below this share of a column is rounding: the earlier columns determine it.
_ROUNDING = 1e-10


def standardising(matrix: Matrix, numeric: list[slice]) -> tuple[Matrix, Matrix]:
    """`matrix @ change` and the triangular `change`, given the columns of each numeric term."""
    size = matrix.shape[1]
    change, done = sparse.csr_array(sparse.eye_array(size)), np.ones(size, dtype=bool)
    for span in numeric:
        done[span] = False
    for span in numeric:
        earlier, own = np.flatnonzero(done), np.arange(size)[span]
        before, columns = matrix[:, earlier], matrix[:, own]
        shares = sparse.csr_array(_large_shares(before, columns))
        left = columns - before @ shares
        varies = _lengths(left) > _ROUNDING * _lengths(columns)
        # Powers of two scale without rounding.
        scale = np.ldexp(1.0, -np.frexp(to_dense(abs(left).max(axis=0)).ravel())[1])
        place = sparse.diags_array(scale) @ _rows(own, size)
        others = sparse.diags_array(1.0 * ~np.isin(np.arange(size), own))
        matrix = matrix @ others + left @ sparse.diags_array(1.0 * varies) @ place
        change = change @ (others + (_rows(own, size).T - _rows(earlier, size).T @ shares) @ place)
        done[span] = True
    matrix = sparse.csr_array(matrix)
    matrix.sort_indices()  # once, and not in each product
    return matrix, sparse.csr_array(change)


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
