import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib

import glmrasch as gr
from glmrasch.report import render


def test_threads_give_the_same_page_and_leave_the_settings_alone():
    data = gr.simulate(60, 5, seed=1)
    with matplotlib.rc_context({"font.size": 17}):
        settings, page = matplotlib.rcParams.copy(), render(data)
        filters = list(warnings.filters)
        with ThreadPoolExecutor(4) as threads:
            assert [each == page for each in threads.map(render, [data] * 4)] == [True] * 4
        assert matplotlib.rcParams.copy() == settings
        assert warnings.filters == filters
