from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import chi2

import glmrasch as gr
from glmrasch.diagnostics.dimensions import martin_loef, subscores
from glmrasch.diagnostics.nulls import simulated_ratio
from glmrasch.diagnostics.nulls.simulated_ratio import Answers
from glmrasch.diagnostics.nulls.trading import Market
from glmrasch.diagnostics.refit import free_parts


def test_the_statistic_agrees_with_erm(ordered_reference, ratings):
    for name, test in {
        "raschdat1": gr.martin_loef_test(gr.datasets.load("raschdat1")),
        "lsat6": gr.martin_loef_test(gr.datasets.load("lsat6")),
        "halves": gr.martin_loef_test(ratings["whole"], np.arange(8) // 4),
        "thirds": gr.martin_loef_test(ratings["whole"], np.arange(8) % 3),
        "mixed": gr.martin_loef_test(ratings["mixed"], np.arange(8) // 4),
    }.items():
        expected = ordered_reference[f"martin_loef_{name}"]
        assert_allclose([test.statistic, test.df], expected, atol=1e-4)


def test_the_statistic_with_missing_answers(ratings):
    data = ratings["missing"]
    frame, halves = data.to_frame(), (data.items[:4], data.items[4:])
    strata = [frame.isna().apply(tuple, axis=1), frame.sum(axis=1)]
    cell = [*strata, frame[halves[0]].sum(axis=1)]
    share = strata[1].groupby(cell).transform("size") / strata[1].groupby(strata).transform("size")
    llf = [gr.Rasch(data.select(items=items)).fit("cmle").llf for items in (None, *halves)]
    test = gr.martin_loef_test(data, halves[0])
    assert test.statistic == pytest.approx(2 * (np.log(share).sum() + llf[1] + llf[2] - llf[0]))
    assert test.df == 4 * (7 * 7 - 13) - 1


def test_sets_by_items_covariate_or_labels(verbal):
    mode, expected = verbal.item_covariates["mode"], gr.martin_loef_test(verbal, "mode")
    chosen = mode.index[mode == mode.iloc[0]]
    for items in (mode[::-1], mode.to_dict(), mode.tolist(), chosen, set(chosen), mode == "do"):
        test = gr.martin_loef_test(verbal.to_frame(), items)
        assert (test.statistic, test.df) == (pytest.approx(expected.statistic), expected.df)
    assert gr.martin_loef_test(gr.Rasch(verbal).fit("jmle"), "mode") == expected
    numbered = verbal.to_frame().to_numpy()
    assert gr.martin_loef_test(numbered, [0, 1]).df == 3 * 23 - 25 - 1


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("kind", "no item covariate 'kind'"),
        (["S1DoCurse", "S9"], "no item 'S9'"),
        ([], "in one set"),
        (["a"] * 24, "in one set"),
        (["a", "b"] * 11, "one label for each of the 24"),
        (["a", "b"] * 11 + [None] * 2, "no set for item"),
        ([0, *range(23)], "most of them of one item"),
    ],
)
def test_refusals(items, message, verbal):
    with pytest.raises(gr.RaschError, match=message):
        gr.martin_loef_test(verbal, items)


def test_data_that_cannot_be_tested(verbal, simulate):
    apart = pd.concat([simulate(50, 4), simulate(50, 4).add_prefix("b")], ignore_index=True)
    for data, items, message in [
        (gr.ScoreTable.of(verbal), None, "each person's row"),
        (apart, [0, 1, 2, 3], "nothing to compare"),
        (simulate(50, 2), None, "nothing to compare"),
        (np.ones((5, 4)), None, "nothing to compare"),
    ]:
        with pytest.raises(gr.RaschError, match=message):
            gr.martin_loef_test(data, items)


@pytest.mark.parametrize("trading", [False, True])
@pytest.mark.parametrize("sets", [range(6), [0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 2]])
def test_draws_against_enumeration(sets, trading):
    wide = np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1], [1, 1, np.nan]])
    counts, sets = gr.Responses(wide, categories="0:2").counts, np.array(sets)
    thresholds = np.array([-0.5, 0.5, 0.2, -0.3, -0.4, 0.9])
    rows = [
        [x for x in product(range(3), repeat=int(n)) if sum(x) == score]
        for score, n in zip(counts.score, counts.cells.lengths, strict=True)
    ]
    tables = np.array([sum(table, ()) for table in product(*rows)])
    step = 2 * counts.cells.coordinates()[1]
    totals = sum((tables > h) @ np.eye(6)[step + h] for h in (0, 1))
    same = ((totals - counts.totals) @ np.eye(6)[sets] == 0).all(axis=1)
    weight = -totals[same] @ thresholds
    market, answers = Market(counts, sets, thresholds), Answers(counts, thresholds)
    assert not market.is_busy()
    draws = market.draws() if trading else answers.draws(sets)
    found = np.array([draw.cells.flat(draw.points) for draw in islice(draws, 2000)])
    share = (found[:, None] == tables[same]).all(axis=2).mean(axis=0)
    assert same.sum() > 5
    assert share.sum() == pytest.approx(1)
    if trading and sets.max() == 5:  # with so few persons, trades reach half of the tables
        assert np.count_nonzero(share) >= 12
        weight[share == 0] = -np.inf
    assert_allclose(share, np.exp(weight - logsumexp(weight)), atol=0.03)


