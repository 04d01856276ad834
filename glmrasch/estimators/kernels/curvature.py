"""The information as an operator, for many coefficients, where sums over pairs are slow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.elimination import WORTHWHILE
from glmrasch.base.linear import Basis
from glmrasch.base.matrices import to_dense
from glmrasch.data.cells import Cells, SparseCells


@dataclass(frozen=True)
class Curvature:
    """An information matrix, or nearly that, which is too costly to form at each step."""

    times: Callable[[Array], Array]
    main_part: Matrix  # sparse, positive definite, and near enough to precondition with

    def bordered(self, cross: Array, lower: Matrix) -> "Curvature":
        """With further parameters after the coefficients."""

        def times(params: Array) -> Array:
            own, more = np.split(params, [cross.shape[1]])
            return np.append(self.times(own) + more @ cross, cross @ own + lower @ more)

        corner = sparse.diags_array(np.abs(lower.diagonal()))
        return Curvature(times, sparse.block_diag([self.main_part, corner], format="csr"))


def is_worthwhile(cells: Cells, basis: Basis) -> bool:
    return basis.size > WORTHWHILE * (1 if isinstance(cells, SparseCells) else 2)


def has_long_sparse_rows(cells: Cells) -> bool:
    """Their pairs cost most, and CMLE's information is then close to the joint model's."""
    return isinstance(cells, SparseCells) and cells.size > max(20 * cells.shape[0], 50_000)


def less_abilities(
    cells: Cells, within: Array, coupling: Matrix, share: Array, basis: Basis
) -> Curvature:
    """The information `within` items, less what each row's uncertain ability takes from it.

    That is share × coupling × coupling'. `within` has an entry for each of `steps.pairs`.
    """
    blocks = sparse.csr_array((within, cells.steps.pairs), (cells.steps.size,) * 2)
    if basis.matrix is not None:
        blocks = basis.matrix.T @ blocks @ basis.matrix

    def times(coefficients: Array) -> Array:
        taken = (share * (coupling @ basis.apply(coefficients))) @ coupling
        return blocks @ coefficients - to_dense(basis.pull(taken))

    return Curvature(times, blocks)
