import tracemalloc
from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2

import glmrasch as gr
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.base.limits import Limit
from glmrasch.diagnostics import ridge
from glmrasch.diagnostics.comparisons import andersen, nested
from glmrasch.diagnostics.nulls import deviance, simulated_ratio
from glmrasch.diagnostics.nulls.shuffling import shuffles
from glmrasch.diagnostics.nulls.simulated_ratio import Answers, SimulatedTest, simulated
from glmrasch.diagnostics.nulls.trading import Market
from glmrasch.models.estimators import estimator_named

DIF = "item + item:group"


def log(persons, items, answered, seed, dif=0.0):
    rng = np.random.default_rng(seed)
    group, step = np.arange(persons) % 2, np.linspace(-2, 2, items)
    logit = (
        rng.normal(size=(persons, 1)) - step + dif * np.outer(group - 0.5, (-1) ** np.arange(items))
    )
    answers = 1.0 * (logit > rng.logistic(size=logit.shape))
    answers[rng.random(logit.shape).argsort(axis=1) >= answered] = np.nan
    return gr.Responses(answers, pd.DataFrame({"group": group}), pd.DataFrame({"step": step}))


def fit(data, method="cmle", **options):
    return gr.Rasch(data, **options).estimate(estimator_named(method))


@pytest.mark.parametrize("sets", [[0, 1, 2, 3], [0, 0, 1, 1], [0, 0, 0, 0]])
def test_shuffles_against_enumeration(sets):
    # No two of the first four persons share two items, so only a trip round all of them moves.
    person = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4])
    item = np.array([0, 1, 1, 2, 2, 3, 3, 0, 0, 1, 2])
    right = np.array([1, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1], dtype=bool)
    set_of, difficulty = np.array(sets)[item], np.array([-0.8, 0.1, 0.0, 0.7])[item]
    tables = np.array(list(product([False, True], repeat=len(item))))
    for label in (person, set_of):
        member = np.eye(5)[label]
        tables = tables[(tables @ member == right @ member).all(axis=1)]
    weight = np.exp(-1.0 * tables @ difficulty)
    draws = np.array(list(islice(shuffles(person, set_of, difficulty, right, person < 0), 4000)))
    share = (draws[:, None] == tables).all(axis=2).mean(axis=0)
    assert len(tables) > 2
    assert share.sum() == pytest.approx(1)
    assert_allclose(share, weight / weight.sum(), atol=0.025)


def test_a_score_table_is_dealt_to_persons_with_its_scores_and_totals():
    data = log(200, 5, 3, seed=0)
    dealt = Answers.of(gr.ScoreTable.of(data).counts, np.zeros(5)).counts
    assert sorted(dealt.score) == sorted(data.counts.score)
    assert dealt.totals.tolist() == data.counts.totals.tolist()


@pytest.mark.parametrize("df", [1, 5, 100])
def test_the_p_value_allows_for_few_draws(df):
    rng = np.random.default_rng(df)
    tests = (ChiSquareTest("", rng.chisquare(df), df) for _ in range(10_000))
    p = np.array([simulated(test, iter(rng.chisquare(df, 64))).pvalue for test in tests])
    assert 0.035 < np.mean(p < 0.05) < 0.06
    assert np.mean(p < 0.01) < 0.015


def test_andersens_statistic_centres_on_its_stated_mean_in_a_sparse_log():
    tests = [gr.andersen_test(fit(log(200, 70, 4, seed)), "group") for seed in range(12)]
    z = [(test.statistic - test.moments[0]) / test.moments[1] ** 0.5 for test in tests]
    assert abs(np.mean(z)) < 0.6
    assert np.mean([chi2.sf(test.statistic, test.df) for test in tests]) < 0.1


def test_dif_is_found_in_a_sparse_log_and_the_p_value_repeats():
    result = fit(log(100, 20, 4, seed=0, dif=2.5))
    test = gr.andersen_test(result, "group")
    assert isinstance(test, SimulatedTest)
    assert test.pvalue < 0.001
    assert test == gr.andersen_test(result, "group")


def test_the_dif_model_is_simulated_as_andersens_test_is():
    data = log(120, 25, 4, seed=3)
    test, same = (
        gr.lr_test(fit(data), fit(data, difficulty=DIF)),
        gr.andersen_test(fit(data), "group"),
    )
    assert min(test.draws, same.draws) >= 16
    assert test.moments[0] == pytest.approx(same.moments[0], rel=0.15)


@pytest.mark.parametrize(
    ("method", "smaller", "larger"),
    [
        ("cmle", {"difficulty": "step"}, {}),
        ("cmle", {}, {"difficulty": DIF}),
        ("cmle", {"anchors": {3: -1, 9: 0, 20: 1}}, {}),
        ("mmle", {"difficulty": "step"}, {}),
        ("mmle", {"ability": "group"}, {"difficulty": DIF}),
        ("mmle", {"anchors": {3: 9, 9: 10, 20: 11}}, {}),
    ],
)
def test_refitting_the_observed_answers_gives_the_statistic(method, smaller, larger, monkeypatch):
    monkeypatch.setattr(nested, "nested_moments", lambda *_: None)
    monkeypatch.setattr(Answers, "draws", lambda self, _: iter([self.counts] * 2))
    data = log(120, 25, 4, seed=3)
    test = gr.lr_test(fit(data, method, **smaller), fit(data, method, **larger))
    assert test.moments[0] == pytest.approx(test.statistic, abs=0.05)


