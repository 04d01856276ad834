import gc
import weakref

import numpy as np
import pytest

import glmrasch as gr
from glmrasch.diagnostics import refit
from glmrasch.diagnostics.fitted import Fitted


@pytest.mark.parametrize("method", ["cmle", "mmle"])
@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("options", [{}, {"anchors": {"I1": 0.0, "I2": 2.0}}])
def test_a_shared_refit_gives_the_tests_of_the_data(method, categories, options):
    frame = gr.simulate(300, 8, categories=categories, missing=0.1, seed=0).to_frame()
    frame = frame.assign(I8=0, I3=frame["I3"].replace(2, 1), I4=frame["I4"].clip(categories // 4))
    data = gr.Responses(frame, categories=range(categories))
    result = gr.Rasch(data, **options).fit(method)
    for test in (gr.andersen_test, gr.martin_loef_test):
        found, expected = test(result), test(data)
        assert found.df == expected.df
        assert found.statistic == pytest.approx(expected.statistic, abs=1e-4)
        assert found.pvalue == pytest.approx(expected.pvalue, abs=1e-3)


def test_common_steps_do_not_reach_the_martin_loef_test():
    data = gr.simulate(300, 8, categories=4, seed=0)
    found = gr.martin_loef_test(gr.Rasch(data, steps="common").fit())
    assert found == gr.martin_loef_test(data)


def test_the_tests_of_a_result_refit_it_once(monkeypatch):
    result = gr.Rasch(gr.simulate(300, 8, categories=4, seed=0)).fit("mmle")
    calls, fit = [], refit.cmle.fit
    monkeypatch.setattr(refit.cmle, "fit", lambda *given: calls.append(1) or fit(*given))
    monkeypatch.setattr(refit, "free_parts", None)
    for test in (gr.item_fit, gr.category_table, gr.andersen_test, gr.martin_loef_test):
        test(result)
    assert len(calls) == 1


def test_shared_work_does_not_keep_a_result_alive():
    result = gr.Rasch(gr.simulate(100, 6, categories=3, seed=0)).fit("jmle")
    fitted, alive = Fitted.of(result), weakref.ref(result)
    assert Fitted.of(result) is fitted
    assert np.isfinite(gr.item_fit(result)["infit_p"]).all()
    del result, fitted
    gc.collect()
    assert alive() is None
