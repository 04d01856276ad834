"""The ways that programs measure persons, one row each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.baseline import CentredSolution
from glmrasch.crosschecking.marginal import grid_posterior
from glmrasch.data.counts import ScoreGroups
from glmrasch.estimators.abilities import adjust_extremes, solve_abilities
from glmrasch.estimators.kernels.posterior import expected_abilities

# By score group: the ability and its standard error. None where the rule does not apply.
Measures = tuple[Array, Array] | None


@dataclass(frozen=True)
class AbilityRule:
    name: str
    measure: Callable[[ScoreGroups, Array, CentredSolution], Measures]
    extremes: str = ""  # what it does with extreme scores, where programs differ on them


def _solved(groups: ScoreGroups, score: Array, difficulty: Array, weighted: bool) -> Measures:
    solved = solve_abilities(groups.cells, score, difficulty, tolerance=1e-7, weighted=weighted)
    return solved.ability, solved.chances.information**-0.5


def _likelihood(groups: ScoreGroups, difficulty: Array, _: CentredSolution) -> Measures:
    return _solved(groups, adjust_extremes(groups.score, groups.cells.highest), difficulty, False)


def _weighted(groups: ScoreGroups, difficulty: Array, _: CentredSolution) -> Measures:
    return _solved(groups, groups.score, difficulty, True)


def _posterior_mean(groups: ScoreGroups, difficulty: Array, solution: CentredSolution) -> Measures:
    if not solution.sd:
        return None
    if solution.nodes is None:
        mean = np.array([solution.mean])
        return expected_abilities(groups.cells, groups.score, difficulty, mean, solution.sd)
    prior = (solution.nodes - solution.mean) / solution.sd
    weights = grid_posterior(groups, difficulty, solution.nodes, prior)
    first = weights @ solution.nodes
    return first, np.sqrt(np.maximum(weights @ solution.nodes**2 - first**2, 0))


ABILITY_RULES = (
    AbilityRule("maximum likelihood estimates", _likelihood, "moved in by 0.3"),
    AbilityRule(
        "Warm's weighted likelihood estimates (WLE)", _weighted, "measured in the same way"
    ),
    AbilityRule("posterior means (EAP)", _posterior_mean),
)