@pytest.mark.parametrize("trading", [False, True])
def test_draws_keep_out_of_an_unused_category(trading, monkeypatch):
    monkeypatch.setattr(Market, "is_busy", lambda _: trading)
    frame = gr.simulate(40, 5, categories=5, spread=1, missing=0.2, seed=0).to_frame()
    (part,) = free_parts(gr.Responses(frame.replace({"I3": {2: 1}}), categories="0:4").counts)
    counts = part.rows(part.group_of >= 0)
    for draw in islice(Answers(counts, part.difficulty).draws(counts.cells.steps.column_of), 5):
        assert (draw.score == counts.score).all() and (draw.points != counts.points).any()
        assert not draw.group().groups.by_category[~counts.cells.steps.possible].any()


@pytest.mark.parametrize("unused", [{}, {"I2": {0: 1}, "I3": {1: 2}}])
def test_refitting_the_observed_answers_gives_the_statistic(unused, monkeypatch):
    monkeypatch.setattr(Answers, "draws", lambda self, _: iter([self.counts] * 2))
    frame = gr.simulate(50, 7, categories=4, missing=0.1, seed=0).to_frame().replace(unused)
    test = gr.martin_loef_test(gr.Responses(frame, categories="0:3"), np.arange(7) % 3)
    assert test.draws == 2
    assert test.moments[0] == pytest.approx(test.statistic, abs=0.1)


@pytest.mark.parametrize(("missing", "sets"), [(0, 2), (0.3, 3)])
def test_random_tables_give_the_moments_of_random_answers(missing, sets, monkeypatch):
    data = gr.simulate(400, 9, missing=missing, seed=0)
    monkeypatch.setattr(martin_loef, "is_large", lambda *_: True)
    quick = gr.martin_loef_test(data, np.arange(9) * sets // 9)
    monkeypatch.setattr(martin_loef, "is_large", lambda *_: False)
    monkeypatch.setattr(simulated_ratio, "_FEWEST_DRAWS", 400)
    monkeypatch.setattr(simulated_ratio, "_MOST_DRAWS", 400)
    mean, variance = gr.martin_loef_test(data, np.arange(9) * sets // 9).moments
    assert quick.moments[0] == pytest.approx(mean, abs=0.25 * variance**0.5)
    assert quick.moments[1] == pytest.approx(variance, rel=0.2)


def test_the_correction_vanishes_in_a_large_sample():
    test = gr.martin_loef_test(gr.simulate(100_000, 6, spread=1, seed=0))
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, test.df), abs=0.02)


def test_the_median_split_is_uniform_where_the_chi_square_tail_is_not():
    tests = [gr.martin_loef_test(gr.simulate(60, 16, spread=0, seed=seed)) for seed in range(60)]
    assert np.mean([chi2.sf(test.statistic, test.df) for test in tests]) > 0.7
    assert np.mean([test.pvalue for test in tests]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("categories", [2, 4])
def test_a_second_dimension_is_found(categories):
    halves = [gr.simulate(150, 6, categories=categories, seed=seed).to_frame() for seed in (0, 1)]
    data = gr.Responses(np.hstack(halves), categories=range(categories))
    assert gr.martin_loef_test(data, range(6)).pvalue < 0.001


def test_a_list_of_items_for_each_set():
    data = gr.datasets.load("verbal_aggression")
    kind = data.item_covariates["btype"]
    sets = [list(kind.index[kind == name]) for name in kind.unique()]
    found, expected = (gr.martin_loef_test(data, items) for items in (sets, "btype"))
    assert (found.statistic, found.df) == (pytest.approx(expected.statistic), expected.df)
    for wrong, message in (
        (sets[:2], "no set for item"),
        ([*sets, sets[0][:1]], "more than one set"),
        ([*sets, "S1DoCurse"], "as a list"),
        ([*sets, ["nonesuch"]], "nonesuch"),
    ):
        with pytest.raises(gr.RaschError, match=message):
            gr.martin_loef_test(data, wrong)


def test_few_random_tables_do_not_shrink_the_variance(monkeypatch):
    """With many items, the noise in their totals could pass for all of the variance."""
    frame = gr.simulate(1500, 200, spread=1, seed=0).to_frame()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape).argsort(axis=1) >= 6)
    monkeypatch.setattr(martin_loef, "is_large", lambda *_: True)
    variances = []
    for draws in (64, 1000):
        monkeypatch.setattr(subscores, "_FEWEST_DRAWS", draws)
        monkeypatch.setattr(subscores, "_MOST_DRAWS", draws)
        variances.append(gr.martin_loef_test(frame, np.arange(200) % 2).moments[1])
    assert variances[0] == pytest.approx(variances[1], rel=0.35)
