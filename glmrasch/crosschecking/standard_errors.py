"""Where programs put the origin, and the kinds of standard error that they print."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.matrices import quadratic_forms
from glmrasch.crosschecking.conventions import EXACT, PARAMETERISATIONS, THURSTONIAN
from glmrasch.crosschecking.fits import within_reach
from glmrasch.crosschecking.items import linear_rows
from glmrasch.crosschecking.pairwise import contests
from glmrasch.crosschecking.search import Candidate
from glmrasch.data.cells import DenseCells
from glmrasch.errors import RaschError, quoted
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.posterior import posteriors
from glmrasch.estimators.pmle import fit_contests

MEAN_TOLERANCE = 0.02  # logits; EM moves the items and the persons together only slowly
_SAME_KIND = 0.01  # as a share; the kinds differ by several times this


def origin(candidate: Candidate) -> tuple[str, Array | None]:
    """The first convention that puts 0 where they have it, and any rows that it makes sum to 0."""
    found, solution, mean = candidate.comparison, candidate.solution, candidate.solution.mean
    near, loading = found.excess + found.rounding + 1e-4, found.expected.loading
    moving, is_anchored = (
        np.isfinite(found.theirs) & (loading > 0),
        solution.problem.items.origin.given,
    )
    if abs(found.shift) <= near:
        return "with the origin of the anchors" if is_anchored else "and sum to zero", None
    if abs(found.theirs[moving].sum() / found.slope) <= near * loading[moving].sum():
        return "and sum to zero", moving
    at_mean = mean is not None and abs(found.shift + mean) <= near + MEAN_TOLERANCE
    zeros = moving & (found.theirs == 0)
    if zeros.any() and not (at_mean and found.rounding > 1e-4):  # few digits give 0 by chance
        return f"with the origin at item {quoted(candidate.matched.name(zeros.argmax()))}", zeros
    if abs(found.shift + solution.thresholds[0]) <= near and not at_mean:
        return "with the origin at the first threshold", None
    return "with the origin at the mean ability" * at_mean, None


def our_errors(candidate: Candidate) -> Array:
    """By row, those of the exact estimator, on our origin."""
    with suppress(RaschError):  # a variant can exist where the exact estimator does not
        size = candidate.fits.problem(candidate.estimator.method).map.basis.size
        return next(_from_cov(candidate, "", _exact_cov(candidate)[:size, :size]))[1]
    return np.nan * candidate.comparison.gaps


def _exact_cov(candidate: Candidate) -> Array:
    """Of the coefficients, and then of any population."""
    return candidate.fits.of(EXACT[candidate.estimator.method].solve).cov()


def error_kind(candidate: Candidate) -> str:
    """The closest kind, if it is close. A bias correction may or may not have reached them."""
    theirs, factor = candidate.matched.output.errors, candidate.correction.value
    if not (theirs.values > 0).any() or np.isnan(our_errors(candidate)).all():
        return ""
    shrinks = {factor: ", times the", factor**0.5: ", times the root of the", 1.0: ""}
    found = [(_SAME_KIND, np.inf, "")]
    for name, ours in _kinds(candidate):
        both = np.isfinite(theirs.values) & (theirs.values > 0) & (ours > 1e-7)
        for shrink, how in shrinks.items() if both.any() else ():
            expected = ours[both] * candidate.unit.value * shrink
            misses = (np.abs(theirs.values[both] - expected) - theirs.rounding[both]) / expected
            found.append(
                (max(misses.max(), 0), len(how), name + (how and f"{how} bias correction"))
            )
    return min(found, key=lambda entry: entry[:2])[2]


def _kinds(candidate: Candidate) -> Iterator[tuple[str, Array]]:
    fits, solution, method = candidate.fits, candidate.solution, candidate.estimator.method
    cov, problem = _exact_cov(candidate), fits.problem(method)
    if method == "pmle" or problem.survey:
        yield from _from_cov(candidate, "a sandwich, clustered by person", cov)
    else:
        cov = solution.cov() if solution.cov else cov
        yield from _from_cov(candidate, "from the full inverse information", cov)
    if method == "pmle":
        naive = fit_contests(fits.of(contests), problem.map).cov
        yield from _from_cov(candidate, "those of independent pairs, which are too small", naive)
    elif not problem.items.formula and solution.mean is not None:
        yield "the diagonal kind, which takes the abilities as known", _diagonal(candidate)


def _from_cov(candidate: Candidate, name: str, cov: Array) -> Iterator[tuple[str, Array]]:
    """On our origin, on theirs, and for the distance from the mean ability."""
    fits, form = candidate.fits, candidate.comparison.expected.name.partition(",")[0]
    form = form if form in PARAMETERISATIONS else "thresholds"
    problem, size = fits.problem(candidate.estimator.method), len(cov)
    rows, loading, valid = fits.of(linear_rows, candidate.matched, problem, form)
    valid = valid & np.isfinite(candidate.comparison.expected.ours) & (form != THURSTONIAN)
    own, zeros, at = rows.shape[1], {"": np.zeros(size)}, origin(candidate)[1]
    if at is not None and (at := at & valid).any():
        zeros[", on their origin"] = np.pad(at @ rows / loading[at].sum(), (0, size - own))
    if size > own:
        zeros[", for the distance from the mean ability"] = np.eye(1, size, own)[0]
    plain = quadratic_forms(rows, cov[:own, :own])
    for how, zero in zeros.items():
        variance = plain + loading * (loading * (zero @ cov @ zero) - 2 * rows @ (cov[:own] @ zero))
        yield name + how, np.where(valid, np.sqrt(variance.clip(0)), np.nan)


def _diagonal(candidate: Candidate) -> Array:
    """One over the root of the summed variance: of the answer, or of its reaching the step."""
    solution, matched, problem = candidate.solution, candidate.matched, candidate.solution.problem
    groups, cells, population = problem.groups, problem.groups.cells, solution.population
    totals = np.zeros((cells.steps.most + 1, cells.shape[1]))
    if population:
        mean, sd = problem.regressors @ population.slopes, population.sds.mean(keepdims=True)
        prior = mean, sd.clip(1e-3)
        for at in posteriors(cells, groups.score, solution.thresholds, *prior, 1, solution.nodes):
            block, steps = at.piece.block, at.piece.block.cells.steps
            grid = DenseCells((len(at.nodes), len(steps.top)), None, steps)
            nodes = within_reach(at.nodes, solution.thresholds)[0]
            variances = _variances(Chances(grid, nodes, solution.thresholds[block.steps]))
            mass = at.piece.mass(groups.weight[block.rows])
            totals[: len(variances), block.columns] += (variances * mass.T).sum(axis=1)
    elif solution.ability is not None:
        variances = _variances(Chances(cells, solution.ability, solution.thresholds))
        totals = cells.column_sums(variances, groups.weight)
    sums = np.full((matched.output.steps.max() + len(totals), len(matched.labels) + 1), np.nan)
    sums[: len(totals), np.flatnonzero(problem.screened.kept_items)] = totals
    return sums[matched.output.steps, matched.owner.clip(-1)].clip(1e-12) ** -0.5


def _variances(at: Chances) -> Array:
    return np.array([at.variance, *(at.reached * (1 - at.reached))])
