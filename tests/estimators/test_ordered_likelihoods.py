"""Ordered categories against finite differences and enumeration, and the fast paths too."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import glmrasch as gr
from glmrasch.data.cells import SparseCells
from glmrasch.data.steps import Steps
from glmrasch.estimators import cmle, jmle, mmle, pmle
from glmrasch.estimators.kernels.pair_counts import count_contests
from glmrasch.models.estimators import ESTIMATORS
from tests.support import METHODS, as_sparse, close, simulated

STEPS = {"I1": [-1, 0.2, 0.8], "I2": [0.4, -0.4], "I4": [-0.5, 0.5], "I5": [-1.2, -0.3, 0.5, 1]}


def mixed(persons=150, seed=0, missing=0.2):
    """Items of two to five categories, of which nobody uses the 2 of I5."""
    wide = gr.simulate(persons, 5, steps=STEPS, spread=0.7, missing=missing, seed=seed).to_frame()
    return gr.Responses(wide.assign(I5=wide["I5"].replace(2, 3)), categories="scores")


@pytest.mark.parametrize("kind", ["joint", "conditional", "marginal", "boundary", "pairwise"])
@pytest.mark.parametrize("layout", [lambda data: data, as_sparse])
def test_derivatives_match_finite_differences(kind, layout):
    problem = gr.Rasch(layout(mixed())).problem()
    groups, basis = problem.groups, problem.map.basis
    assert groups.cells.steps.unused.sum() == 1
    rows = len(groups.score)
    sample = mmle.Sample(groups, basis, np.column_stack([np.ones(rows), np.linspace(-1, 1, rows)]))
    contests = count_contests(problem.kept_counts())

    def joint(x):
        profile = jmle.Profile(groups, basis)
        return [profile(x), profile(x)][-1]  # the second call solves the abilities in full

    objective, extra = {
        "joint": (joint, 0),
        "conditional": (cmle.Conditional(groups, basis), 0),
        "marginal": (lambda x: mmle.MarginalPoint(sample, x), 3),
        "boundary": (lambda x: mmle.BoundaryPoint(sample, x), 2),
        "pairwise": (lambda x: pmle.PairPoint(contests, basis, x), 0),
    }[kind]
    at = np.random.default_rng(1).normal(0, 0.5, basis.size + extra)
    sides = [(objective(at + step), objective(at - step)) for step in 1e-5 * np.eye(len(at))]
    point = objective(at)
    close(point.gradient, [(up.llf - down.llf) / 2e-5 for up, down in sides], 1e-6)
    close(point.information(), [(down.gradient - up.gradient) / 2e-5 for up, down in sides], 1e-6)


def enumerated(rows, thresholds, tops):
    """The conditional log-likelihood, gradient and information of some answer patterns."""
    first = np.cumsum([0, *tops])
    llf, gradient, information = 0, 0, 0

    def reached(pattern):
        return np.concatenate([np.arange(top) < x for x, top in zip(pattern, tops, strict=True)])

    for row in rows:
        options = [[0] if np.isnan(x) else range(t + 1) for x, t in zip(row, tops, strict=True)]
        rivals = 1.0 * np.array([reached(p) for p in product(*options) if sum(p) == np.nansum(row)])
        chance, own = special.softmax(-rivals @ thresholds), reached(np.nan_to_num(row))
        llf -= own @ thresholds + special.logsumexp(-rivals @ thresholds)
        centred = rivals - chance @ rivals
        gradient, information = (
            gradient + chance @ rivals - own,
            information + centred.T * chance @ centred,
        )
    assert first[-1] == len(thresholds)
    return llf, gradient, information


@pytest.mark.parametrize("seed", range(3))
def test_cmle_and_pmle_match_enumeration(seed):
    data = gr.simulate(200, 5, steps=STEPS, spread=0.7, missing=0.35, seed=seed)
    rows, tops = data.to_frame().to_numpy(), [3, 2, 1, 2, 4]
    result = gr.Rasch(data).fit("cmle")
    thresholds = result.threshold_estimates
    llf, gradient, information = enumerated(rows, thresholds.params.to_numpy(), tops)
    close(gradient, 0)
    close(result.llf, llf, 1e-10)
    close(information @ thresholds.cov_params().to_numpy() @ information, information)

    result = gr.Rasch(data).fit("pmle")
    pairs = np.array([np.isin(range(5), pair) for pair in combinations(range(5), 2)])
    each = [
        enumerated(np.where(pairs, row, np.nan), result.threshold_estimates.params.to_numpy(), tops)
        for row in rows
    ]
    llf, gradients, bread = (np.array(part) for part in zip(*each, strict=True))
    close(gradients.sum(axis=0), 0)
    close(result.llf, llf.sum(), 1e-9)
    bread = bread.sum(axis=0)
    close(
        bread @ result.threshold_estimates.cov_params().to_numpy() @ bread,
        gradients.T @ gradients,
        1e-7,
    )


@pytest.mark.parametrize("categories", [3, 4, 6])
def test_cmle_where_every_category_is_equally_likely(categories):
    """There an item's characteristic function vanishes at a root of unity."""
    rows = np.array(list(product(range(categories), repeat=3)), float)
    thresholds = gr.Rasch(gr.Responses(rows, categories="scores")).fit().threshold_estimates
    information = enumerated(
        rows, np.zeros(len(thresholds.params.to_numpy())), [categories - 1] * 3
    )[2]
    close(thresholds.params.to_numpy(), 0)
    close(information @ thresholds.cov_params().to_numpy() @ information, information)


