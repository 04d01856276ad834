import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from tests.support import close


def test_designs_are_seeded_and_have_the_shape_asked_for():
    options = {"booklets": 13, "booklet_length": 40, "seed": 1}
    wide = gr.simulate(260, 130, **options).to_frame()
    pd.testing.assert_frame_equal(wide, gr.simulate(260, 130, **options).to_frame())
    assert set(wide.count(axis=1)) == {40} and set(wide.count()) == {80}
    close(gr.simulate(1000, 100, missing=0.1, seed=1).n_answers / 1e5, 0.9, 0.005)


@pytest.mark.parametrize(("items", "slope"), [(2, 1.99), (5, 1.30), (10, 1.13), (30, 1.04)])
def test_the_limit_of_jmle_is_what_400_000_persons_give(items, slope):
    limit = gr.jmle_limit(items, spread=1.5)
    close(np.polyfit(limit["difficulty"], limit["limit"], 1)[0], slope, 0.011)
    data = gr.simulate(400_000, items, spread=1.5, seed=items)
    for method, target in (("jmle", "limit"), ("cmle", "difficulty")):
        result = gr.Rasch(data).fit(method)
        assert (np.abs(result.params - limit[target]) < 5 * result.bse).all()


def test_the_bias_study_shows_jmle_biased_and_cmle_not():
    study = gr.bias_study(
        [5], [500], ["jmle", "cmle"], replications=100, progress=False, spread=1.5
    )
    hardest = study[study["item"] == "I5"].set_index("method")
    limit = gr.jmle_limit(5, spread=1.5).loc["I5", "limit"]
    close(hardest["bias"], [limit - 1.5, 0], 0.04)
    assert hardest.loc["jmle", "coverage"] < 0.2 and hardest.loc["cmle", "coverage"] > 0.88
    assert (study["rmse"] > study["bias"].abs()).all() and set(study["replications"]) == {100}
