"""What a solution would print for the persons, by each kind of measure."""

from collections.abc import Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.comparison import Expected
from glmrasch.crosschecking.fits import Fits, Solution, within_reach
from glmrasch.crosschecking.matching import Matched
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities
from glmrasch.models.priors import grouped_by_prior

# Programs put an extreme score between 0 and 1 point from the end. A score of 1 lies 1.3 logits
# inside a score of 0.3.
ROOM_FOR_EXTREMES = 1.4
_INFLUENCE = 1e-3  # other persons' answers move a measure only through the items


def expected_persons(
    matched: Matched, fits: Fits, solution: Solution, correction: float
) -> Iterator[Expected]:
    problem, population, (mean, sd) = solution.problem, solution.population, np.zeros((2, 1))
    counts = problem.screened.remaining(problem.items.counts)
    answering = np.flatnonzero(counts.cells.lengths)
    if population:
        mean, sd = population.slopes, population.sds
        sd = sd[problem.spreads.numbers(fits.data.person_covariates)] if problem.spreads else sd
        mean = problem.regression.regressors @ mean if problem.regression else mean
    priors = (each[answering] if len(each) > 1 else each for each in (mean, sd))
    grouping, mean, sd = grouped_by_prior(counts.take(answering), *priors)
    group_of = np.full(len(matched.labels) + 1, -1)
    group_of[answering] = grouping.group_of
    cells, score, rows = (
        grouping.groups.cells,
        grouping.groups.score,
        group_of[matched.owner.clip(-1)],
    )
    side, thresholds = (
        1.0 * (score == cells.highest) - (score == 0),
        correction * solution.thresholds,
    )

    def expected(name: str, ability: Array, error: Array, extreme: Array = side) -> Expected:
        ours = np.where(extreme, np.copysign(np.inf, extreme), ability)
        by_group = ours, error, ability - extreme * ROOM_FOR_EXTREMES
        ours, error, inner = (np.append(each, np.nan)[rows] for each in by_group)
        return Expected(name, ours, np.ones(len(rows)), error, _INFLUENCE, inner)

    plain = solve_abilities(cells, adjust_extremes(score, cells.highest), thresholds)
    error = plain.chances.information**-0.5
    yield expected("maximum likelihood estimates", plain.ability, error)
    weighted = solve_abilities(cells, score, thresholds, plain.ability, weighted=True).ability
    yield expected("Warm's weighted likelihood estimates (WLE)", weighted, error)
    step = cells.row_sums(plain.chances.higher_cumulants()[0]) * error**4 / 2
    yield expected("estimates with one step of Warm's correction", plain.ability + step, error)
    if not sd.all():
        return
    means, error = expected_abilities(cells, score, thresholds, mean, sd)
    if solution.nodes is not None:
        means = expected_abilities(cells, score, thresholds, mean, sd, solution.nodes)[0]
    yield expected("posterior means (EAP)", means, error, 0 * side)
    near, beyond = within_reach(mean, thresholds)
    modes = solve_abilities(cells, score, thresholds, means - beyond, prior=(near, sd)).ability
    yield expected("posterior modes (MAP)", modes + beyond, error, 0 * side)
