"""Small operations on matrices, which may be dense or sparse."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix

_STRIP = 128
_WORTH_LOOKING_UP = 1 << 17


def to_dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def entries(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The row, the column and the value of each entry that is not zero."""
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        return rows, columns, matrix[rows, columns]
    matrix = matrix.tocoo()
    return matrix.row.astype(np.intp), matrix.col.astype(np.intp), matrix.data


def as_real(values: Array) -> Array:
    """Complex values as their real and imaginary parts in turn, along the last axis."""
    return np.ascontiguousarray(values).view(float) if values.dtype == complex else values


def real_product(left: Array, right: Array) -> Array:
    """The real part of `left @ right.T`, at half the cost of the whole."""
    return as_real(left) @ as_real(right.conj()).swapaxes(-1, -2)


def real_sums(values: Array) -> Array:
    """The real part of the sum of each row. NumPy's own sum is slow on short rows."""
    return (values @ np.ones(values.shape[-1], values.dtype)).real


def mirrored(lower: Array) -> Array:
    """A lower triangular matrix made symmetric in place, in strips that fit the cache."""
    diagonal = lower.diagonal().copy()
    for start in range(0, len(lower), _STRIP):
        end = start + _STRIP
        lower[:end, start:end] += lower[start:end, :end].T
    np.fill_diagonal(lower, diagonal)
    return lower


def scale_rows(matrix: Matrix, scale: Array) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * scale[:, None]
    matrix = matrix.tocsr()
    return _with_values(matrix, matrix.data * np.repeat(scale, np.diff(matrix.indptr)))


def _with_values(matrix: Matrix, values: Array) -> Matrix:
    """SciPy sorts a matrix's indices in place whenever it likes, so two must never share them."""
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def compact(matrix: Matrix) -> Matrix:
    """Dense if it has few columns or few zeros."""
    if isinstance(matrix, np.ndarray) or (
        matrix.shape[1] > 16 and 4 * matrix.nnz < matrix.shape[0] * matrix.shape[1]
    ):
        return matrix
    return matrix.toarray()


def side_by_side(matrices: Sequence[Matrix]) -> Matrix:
    """Sparse if any of them is."""
    if any(map(sparse.issparse, matrices)):
        parts = [
            each.tocsr() if sparse.issparse(each) else sparse.csr_array(each) for each in matrices
        ]
        return sparse.csr_array(sparse.hstack(parts, format="csr"))
    return np.hstack(matrices)


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    """One above the other. All are dense, or all are sparse."""
    if isinstance(matrices[0], np.ndarray):
        return np.vstack(matrices)
    return sparse.csr_array(sparse.vstack(matrices, format="csr"))


def indicator(labels: Array, count: int | None = None) -> Matrix:
    """A sparse matrix with a 1 in row i at column `labels[i]`."""
    shape = len(labels), int(labels.max(initial=-1)) + 1 if count is None else count
    return sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape)


def every_entry(values: Array) -> Matrix:
    """A dense matrix in sparse form, without the search for its zeros."""
    rows, width = values.shape
    places = np.tile(np.arange(width), rows), np.arange(rows + 1) * width
    return sparse.csr_array((values.flatten(), *places), values.shape)


def averaging(labels: Array, count: int) -> Matrix:
    """The sparse matrix that takes values to their mean within each label."""
    share = 1 / np.maximum(np.bincount(labels, minlength=count), 1)
    return scale_rows(indicator(labels, count).T, share)


def row_products(fast: Matrix, slow: Matrix) -> Matrix:
    """Each column of one sparse matrix times each of another, those of `fast` varying fastest."""
    lengths = np.diff(slow.indptr)
    spread = fast[np.repeat(np.arange(len(lengths)), lengths)]  # a row for each entry of `slow`
    sizes = np.diff(spread.indptr)
    columns = spread.indices + np.repeat(slow.indices.astype(np.int64) * fast.shape[1], sizes)
    entries = spread.data * np.repeat(slow.data, sizes), columns, spread.indptr[slow.indptr]
    return sparse.csr_array(entries, (len(lengths), fast.shape[1] * slow.shape[1]))


def alike_in_length(lengths: Array, depth: int, size: int) -> Iterator[Array]:
    """Batches of rows that need little padding.

    In each, rows × length × the greater of the length and `depth` is about `size`.
    """
    kind = np.log(np.maximum(lengths, 1)) // 0.2
    order = np.argsort(kind, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(kind[order])) + 1) if len(order) else ():
        length = int(lengths[rows].max())
        count = len(rows) * length * max(length, depth) // size + 1
        yield from np.array_split(rows, min(count, len(rows)))


def quadratic_forms(rows: Matrix, square: Array) -> Array:
    """The diagonal of `rows @ square @ rows.T`, a block of rows at a time."""
    forms, step = np.zeros(rows.shape[0]), (1 << 20) // max(len(square), 1) + 1
    left = np.arange(len(forms))
    if sparse.issparse(rows) and len(forms) * len(square) > _WORTH_LOOKING_UP:
        rows = rows.tocsr()
        lengths = np.diff(rows.indptr)
        short, left = (np.flatnonzero((16 * lengths < len(square)) == kind) for kind in (1, 0))
        for some in alike_in_length(lengths[short], 1, 1 << 17):
            forms[short[some]] = _by_looking_up(rows[short[some]], square)
    for at in range(0, len(left), step):
        part = rows if len(left) == len(forms) <= step else rows[left[at : at + step]]
        forms[left[at : at + step]] = np.ravel((part * (part @ square)).sum(axis=1))
    return forms


def _by_looking_up(rows: Matrix, square: Array) -> Array:
    """From the few entries of `square` that each sparse row meets."""
    lengths = np.diff(rows.indptr)
    is_entry = np.arange(lengths.max()) < lengths[:, None]
    values, columns = np.zeros(is_entry.shape), np.zeros(is_entry.shape, np.intp)
    values[is_entry], columns[is_entry] = rows.data, rows.indices
    met = square[columns[:, :, None], columns[:, None]]
    return np.einsum("ri,ri->r", np.einsum("rij,rj->ri", met, values), values)


def unit_columns(matrix: Matrix) -> tuple[Matrix, Array]:
    """The matrix with columns of length 1 or 0, and what each was divided by."""
    length = np.sqrt(np.asarray((matrix * matrix).sum(axis=0))).ravel()
    length[length == 0] = 1
    if isinstance(matrix, np.ndarray):
        return matrix / length, length
    matrix = matrix.tocsr()
    return _with_values(matrix, matrix.data / length[matrix.indices]), length
