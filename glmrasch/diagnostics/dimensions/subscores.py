"""The null mean and variance of the Martin-Löf statistic, from random tables of subscores.

The statistic is the deviance of the table of subscores given the scores, but for the fitting of
the thresholds. That takes away one degree of freedom for each set of items after the first, and
the part of the deviance's variance that the items' totals explain. So no draw needs a refit, and
persons who share a score group are drawn together. This holds in large samples: see `is_large`.
"""

from collections.abc import Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import Cells, Rows, blocks
from glmrasch.data.counts import ScoreGroups
from glmrasch.diagnostics.refit import Part
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.categories import tail_sums

_FEWEST_DRAWS, _MOST_DRAWS = 64, 2000
_NEGLIGIBLE = 0.1  # standard deviations of the statistic
_CELLS_IN_ALL, _CELLS_AT_ONCE, _VALUES_AT_ONCE = 1 << 21, 1 << 20, 1 << 18


class _Subtest:
    """A set of items, for each score group at its own ability.

    `spectra` is the transform of each group's subscore over `size` points, as `rfft` has it.
    """

    def __init__(self, cells: Cells, chances: Array, size: int) -> None:
        """`chances` is scores × cell values, and `size` is odd."""
        self.cells, self.chances, self.size = cells, chances, size
        self._powers = np.fft.rfft(np.eye(len(chances), size)).T
        self.spectra = np.hstack([part.row_products(each) for _, part, _, each in self._blocks()])
        self.subscore_chances = _chances(self.spectra, size)[:, : cells.highest.max() + 1]

    def _blocks(self) -> Iterator[tuple[slice, Cells, Rows, Array]]:
        """A few rows at a time: the rows, their cells and index, and their answers' transforms."""
        for rows in blocks(self.cells, _VALUES_AT_ONCE // self.size):
            part, index = self.cells.take(rows)
            spectra = np.tensordot(self._powers, self.chances[:, index], 1)
            spectra[spectra == 0] = 1e-100  # each divides out again
            yield rows, part, index, spectra

    def totals(self, persons: Array) -> Array:
        """By step, the expected total of `persons`, who are by score group and subscore."""
        ratios = persons / np.maximum(self.subscore_chances, 1e-12)
        weights = np.fft.rfft(ratios, self.size).T.conj() * self.spectra / self.size
        weights[1:] *= 2  # for the conjugates
        found = self.chances[1:].copy()
        for rows, part, index, spectra in self._blocks():
            others = part.by_row(weights[:, rows]) / spectra
            found[:, index] *= np.tensordot(self._powers.T[1:], others, 1).real
        return self.cells.step_sums(tail_sums(found)[: self.cells.steps.most])


def is_large(part: Part, set_of: Array) -> bool:
    """Whether the fitting of the thresholds shifts the statistic by too little to matter.

    Where persons seldom share a cell of the table, the shift is about the number of parameters
    times the share of the information that the subscores hold.
    """
    groups, added = part.screened.groups, len(np.unique(set_of)) - 1
    free_answers = groups.weight @ (groups.cells.lengths - 1)
    shift = part.basis.size * added * groups.weight.sum() / free_answers
    return bool(shift < _NEGLIGIBLE * np.sqrt(2 * added * groups.weight.sum()))


def subscore_moments(part: Part, groups: ScoreGroups, set_of: Array) -> tuple[Array, int]:
    """The mean and variance, and the number of draws. `set_of` is by item of the part."""
    cells, size = groups.cells, int(groups.cells.highest.max()) + 1 | 1
    chances = solve_abilities(cells, groups.score, part.difficulty).chances.by_category
    masks = [set_of == label for label in np.unique(set_of)]
    subtests = [_Subtest(*cells.keep_columns(mask, chances), size) for mask in masks]

    # What the totals explain is a square. From one estimate it would hold the square of the noise
    # of every total too, so it is the product of two independent ones.
    rng, deviances = np.random.default_rng(0), np.empty(0)
    with_totals = np.zeros((2, cells.steps.size))
    for estimate in with_totals:
        drawn, covariances = _draw_half(groups, subtests, rng)
        deviances = np.append(deviances, drawn)
        for mask, subtest, covariance in zip(masks, subtests, covariances, strict=True):
            estimate[mask[cells.steps.column_of]] = subtest.totals(covariance)
    one, other = part.basis.pull(with_totals)
    moments = deviances.mean(), deviances.var(ddof=1) - one @ part.cov @ other
    return moments - (len(masks) - 1) * np.array([1, 2]), len(deviances)


def _draw_half(
    groups: ScoreGroups, subtests: list[_Subtest], rng: np.random.Generator
) -> tuple[Array, list[Array]]:
    """Deviances, and their covariance with each subtest's persons by score group and subscore."""
    size, own = subtests[0].size, [subtest.subscore_chances for subtest in subtests]
    later = np.cumprod([subtest.spectra for subtest in subtests[:0:-1]], axis=0)[::-1]
    rest = [_chances(spectra, size) for spectra in later]
    widths = np.array([chances.shape[1] for chances in own], dtype=float)
    tables = np.minimum(groups.weight[:, None], np.cumprod([1, *widths[:-2]]))
    cost = int(tables.sum(axis=0) @ widths[:-1])
    draws = int(np.clip(_CELLS_IN_ALL // cost, _FEWEST_DRAWS, _MOST_DRAWS)) // 2

    deviances = []
    sums = [np.zeros((2, chances.size)) for chances in own]
    for batch in np.array_split(np.arange(draws), min(draws * cost // _CELLS_AT_ONCE + 1, draws)):
        deviance, found = _tables(groups, own, rest, len(batch), rng)
        deviances.append(deviance)
        for total, (draw, place, persons) in zip(sums, found, strict=True):
            total += [np.bincount(place, persons * w, total.shape[1]) for w in (deviance[draw], 1)]
    deviance = np.concatenate(deviances)
    covariances = ((products - deviance.mean() * persons) / draws for products, persons in sums)
    return deviance, [each.reshape(len(groups.score), -1) for each in covariances]


def _tables(
    groups: ScoreGroups, own: list[Array], rest: list[Array], draws: int, rng: np.random.Generator
) -> tuple[Array, list[tuple[Array, Array, Array]]]:
    """Deal each score group to the subscores of one subtest after another.

    Returns the deviances and, for each subtest, the draw, place and persons of each cell.
    """
    draw, group = np.divmod(np.arange(draws * len(groups.score)), len(groups.score))
    persons, left = groups.weight.astype(np.int64)[group], groups.score[group]
    deviance, found = np.zeros(draws), []
    for here, later in zip(own, rest, strict=False):
        # The chances depend on the group and on what is left of its score, and not on the draw.
        states, state = np.unique(group * later.shape[1] + left, return_inverse=True)
        row, score = np.divmod(states[:, None], later.shape[1])
        remainder = score - np.arange(here.shape[1])
        chances = here[row[:, 0]] * later[row, remainder] * (remainder >= 0)
        chances /= chances.sum(axis=1, keepdims=True)
        dealt = rng.multinomial(persons, chances[state])
        source, subscore = np.nonzero(dealt)
        expected = persons[source] * chances[state[source], subscore]
        draw, group, left = draw[source], group[source], left[source] - subscore
        persons = dealt[source, subscore]
        deviance += 2 * np.bincount(draw, persons * np.log(persons / expected), draws)
        found.append((draw, group * here.shape[1] + subscore, persons))
    return deviance, [*found, (draw, group * own[-1].shape[1] + left, persons)]


def _chances(spectra: Array, size: int) -> Array:
    """Rows × scores, with rounding errors set to 0."""
    chances = np.fft.irfft(spectra.T, size)
    return np.where(chances > 1e-14, chances, 0)
