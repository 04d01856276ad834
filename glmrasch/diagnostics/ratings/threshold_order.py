"""Whether the two thresholds beside a category are out of order, beyond chance.

The *advance* of a category is the threshold above it less the one below. Under CMLE it is
2 log b − log a − log c, in the counts of that category and of its neighbours, plus a term that
varies slowly with them. A Wald test takes the logarithms as straight lines, and so has no power
against the small b that disorder brings. Here only the slow term is taken as straight, with the
slope that gives the advance its exact variance. That gives the likelihood ratio against equal
thresholds, with no further fit for each category.

An unused category has the nearest used ones as its neighbours, however far they are. Ordered
thresholds have a higher mean between it and the upper one than between it and the lower one.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap
from glmrasch.base.matrices import quadratic_forms, to_dense
from glmrasch.data.steps import Steps
from glmrasch.design.thresholds import ThresholdModel
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.refit import Part, conditional_refit
from glmrasch.estimators import cmle
from glmrasch.estimators.kernels.given_score import given_score, near_scores
from glmrasch.estimators.newton import Fit
from glmrasch.models.results import Results

_TRACE = 1e-3  # of one person
_USED = 0.5  # a count above any trace


def disorder_p_values(result: Results) -> Array:
    """Scores × sets of steps: one-sided, against a negative advance. NaN is no test."""
    from scipy.special import ndtr

    testable(result, "The test of order")
    model, fit = _refit(result)
    sets, screened = model.sets, model.screened
    assert sets is not None and screened.lowest is not None
    p = np.full(model.possible.shape, np.nan)
    below, of_set = np.nonzero(model.possible[:-2] & model.possible[2:])
    if not len(below):
        return p
    set_of, counts = sets.set_of[screened.kept_items], np.zeros(p.shape)
    score, column = np.nonzero(screened.groups.cells.steps.possible & (set_of >= 0))
    places = score + screened.lowest[column], set_of[column]
    np.add.at(counts, places, screened.groups.by_category[score, column])

    middle = below + 1
    lower, upper = _neighbours(middle, counts[:, of_set])
    # How the three counts can change while every other sufficient statistic stays as it is.
    direction = np.array([middle - upper, upper - lower, lower - middle])
    three = np.array([lower, middle, upper])
    # An answer with a score of x has passed the first x steps.
    test, step = np.indices((len(middle), sets.steps.most))
    weights = -(direction[..., None] * (step < three[..., None])).sum(axis=0)
    places = test.ravel(), (of_set[test] * sets.steps.most + step).ravel()
    contrasts = sparse.csr_array((weights.ravel(), places), (len(middle), model.coding.shape[0]))
    rows, own = contrasts @ model.coding, np.s_[model.n_difficulty :]
    advance, variance = rows @ fit.coefficients[own], quadratic_forms(rows, fit.cov[own, own])
    counts = np.maximum(counts[three, of_set], 1e-12)
    root = _signed_root(advance, variance, counts, direction)
    # Where every score is even, say, answers can enter an unused category only in pairs. The other
    # term is then not slow, and the variance is far from that of the counts alone.
    unused, of_counts = counts[1] < _USED, (direction**2 / counts).sum(axis=0)
    for at in np.flatnonzero(unused & ~np.isclose(variance, of_counts, rtol=0.1)):
        root[at] = np.sign(advance[at]) * _refitted_root(model, fit, to_dense(rows[[at]]))
    # A count of 0 is far from normal, but the likelihood ratio is its chance. Half is the mid-p.
    p[middle, of_set] = np.where(unused & (root < 0), np.exp(-(root**2) / 2) / 2, ndtr(root))
    return p


def _refitted_root(model: ThresholdModel, fit: Fit | Part, row: Array) -> float:
    """The root of the likelihood ratio against a contrast of 0 among the steps."""
    row = np.pad(row, ((0, 0), (model.n_difficulty, 0)))
    equal = ParameterMap(model.map.basis, model.map.constraints.restricted(row, np.zeros(1)))
    return np.sqrt(2 * max(fit.llf - cmle.fit(model.screened.groups, equal).llf, 0))


def _neighbours(middle: Array, counts: Array) -> tuple[Array, Array]:
    """The scores that each `middle` one is compared with; `counts` has a column for each."""
    score, used = np.arange(len(counts))[:, None], counts >= _USED
    candidates = used | used[middle, np.arange(len(middle))]
    lower = np.where(candidates & (score < middle), score, 0).max(axis=0)
    return lower, (candidates & (score > middle)).argmax(axis=0)


def _refit(result: Results) -> tuple[ThresholdModel, Fit | Part]:
    """CMLE with no anchors, in which every middle category has a chance.

    An unused one is the strongest evidence of disorder. A trace of the answers that equal
    thresholds would give makes its advance finite, and leaves the likelihood ratio as it was.
    """
    (fit,) = conditional_refit(result)
    model = fit.model
    assert model is not None
    groups = model.screened.groups
    if groups.cells.steps.unused is None:
        return model, fit
    cells = groups.cells.with_steps(Steps(groups.cells.steps.top))
    chances = near_scores(cells, groups.score, model.map.basis.apply(fit.coefficients))
    expected = given_score(groups.score, chances).totals(groups.weight)
    totals = groups.totals + (expected - groups.totals) * _TRACE / groups.weight.sum()
    groups = replace(groups, cells=cells, totals=totals)
    model = replace(model, screened=replace(model.screened, groups=groups))
    return model, cmle.fit(groups, model.map)


def _signed_root(advance: Array, variance: Array, counts: Array, direction: Array) -> Array:
    """The root of the likelihood ratio, with the sign of the advance."""
    of_counts = (direction**2 / counts).sum(axis=0)
    slope = np.maximum(variance - of_counts, 0)
    # Bisection for the shift of the counts that would make the two thresholds equal.
    low, high = -counts[1] / direction[1], (-counts / direction)[::2].min(axis=0)
    for _ in range(50):
        shift = (low + high) / 2
        logs = np.log(np.maximum(1 + direction * shift / counts, 1e-300))
        short = advance + (direction * logs).sum(axis=0) + slope * shift < 0
        low, high = np.where(short, shift, low), np.where(short, high, shift)
    gain = (
        -advance * shift - ((counts + direction * shift) * logs).sum(axis=0) - slope * shift**2 / 2
    )
    # A formula that ties the difficulties can leave less variance than the counts alone have.
    return np.sign(advance) * np.sqrt(2 * np.maximum(gain, 0) * np.maximum(of_counts / variance, 1))
