"""The one linear map behind every model: `thresholds = offset + W @ params`.

It is kept in two factors. A `Basis` takes the coefficients to the thresholds, and
`Constraints` takes the free parameters to coefficients that obey the restriction or anchors.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from glmrasch._typing import Array, Matrix
from glmrasch.base.elimination import WORTHWHILE
from glmrasch.base.matrices import indicator, scale_rows, to_dense, unit_columns
from glmrasch.base.threads import map_ahead

_TINY = 48  # coefficients
_SMALL = 1 << 16  # entries of a dense matrix
_WORTH_THREADS = 1 << 20  # entries of a sparse matrix


@dataclass(frozen=True, eq=False)
class Basis:
    """`thresholds = matrix @ coefficients`; with no matrix, the coefficients are thresholds."""

    size: int  # of the coefficients
    matrix: Matrix | None = None

    @cached_property
    def fastest(self) -> Matrix:
        """A small matrix is kept dense too, since every sparse product has a large fixed cost."""
        matrix = self.matrix
        is_small = matrix is not None and matrix.shape[0] * self.size <= _SMALL
        return to_dense(matrix) if is_small else matrix

    def apply(self, coefficients: Array) -> Array:
        return coefficients if self.matrix is None else self.fastest @ coefficients

    def pull(self, rows: Matrix) -> Matrix:
        """Derivatives in the difficulties (last axis) as derivatives in the coefficients."""
        if self.matrix is None:
            return rows
        return rows @ (self.fastest if isinstance(rows, np.ndarray) else self.matrix)

    def project(self, square: Matrix) -> Array:
        """A square matrix in the thresholds as one in the coefficients."""
        if self.matrix is None:
            return to_dense(square)
        if sparse.issparse(square):
            return (self._transposed @ (square @ self.matrix)).toarray()
        return to_dense(self.pull(self.pull(square.T).T))

    @cached_property
    def _transposed(self) -> Matrix:
        return self.to_sparse().T.tocsr()

    def project_entries(self, values: Array, rows: Array, columns: Array) -> Array:
        """`project` of the matrix that is the sum of these entries."""
        size = self.size if self.matrix is None else self.matrix.shape[0]
        if self.matrix is not None and size * size > max(_SMALL, 4 * len(values)):
            return self.project(sparse.csr_array((values, (rows, columns)), (size, size)))
        return self.project(np.bincount(rows * size + columns, values, size**2).reshape(size, size))

    def diagonal(self, values: Array) -> Array:
        if self.matrix is None:
            return np.diag(values)
        if isinstance(self.fastest, np.ndarray):
            return self.fastest.T @ scale_rows(self.fastest, values)
        return (self._transposed @ scale_rows(self.matrix, values)).toarray()

    def gram(self, rows: Matrix) -> Array:
        """`project(rows.T @ rows)`, with no matrix larger than `rows` on the way."""
        is_narrow = self.matrix is None or rows.shape[1] <= min(rows.shape[0], 2 * self.size)
        if is_narrow and isinstance(rows, np.ndarray):
            return self.project(rows.T @ rows)
        pulled = self.pull(rows)
        if sparse.issparse(pulled) and 8 * pulled.nnz > pulled.shape[0] * pulled.shape[1]:
            pulled = pulled.toarray()
        elif sparse.issparse(pulled) and not pulled.has_canonical_format:
            pulled = pulled.tocoo().tocsr()  # adds repeated cells, whose product would be slow
        if not sparse.issparse(pulled) or pulled.nnz < _WORTH_THREADS:
            return to_dense(pulled.T @ pulled)
        edges = np.linspace(0, pulled.shape[0], 5).astype(int)
        parts = (pulled[start:stop] for start, stop in pairwise(edges))
        return reduce(np.add, map_ahead(lambda part: to_dense(part.T @ part), parts))

    def of_rows(self, rows: Array | slice) -> Basis:
        """For some of the thresholds."""
        return self if isinstance(rows, slice) else Basis(self.size, self.to_sparse()[rows])

    def to_sparse(self) -> Matrix:
        return indicator(np.arange(self.size)) if self.matrix is None else self.matrix

    def reach(self, step: Array) -> float:
        """How far a step moves a difficulty, or a parameter that follows the coefficients."""
        if self.matrix is not None:
            step = np.concatenate([self.apply(step[: self.size]), step[self.size :]])
        return float(np.abs(step).max())


@dataclass(frozen=True, eq=False)
class Constraints:
    """`coefficients[free] = params` and `coefficients[tied] = offset[tied] + ties @ params`."""

    offset: Array
    free: Array
    tied: Array
    ties: Array

    @classmethod
    def summing_to_zero(cls, weights: Array) -> Constraints:
        """Σ weights × coefficients = 0."""
        pivot = len(weights) - 1 - int(np.abs(weights[::-1]).argmax())
        free = np.flatnonzero(np.arange(len(weights)) != pivot)
        ties = -weights[None, free] / weights[pivot]
        return cls(np.zeros(len(weights)), free, np.array([pivot]), ties)

    @classmethod
    def fixing(cls, values: Array) -> Constraints:
        """Coefficients are fixed at `values`, and free where those are NaN."""
        free, tied = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
        return cls(np.nan_to_num(values), free, tied, np.zeros((len(tied), len(free))))

    @classmethod
    def solving(cls, rows: Array, values: Array) -> Constraints:
        """`rows @ coefficients = values`, by Gauss-Jordan elimination that ties early columns.

        Equations that depend on earlier ones are skipped: the caller checks that they hold.
        """
        system = np.column_stack([rows, values]).astype(float)
        scale = np.abs(system[:, :-1]).max(axis=1, initial=0)
        pivots: dict[int, int] = {}
        for at, row in enumerate(system):
            sizes = np.abs(row[:-1])
            if sizes.max() > 1e-9 * scale[at]:
                pivots[at] = int((sizes >= 1e-3 * sizes.max()).argmax())
                unit = row / row[pivots[at]]
                touched = np.flatnonzero(system[:, pivots[at]])
                system[touched] -= np.outer(system[touched, pivots[at]], unit)
                system[at] = unit
        solved, tied = system[list(pivots)], np.array(list(pivots.values()), dtype=np.intp)
        free = np.setdiff1d(np.arange(rows.shape[1]), tied)
        offset = np.zeros(rows.shape[1])
        offset[tied] = solved[:, -1]
        return cls(offset, free, tied, -solved[:, free])

    def rows(self) -> Matrix:
        """The constraints as `rows @ coefficients = offset[tied]`."""
        tied, free = (indicator(each, len(self.offset)) for each in (self.tied, self.free))
        return tied - sparse.csr_array(self.ties) @ free

    def restricted(self, rows: Matrix, values: Array) -> Constraints:
        """These constraints, and `rows @ coefficients = values` as `solving` takes it."""
        both = np.vstack([self.rows().toarray(), to_dense(rows)])
        return Constraints.solving(both, np.append(self.offset[self.tied], values))

    def expand(self, params: Array) -> Array:
        return self.offset + self.lift(params)

    @cached_property
    def _free(self) -> Array | slice:
        """The free positions, as a slice where they run on, which indexes without a copy."""
        count = len(self.free)
        runs_on = count and self.free[-1] - self.free[0] == count - 1
        return slice(self.free[0], self.free[0] + count) if runs_on else self.free

    @cached_property
    def _moving(self) -> tuple[Array, Array]:
        """`tied` and `ties` without the anchors, which may be thousands of rows of zeros."""
        moves = self.ties.any(axis=1)
        return self.tied[moves], self.ties[moves]

    @cached_property
    def _tiny(self) -> Array | None:
        """The matrix of `lift`, where one product with it costs less than indexing."""
        return (
            self._lifted(np.eye(len(self.free)), self.tied, self.ties)
            if len(self.offset) <= _TINY
            else None
        )

    def lift(self, params: Array) -> Array:
        """The linear part of `expand`, along the first axis."""
        return self._lifted(params, *self._moving) if self._tiny is None else self._tiny @ params

    def _lifted(self, params: Array, tied: Array, ties: Array) -> Array:
        coefficients = np.zeros((len(self.offset), *params.shape[1:]))
        coefficients[self._free], coefficients[tied] = params, ties @ params
        return coefficients

    def reduce(self, derivatives: Array) -> Array:
        """The transpose of `lift`."""
        if self._tiny is not None:
            return self._tiny.T @ derivatives
        tied, ties = self._moving
        return derivatives[self._free] + ties.T @ derivatives[tied]

    def reduce_square(self, square: Matrix) -> Matrix:
        """`reduce` on both sides of a symmetric matrix."""
        lift = self._tiny if isinstance(square, np.ndarray) else self.to_sparse()
        if lift is not None:
            return lift.T @ square @ lift
        tied, ties = self._moving
        rows = square[tied]
        edge = rows[:, self._free] + rows[:, tied] @ ties / 2
        left, right = np.concatenate([ties, edge]), np.concatenate([edge, ties])
        free = square[self._free][:, self._free]
        if free.size <= _SMALL or not len(left):
            return left.T @ right + free
        # Added in place, since a large matrix takes longer to allocate than to update.
        return blas.dgemm(1.0, left.T, right, 1.0, free.copy().T, overwrite_c=True).T

    def lift_square(self, square: Array) -> Array:
        """`lift` on both sides of a symmetric matrix."""
        if self._tiny is not None:
            lifted = self._tiny @ square @ self._tiny.T
            return (lifted + lifted.T) / 2
        tied, ties = self._moving
        lifted, edge = np.zeros((len(self.offset),) * 2), self.lift(square @ ties.T)
        rows = self._free if isinstance(self._free, slice) else self.free[:, None]
        lifted[rows, self._free] = square
        lifted[:, tied], lifted[tied] = edge, edge.T
        return lifted

    def extended(self, count: int) -> Constraints:
        """The same, followed by `count` free parameters."""
        size = len(self.offset)
        return Constraints(
            np.concatenate([self.offset, np.zeros(count)]),
            np.concatenate([self.free, np.arange(size, size + count)]),
            self.tied,
            np.hstack([self.ties, np.zeros((len(self.tied), count))]),
        )

    def to_sparse(self) -> Matrix:
        """The matrix of `lift`."""
        tie, param = np.nonzero(self.ties)
        values = np.append(np.ones(len(self.free)), self.ties[tie, param])
        places = np.append(self.free, self.tied[tie]), np.append(np.arange(len(self.free)), param)
        return sparse.csr_array((values, places), (len(self.offset), len(self.free)))


@dataclass(frozen=True, eq=False)
class ParameterMap:
    basis: Basis
    constraints: Constraints
    start: Array | None = None  # coefficients near the maximum, where those are known

    def extended(self, count: int) -> ParameterMap:
        """The same, followed by `count` free parameters."""
        return ParameterMap(self.basis, self.constraints.extended(count))  # those have no start

    def beside(self, columns: Matrix) -> ParameterMap:
        """With further rows below the thresholds, which are `columns @` further free parameters."""
        both = sparse.block_diag([self.basis.to_sparse(), sparse.csr_array(columns)], format="csr")
        basis = Basis(both.shape[1], sparse.csr_array(both))
        return ParameterMap(basis, self.constraints.extended(columns.shape[1]))

    def moves(self, params: Array) -> Array:
        """The change in the thresholds for a change in the free parameters."""
        return self.basis.apply(self.constraints.lift(params))

    def stretched(self, coefficients: Array, factor: float) -> Array:
        """Coefficients that obey the constraints, `factor` times as far from the anchors' level."""
        free, level = self.constraints.free, self.constraints.offset
        if level.any():
            level = self.nearest(0 * self.basis.apply(level))
        return self.constraints.expand(level[free] + factor * (coefficients - level)[free])

    def nearest(self, difficulty: Array) -> Array:
        """Coefficients that obey the constraints and come near `difficulty` plus a constant."""
        basis, constraints = self.basis, self.constraints
        if basis.matrix is None:
            gap = (constraints.expand(difficulty[constraints.free]) - difficulty).sum()
            per_unit = (1 - constraints.ties.sum(axis=1)).sum()
            return constraints.expand(difficulty[constraints.free] + gap / per_unit)
        gap = difficulty - basis.apply(constraints.offset)
        if basis.size > WORTHWHILE:
            return constraints.expand(self._roughly_nearest(gap))
        gram = constraints.reduce_square(self._centred_gram)
        moments = constraints.reduce(basis.pull(gap - gap.mean()))
        # A little ridge leaves alone whatever only adds a constant.
        gram.flat[:: len(gram) + 1] += 1e-9 * (1 + gram.diagonal())
        return constraints.expand(np.linalg.solve(gram, moments))

    @cached_property
    def _centred_gram(self) -> Array:
        matrix = self.basis.fastest
        sums = np.ones(matrix.shape[0]) @ matrix
        return Basis(self.basis.size).gram(matrix) - np.outer(sums, sums) / matrix.shape[0]

    def _roughly_nearest(self, gap: Array) -> Array:
        from scipy.sparse.linalg import LinearOperator, lsqr

        length = unit_columns(self.basis.matrix)[1][self.constraints.free]

        def times(params: Array) -> Array:
            moves = self.moves(params / length)
            return moves - moves.mean()

        def transposed(values: Array) -> Array:
            return self.constraints.reduce(self.basis.pull(values - values.mean())) / length

        design = LinearOperator((len(gap), len(length)), times, transposed, dtype=float)
        return lsqr(design, gap - gap.mean(), atol=1e-4, btol=1e-4, iter_lim=200)[0] / length

    def to_sparse(self) -> Matrix:
        """W itself."""
        lift = self.constraints.to_sparse()
        return lift if self.basis.matrix is None else self.basis.matrix @ lift
