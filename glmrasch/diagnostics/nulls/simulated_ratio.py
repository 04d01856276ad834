"""A test whose null moments come from random answers with the observed scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.base.limits import Limit
from glmrasch.base.progress import with_progress
from glmrasch.data.cells import distinct, unflatten
from glmrasch.data.counts import Counts
from glmrasch.data.steps import Steps
from glmrasch.diagnostics.nulls.deviance import null_moments
from glmrasch.diagnostics.nulls.shuffling import shuffles
from glmrasch.diagnostics.nulls.trading import Market
from glmrasch.errors import ConvergenceError, ExistenceError, RaschError

_FEWEST_DRAWS, _MOST_DRAWS, _ENOUGH_AS_LARGE = 16, 64, 4

_WAY_OUT = (
    "The items have so few answers each that only simulation gives a valid p-value. Test a part "
    "of the items, leave out those with the fewest answers, or compare fewer groups."
)
_ANSWERS = Limit(1_000_000, "answers to simulate", _WAY_OUT)
PARAMETERS = Limit(2_000, "parameters in one simulated fit", _WAY_OUT)


@dataclass(frozen=True, eq=False)
class Answers:
    """The answers of single persons, and the difficulties that the smaller model gives them."""

    counts: Counts
    difficulty: Array  # by step

    @classmethod
    def of(cls, counts: Counts, difficulty: Array) -> Answers:
        """A row that stands for several persons has its correct answers dealt to them in turn."""
        if counts.count is None:
            _ANSWERS.check(int(counts.cells.lengths.sum()))
            return cls(counts, difficulty)
        if counts.cells.steps.most > 1:
            raise RaschError(
                "The items have so few answers each that only simulation gives a valid p-value. "
                "With ordered categories that needs each person's row, which a score table does "
                "not keep. Give the responses themselves."
            )
        (row, column), size = counts.cells.coordinates(), counts.count
        points, repeats = counts.cells.flat(counts.points).astype(int), size[row]
        _ANSWERS.check(int(repeats.sum()))
        cell = np.repeat(np.arange(len(row)), repeats)
        turn = np.arange(len(cell)) - (np.cumsum(repeats) - repeats)[cell]
        member = ((np.cumsum(points) - points)[cell] + turn) % repeats[cell]
        person = (np.cumsum(size) - size)[row[cell]] + member
        shape, right = (int(size.sum()), len(difficulty)), turn < points[cell]
        return cls(Counts.from_coordinates(shape, person, column[cell], right, None), difficulty)

    def draws(self, set_of: Array) -> Iterator[Counts]:
        """Endless answers with the same scores, and the same total in each set of steps."""
        market = Market(self.counts, set_of, self.difficulty)
        return market.draws() if market.is_busy() else self._shuffled(set_of)

    def _shuffled(self, set_of: Array) -> Iterator[Counts]:
        cells, steps = self.counts.cells, self.counts.cells.steps
        _ANSWERS.check(int(cells.highest.sum()))
        (person, column), observed = cells.coordinates(), cells.flat(self.counts.points)
        # A step beside a category of probability 0 stays as it is.
        free = steps.possible[1:] & steps.possible[:-1]
        answer, level = np.nonzero(free.T[column])
        step, right = steps.first[column[answer]] + level, observed[answer] > level
        # So does one that lies beyond such a category.
        stretch = np.cumsum(~steps.possible, axis=0)
        near = stretch[level, column[answer]] == stretch[1 * observed, column][answer]
        answer, step, right = answer[near], step[near], right[near]
        fixed = observed - np.bincount(answer, right, len(person))
        follows = np.diff(answer, prepend=-1) == 0
        for drawn in shuffles(person[answer], set_of[step], self.difficulty[step], right, follows):
            scores = fixed + np.bincount(answer, drawn, len(person))
            yield Counts.of_persons(cells, unflatten(cells, scores))


def kept_totals(steps: Steps, label: Array, set_of: Array) -> Array:
    """By step, a number for each total that a model has a parameter for, and draws can keep.

    Columns with one `label` have a total together. They have one at each step if no other column
    shares their steps, which `set_of` numbers.
    """
    pairs = distinct([set_of, label])[1]
    shared = np.isin(set_of, np.flatnonzero(np.bincount(set_of[pairs] + 1) > 1) - 1) & (set_of >= 0)
    whole = np.isin(label, label[shared])[steps.column_of]
    return label[steps.column_of] * steps.most + np.where(whole, 0, steps.level_of)


@dataclass(frozen=True, repr=False)
class SimulatedTest(ChiSquareTest):
    """A test whose `moments` come from `draws` samples. The p-value allows for their error."""

    moments: tuple[float, float] = (0.0, 0.0)
    draws: int = 0

    @property
    def pvalue(self) -> float:
        from scipy.special import stdtr

        # The cube root of a multiple of a chi-square is normal (Wilson and Hilferty, 1931).
        mean, variance = self.moments
        spread = variance / (3 * mean) ** 2
        z = (np.cbrt(self.statistic / mean) - 1 + spread) / np.sqrt(spread * (1 + 1 / self.draws))
        return float(stdtr(self.draws - 1, -z))


def simulated(
    test: ChiSquareTest, ratios: Iterator[float], least_variance: float | None = None
) -> SimulatedTest:
    """The test with moments from draws. Few will do once several reach the observed statistic.

    The variance is at least `least_variance`, by default the mean.
    """
    values: list[float] = []
    try:
        for ratio in with_progress(islice(ratios, _MOST_DRAWS), "Simulating", "draws"):
            values.append(ratio)
            as_large = sum(value >= test.statistic for value in values)
            if len(values) >= _FEWEST_DRAWS and as_large >= _ENOUGH_AS_LARGE:
                break
    except (ConvergenceError, ExistenceError) as error:
        raise RaschError(
            "The data are too few for a valid p-value: it needs random answers with the same "
            "scores, and the models cannot be fitted to those."
        ) from error
    moments = null_moments(0, np.array([np.mean(values), np.var(values, ddof=1)]), least_variance)
    return SimulatedTest(test.name, test.statistic, test.df, moments, len(values))
