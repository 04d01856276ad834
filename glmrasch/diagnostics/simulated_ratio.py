"""A test whose null moments come from random answers with the observed scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.estimates import ChiSquareTest
from glmrasch.base.limits import Limit
from glmrasch.data.cells import unflatten
from glmrasch.data.counts import Counts
from glmrasch.diagnostics.deviance import null_moments
from glmrasch.diagnostics.shuffling import shuffles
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
    difficulty: Array  # by column

    @classmethod
    def of(cls, counts: Counts, difficulty: Array) -> Answers:
        """A row that stands for several persons has its correct answers dealt to them in turn."""
        row, column = counts.cells.coordinates()
        size = np.ones(counts.cells.shape[0], int) if counts.count is None else counts.count
        points, repeats = counts.cells.flat(counts.points).astype(int), size[row]
        _ANSWERS.check(int(repeats.sum()))
        cell = np.repeat(np.arange(len(row)), repeats)
        turn = np.arange(len(cell)) - (np.cumsum(repeats) - repeats)[cell]
        member = ((np.cumsum(points) - points)[cell] + turn) % repeats[cell]
        person = (np.cumsum(size) - size)[row[cell]] + member
        shape, right = (int(size.sum()), len(difficulty)), turn < points[cell]
        return cls(Counts.from_coordinates(shape, person, column[cell], right, None), difficulty)

    def draws(self, set_of: Array) -> Iterator[Counts]:
        """Endless answers with the same scores, and the same total in each set of columns."""
        cells = self.counts.cells
        (person, column), observed = cells.coordinates(), cells.flat(self.counts.points)
        for right in shuffles(person, set_of[column], self.difficulty[column], observed):
            yield Counts(cells, unflatten(cells, right))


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


def simulated(test: ChiSquareTest, ratios: Iterator[float]) -> SimulatedTest:
    """The test with moments from draws. Few will do once several reach the observed statistic."""
    values: list[float] = []
    try:
        for ratio in islice(ratios, _MOST_DRAWS):
            values.append(ratio)
            as_large = sum(value >= test.statistic for value in values)
            if len(values) >= _FEWEST_DRAWS and as_large >= _ENOUGH_AS_LARGE:
                break
    except (ConvergenceError, ExistenceError) as error:
        raise RaschError(
            "The data are too few for a valid p-value: it needs random answers with the same "
            "scores, and the models cannot be fitted to those."
        ) from error
    moments = null_moments(0, np.array([np.mean(values), np.var(values, ddof=1)]))
    return SimulatedTest(test.name, test.statistic, test.df, moments, len(values))
