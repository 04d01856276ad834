"""Fitted strengths, and the odds that they give."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmrasch.base.estimates import Estimates
from glmrasch.base.summary import Summarised, Summary
from glmrasch.errors import RaschError, counted, listed, quoted
from glmrasch.estimators.newton import Fit
from glmrasch.models.paired.games import Games


@dataclass(frozen=True, eq=False, repr=False)
class PairedResults(Summarised, Estimates):
    """`params` holds the strengths, in logits. The covariance is that of independent games."""

    games: Games
    fit: Fit

    @property
    def llf(self) -> float:
        return self.fit.llf

    @property
    def players(self) -> pd.DataFrame:
        """By player: strength, se, wins (a tie is half of one) and games."""
        games, size = self.games, len(self.labels)
        sides = games.winner, games.loser
        lost = games.count * games.tie / 2
        wins = np.bincount(sides[0], games.count - lost, size) + np.bincount(sides[1], lost, size)
        played = sum(np.bincount(side, games.count, size) for side in sides)
        return pd.DataFrame(
            {"strength": self.params, "se": self.bse, "wins": wins, "games": played}
        )

    @property
    def home_advantage(self) -> pd.Series | None:
        """Its estimate in logits and standard error, if it was fitted."""
        if self.games.home is None:
            return None
        return pd.Series({"estimate": self.fit.coefficients[-1], "se": self.fit.cov[-1, -1] ** 0.5})

    def matchup(
        self, player: Hashable, opponent: Hashable, *, home: Hashable = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The log odds, odds and probability that `player` wins, with 1 − alpha intervals.

        `home` names the one of the two who is at home; by default the ground is neutral.
        """
        if unknown := [name for name in (player, opponent) if name not in self.labels]:
            raise RaschError(
                f"There is no player {listed(unknown)}. There are {listed(self.labels)}."
            )
        positions, weights = [self.labels.get_loc(player), self.labels.get_loc(opponent)], [1, -1]
        if home is not None:
            if self.games.home is None or home not in (player, opponent):
                raise RaschError(
                    f"home={quoted(home)} must be one of the two players, in a model with home=."
                )
            positions, weights = [*positions, -1], [*weights, 1 if home == player else -1]
        used = self.fit.coefficients[positions], self.fit.cov[np.ix_(positions, positions)]
        margin = Estimates(pd.Index(positions), *used).transform(np.array([weights]), ["log odds"])
        table = pd.concat([margin.params, margin.conf_int(alpha)], axis=1)
        table.loc["odds"] = np.exp(table.loc["log odds"])
        table.loc["probability"] = table.loc["odds"] / (1 + table.loc["odds"])
        return table

    def odds(self, player: Hashable, opponent: Hashable, *, home: Hashable = None) -> float:
        """The odds that `player` beats `opponent`; `matchup` adds an interval."""
        return float(self.matchup(player, opponent, home=home).loc["odds", "estimate"])

    def probability(self, player: Hashable, opponent: Hashable, *, home: Hashable = None) -> float:
        """The probability that `player` beats `opponent`."""
        return float(self.matchup(player, opponent, home=home).loc["probability", "estimate"])

    def summary(self) -> Summary:
        games, advantage = self.games, self.home_advantage
        facts = {"Players": f"{len(self.labels):,}", "Games": f"{games.count.sum():,.0f}"}
        facts["Log-likelihood"] = f"{self.llf:.4f}"
        if advantage is not None:
            facts["Home advantage"] = f"{advantage['estimate']:.4f} (se {advantage['se']:.4f})"
        notes = ["Strengths are log odds, not probabilities: see .odds and .probability."]
        if games.tie.any():
            notes.append(
                f"{counted(games.count[games.tie].sum(), 'tie')}: half a win for each side."
            )
        return Summary.of("Paired comparisons", facts, {"Players": self.players}, notes)

    def __repr__(self) -> str:
        return f"<PairedResults: {counted(len(self.labels), 'player')}; see .summary()>"
