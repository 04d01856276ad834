"""Fit statistics, residuals and reliability for ordered categories."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.data.cells import SparseCells
from glmrasch.diagnostics.refit import conditional_refit
from glmrasch.estimators.kernels.answer_functions import covariances
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.given_score import given_score
from tests.support import as_sparse, close, ordered_case, reference


def case(name):
    wide = ordered_case("mixed" if name == "mixed" else "complete").to_frame().iloc[:, :10]
    if name == "booklets":
        wide = wide.mask((np.indices(wide.shape).sum(axis=0) + 2) % 3 == 0)
    return gr.Responses(wide, categories="scores")


@pytest.mark.parametrize("name", ["complete", "mixed", "booklets"])
def test_mean_squares_and_residuals_match_erm(name):
    result, expected = gr.Rasch(case(name)).fit("cmle"), reference("ordered_fit")[name]
    tables = {"items": gr.item_fit(result), "persons": gr.person_fit(result)}
    tables["persons"] = tables["persons"].dropna(subset="infit").head(20)
    for kind, table in tables.items():
        for column, values in expected[kind].items():
            close(table[column], values, 1e-3 if "zstd" in column else 1e-4)
    first = gr.residuals(result).dropna(how="all").iloc[0]
    close(first, pd.to_numeric(expected["residuals"], errors="coerce"), 1e-4)


def test_the_tables_follow_from_the_residuals():
    wide = case("booklets").to_frame()
    wide.iloc[:, 0] = wide.iloc[:, 0].clip(1, 2)  # loses its lowest category
    result = gr.Rasch(gr.Responses(wide, categories="0:2")).fit("jmle")
    raw = gr.residuals(result, standardised=False)
    finite = np.isfinite(result.persons["ability"])
    close(raw[finite], (wide.astype(float) - result.predict())[finite])
    close(gr.q3(result), raw.corr(min_periods=10).mask(np.eye(10, dtype=bool)))
    close(gr.item_fit(result)["outfit"], (gr.residuals(result) ** 2).mean())
    close(gr.person_fit(result)["outfit"], (gr.residuals(result) ** 2).mean(axis=1))
    information = ((raw / gr.residuals(result)) ** 2).sum(axis=1)[finite]
    share = (1 / information).mean() / result.persons["ability"][finite].var(ddof=0)
    close(gr.reliability(result).loc["persons", "reliability"], 1 - share)


@pytest.mark.parametrize("steps", ["item", "common"])
def test_every_layout_gives_the_same_item_fit(steps):
    data = case("booklets")
    dense, *others = (
        gr.item_fit(gr.Rasch(each, steps=steps).fit("cmle"))
        for each in (data, as_sparse(data), gr.ScoreTable.of(data))
    )
    for table in others:
        close(table.astype(float), dense.astype(float), 1e-7)


def test_covariances_given_the_score_match_enumeration():
    data = gr.simulate(200, 4, steps={"I1": [-1, 1], "I2": [-1, 0, 1]}, spread=1, seed=0)
    part, rng = conditional_refit(gr.Rasch(data).fit())[0], np.random.default_rng(0)
    groups, items = part.screened.groups, np.arange(4)
    patterns = np.array(list(product(*(range(top + 1) for top in groups.cells.steps.top))))
    sums = np.cumsum([0 * items, *groups.cells.steps.stack(part.difficulty)], axis=0)
    f, g = rng.normal(size=(2, 4, *groups.cells.shape))
    expected = np.zeros((4, 4))
    for row, (score, weight) in enumerate(zip(groups.score, groups.weight, strict=True)):
        x = patterns[patterns.sum(axis=1) == score]
        chance = np.exp(-sums[x, items].sum(axis=1))
        chance /= chance.sum()
        f[:, row] -= chance @ f[x, row, items]
        expected += weight * (f[x, row, items].T * chance) @ g[x, row, items]
    close(
        covariances(part.given_score, groups.weight, f, [g], np.arange(len(expected)))[..., 0],
        expected,
    )


@pytest.mark.parametrize("steps", ["item", "common"])
def test_item_fit_holds_its_size_and_finds_a_careless_item(steps):
    rng, null, found = np.random.default_rng(0), [], 0
    for _ in range(40):
        wide = gr.simulate(200, 8, categories=4, spread=1, seed=rng).to_frame()
        careless = wide.assign(I4=wide["I4"].mask(rng.random(200) < 0.6, rng.integers(4, size=200)))
        sound, faulty = (
            gr.item_fit(gr.Rasch(gr.Responses(each, categories="0:3"), steps=steps).fit())
            for each in (wide, careless)
        )
        null.append(sound[["infit_p", "outfit_p"]] < 0.05)
        found += faulty.loc["I4", "flagged"]
    assert pd.concat(null).mean().between(0.02, 0.08).all() and found >= 38


def test_a_lone_answer_says_nothing_of_fit():
    wide = case("complete").to_frame()
    lone = pd.DataFrame({wide.columns[0]: 1}, range(1000, 1040))
    plain, padded = (
        gr.Rasch(gr.Responses(each, categories="0:2")).fit("cmle")
        for each in (wide, pd.concat([wide, lone]))
    )
    found, expected = (gr.item_fit(r).drop(columns="point_measure") for r in (padded, plain))
    close(found.astype(float), expected.astype(float), 1e-6)
    assert gr.person_fit(padded).loc[lone.index].isna().all(axis=None)


def test_a_class_too_small_for_the_refit_still_has_mean_squares():
    many, few = (gr.simulate(n, 5, categories=5, spread=1, seed=7) for n in (400, 10))
    result = gr.Rasch(few, anchors=gr.Rasch(many).fit()).fit()
    with pytest.warns(gr.errors.RaschWarning, match="no tests"):
        fit = gr.item_fit(result)
    close(fit["outfit"], (gr.residuals(result) ** 2).mean())
    assert fit["infit_p"].isna().all() and not fit["flagged"].any()


def test_a_covariate_of_each_answer_needs_no_square_of_the_answers():
    long = gr.to_long(gr.simulate(300, 10, categories=3, seed=0))[["person", "item", "response"]]
    long["time"] = np.random.default_rng(0).normal(size=len(long))
    data = gr.Responses.from_long(long, categories="0:2")
    result = gr.Rasch(data, difficulty="item + time").fit("cmle")
    tracemalloc.start()
    fit = gr.item_fit(result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(long) ** 2
    assert fit["infit_p"].between(0.001, 1).all()


@pytest.mark.parametrize("categories", [2, 3])
def test_covariances_are_the_same_in_both_layouts(categories):
    data = gr.simulate(60, 6, categories=categories, missing=0.2, seed=0)
    (part,), label_of = conditional_refit(gr.Rasch(data).fit("cmle")), np.arange(6) // 2
    groups, dense = part.screened.groups, part.screened.groups.cells
    starts = np.append(0, np.cumsum(dense.lengths))
    listed = SparseCells(dense.shape, starts, dense.coordinates()[1], dense.ordered)
    f, g = np.random.default_rng(0).normal(size=(2, categories, *dense.shape)) * dense.ones
    f -= (-np.diff([dense.ones, *part.given_score.reached], axis=0, append=0) * f).sum(axis=0)
    given = given_score(groups.score, Chances(listed, part.ability, part.difficulty))
    close(
        covariances(given, groups.weight, f[:, dense.mask], [g[:, dense.mask]], label_of),
        covariances(part.given_score, groups.weight, f, [g], label_of),
    )
