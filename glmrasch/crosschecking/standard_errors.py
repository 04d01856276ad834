"""The kinds of standard error that programs print."""

from collections.abc import Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.crosschecking.origins import OriginConvention
from glmrasch.crosschecking.pairwise import wins
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.posterior import Posterior
from glmrasch.estimators.pmle import fit_contests
from glmrasch.readers.programs.output import Printed

_RELATIVE_TOLERANCE = 0.01


def error_kinds(
    baseline: Baseline, family: str, solution: CentredSolution, origin: OriginConvention | None
) -> Iterator[tuple[str, Array]]:
    """Each kind's description and values by item. Ours comes first."""
    result = baseline.result(family)
    problem, kept = result.problem, result.problem.screened.kept_items

    def by_item(variances: Array, among: Array = kept) -> Array:
        errors = np.full(len(among), np.nan)
        errors[among] = np.sqrt(np.maximum(variances, 0))
        return errors

    def from_cov(name: str, cov: Array) -> Iterator[tuple[str, Array]]:
        def against(at: int) -> Array:
            return by_item((cov.diagonal() + cov[at, at] - 2 * cov[at])[: kept.sum()])

        yield name, by_item(cov.diagonal()[: kept.sum()])
        if origin and origin.item is not None and kept[origin.item]:
            yield f"{name}, for the distance from the item at 0", against(kept[: origin.item].sum())
        if result.fit.population:
            yield f"{name}, for the distance from the mean ability", against(kept.sum())

    if result.fitted_by.likelihood == "pairwise":
        yield from from_cov("a sandwich clustered by person", result.cov_params().to_numpy())
        naive = fit_contests(Contests.of_wins(wins(baseline, kept)), problem.map).cov
        yield from from_cov("those of independent pairs, which understate the error", naive)
    else:
        exact = result.fit.population.joint_cov if result.fit.population else result.fit.cov
        cov = solution.cov() if solution.cov else exact
        yield from from_cov("from the full inverse information", cov)

    diagonal = "the diagonal kind, 1/√Σpq, which takes the abilities as known"
    difficulty = solution.difficulty[solution.finite]
    if solution.joint is not None:
        groups, ability = solution.joint
        variance = Chances(groups.cells, ability, difficulty).variance
        information = groups.cells.column_sums(variance, groups.weight)
        yield diagonal, by_item(1 / information, solution.finite)
    elif solution.sd:
        groups = problem.groups
        at = Posterior(
            groups.cells, groups.score, difficulty, np.array([solution.mean]), solution.sd
        )
        variance = groups.cells.inner(at.weights, at.at_nodes.variance.T)
        yield diagonal, by_item(1 / groups.cells.column_sums(variance, groups.weight))


def error_kind(
    theirs: Printed, kinds: Iterator[tuple[str, Array]], unit: float, correction: float
) -> str | None:
    """The closest kind, if it is close. A bias correction may or may not have reached them."""
    shrinks = {
        correction: ", times the bias correction",
        np.sqrt(correction): ", times the root of the bias correction",
        1.0: "",
    }
    found = []
    for name, ours in kinds:
        both = np.isfinite(theirs.values) & (theirs.values > 0) & (ours > 1e-7)
        for shrink, how in shrinks.items() if both.any() else ():
            expected = ours[both] * unit * shrink
            misses = np.abs(theirs.values[both] - expected) - theirs.rounding[both]
            found.append((max((misses / expected).max(), 0), len(how), name + how))
    miss, _, name = min(found, key=lambda entry: entry[:2], default=(np.inf, 0, ""))
    return name if miss <= _RELATIVE_TOLERANCE else None
