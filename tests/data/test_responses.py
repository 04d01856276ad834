import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import glmrasch as gr
from glmrasch.data.cells import SparseCells
from tests.support import frame, melted, simulated

DTYPES = ["float32", "float64", "object", "category", "boolean", "Int8", "Int64", "Float64"]


@pytest.mark.parametrize("dtype", [*DTYPES, "bool", "int8", "uint64"])
def test_every_dtype_gives_the_same_matrix(dtype):
    wide = simulated(missing=0.2 if dtype in DTYPES else 0)
    pd.testing.assert_frame_equal(gr.Responses(wide.astype(dtype)).to_frame(), wide)


def test_mixed_columns_lists_and_masked_arrays():
    mixed = pd.DataFrame({"a": [True, False], "b": [0, 1], "c": [None, True], "d": ["1", "0"]})
    expected = [[1, 0, np.nan, 1], [0, 1, 1, 0]]
    for source in (mixed, mixed.to_numpy().tolist(), np.ma.masked_invalid(expected)):
        np.testing.assert_array_equal(gr.Responses(source).to_frame(), expected)
    np.testing.assert_array_equal(gr.Responses(mixed[["a", "b"]]).to_frame(), [[1, 0], [0, 1]])


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_late_gap_or_bad_value_in_a_tall_matrix(order):
    values = np.array(simulated(30_000, 9), order=order)
    values[29_000, 7] = np.nan
    data = gr.Responses(values)
    np.testing.assert_array_equal(data.to_frame(), values)
    np.testing.assert_array_equal(data.counts.score, np.nansum(values, axis=1))
    np.testing.assert_array_equal(data.counts.totals, np.nansum(values, axis=0))
    values[29_500, 8] = 9
    with pytest.raises(gr.RaschError, match=r"person 29500 to item 8 is 9\.0"):
        gr.Responses(values)


@pytest.mark.parametrize("value", [2, 9, -1, 0.5, np.inf, "yes", "", (1,), [1]])
def test_any_other_value_is_refused_by_place(value):
    wide = pd.DataFrame({"a": [1, 0], "b": [1, value]}, index=["p", "q"])
    with pytest.raises(gr.RaschError, match="person 'q' to item 'b'"):
        gr.Responses(wide)
    with pytest.raises(gr.RaschError, match="person 'q', item 'b'"):
        gr.Responses.from_long(melted(wide))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame([[1, 0]], columns=["a", "a"]), "item needs a label of its own.*'a'"),
        (pd.DataFrame([[1], [0]], index=[7, 7]), "person needs a label of its own.*7"),
        (pd.DataFrame([[1], [0]], index=["p", None]), "position 2 has no label"),
        (pd.DataFrame(columns=["a", "b"]), "no persons"),
        (np.zeros((3, 0)), "no items"),
        (np.zeros(3), "2-D"),
        ("exam.csv", "glmrasch.read"),
        (sparse.eye_array(3), "from_long"),
        (np.zeros((1, 10_001)), "limit is 10,000"),
        (np.broadcast_to(0, (10**8, 100)), "limit is 1,000,000,000"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(gr.RaschError, match=message):
        gr.Responses(source)


def test_labels_keep_their_order_and_the_answers_are_copied():
    wide = simulated(5, 11).set_axis(["z", "007", "NA", "Nan", "a"])
    data, before = gr.Responses(wide), wide.copy()
    wide.iloc[0, 0] = 1 - wide.iloc[0, 0]
    for copy in (data, gr.Responses.from_long(melted(before)), pickle.loads(pickle.dumps(data))):
        assert list(copy.persons) == ["z", "007", "NA", "Nan", "a"]
        assert list(copy.items) == [f"I{j}" for j in range(1, 12)]
        np.testing.assert_array_equal(copy.to_frame(), before)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.95]))
def test_long_data_in_any_order_give_the_wide_matrix(seed, missing):
    wide = simulated(700, 100, seed, missing=missing)
    data = gr.Responses.from_long(melted(wide).sample(frac=1, random_state=seed))
    assert isinstance(data.counts.cells, SparseCells) == (missing == 0.95)
    np.testing.assert_array_equal(data.to_frame().loc[wide.index, wide.columns], wide)


def test_a_repeated_pair_needs_a_facet():
    long = pd.DataFrame({"person": 1, "item": "a", "rater": ["x", "y"], "response": [1, 0]})
    with pytest.raises(gr.RaschError, match="more than one row for person 1, item 'a'"):
        gr.Responses.from_long(long)
    assert gr.Responses.from_long(long, facets=["rater"]).to_frame().loc[1, ("a", "y")] == 0
    with pytest.raises(gr.RaschError, match="'answer' is not in the frame"):
        gr.Responses.from_long(long, response="answer")


def test_other_long_columns_become_the_right_kind_of_covariate():
    long = melted(frame("10", "01")).assign(age=[5, 6, 5, 6], kind=list("xxyy"), time=[1, 2, 3, 4])
    data = gr.Responses.from_long(long)
    assert data.person_covariates.to_dict("list") == {"age": [5, 6]}
    assert data.item_covariates.to_dict("list") == {"kind": ["x", "y"]}
    assert data.response_covariates.to_dict("list") == {"time": [1, 3, 2, 4]}
    assert gr.to_long(data.select(persons=[1]))["time"].tolist() == [2, 4]


def test_covariates_are_matched_by_label():
    wide = frame("10", "01")
    data = gr.Responses(wide, pd.DataFrame({"age": [9, 6, 5]}, index=[2, 1, 0]))
    assert data.person_covariates["age"].tolist() == [5, 6]
    with pytest.raises(gr.RaschError, match="no row for 'b'"):
        gr.Responses(wide, item_covariates=pd.DataFrame({"kind": ["x"]}, index=["a"]))
    with pytest.raises(gr.RaschError, match="Two covariates are called 'x'"):
        gr.Responses(wide, pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"x": 1}, index=["a", "b"]))


def test_data_sets():
    assert gr.datasets.load("lsat6").counts.totals.tolist() == [924, 709, 553, 763, 870]
    names = gr.datasets.load("verbal_aggression").covariate_names
    assert names == ["gender", "anger", "btype", "situ", "mode"]
    with pytest.raises(gr.RaschError, match="raschdat1"):
        gr.datasets.load("../README")
