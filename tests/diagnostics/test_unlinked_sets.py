"""Tests given the score need no link between sets of items that no person compares."""

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.diagnostics.refit import conditional_refit

WIDE = gr.simulate(300, 8, categories=3, spread=1, seed=1).to_frame()
HALVES = WIDE.iloc[:150, :4], WIDE.iloc[150:, 4:]


def fit(frame, *method, **options):
    return gr.Rasch(gr.Responses(frame, categories="0:2")).fit(*method, **options)


def test_booklets_are_tested_as_each_would_be_alone():
    together = fit(pd.concat(HALVES), "mmle", equivalent_groups=True)
    apart = [fit(half) for half in HALVES]
    assert conditional_refit(together)[0].llf == pytest.approx(sum(each.llf for each in apart))
    for function, column in (gr.item_fit, "infit_p"), (gr.category_table, "disorder_p"):
        expected = pd.concat([function(each)[column] for each in apart])
        assert expected.notna().sum() == 8
        np.testing.assert_allclose(function(together)[column], expected, atol=1e-4)


@pytest.mark.filterwarnings("error::glmrasch.errors.RaschWarning")
def test_one_rater_per_person_is_tested_as_if_there_were_none():
    long = gr.to_long(gr.Responses(WIDE, categories="0:2"))
    long["rater"] = np.array(list("abc"))[long["person"].factorize()[0] % 3]
    data = gr.Responses.from_long(long, facets="rater", categories="0:2")
    rated = gr.Rasch(data, difficulty="item + rater").fit("mmle", equivalent_groups=True)
    plain = fit(WIDE)
    assert conditional_refit(rated)[0].llf == pytest.approx(plain.llf)
    found, expected = (gr.category_table(each)["disorder_p"] for each in (rated, plain))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert gr.residual_pca(rated, draws=39).pvalue > 0.05
