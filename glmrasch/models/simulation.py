"""Data with known parameters, and what the estimators make of them."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.data.cells import DenseCells
from glmrasch.data.counts import ScoreGroups
from glmrasch.data.responses import Responses
from glmrasch.errors import ExistenceError, RaschError
from glmrasch.estimators import jmle
from glmrasch.estimators.abilities import solve_abilities
from glmrasch.estimators.kernels.given_score import given_score
from glmrasch.estimators.kernels.posterior import Posterior
from glmrasch.models.estimators import ESTIMATORS, estimator_named
from glmrasch.models.rasch import Rasch


def _difficulties(items: Any, spread: float) -> pd.Series:
    if isinstance(items, pd.Series):
        return items.astype(float)
    if np.ndim(items) == 0:
        limits.ITEMS.check(items)
        items = np.linspace(-spread, spread, items)
    return pd.Series(items, [f"I{j + 1}" for j in range(len(items))], dtype=float)


def simulate(
    persons: Any,
    items: Any,
    *,
    spread: float = 2.5,
    mean: float = 0.0,
    sd: float = 1.0,
    booklets: int = 1,
    booklet_length: int | None = None,
    missing: float = 0.0,
    seed: Any = None,
) -> Responses:
    """Responses that follow the Rasch model.

    `persons` is a number, for abilities from N(mean, sd²), or the abilities themselves. `items`
    is a number, for difficulties evenly spaced over ±spread, or the difficulties themselves.
    The truth is kept in the covariates `true_ability` and `true_difficulty`.

    With `booklets`, the items stand in a shuffled ring and each person answers `booklet_length`
    neighbours, by default enough to overlap each way by half. `missing` is the chance that any
    one answer is lost.

    >>> gr.simulate(100, 12, booklets=4, seed=1).n_answers
    600
    """
    rng, difficulty = np.random.default_rng(seed), _difficulties(items, spread)
    n_persons, n_items = len(persons) if np.ndim(persons) else persons, len(difficulty)
    limits.CELLS.check(n_persons * n_items)
    length = (
        min(-(-2 * n_items // max(booklets, 1)), n_items)
        if booklet_length is None
        else booklet_length
    )
    if not (0 <= missing < 1 and booklets >= 1 and 1 <= length <= n_items and sd >= 0):
        raise RaschError(
            "Simulation needs 0 ≤ missing < 1, sd ≥ 0, and booklets of 1 to all of the items."
        )
    ability = np.asarray(persons, float) if np.ndim(persons) else rng.normal(mean, sd, n_persons)
    noise = rng.logistic(size=(n_persons, n_items))
    answers = (ability[:, None] + noise > difficulty.to_numpy()).astype(np.float32)
    covariates = pd.DataFrame({"true_ability": ability})
    if length < n_items:
        covariates["booklet"] = booklet = np.arange(n_persons) % booklets
        place = (
            rng.permutation(n_items) - np.arange(booklets)[:, None] * n_items // booklets
        ) % n_items
        answers[(place >= length)[booklet]] = np.nan
    if missing:
        answers[rng.random(answers.shape) < missing] = np.nan
    wide = pd.DataFrame(answers, columns=difficulty.index, copy=False)
    return Responses(wide, covariates, difficulty.rename("true_difficulty"))


def bias_study(
    lengths: Sequence[int] = (5, 10, 30),
    sizes: Sequence[int] = (100, 1000),
    methods: Sequence[str] = tuple(ESTIMATORS),
    *,
    replications: int = 200,
    seed: int = 0,
    progress: bool = True,
    **design: Any,
) -> pd.DataFrame:
    """Bias, RMSE and the coverage of 95% intervals, by test length, sample size, method and item.

    `design` goes to `simulate`. A replication in which some difficulty has no finite estimate is
    left out for that method, and the column `replications` counts those that remain.
    """
    from tqdm import tqdm

    rng, errors = np.random.default_rng(seed), []
    runs = list(product(lengths, sizes, range(replications)))
    for n_items, n_persons, _ in tqdm(
        runs, "bias study", unit="fit", delay=1, disable=not progress
    ):
        data = simulate(n_persons, n_items, seed=rng, **design)
        truth = data.item_covariates["true_difficulty"].to_numpy()
        for method in methods:
            try:
                result = Rasch(data).estimate(estimator_named(method))
            except ExistenceError:
                continue
            if len(result.params) == n_items:
                lower, upper = result.conf_int().to_numpy().T
                columns = (
                    data.items,
                    truth,
                    result.values - truth,
                    (lower <= truth) & (truth <= upper),
                )
                errors += [(n_items, n_persons, method, *row) for row in zip(*columns, strict=True)]
    keys = ["n_items", "n_persons", "method", "item", "difficulty"]
    frame = pd.DataFrame(errors, columns=[*keys, "error", "covered"])
    return frame.groupby(keys, sort=False, as_index=False).agg(
        bias=("error", "mean"),
        rmse=("error", lambda error: np.sqrt(np.mean(error**2))),
        coverage=("covered", "mean"),
        replications=("error", "size"),
    )


def jmle_limit(
    items: Any, *, spread: float = 2.5, mean: float = 0.0, sd: float = 1.0
) -> pd.DataFrame:
    """By item: the true `difficulty`, centred, and the `limit` of JMLE as the persons grow.

    The limit is the JMLE of the expected score table, so it has no sampling noise. The
    arguments are those of `simulate`.

    >>> gr.jmle_limit([-1, 1]).round(6)["limit"].tolist()
    [-2.0, 2.0]
    """
    truth = _difficulties(items, spread)
    if len(truth) < 2 or sd <= 0:
        raise RaschError("The limit needs at least two items and a positive sd.")
    model = ParameterMap(Basis(len(truth)), Constraints.summing_to_zero(np.ones(len(truth))))
    limit = jmle.fit(_expected_groups(truth.to_numpy(), mean, sd), model).coefficients
    return pd.DataFrame({"difficulty": truth - truth.mean(), "limit": limit}).rename_axis("item")


def _expected_groups(difficulty: Array, mean: float, sd: float) -> ScoreGroups:
    score = np.arange(1, len(difficulty))
    cells = DenseCells((len(score), len(difficulty)))
    chances = solve_abilities(cells, score, difficulty).chances
    given = given_score(score, chances)
    # P(score) at one ability yields the elementary symmetric function, which holds at all.
    log_symmetric = (
        np.log(given.score_chance) - score * chances.ability - np.log(chances.lowest).sum(axis=1)
    )
    marginal = Posterior(cells, score, difficulty, np.array([mean]), sd).log_marginal
    size = np.exp(log_symmetric + marginal)
    size *= 1e6 / size.sum()  # the start values add half a person
    return ScoreGroups(cells, score, size, size @ given.reached[0])
