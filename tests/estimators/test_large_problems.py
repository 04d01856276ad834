"""The paths that only large or sparse problems take give what the plain ones do."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import glmrasch as gr
from glmrasch.base import least_squares, linear, matrices
from glmrasch.base.linear import Basis
from glmrasch.data.cells import DenseCells
from glmrasch.data.steps import Steps
from glmrasch.design import population
from glmrasch.estimators import abilities, mmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels import curvature, given_score, item_pairs, mixture, posterior
from glmrasch.estimators.kernels.posterior import posteriors
from tests.support import as_sparse, close

MIXED = {f"I{number}": [-0.7, 0.1, 0.6] for number in range(1, 21, 3)}


def same(found, expected, tolerance=1e-9):
    close(found.llf, expected.llf, 1e-7)
    close(found.fit.coefficients, expected.fit.coefficients, tolerance)
    close(found.fit.cov, expected.fit.cov, tolerance)
    close(found.persons.iloc[:, :2], expected.persons.iloc[:, :2], 1e-8)
    if expected.fit.population:
        close(found.fit.population.joint_cov, expected.fit.population.joint_cov, tolerance)


def as_if_large(monkeypatch):
    monkeypatch.setattr(mixture, "_CACHED_ROWS", 70)
    monkeypatch.setattr(mixture, "_CACHED_CELLS", 40)
    monkeypatch.setattr(given_score, "_FEW_CELLS", 0)
    monkeypatch.setattr(abilities, "_CACHED_VALUES", 0)
    monkeypatch.setattr(item_pairs, "_LARGEST_SQUARE", 0)
    monkeypatch.setattr(linear, "_SMALL", 0)
    for module in (least_squares, linear, curvature, mmle):
        monkeypatch.setattr(module, "WORTHWHILE", 2)


@pytest.mark.parametrize("method", ["jmle", "cmle", "mmle"])
@pytest.mark.parametrize("steps", [None, MIXED], ids=["right/wrong", "mixed"])
@pytest.mark.parametrize("layout", [lambda data: data, as_sparse], ids=["dense", "sparse"])
@pytest.mark.parametrize("missing", [0.3, 0.8])
def test_small_blocks_and_iterative_steps_change_nothing(
    monkeypatch, method, steps, layout, missing
):
    data = gr.simulate(500, 20, spread=1.5, steps=steps, missing=missing, seed=3)
    expected = gr.Rasch(data).fit(method)
    as_if_large(monkeypatch)
    same(gr.Rasch(layout(data)).fit(method), expected)


@pytest.mark.parametrize("method", ["cmle", "mmle"])
@pytest.mark.parametrize("categories", [None, 3])
def test_sums_in_the_coefficients_equal_sums_over_pairs(monkeypatch, method, categories):
    long = gr.to_long(gr.simulate(300, 8, categories=categories, seed=1))
    long = long[["person", "item", "response"]].assign(t=np.sin(np.arange(len(long))))
    data = gr.Responses.from_long(long, categories=categories and "scores")
    expected = gr.Rasch(data, difficulty="item + t").fit(method)
    as_if_large(monkeypatch)
    same(gr.Rasch(data, difficulty="item + t").fit(method), expected)
    for share in (0, 1):  # of the blocks whose curves count as too large
        turns = itertools.cycle([False, bool(share)])
        monkeypatch.setattr(mixture, "_is_tame", lambda _, turns=turns: next(turns))
        same(gr.Rasch(data, difficulty="item + t").fit(method), expected)


@pytest.mark.parametrize("options", [{}, {"variance": "half"}, {"weights": "weight"}])
def test_a_sparse_latent_regression_equals_the_dense_one(monkeypatch, options):
    rng = np.random.default_rng(0)
    persons = pd.DataFrame({"school": pd.Categorical(np.arange(2100) % 210)})
    persons = persons.assign(x=rng.normal(size=2100), half=np.arange(2100) // 1050)
    persons["weight"] = rng.uniform(1, 3, 2100)
    data = gr.Responses(gr.simulate(2100, 8, seed=rng).to_frame(), persons)
    found = gr.Rasch(data, ability="school + x", **options).fit()
    assert not isinstance(found.problem.regressors, np.ndarray)
    monkeypatch.setattr(population, "compact", matrices.to_dense)
    same(found, gr.Rasch(data, ability="school + x", **options).fit())


def by_convolution(sums, score):
    """The log symmetric function, and each item's chances given the score, in long doubles."""

    def symmetric(items):
        product = np.ones(1, dtype=np.longdouble)
        for own in items:
            product = np.convolve(product, np.exp(-own.astype(np.longdouble)))
        return product

    whole, chances = symmetric(sums), []
    for at, own in enumerate(sums):
        rest = np.append(symmetric(sums[:at] + sums[at + 1 :]), np.zeros(len(own)))
        chances.append(
            np.exp(-own) * rest[score[:, None] - np.arange(len(own))] / whole[score, None]
        )
    return np.log(whole[score]).astype(float), [each.astype(float) for each in chances]


