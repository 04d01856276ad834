"""The data under check, and what is estimated from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.alignment import stopping_tolerance
from glmrasch.data.counts import Grouping, ScoreGroups
from glmrasch.data.responses import Responses
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.estimators.newton import Population
from glmrasch.models.estimators import ESTIMATORS
from glmrasch.models.rasch import Rasch
from glmrasch.models.results import Results


@dataclass(frozen=True, eq=False)
class CentredSolution:
    """What one estimator gives, in logits, with the finite difficulties summing to zero."""

    difficulty: Array  # by item; not finite where the estimator has no value
    mean: float | None = None  # of the abilities, where the estimator has one
    sd: float | None = None  # of the abilities, for the marginal estimators
    joint: tuple[ScoreGroups, Array] | None = None  # who was in a joint fit, and their abilities
    nodes: Array | None = None  # of a fixed quadrature grid
    cov: Callable[[], Array] | None = None  # where it is not that of the family's exact estimator

    @classmethod
    def centred(
        cls,
        kept: Array,
        values: Array,
        mean: float | None = None,
        sd: float | None = None,
        joint: tuple[ScoreGroups, Array] | None = None,
    ) -> CentredSolution:
        """From the `values` of the items `kept`, on any origin."""
        centre = values.mean()
        difficulty = np.full(len(kept), np.nan)
        difficulty[kept] = values - centre
        if joint is not None:
            joint = joint[0], joint[1] - centre
        return cls(difficulty, None if mean is None else mean - centre, sd, joint)

    @property
    def finite(self) -> Array:
        return np.isfinite(self.difficulty)


class Baseline:
    """Our side of a check: the responses, and each fit of them when it is first asked for."""

    def __init__(self, data: Responses) -> None:
        self.data = data
        self._results: dict[str, Results] = {}
        self._scored: dict[bytes, tuple[ScoreGroups, Array]] = {}

    def result(self, method: str) -> Results:
        if method not in self._results:
            # Other programs take unlinked groups to be equivalent without being asked.
            self._results[method] = Rasch(self.data).estimate(ESTIMATORS[method], True)
        return self._results[method]

    @property
    def marginal(self) -> tuple[Array, Population]:
        """MMLE's difficulties and population."""
        fit = self.result("mmle").fit
        assert fit.population
        return fit.coefficients, fit.population

    def exact(self, method: str) -> CentredSolution:
        result = self.result(method)
        groups, ability = result.problem.groups, result.fit.ability
        if population := result.fit.population:
            return CentredSolution(result.difficulty, population.mean, population.sd)
        if result.fitted_by.likelihood == "joint" and ability is not None:
            mean = float(np.average(ability, weights=groups.weight))
            return CentredSolution(result.difficulty, mean, joint=(groups, ability))
        return CentredSolution(result.difficulty)

    def scored_on(self, items: Array) -> tuple[ScoreGroups, Array]:
        """The score groups on some items, and each person's group: −1 for no answer to them."""
        if items.tobytes() not in self._scored:
            grouping = self.data.counts.keep_columns(items).group()
            answering = screen(grouping.groups, [], keep_extreme_persons=True)
            kept = answering.kept_groups
            number = np.where(kept, np.cumsum(kept) - 1, -1)
            self._scored[items.tobytes()] = answering.groups, number[grouping.group_of]
        return self._scored[items.tobytes()]

    @cached_property
    def grouping(self) -> Grouping:
        return self.data.counts.group()

    @cached_property
    def screened(self) -> Screened:
        """Without the extreme persons and items."""
        return screen(self.grouping.groups, [np.arange(len(self.data.items))])

    @cached_property
    def answering(self) -> Screened:
        """Without only the persons who answered nothing."""
        return screen(self.grouping.groups, [], keep_extreme_persons=True)

    @cached_property
    def stopping_tolerance(self) -> Array:
        """By item, how far from its maximum a program may stop: more where the top is flat."""
        groups = self.grouping.groups
        right, wrong = groups.totals + 0.5, groups.answered - groups.totals + 0.5
        return stopping_tolerance(np.sqrt(1 / right + 1 / wrong))
