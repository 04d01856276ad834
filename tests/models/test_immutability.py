"""Nothing that a user does to data or results afterwards reaches a fit."""

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from tests.support import close, melted

FRAMES = "person_covariates", "item_covariates", "facets", "response_covariates"


@pytest.fixture
def data():
    return gr.datasets.load("verbal_aggression")


def test_assignment_is_refused(data):
    for name in (*FRAMES, "persons", "items", "counts"):
        with pytest.raises(AttributeError, match="with_covariates"):
            setattr(data, name, getattr(data, name))
    result = gr.Rasch(data).fit()
    for owner, name in ((result, "method"), (result.model, "data"), (gr.tabulate(data), "items")):
        with pytest.raises(AttributeError):
            setattr(owner, name, None)


def test_other_covariates_are_matched_by_label(data):
    shuffled = data.with_covariates(data.person_covariates.sort_values("anger"))
    pd.testing.assert_frame_equal(gr.dif(shuffled, "gender"), gr.dif(data, "gender"))
    other = data.with_covariates(item_covariates=data.item_covariates[["mode"]])
    assert other.covariate_names == ["gender", "anger", "mode"]
    assert len(data.covariate_names) == 5
    with pytest.raises(gr.RaschError, match="Two covariates are called 'gender'"):
        data.with_covariates(item_covariates=data.item_covariates.assign(gender=1))


def test_edits_of_frames_given_or_handed_out_change_nothing(data):
    wide, items, weights = data.to_frame(), data.item_covariates, np.ones(24)
    own = gr.Responses(wide, item_covariates=items)
    model = gr.Rasch(own, weights, difficulty="btype + situ")
    result = model.fit()
    before = gr.score(result, data.to_frame())
    for frame in (items, own.item_covariates):
        frame.loc[:, "btype"] = "curse"
    wide.iloc[:], weights[:12] = 0, 0
    pd.testing.assert_frame_equal(gr.score(result, data.to_frame()), before)
    close(model.fit().items["difficulty"], result.items["difficulty"])


def test_renaming_a_table_renames_nothing_else(data):
    long = gr.Responses.from_long(melted(data.to_frame()))
    for source in (data, long, gr.tabulate(data)):
        result = gr.Rasch(source).fit()
        tables = [result.items, result.params, result.bse, result.cov_params(), result.conf_int()]
        if isinstance(source, gr.Responses):
            tables += [result.persons, result.predict(), source.to_frame(), source.item_covariates]
        for axis in (source.items, *(axis for table in tables for axis in table.axes)):
            axis.name = "renamed"
        names = source.items.name, result.params.index.name, result.items.index.name
        assert names == ("item",) * 3
    assert data.persons.name == "person"