@pytest.mark.parametrize(
    "thresholds",
    [
        [[4, 0, 0, -4]] * 25,  # answers go to the ends, so the information changes fast
        [np.linspace(-3, 3, 45), [0], [0.5], [-1]],  # the long item's φ is lost in rounding
        [[-12]] * 10 + [[12]] * 10,
        [[value] for value in np.linspace(-8, 8, 200)],
    ],
)
@pytest.mark.parametrize("moved", [0, 5])
def test_moments_given_the_score_on_awkward_tests(thresholds, moved):
    steps, flat = Steps(np.array(list(map(len, thresholds)))), np.concatenate(thresholds) * 1.0
    score = np.arange(1, steps.size)
    cells = DenseCells((len(score), len(thresholds)), None, steps)
    near = solve_abilities(cells, score, flat + moved).chances  # its centres may no longer suit
    given = given_score.Conditioning(score, near).at(flat)
    logs, chances = by_convolution([np.cumsum([0.0, *own]) for own in thresholds], score)
    close(given.log_symmetric, logs, 1e-10)
    reached = np.hstack([each[:, :0:-1].cumsum(axis=1)[:, ::-1] for each in chances])
    close(cells.step_matrix(given.reached), reached, 1e-10)
    # The score is fixed, so the steps reached covary with their sum not at all.
    close(given.covariance(np.ones(len(score)), Basis(steps.size)).sum(axis=1), 0, 1e-8)


def test_the_grid_follows_posteriors_that_move():
    groups = gr.Rasch(gr.simulate(600, 30, missing=0.2, seed=0)).problem("marginal").groups
    sample = mmle.Sample(groups, Basis(30), np.ones((len(groups.score), 1)))
    for shift, log_sd in [(0, 0), (6, 0), (-4, 1.5), (0, -3)]:
        difficulty, grid = np.linspace(-2, 2, 30) + shift, np.linspace(-12, 12, 4001)
        ability = shift + np.exp(log_sd) * grid
        joint = np.outer(groups.score, ability) - grid**2 / 2
        joint -= groups.cells.ones @ np.logaddexp(0, ability - difficulty[:, None])
        marginal = special.logsumexp(joint, axis=1) + np.log(0.006 / np.sqrt(2 * np.pi))
        point = mmle.MarginalPoint(sample, np.append(difficulty, [shift, log_sd]))
        close(point.llf, groups.weight @ marginal - groups.totals @ difficulty, 1e-7)


@pytest.mark.parametrize(
    ("outlier", "sd"),
    [(300, 1), (1000, 1), (9999, 1), (999999, 1), (-1e8, 1), (99999, 0), (-99999, 0)],
)
def test_an_extreme_score_far_out_on_a_regressor_changes_nothing(outlier, sd):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    wide = gr.simulate(x + sd * rng.normal(size=300), 8, seed=rng).to_frame()
    wide.iloc[0], x[0] = int(outlier > 0), outlier
    data = gr.Responses(wide, pd.DataFrame({"x": x}, wide.index))
    found, rest = (
        gr.Rasch(each, ability="x").fit() for each in (data, data.select(wide.index[1:]))
    )
    close(found.population, rest.population, 1e-7)
    assert found.fit.steps < 40


