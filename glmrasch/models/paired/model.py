"""The Bradley-Terry model: `logit P(a beats b) = strength of a − strength of b`."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Frame, Matrix, Restriction
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.base.matrices import indicator
from glmrasch.design.existence import graphs as existence
from glmrasch.design.existence.refusals import named_sets
from glmrasch.design.origin import make_origin
from glmrasch.errors import ExistenceError, listed
from glmrasch.estimators import pmle
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.models.paired import games as layouts
from glmrasch.models.paired.games import Games
from glmrasch.models.paired.results import PairedResults


class PairedComparison:
    """The Bradley-Terry model for games between two players.

    The log odds that one player beats another are the difference of their strengths. For other
    layouts of the data, see `from_wins` and `from_contests`.

    Parameters
    ----------
    games : DataFrame or iterable of pairs
        One row per game, or (winner, loser) pairs.
    winner, loser : label
        The columns that name the two players.
    tie : label, optional
        A column that is true for a tie, which counts as half a win for each player.
    home : label, optional
        A column that names the player at home, and is empty on neutral ground. It adds a home
        advantage to the model.
    count : label, optional
        A column with the number of games that each row stands for.

    Examples
    --------
    >>> games = [("Annie", "Lillian"), ("Lillian", "Annie"), ("Annie", "Lillian")]
    >>> round(gr.PairedComparison(games).fit().odds("Annie", "Lillian"), 6)
    2.0
    """

    def __init__(
        self,
        games: pd.DataFrame | Games,
        winner: Hashable = "winner",
        loser: Hashable = "loser",
        *,
        tie: Hashable = None,
        home: Hashable = None,
        count: Hashable = None,
    ) -> None:
        if not isinstance(games, Games):
            games = layouts.from_list(games, winner, loser, tie, home, count)
        self.games: Games = games

    @classmethod
    def from_wins(cls, table: Frame) -> PairedComparison:
        """Make the model from a table of wins.

        Parameters
        ----------
        table : DataFrame or 2-D array
            How often the player of each row beat the player of each column.

        Returns
        -------
        PairedComparison
        """
        return cls(layouts.from_wins(table))

    @classmethod
    def from_contests(cls, contests: pd.DataFrame) -> PairedComparison:
        """Make the model from a table with one row per game and one column per player.

        This is the layout of Table 3 of Linacre, Chan and Adams.

        Parameters
        ----------
        contests : DataFrame or Responses
            Each row has 1 for the winner and 0 for the loser, or 0.5 for both in a tie, and is
            empty elsewhere.

        Returns
        -------
        PairedComparison
        """
        return cls(layouts.from_contests(contests))

    def fit(self, restriction: Restriction | None = None) -> PairedResults:
        """Estimate the strengths by maximum likelihood.

        Parameters
        ----------
        restriction : label, mapping or array, optional
            What fixes the origin: the player whose strength is 0, or the weights of a sum of
            strengths that is 0. By default the strengths sum to zero.

        Returns
        -------
        PairedResults

        Raises
        ------
        ExistenceError
            If the games determine no finite estimates, as when a player never lost.
        """
        games, count = self.games, len(self.games.players)
        origin = make_origin(games.players, restriction)
        model = ParameterMap(Basis(count), Constraints.summing_to_zero(origin.weights))
        wins = self._wins(at_home=False)
        self._require_strong_connection(wins)
        if games.home is not None:
            # Each player is two virtual items, away and at home.
            players, home = (
                indicator(np.tile(np.arange(count), 2)),
                np.repeat([[0.0], [1.0]], count, 0),
            )
            matrix = sparse.csr_array(sparse.hstack([players, sparse.csr_array(home)]))
            model = ParameterMap(Basis(count + 1, matrix), model.constraints.extended(1))
            wins = self._wins(at_home=True)
            _require_home_advantage(wins, model)
        # To lose is to be passed, so strength takes the place of difficulty.
        fit = pmle.fit_contests(Contests.of_wins(wins.T), model)
        strength = fit.coefficients[:count], fit.cov[:count, :count]
        return PairedResults(games.players, *strength, games, fit)

    def _wins(self, at_home: bool) -> Matrix:
        games, size = self.games, len(self.games.players)
        winner, loser = games.winner, games.loser
        if at_home:
            winner, loser = (side + size * (side == games.home) for side in (winner, loser))
            size *= 2
        share, tie = games.count * np.where(games.tie, 0.5, 1), games.tie
        places = np.append(winner, loser[tie]), np.append(loser, winner[tie])
        wins = sparse.csr_array((np.append(share, share[tie]), places), (size, size))
        wins.eliminate_zeros()
        return wins

    def _require_strong_connection(self, wins: Matrix) -> None:
        players = self.games.players
        obstacle = existence.graph_obstacle(wins, len(players))
        if obstacle is None:
            return
        if obstacle.kind == "disconnected":
            raise ExistenceError(
                f"These sets of players never met: {named_sets(obstacle.sets, players)}. "
                "Add games between them, or fit each set separately."
            )
        records = {"never lost": wins.sum(axis=0) == 0, "never won": wins.sum(axis=1) == 0}
        causes = [f"{listed(players[who])} {what}" for what, who in records.items() if who.any()]
        result = "lost to" if obstacle.kind == "easier" else "beat"
        cause = ", and ".join(causes) or (
            f"nobody in {named_sets(obstacle.sets, players)} ever {result} anyone in "
            f"{{{listed(players.delete(obstacle.sets[0]))}}}"
        )
        raise ExistenceError(
            f"There are no finite strengths: {cause}. Leave those players out, add games, or give "
            "every player one tie with a made-up opponent, which shrinks the strengths."
        )


def _require_home_advantage(wins: Matrix, model: ParameterMap) -> None:
    away, at_home = np.split(existence.components(wins, "strong"), 2)
    if (away == at_home).any():  # a cycle of wins through one player's two roles bounds it
        return
    if existence.graph_direction(wins, model) is not None:
        raise ExistenceError(
            "The home advantage has no finite estimate: the games do not tell it apart from the "
            "strengths, or it explains every result. Add games, or fit without home=."
        )
