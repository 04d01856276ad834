"""Each likelihood against finite differences, enumeration and high precision."""

from itertools import product

import mpmath
import numpy as np
import pytest
from scipy import integrate, sparse, special, stats

import glmrasch as gr
from glmrasch.base.linear import Basis
from glmrasch.estimators import cmle, jmle, mmle, pmle
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.pair_counts import count_wins
from tests.support import close, simulated


def objectives(basis):
    data = gr.Responses(simulated(60, 6, missing=0.2))
    groups = gr.Rasch(data).problem().groups
    regressors = np.column_stack(
        [np.ones(len(groups.weight)), np.linspace(-1, 1, len(groups.weight))]
    )
    sample, pairs = (
        mmle.Sample(groups, basis, regressors),
        Contests.of_wins(count_wins(data.counts)),
    )

    def joint(x):
        profile = jmle.Profile(groups, basis)
        return [profile(x), profile(x)][-1]  # the second call solves the abilities in full

    return {
        "joint": (joint, 0),
        "conditional": (cmle.Conditional(groups, basis), 0),
        "marginal": (lambda x: mmle.MarginalPoint(sample, x), 3),
        "boundary": (lambda x: mmle.BoundaryPoint(sample, x), 2),
        "pairwise": (lambda x: pmle.PairPoint(pairs, basis, x), 0),
    }


@pytest.mark.parametrize("kind", ["joint", "conditional", "marginal", "boundary", "pairwise"])
@pytest.mark.parametrize("gap", [0, 1e-7, 2e-5, 0.4, "formula"])
def test_derivatives_match_finite_differences(kind, gap):
    if gap == "formula":
        basis = Basis(3, sparse.csr_array(np.random.default_rng(1).normal(size=(6, 3))))
        at = [0.3, -0.5, 0.2]
    else:
        basis, at = Basis(6), [-1.2, 0.3, 0.3 + gap, 0.9, -0.4, 1.5]
    objective, extra = objectives(basis)[kind]
    at = np.array([*at, *[0.2, -0.3, 0.1][:extra]])
    sides = [(objective(at + step), objective(at - step)) for step in 1e-5 * np.eye(len(at))]
    point = objective(at)
    close(point.gradient, [(up.llf - down.llf) / 2e-5 for up, down in sides], 1e-6)
    close(point.information(), [(down.gradient - up.gradient) / 2e-5 for up, down in sides], 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_cmle_matches_enumeration(seed):
    wide = simulated(80, 6, seed, missing=0.45)  # some persons have one or two answers
    result = gr.Rasch(wide).fit("cmle")
    llf, gradient, information = 0, np.zeros(6), np.zeros((6, 6))
    for row in wide.to_numpy():
        options = [(0,) if np.isnan(answer) else (0, 1) for answer in row]
        patterns = np.array([p for p in product(*options) if sum(p) == np.nansum(row)])
        weights = np.exp(-patterns @ result.params.to_numpy())
        llf += -np.nan_to_num(row) @ result.params.to_numpy() - np.log(weights.sum())
        mean = np.average(patterns, axis=0, weights=weights)
        gradient += mean - np.nan_to_num(row)
        information += (patterns - mean).T * (weights / weights.sum()) @ (patterns - mean)
    close(gradient, 0)
    close(result.llf, llf, 1e-10)
    close(result.cov_params(), np.linalg.pinv(information, 1e-10), 1e-10)


def test_cmle_on_1000_items_matches_high_precision():
    wide = simulated(300, 1000, spread=2, sd=1.5)
    result = gr.Rasch(wide).fit("cmle")
    scores = wide.sum(axis=1).astype(int).to_numpy()
    checked = [0, 250, 500, 999]

    def times(symmetric, items):
        for e in (mpmath.exp(-result.params.to_numpy()[item]) for item in items):
            symmetric = [a + e * b for a, b in zip([*symmetric, 0], [0, *symmetric], strict=True)]
        return symmetric

    with mpmath.workdps(50):
        rest = times([1], [item for item in range(1000) if item not in checked])
        symmetric = times(rest, checked)
        llf = -wide.sum() @ result.params - sum(mpmath.log(symmetric[r]) for r in scores)
        close(result.llf, float(llf), 1e-7)
        for item in checked:
            without = times(rest, set(checked) - {item})
            failing = sum(without[r] / symmetric[r] for r in scores)
            close(float(failing), 300 - wide.iloc[:, item].sum())


@pytest.mark.parametrize(("items", "sd"), [(2, 2), (5, 0.7), (5, 5), (300, 0.3), (300, 2)])
def test_the_quadrature_is_converged_at_any_length(items, sd):
    wide = simulated(400, items, sd=sd)
    result = gr.Rasch(wide).fit("mmle")
    (mean, sd), difficulty = result.population["estimate"], result.params.to_numpy()
    score, count = np.unique(wide.sum(axis=1), return_counts=True)
    grid = np.linspace(mean - 14 * sd, mean + 14 * sd, 8001)
    log_joint = np.outer(score, grid) - np.logaddexp(0, grid - difficulty[:, None]).sum(axis=0)
    log_joint += stats.norm.logpdf(grid, mean, sd)
    peak = log_joint.max(axis=1)
    marginal = peak + np.log(integrate.simpson(np.exp(log_joint - peak[:, None]), x=grid))
    close(result.llf, count @ marginal - wide.sum() @ difficulty, 1e-7)
    posterior_mean = special.softmax(log_joint, axis=1) @ grid
    close(result.persons.groupby("score")["ability"].first(), posterior_mean)


def test_a_true_variance_of_zero_gives_zero_or_a_better_interior_fit():
    sds = []
    for seed in range(40):
        wide = simulated(300, 10, seed, sd=0)
        result, share = gr.Rasch(wide).fit("mmle"), wide.mean()
        at_zero = 300 * (share * np.log(share) + (1 - share) * np.log(1 - share)).sum()
        rises = wide.sum(axis=1).var(ddof=0) > (share * (1 - share)).sum()
        sds.append(result.population.loc["sd", "estimate"])
        assert (sds[-1] > 0) == rises
        assert result.llf > at_zero if rises else result.llf == pytest.approx(at_zero, abs=1e-8)
    assert 10 < sds.count(0) < 30