@pytest.mark.parametrize(
    ("items", "steps"), [(60, [-1, 0, 1]), (25, [3, 0, -3]), (4, np.linspace(-4, 4, 29))]
)
def test_long_tests_and_long_scales_against_convolution_and_a_fine_grid(items, steps):
    data = gr.simulate(1500, items, steps=steps, spread=1, sd=1.5, seed=2)
    wide, top = data.to_frame().to_numpy().astype(int), len(steps)

    def sums(result):
        thresholds = result.thresholds["threshold"].to_numpy().reshape(items, top)
        return np.pad(thresholds.cumsum(axis=1), ((0, 0), (1, 0)))

    result = gr.Rasch(data, steps="common").fit("cmle")
    eta, symmetric = sums(result), np.ones(1, dtype=np.longdouble)
    for own in eta:
        symmetric = np.convolve(symmetric, np.exp(-own.astype(np.longdouble)))
    observed = eta[np.arange(items), wide].sum()
    close(result.llf, float(-observed - np.log(symmetric)[wide.sum(axis=1)].sum()), 1e-7)

    result = gr.Rasch(data, steps="common").fit("mmle")
    eta, (mean, sd) = sums(result), result.population["estimate"]
    grid = np.linspace(mean - 12 * sd, mean + 12 * sd, 6001)
    normaliser = special.logsumexp(grid[:, None, None] * np.arange(top + 1) - eta, 2).sum(axis=1)
    score, count = np.unique(wide.sum(axis=1), return_counts=True)
    joint = np.outer(score, grid) - normaliser + stats.norm.logpdf(grid, mean, sd)
    marginal = special.logsumexp(joint, axis=1) + np.log(grid[1] - grid[0])
    close(result.llf, count @ marginal - eta[np.arange(items), wide].sum(), 1e-7)


def same_fit(found, expected, tolerance=1e-9):
    close(found.llf, expected.llf, 100 * tolerance)
    close(
        found.threshold_estimates.params.to_numpy(),
        expected.threshold_estimates.params.to_numpy(),
        tolerance,
    )
    close(
        found.threshold_estimates.cov_params().to_numpy(),
        expected.threshold_estimates.cov_params().to_numpy(),
        tolerance,
    )
    close(found.persons.iloc[:, :4], expected.persons.iloc[:, :4], tolerance)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("layout", [lambda data: data, as_sparse])
@pytest.mark.parametrize("design", [{}, {"missing": 0.2}, {"booklets": 2, "booklet_length": 5}])
def test_the_paths_for_two_categories_equal_the_general_ones(monkeypatch, name, layout, design):
    model = gr.Rasch(layout(gr.Responses(simulated(500, **design))))
    fast = model.estimate(ESTIMATORS[name])
    expected = fast.persons, gr.score(fast, model.data), fast.predict()
    monkeypatch.setattr(Steps, "binary", False)
    general = model.estimate(ESTIMATORS[name])
    same_fit(general, fast)
    for found, table in zip(
        (general.persons, gr.score(general, model.data), general.predict()), expected, strict=True
    ):
        pd.testing.assert_frame_equal(found, table, atol=1e-9, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_sparse_and_dense_layouts_agree(method):
    data, sparse = mixed(), as_sparse(mixed())
    assert isinstance(sparse.counts.cells, SparseCells)
    same_fit(gr.Rasch(sparse).fit(method), gr.Rasch(data).fit(method))


@pytest.mark.parametrize("layout", [lambda data: data, as_sparse], ids=["dense", "sparse"])
def test_pmle_never_moves_an_answer_to_an_unused_category(layout):
    """Beside right/wrong items alone, every contest has one link."""
    wide = gr.simulate(200, 5, seed=0).to_frame()
    wide["I1"] += 2 * wide["I1"] * wide.pop("I5")  # 0, 1 or 3
    x = np.array([0.5, -1, 0, 2])
    data = layout(gr.Responses(wide, categories="scores"))
    data = data.with_covariates(None, pd.DataFrame({"x": x}, wide.columns))
    found = gr.Rasch(data, difficulty="x").fit("pmle")
    first, _, _, *others = found.problem.map.basis.apply(found.fit.coefficients)

    # Answers of 0 and 1 make games, and no other pair has a second way to its total.
    thresholds, answers = np.array([first, *others]), wide.to_numpy()
    games = (answers == 1)[:, :, None] & (answers == 0)[:, None]
    upset = 1 / (1 + np.exp(thresholds - thresholds[:, None]))
    close(found.fit.llf, (games * np.log(1 - upset)).sum())
    design = np.column_stack([x, [1, 0, 0, 0]])  # the slope, and the first item's first step
    gaps = design - design[:, None]
    scores = np.einsum("pij,ij,ijc->pc", games, upset, gaps)
    close(scores.sum(axis=0), 0)
    bread = np.linalg.inv(np.einsum("pij,ij,ijc,ijd->cd", games, upset * (1 - upset), gaps, gaps))
    close(found.bse["x"] ** 2, (bread @ scores.T @ scores @ bread)[0, 0])
