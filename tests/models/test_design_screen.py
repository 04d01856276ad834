"""The design check on sparse logs, and where only a test would notice the design."""

import numpy as np
import pytest

import glmrasch as gr
from glmrasch.design import selection
from glmrasch.errors import RaschWarning
from validation import designs

pytestmark = pytest.mark.filterwarnings("error::glmrasch.errors.RaschWarning")


def alarms(data, difficulty=None):
    items = gr.Rasch(data, difficulty=difficulty).items
    groups = items.counts.group().groups
    everyone = np.ones((len(groups.weight), 1))
    return len(selection.ability_shifts(items, groups, everyone, for_tests=True))


@pytest.mark.parametrize("shape", [(5000, 1000, 5), (1000, 200, 2), (1000, 1000, 3, 3)])
def test_sparse_random_logs_raise_no_alarm(shape):
    for seed in range(5):
        data = designs.sparse_log(np.random.default_rng(seed), *shape)[0]
        assert alarms(data) == alarms(gr.ScoreTable.of(data)) == 0


def test_a_sparse_random_log_is_fitted_and_a_sparse_adaptive_one_is_not():
    rng = np.random.default_rng(0)
    assert gr.Rasch(designs.sparse_log(rng, 1500, 300, 3)[0]).fit().method == "cmle"
    with pytest.raises(gr.RaschError, match="Name the method"):
        gr.Rasch(designs.adaptive(rng, 1000, 100, 5)[0]).fit()


def test_many_random_raters_raise_no_alarm():
    rng = np.random.default_rng(0)
    long = gr.to_long(designs.sparse_log(rng, 600, 10, 4)[0])
    long["rater"] = rng.integers(300, size=len(long)).astype(str)
    assert alarms(gr.Responses.from_long(long, facets="rater"), "item + rater") == 0


@pytest.mark.parametrize("form", ["persons", "table", "covariate"])
def test_the_echo_is_that_of_the_hat_matrix(form, monkeypatch):
    monkeypatch.setattr(selection, "_BLOCK", 50)
    rng = np.random.default_rng(0)
    data = designs.sparse_log(rng, 80, 5, 3, top=2)[0]
    long = gr.to_long(data).assign(x=rng.normal(size=240))
    y, regressors = long["response"].to_numpy(float), np.eye(5)[long["item"].to_numpy(int)]
    if form == "covariate":
        regressors = np.column_stack([regressors, long["x"]])
        model = gr.Rasch(gr.Responses.from_long(long, categories=range(3)), difficulty="item + x")
    else:
        model = gr.Rasch(gr.ScoreTable.of(data) if form == "table" else data)
    hat, person = regressors @ np.linalg.pinv(regressors), long["person"].to_numpy(int)
    same, errors = 1.0 * (person[:, None] == person), y - hat @ y
    direct = (same @ y / 3 - y) @ (hat * same) @ (same @ errors - errors)

    items = model.items
    groups = items.counts.group().groups
    own = selection._OwnCell(groups.answered, items.column_of, items.response_covariates)
    points, squares = (np.arange(3) ** power @ groups.by_category for power in (1, 2))
    echo = selection._echo(items.counts, own, own.fitted(points[None])[0], squares)
    assert echo == pytest.approx(direct)


@pytest.mark.parametrize(("persons", "share"), [(10_000, 0.2), (100_000, 0.05)])
def test_routing_too_weak_to_harm_the_estimates_still_stops_the_tests(persons, share):
    data = designs.partly_routed(np.random.default_rng(0), persons, share=share)[0]
    result = gr.Rasch(data).fit()
    for test, source in ((gr.andersen_test, data), (gr.item_fit, result)):
        with pytest.raises(gr.RaschError, match="mislead a test"):
            test(source)
    with pytest.warns(RaschWarning, match="mislead a test"):
        gr.andersen_test(gr.Rasch(data).fit("cmle"))


def test_large_samples_in_random_booklets_can_be_tested():
    rng = np.random.default_rng(0)
    assert gr.andersen_test(designs.partly_routed(rng, 100_000, share=0)[0]).pvalue > 0.001
    wide = gr.datasets.load("verbal_aggression").to_frame()
    wide = wide.sample(20_000, replace=True, random_state=rng, ignore_index=True)
    lost = (np.arange(24) - 6 * rng.integers(4, size=(len(wide), 1))) % 24 >= 12
    assert gr.andersen_test(wide.mask(lost)).pvalue < 0.001


def test_a_few_weak_persons_who_skip_an_item_do_not_stop_the_tests():
    wide = gr.simulate(20_000, 10, seed=0).to_frame().astype(float)
    wide.iloc[np.argsort(wide.sum(axis=1).to_numpy(), kind="stable")[:30], -1] = np.nan
    assert gr.andersen_test(wide).pvalue > 0.001
