"""Helpers for matrices that are dense or sparse."""

import numpy as np
import pytest
from scipy import sparse

from glmrasch.base.matrices import mirrored, quadratic_forms, scale_rows, unit_columns
from tests.support import close


@pytest.mark.parametrize(
    "change", [lambda m: scale_rows(m, np.ones(1)), lambda m: unit_columns(m)[0]]
)
def test_sorting_a_scaled_matrix_leaves_its_source_alone(change):
    source = sparse.csr_array(([1.0, 2.0], [1, 0], [0, 2]), (1, 2))
    change(source).sort_indices()
    assert source.toarray().tolist() == [[2, 1]]


@pytest.mark.parametrize("size", [1, 128, 300])
def test_a_triangle_is_mirrored(size):
    square = np.cov(np.random.default_rng(0).normal(size=(size, 5))).reshape(size, size)
    close(mirrored(np.tril(square)), square, 1e-15)


def test_quadratic_forms_of_short_long_and_empty_rows():
    rng = np.random.default_rng(0)
    shares = rng.choice([0, 0.005, 0.02, 0.9], (600, 1))
    rows = rng.normal(size=(600, 400)) * (rng.random((600, 400)) < shares)
    square = rng.normal(size=(400, 400))
    close(quadratic_forms(sparse.csr_array(rows), square), np.diag(rows @ square @ rows.T), 1e-10)
