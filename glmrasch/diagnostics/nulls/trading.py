"""Random answers that keep each person's score, and the total in each set of steps.

In each round the items are paired, and persons who answered the same pair trade with each other.
All do so at once, which is much faster than `shuffling`, but needs several persons on each pair.
If it cannot reach every table, it gives those that it can their due chances, which keeps a test
valid.
"""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.cells import distinct, unflatten
from glmrasch.data.counts import Counts

_TRADES = 8  # of an answer between two draws; each halves what is left of the last draw
_MOST_PARTNERS = 24  # other answers of its person with which an answer is ever paired
_FEWEST_IN_COMMON, _PLENTY_IN_COMMON, _FEWEST_ANSWERS = 2.5, 10, 3
_SMALL_ROUND = 200  # persons
# A person with few answers is seldom in a round. Answers that stayed as observed would carry any
# misfit of such persons into the draws, and so hide it.
_MOST_UNPAIRED = 0.01  # of the average person's answers
_SHORT = 0.05  # the persons at this quantile of length trade at least half as often as is asked


class Market:
    """For rows that are persons. `set_of` and `thresholds` are by step."""

    def __init__(self, counts: Counts, set_of: Array, thresholds: Array) -> None:
        self._counts, self._rng, steps = counts, np.random.default_rng(0), counts.cells.steps
        person, self._column = counts.cells.coordinates()
        # Columns of one set count as one item, as far as they belong to different persons.
        label = set_of[steps.first][self._column]
        turn = pd.Series(label).groupby([person, label]).cumcount().to_numpy()
        self._item = distinct([label, turn])[0]
        self._rounds = _rounds(person, self._item, self._rng)
        self._every_total = len(np.unique(set_of)) == len(set_of)
        # Scores × columns, for the step that leads to a score. It has no set if it cannot be taken.
        free, ends = steps.possible[1:] & steps.possible[:-1], ((1, 1), (0, 0))
        self._set_at = np.pad(free * steps.stack(set_of + 1), ends)
        self._threshold_at = np.pad(steps.stack(thresholds), ends)

    def is_busy(self) -> bool:
        """Whether, for nearly every item, a person shares a pair with enough others on average.

        With two answers per person, trades would keep the totals within each pair of items too.
        """
        n_items = self._item.max() + 1
        items = (self._item[pairs.ravel()] for pairs in self._rounds)
        sizes = np.array([np.bincount(each, minlength=n_items) for each in items])
        in_common = (sizes * (sizes - 1)).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
        fewest = _FEWEST_IN_COMMON
        if sizes.sum() / 2 < _SMALL_ROUND * len(sizes):  # then shuffling costs little
            fewest = _PLENTY_IN_COMMON if self._every_total else np.inf
        has_answers = self._counts.cells.lengths.mean() >= _FEWEST_ANSWERS
        is_shared = has_answers and np.quantile(in_common, 0.1) > fewest
        return bool(is_shared and self._unpaired() <= _MOST_UNPAIRED)

    def _unpaired(self) -> float:
        """The share of a person's answers that is in no round, on average. Lone ones aside."""
        lengths = self._counts.cells.lengths
        weight = np.repeat((lengths > 1) / lengths.clip(1), lengths)
        for pairs in self._rounds:
            weight[pairs] = 0
        return float(weight.sum() / np.count_nonzero(lengths > 1))

    def draws(self) -> Iterator[Counts]:
        """Endless and seeded."""
        cells, coming = self._counts.cells, cycle(self._rounds)
        answers = cells.flat(self._counts.points).astype(np.int16)
        trade, times = self._trade_answers, _TRADES
        if not self._every_total:  # each of these trades is a change, but of one point only
            trade, times = self._trade_points, cells.steps.most + 2
        others = cells.lengths[cells.lengths > 1] - 1
        slowness = np.average(others, weights=others + 1) / np.quantile(others, _SHORT)
        wanted = times * len(answers) * max(slowness / 2, 1)
        # The way from the observed answers sets the number of rounds. A rule that went by each
        # draw's own trades would favour some tables.
        traded = needed = 0
        while traded < wanted and needed < 10 * _TRADES * len(self._rounds):
            traded, needed = traded + 2 * trade(answers, next(coming)), needed + 1
        while True:
            for pairs in islice(coming, needed):
                trade(answers, pairs)
            yield Counts.of_persons(cells, unflatten(cells, answers))

    def _trade_answers(self, answers: Array, pairs: Array) -> int:
        """Persons with the same sum on a pair pool their two answers, and draw lots for them.

        Both kinds of trade change `answers`, and return the number of persons who took part.
        """
        own = answers.take(pairs)
        key = self._column[pairs[0]] * 2 * len(self._set_at) + own[0] + own[1]
        takers, givers = np.argsort(key, kind="stable"), self._random_order(key)
        answers[pairs.take(takers, axis=1)] = own.take(givers, axis=1)
        return int(np.count_nonzero(takers != givers))

    def _trade_points(self, answers: Array, pairs: Array) -> int:
        """Each person offers to move a point from one answer to the other.

        A move between two sets needs a mate who moves one back. The Metropolis rule decides.
        """
        pairs = np.where(self._rng.random(pairs.shape[1]) < 0.5, pairs, pairs[::-1])
        steps = (answers.take(pairs) + np.c_[[0, 1]]) * self._set_at.shape[1] + self._column[pairs]
        source, target = self._set_at.take(steps)
        low, high = np.minimum(source, target), np.maximum(source, target)
        offers = np.flatnonzero(low)
        offers = offers[self._random_order((low * (self._set_at.max() + 1) + high)[offers])]
        source, target, own = source[offers], target[offers], np.arange(len(offers))
        alone = source == target
        mate = np.where(alone, own, np.minimum(own ^ 1, len(own) - 1))
        lost, won = self._threshold_at.take(steps.take(offers, axis=1))
        cost = won - lost + (won - lost)[mate] * ~alone
        slack = self._rng.exponential(size=len(own))[np.minimum(own, mate)]
        done = offers[(source == target[mate]) & (target == source[mate]) & (cost < slack)]
        answers[pairs[0, done]] -= 1
        answers[pairs[1, done]] += 1
        return len(done)

    def _random_order(self, key: Array) -> Array:
        """By whole-number keys, and at random among equals."""
        return np.argsort(key + self._rng.random(len(key)))


def _rounds(person: Array, item: Array, rng: np.random.Generator) -> list[Array]:
    """For each round, the places of the two answers of each person who has a pair of its items.

    The items get random numbers, and a round pairs those with one sum, modulo their count.
    """
    n_items, lengths = item.max() + 1, np.bincount(person)
    number, round_of_sum = rng.permutation(n_items)[item], rng.permutation(n_items)
    n_rounds = _MOST_PARTNERS * n_items * len(item) / (lengths @ lengths)
    found = [np.empty((3, 0), np.int32)]
    for gap in range(1, lengths.max()):
        first = np.flatnonzero(person[gap:] == person[:-gap])
        turn = round_of_sum[(number[first] + number[first + gap]) % n_items]
        found.append(np.array([turn, first, first + gap], np.int32)[:, turn < n_rounds])
    listed = np.hstack(found)
    listed = listed.take(np.argsort(listed[0], kind="stable"), axis=1)
    return np.split(listed[1:], np.flatnonzero(np.diff(listed[0])) + 1, axis=1)