@pytest.mark.parametrize("seed", [32, 66, 107])
def test_a_step_that_overshoots_a_wide_sd_is_not_taken_for_divergence(seed):
    rng = np.random.default_rng(seed)
    x, grid = rng.normal(size=40), np.linspace(-8, 8, 321)
    wide = gr.simulate(5 * x + 4 * rng.normal(size=40), 3, seed=rng).to_frame()
    signs = 2 * wide.to_numpy(float)[:, :, None] - 1

    def deviance(params):
        logits = (params[3] * x[:, None] + params[4] * grid)[:, None] - params[:3, None]
        joint = special.log_expit(signs * logits).sum(axis=1) + special.log_softmax(-(grid**2) / 2)
        return -2 * special.logsumexp(joint, axis=1).sum()

    best = optimize.minimize(deviance, [0, 0, 0, 5, 4], jac="3-point", tol=1e-8)
    found = gr.Rasch(gr.Responses(wide, pd.DataFrame({"x": x}, wide.index)), ability="x").fit()
    close(found.fit.llf, -best.fun / 2)
    close(found.fit.population.sd, best.x[4], 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_grid_is_fine_enough_for_any_thresholds(seed):
    rng = np.random.default_rng(seed)
    steps = Steps(1 + rng.integers(1, [3, 6, 12][seed % 3], rng.choice([2, 10, 60])))
    thresholds = rng.normal(0, rng.choice([0.3, 1, 3]), steps.size)
    if seed % 2:  # falling thresholds push the answers to the ends
        thresholds -= 0.7 * (steps.level_of - steps.for_steps(steps.top) / 2)
    cells = DenseCells((40, len(steps.top)), rng.random((40, len(steps.top))) < 0.8, steps)
    score = np.round(cells.highest * np.linspace(0, 1, 40))
    prior = rng.normal(size=40), np.array([rng.choice([0.2, 1, 4])])
    (found,), (finer,) = (posteriors(cells, score, thresholds, *prior, each) for each in (1, 4))
    for name in ("log_marginal", "first", "second"):
        close(getattr(found, name), getattr(finer, name), 1e-10)


@pytest.mark.parametrize("spread", [0, 1, 4])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_sandwich_of_a_long_test_equals_the_sum_over_pairs(spread, missing):
    data = gr.simulate(150, 240, spread=spread, missing=missing, seed=0)
    dense, listed = (gr.Rasch(each).fit("pmle") for each in (data, as_sparse(data)))
    close(dense.fit.cov, listed.fit.cov, 1e-12)


@pytest.mark.parametrize("method", ["jmle", "cmle", "mmle", "pmle"])
@pytest.mark.parametrize("steps", ["item", "common"])
def test_rows_of_very_unequal_length(monkeypatch, method, steps):
    wide = gr.simulate(400, 70, categories=3, seed=2).to_frame()
    share = np.where(np.arange(400) % 40, 0.15, 1)[:, None]
    wide = wide.where(np.random.default_rng(0).random(wide.shape) < share)
    data = gr.Responses(wide, categories=range(3))
    expected = gr.Rasch(data, steps=steps).fit(method)
    monkeypatch.setattr(matrices, "_WORTH_LOOKING_UP", 0)
    same(gr.Rasch(as_sparse(data), steps=steps).fit(method), expected)


@pytest.mark.parametrize("method", ["cmle", "mmle"])
def test_sparse_rows_with_more_coefficients_than_thresholds(method):
    """The items that are set aside keep their coefficients, so the basis is wide and sparse."""
    wide = gr.simulate(500, 90, categories=4, spread=0.5, missing=0.8, seed=0).to_frame()
    wide.iloc[:, -5:] = wide.iloc[:, -5:] * 0 + 3
    data = gr.Responses(wide, categories=range(4))
    found = gr.Rasch(as_sparse(data), difficulty="C(item)").fit(method)
    assert found.problem.map.basis.matrix.shape == (255, 260)
    close(found.thresholds["se"], gr.Rasch(data).fit(method).thresholds["se"].to_numpy(), 1e-9)


def test_cmle_between_anchors_so_far_apart_that_some_scores_have_no_information():
    data = gr.simulate(300, 24, spread=1, seed=0)
    near, far = (gr.Rasch(data, anchors={"I1": a, "I24": -a}).fit("cmle") for a in (40, 100))
    close(far.params.iloc[1:-1].diff().iloc[1:], near.params.iloc[1:-1].diff().iloc[1:].to_numpy())


@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_posterior_beyond_every_threshold_is_the_one_that_the_grid_gives(
    monkeypatch, categories, side
):
    groups = gr.simulate(60, 5, categories=categories, seed=0).counts.group().groups
    thresholds = np.linspace(-1, 1, len(groups.totals))
    mean = side * np.linspace(200, 203, len(groups.score))

    def moments():
        (at,) = posterior.posteriors(groups.cells, groups.score, thresholds, mean, np.array([0.7]))
        return np.array([at.first, at.second, *at.moments()])

    exact = moments()
    assert (exact[2] == 1).all()
    monkeypatch.setattr(posterior, "SURE", np.inf)
    close(moments(), exact, 1e-7)
