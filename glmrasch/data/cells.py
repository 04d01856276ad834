"""Which cells of a rows × columns matrix were answered, and the steps of each column.

A `Cells` object fixes a layout for *cell values*: a rows × columns array when dense, one entry
an answered cell when sparse. Code written with its methods runs on both, so a sparse log is
never made dense. Cell values may carry leading axes, and are zero where nothing was answered.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.data.bits import BYTE_VALUES, add_by_bytes, count_true, pack_rows
from glmrasch.data.steps import Steps

Rows: TypeAlias = Array | slice
# Cell values for step 1, for step 2, and so on.
Stack: TypeAlias = Array | Sequence[Array]


def distinct(keys: Sequence[Array]) -> tuple[Array, Array]:
    """Number the distinct combinations of `keys` in order of appearance.

    Returns each row's number and the first row that has each number.
    """
    codes = pd.factorize(keys[0], use_na_sentinel=False)[0]
    for key in keys[1:]:
        more, levels = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(levels) + more)[0]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


class _WithSteps:
    """What both layouts do with the steps of their columns."""

    shape: tuple[int, int]
    ordered: Steps | None  # None: every column is right/wrong

    @cached_property
    def steps(self) -> Steps:
        return self.ordered or Steps.right_wrong(self.shape[1])

    def with_steps(self: Any, steps: Steps | None) -> Cells:
        return replace(self, ordered=steps)

    def _kept_steps(self, keep: Array) -> Steps | None:
        return self.ordered and self.ordered.keep(keep)

    @cached_property
    def highest(self: Any) -> Array:
        """The highest possible score of each row."""
        return self.lengths if self.steps.most == 1 else self.weighted_lengths(self.steps.top)

    def step_sums(self: Any, stack: Stack, weights: Array | None = None) -> Array:
        """The column sums of a stack, flat."""
        if weights is not None and isinstance(stack, np.ndarray):
            return self.steps.flat(self.column_sums(stack, weights))
        sums = [self.column_sums(level, weights) for level in stack]
        return sums[0] if len(sums) == 1 else self.steps.flat(np.array(sums))


@dataclass(frozen=True, eq=False)
class DenseCells(_WithSteps):
    shape: tuple[int, int]
    mask: Array | None = None  # None: every cell was answered
    ordered: Steps | None = None

    @property
    def size(self) -> int:
        """The number of entries in an array of cell values."""
        return self.shape[0] * self.shape[1]

    @property
    def complete(self) -> bool:
        return self.mask is None or bool(self.mask.all())

    @property
    def value_shape(self) -> tuple[int, ...]:
        return self.shape

    @cached_property
    def lengths(self) -> Array:
        """The number of answered cells in each row."""
        if self.mask is None:
            return np.full(self.shape[0], self.shape[1])
        return count_true(self.mask.T)

    def weighted_lengths(self, weights: Array) -> Array:
        """Each row's sum of whole-number `weights` over the columns that it answered."""
        if self.mask is None:
            return np.full(self.shape[0], weights.sum())
        return sum(
            (w * count_true(self.mask[:, weights == w].T) for w in np.unique(weights[weights > 0])),
            np.zeros(self.shape[0], dtype=np.int64),
        )

    @cached_property
    def ones(self) -> Array:
        """Cell values that are 1.0 wherever there is an answer."""
        return np.ones(self.shape) if self.mask is None else self.mask.astype(float, order="C")

    @cached_property
    def answered(self) -> Array:
        """Cell values that are True wherever there is an answer."""
        return np.broadcast_to(True, self.shape) if self.mask is None else self.mask

    def by_row(self, values: Array) -> Array:
        """One value per row, in a shape that broadcasts against cell values."""
        return values[..., :, None]

    def by_column(self, values: Array) -> Array:
        return values[..., None, :]

    def outer(self, of_row: Array, of_column: Array, out: Array | None = None) -> Array:
        values = np.multiply(self.by_row(of_row), self.by_column(of_column), out=out)
        if self.mask is not None:
            values *= self.ones
        return values

    def row_sums(self, values: Array) -> Array:
        if values.dtype == bool:
            return count_true(values.T)
        if values.dtype == np.uint8:
            return values.sum(axis=-1, dtype=np.uint32).astype(np.int64)
        if values.dtype == float:
            return values @ self._adder
        return values @ np.ones(self.shape[1], values.dtype)

    @cached_property
    def _adder(self) -> Array:
        return np.ones(self.shape[1])

    def row_products(self, values: Array) -> Array:
        """Products along the rows; `values` must be 1 where nothing was answered."""
        return values.prod(axis=-1)

    def column_sums(self, values: Array, weights: Array | None = None) -> Array:
        if weights is not None:  # a product is slow on one row
            return weights @ values if len(weights) != 1 else weights[0] * values[..., 0, :]
        return count_true(values) if values.dtype == bool else values.sum(axis=0)

    def matrix(self, values: Array) -> Matrix:
        return values

    @cached_property
    def step_places(self) -> tuple[Array, Array]:
        """For values with no padding, one for each step of a cell: its cell, and its flat step."""
        return self.steps.column_of, np.arange(self.steps.size)

    @cached_property
    def by_step(self) -> Cells:
        """The same answers, with a right/wrong column for each step."""
        if self.steps.most == 1:
            return self
        mask = None if self.mask is None else self.mask[:, self.steps.column_of]
        return DenseCells((self.shape[0], self.steps.size), mask)

    def step_matrix(self, stack: Stack) -> Matrix:
        """A stack as a matrix of rows × steps."""
        steps = self.steps
        if steps.most == 1:
            return stack[0]
        return np.asarray(stack).transpose(2, 0, 1)[steps.column_of, steps.level_of].T

    def inner(self, of_rows: Array, of_columns: Array) -> Array:
        """The cell values of `of_rows @ of_columns.T`."""
        values = of_rows @ of_columns.T
        if self.mask is not None:
            values *= self.ones
        return values

    def take(self, rows: Rows) -> tuple[Cells, Rows]:
        """The cells of some rows, and the index that picks out their cell values."""
        if self.mask is not None:
            mask = self.mask[rows]
            return DenseCells((len(mask), self.shape[1]), mask, self.ordered), rows
        count = len(range(self.shape[0])[rows]) if isinstance(rows, slice) else len(rows)
        return DenseCells((count, self.shape[1]), None, self.ordered), rows

    def keep_columns(self, keep: Array, values: Array) -> tuple[Cells, Array]:
        mask = None if self.mask is None else self.mask[:, keep]
        shape = self.shape[0], int(keep.sum())
        return DenseCells(shape, mask, self._kept_steps(keep)), values[..., keep]

    def coordinates(self) -> tuple[Array, Array]:
        """The row and column of each answered cell, row by row."""
        if self.mask is None:
            rows, columns = (np.arange(length) for length in self.shape)
            return np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        rows, columns = np.nonzero(self.mask)
        return rows, columns

    def flat(self, values: Array) -> Array:
        """Cell values in the order of `coordinates`."""
        values = np.broadcast_to(values, self.shape)
        return values.ravel() if self.mask is None else values[self.mask]

    @cached_property
    def answered_sets(self) -> Array:
        """A number for each row, the same where the same columns were answered."""
        if self.mask is None:
            return np.zeros(self.shape[0], dtype=np.intp)
        packed = np.zeros((self.shape[0], -(-self.shape[1] // 64) * 8), dtype=np.uint8)
        packed[:, : -(-self.shape[1] // 8)] = pack_rows(self.mask)
        return distinct(list(packed.view(np.uint64).T))[0]

    def add_rows(self, values: Array, into: Cells, target: Array) -> Array:
        """Add each row to row `target` of `into`, which answered the same columns."""
        if values.dtype == bool and BYTE_VALUES * into.shape[0] <= len(values):
            return add_by_bytes(pack_rows(values), target, into.shape)
        sums = np.zeros(into.shape, dtype=np.int64)
        for rows in blocks(self, max(1 << 18, into.size)):
            count = len(target[rows])
            adder = sparse.csc_array(
                (np.ones(count, dtype=np.int64), target[rows], np.arange(count + 1)),
                shape=(into.shape[0], count),
            )
            sums += adder @ np.ascontiguousarray(values[rows])
        return sums


@dataclass(frozen=True, eq=False)
class SparseCells(_WithSteps):
    """The layout of a CSR matrix, with sorted columns. Methods are as in `DenseCells`."""

    shape: tuple[int, int]
    starts: Array
    columns: Array
    ordered: Steps | None = None

    @property
    def size(self) -> int:
        return len(self.columns)

    @property
    def complete(self) -> bool:
        return self.size == self.shape[0] * self.shape[1]

    @property
    def value_shape(self) -> tuple[int, ...]:
        return (self.size,)

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def weighted_lengths(self, weights: Array) -> Array:
        return self.row_sums(self.by_column(weights))

    @property
    def ones(self) -> Array:
        return np.ones(self.size)

    @property
    def answered(self) -> Array:
        return np.ones(self.size, dtype=bool)

    def by_row(self, values: Array) -> Array:
        return np.repeat(values, self.lengths, axis=-1)

    def by_column(self, values: Array) -> Array:
        return values.take(self.columns, axis=-1)

    def outer(self, of_row: Array, of_column: Array, out: Array | None = None) -> Array:
        return np.multiply(self.by_row(of_row), self.by_column(of_column), out=out)

    def row_sums(self, values: Array) -> Array:
        return self._reduce(np.add, values, np.result_type(values, np.int64))

    def row_products(self, values: Array) -> Array:
        return self._reduce(np.multiply, values, values.dtype)

    def _reduce(self, operation: np.ufunc, values: Array, dtype: np.dtype) -> Array:
        result = np.full((*values.shape[:-1], self.shape[0]), operation.identity, dtype=dtype)
        filled = self.lengths > 0
        result[..., filled] = operation.reduceat(values, self.starts[:-1][filled], -1, dtype)
        return result

    def column_sums(self, values: Array, weights: Array | None = None) -> Array:
        if weights is None:
            weights = np.ones(self.shape[0], dtype=np.int64)
        if values.ndim > 1:
            return np.array([weights @ self.matrix(level) for level in values])
        return weights @ self.matrix(values)

    def matrix(self, values: Array) -> Matrix:
        matrix = copy(self._pattern)  # the constructor would check, and often copy, every entry
        matrix.data = values
        return matrix

    @cached_property
    def _pattern(self) -> Matrix:
        dtype = np.int32 if max(self.size, self.shape[1]) < 1 << 31 else np.int64
        places = self.columns.astype(dtype), self.starts.astype(dtype)
        pattern = sparse.csr_array((self.answered, *places), shape=self.shape)
        pattern.indices.flags.writeable = pattern.indptr.flags.writeable = False  # they are shared
        return pattern

    @cached_property
    def step_places(self) -> tuple[Array, Array]:
        cell, level = np.nonzero(self.steps.present.T[self.columns])
        return cell, self.steps.first[self.columns[cell]] + level

    @cached_property
    def by_step(self) -> Cells:
        if self.steps.most == 1:
            return self
        starts = np.concatenate([[0], np.cumsum(self.highest)])
        return SparseCells((self.shape[0], self.steps.size), starts, self.step_places[1])

    def step_matrix(self, stack: Stack) -> Matrix:
        if self.steps.most == 1:
            return self.matrix(stack[0])
        cell, step = self.step_places
        return self.by_step.matrix(np.asarray(stack)[self.steps.level_of[step], cell])

    def answered_columns(self) -> tuple[Cells, Array]:
        """The cells without the columns that have no answer, and the positions of the others."""
        columns, local = np.unique(self.columns, return_inverse=True)
        shape = self.shape[0], len(columns)
        return SparseCells(shape, self.starts, local, self._kept_steps(columns)), columns

    def inner(self, of_rows: Array, of_columns: Array) -> Array:
        rows, columns = self.coordinates()
        values, step = np.empty(self.size), (1 << 15) // max(of_rows.shape[1], 1) + 1
        for span in (slice(at, at + step) for at in range(0, self.size, step)):
            values[span] = np.einsum(
                "cq,cq->c", of_rows.take(rows[span], 0), of_columns.take(columns[span], 0)
            )
        return values

    def take(self, rows: Rows) -> tuple[Cells, Rows]:
        lengths = self.lengths[rows]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        index: Rows
        if isinstance(rows, slice) and rows.step is None:
            first = self.starts[rows.start or 0]
            index = slice(first, first + starts[-1])
        else:
            index = np.repeat(self.starts[:-1][rows] - starts[:-1], lengths) + np.arange(starts[-1])
        shape = len(lengths), self.shape[1]
        return SparseCells(shape, starts, self.columns[index], self.ordered), index

    def keep_columns(self, keep: Array, values: Array) -> tuple[Cells, Array]:
        kept = keep[self.columns]
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        columns = (np.cumsum(keep) - 1)[self.columns[kept]]
        shape = self.shape[0], int(keep.sum())
        return SparseCells(shape, starts, columns, self._kept_steps(keep)), values[..., kept]

    def coordinates(self) -> tuple[Array, Array]:
        return self.by_row(np.arange(self.shape[0])), self.columns

    def flat(self, values: Array) -> Array:
        return values

    @cached_property
    def answered_sets(self) -> Array:
        salt = np.random.default_rng(0).integers(0, 1 << 62, self.shape[1])
        sets, first = distinct([self.row_sums(self.by_column(salt)), self.lengths])
        # A row whose hash matched by accident gets a set of its own.
        twins = self.take(first[sets])[1]
        differs = self.row_sums(self.columns != self.columns[twins]) > 0
        sets[differs] = len(first) + np.arange(differs.sum())
        return sets

    def add_rows(self, values: Array, into: Cells, target: Array) -> Array:
        return np.bincount(
            np.asarray(into.take(target)[1]), weights=values, minlength=into.size
        ).astype(np.int64)


Cells: TypeAlias = DenseCells | SparseCells


def blocks(cells: Cells, size: int) -> Iterator[slice]:
    """Slices of rows that hold about `size` cell values each."""
    count = min(-(-cells.size // max(size, 1)), cells.shape[0]) or 1
    edges = [cells.shape[0] * block // count for block in range(count + 1)]
    return (slice(start, stop) for start, stop in pairwise(edges))


def is_sparse(shape: tuple[int, int], n_answers: int) -> bool:
    """Whether so few cells of a large matrix are answered that it pays to list them."""
    return shape[0] * shape[1] > max(8 * n_answers, 1 << 16)


def from_coordinates(
    shape: tuple[int, int], rows: Array, columns: Array, steps: Steps | None = None
) -> tuple[Cells, Array, Array]:
    """Lay out distinct cells, sparsely where few of a large matrix are answered.

    Returns the layout, the order that sorts the input row by row, and the sorted flat positions.
    """
    position = rows.astype(np.int64) * shape[1] + columns
    order = np.argsort(position, kind="stable")
    position = position[order]
    if is_sparse(shape, len(position)):
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=shape[0]))])
        return SparseCells(shape, starts, columns[order].astype(np.int64), steps), order, position
    mask = np.zeros(shape, dtype=bool)
    mask.ravel()[position] = True
    return DenseCells(shape, None if mask.all() else mask, steps), order, position


def unflatten(cells: Cells, flat: Array) -> Array:
    """Cell values from values in the order of `coordinates`."""
    if isinstance(cells, SparseCells):
        return flat
    if cells.mask is None:
        return flat.reshape(cells.shape)
    values = np.zeros(cells.shape, dtype=flat.dtype)
    values[cells.mask] = flat
    return values
