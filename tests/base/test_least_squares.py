"""Sparse elimination against dense algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

from glmrasch.base.elimination import eliminate
from glmrasch.base.least_squares import Projection, flat_directions, null_directions
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.base.matrices import indicator
from tests.support import close


def design(seed, n_rows=900):
    """A factor with many levels, its slopes, a small factor and a number: some depend on others."""
    rng = np.random.default_rng(seed)
    many, few = rng.integers(150, size=n_rows), rng.integers(4, size=n_rows)
    slopes = sparse.diags_array(rng.normal(size=n_rows)) @ indicator(many, 150)
    parts = [indicator(many, 150), slopes, indicator(few, 4), rng.normal(size=(n_rows, 1))]
    return sparse.csr_array(sparse.hstack([sparse.csr_array(part) for part in parts])), rng


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([None, 1, 7, 400]))
def test_null_directions_span_the_dense_null_space(seed, n_labels):
    matrix, rng = design(seed)
    labels = n_labels and rng.integers(n_labels, size=matrix.shape[0])
    dense = matrix.toarray()
    if n_labels:
        member = indicator(labels).toarray()
        dense -= member @ np.linalg.lstsq(member, dense, rcond=None)[0]
    found = null_directions(matrix, labels)
    assert np.linalg.matrix_rank(found) == found.shape[1] == linalg.null_space(dense).shape[1] > 0
    close(dense @ found, 0, 1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_projection_is_least_squares(seed):
    matrix, rng = design(seed)
    targets = rng.normal(size=(matrix.shape[0], 3))
    fitted = matrix @ np.linalg.lstsq(matrix.toarray(), targets, rcond=None)[0]
    close(matrix @ Projection(matrix).coefficients(targets), fitted, 1e-7)
    close(Projection(matrix).explained(sparse.csr_array(targets)), (fitted**2).sum(axis=0), 1e-7)


def test_elimination_leaves_only_the_columns_that_meet_many():
    matrix, rng = design(0)
    square = matrix.T @ matrix + sparse.eye_array(matrix.shape[1])
    reduced, vector = eliminate(square), rng.normal(size=matrix.shape[1])
    assert len(reduced.schur) == 5
    inverse = np.linalg.inv(reduced.schur)
    close(reduced.inverse(inverse), np.linalg.inv(square.toarray()), 1e-12)
    close(square @ reduced.solver(inverse.dot)(vector), vector, 1e-10)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([1, 7]), st.integers(0, 5))
def test_flat_directions_are_those_of_the_whole_map(seed, n_labels, n_constraints):
    matrix, rng = design(seed)
    size, labels = matrix.shape[1], rng.integers(n_labels, size=matrix.shape[0])
    rows = rng.normal(size=(n_constraints, size)) * (rng.random((n_constraints, size)) < 0.3)
    model = ParameterMap(Basis(size, matrix), Constraints.solving(rows, np.zeros(n_constraints)))
    dense, member = model.to_sparse().toarray(), indicator(labels).toarray()
    dense -= member @ np.linalg.lstsq(member, dense, rcond=None)[0]
    found = flat_directions(model, labels)
    assert found.shape[1] == linalg.null_space(dense).shape[1]
    close(dense @ found, 0, 1e-7)