def test_a_sparse_score_table_is_simulated_too(monkeypatch):
    monkeypatch.setattr(simulated_ratio, "_FEWEST_DRAWS", 200)
    monkeypatch.setattr(simulated_ratio, "_MOST_DRAWS", 200)
    data = log(40, 12, 3, seed=1)
    table, anchors = gr.ScoreTable.of(data), {2: -1.3, 6: 0.2, 9: 1.3}
    for test in (
        lambda source: gr.andersen_test(fit(source)),
        lambda source: gr.lr_test(fit(source, anchors=anchors), fit(source)),
    ):
        grouped, single = test(table), test(data)
        assert grouped.draws == single.draws == 200
        assert grouped.moments[0] == pytest.approx(single.moments[0], rel=0.25)


def test_ordinary_data_are_not_simulated(verbal, booklets):
    for data in (verbal, booklets, gr.simulate(30, 60, seed=0)):
        assert type(gr.andersen_test(data)) is ChiSquareTest


def test_a_log_too_large_to_simulate_is_refused(monkeypatch):
    monkeypatch.setattr(
        andersen, "PARAMETERS", Limit(10, "parameters", andersen.PARAMETERS.way_out)
    )
    with pytest.raises(gr.RaschError, match="only simulation gives a valid p-value"):
        gr.andersen_test(fit(log(60, 20, 4, seed=0)))


def test_pools_in_chunks_give_the_same_moments(verbal, monkeypatch):
    def moments():
        dif = gr.lr_test(fit(verbal), fit(verbal, difficulty="item + item:gender"))
        return [*dif.moments, *gr.andersen_test(verbal, np.arange(316) % 3).moments]

    whole = moments()
    monkeypatch.setattr(deviance, "_POOLS_AT_ONCE", 5)
    assert moments() == pytest.approx(whole)


def test_many_groups_need_little_memory():
    data = gr.simulate(6000, 60, seed=0)
    gr.andersen_test(data)  # imports and tables
    tracemalloc.start()
    gr.andersen_test(data, np.arange(6000) % 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 45e6  # half of what all 6,000 pools take at once


def ratings_log(persons, items, answered, seed):
    frame = gr.simulate(persons, items, categories=4, seed=seed).to_frame()
    unseen = np.random.default_rng(seed).random(frame.shape).argsort(axis=1) >= answered
    group = pd.DataFrame({"group": np.arange(persons) % 2}, frame.index)
    return gr.Responses(frame.mask(unseen), group, categories="0:3")


@pytest.mark.parametrize(
    "test",
    [
        gr.martin_loef_test,
        lambda data: gr.lr_test(fit(data, steps="common"), fit(data)),
        lambda data: gr.lr_test(
            fit(data, steps="common"), fit(data, steps="common", difficulty=DIF)
        ),
    ],
)
def test_trading_and_shuffling_give_the_same_moments(test, monkeypatch):
    monkeypatch.setattr(nested, "nested_moments", lambda *_: None)
    monkeypatch.setattr(simulated_ratio, "_FEWEST_DRAWS", 200)
    monkeypatch.setattr(simulated_ratio, "_MOST_DRAWS", 200)
    data, found = ratings_log(80, 12, 5, seed=0), []
    for trading in (True, False):
        monkeypatch.setattr(Market, "is_busy", lambda _, trading=trading: trading)
        found.append(test(data).moments)
    (mean, variance), expected = found
    assert mean == pytest.approx(expected[0], abs=0.3 * variance**0.5)
    assert variance == pytest.approx(expected[1], rel=0.4)


def test_a_sparse_log_is_traded_unless_few_persons_share_two_items():
    def is_traded(*shapes):
        logs = (ratings_log(*shape, seed=0).to_frame() for shape in shapes)
        apart = [frame.add_prefix(str(number)) for number, frame in enumerate(logs)]
        counts = gr.Responses(pd.concat(apart, ignore_index=True), categories="0:3").counts
        steps = np.arange(counts.cells.steps.size)
        return Market(counts, steps, 0.0 * steps).is_busy()

    assert is_traded((600, 100, 10))
    assert not is_traded((100, 100, 10))
    assert not is_traded((600, 5, 2))
    assert not is_traded((600, 10, 10), (100, 100, 10))


@pytest.mark.parametrize(("short", "long", "is_traded"), [(4, 150, False), (3, 20, True)])
def test_draws_forget_the_answers_of_persons_with_few(short, long, is_traded):
    lengths = np.where(np.arange(1000) % 5, short, long)[:, None]
    counts = log(1000, 2 * long, lengths, seed=0).counts
    steps = np.arange(2 * long)
    assert Market(counts, steps, 0.0 * steps).is_busy() == is_traded
    draws = islice(Answers.of(counts, 0.0 * steps).draws(steps), 12)
    few = lengths[counts.cells.coordinates()[0], 0] == short
    answers = np.array([each.cells.flat(each.points)[few] for each in (counts, *draws)])
    # The first draw is as far from the observed answers as early draws are from late ones.
    apart = np.mean(answers[1:4] != answers[-3:])
    assert np.mean(answers[0] != answers[1]) == pytest.approx(apart, rel=0.1)


@pytest.mark.parametrize(
    "test",
    [gr.martin_loef_test, lambda data: gr.lr_test(fit(data, steps="common"), fit(data))],
)
def test_quick_refits_give_the_moments_of_full_ones(test, monkeypatch):
    data = ratings_log(100, 25, 6, seed=0)
    with monkeypatch.context() as patch:
        patch.setattr(ridge, "maximise_with_ridge", None)
        quick = test(data)
    monkeypatch.setattr(ridge, "_QUICK_STEPS", 0)
    full = test(data)
    assert quick.moments[0] == pytest.approx(full.moments[0], abs=0.01 * full.moments[1] ** 0.5)
    assert quick.moments[1] == pytest.approx(full.moments[1], rel=0.01)
