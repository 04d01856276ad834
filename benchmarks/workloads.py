"""Generated data for the benchmarks: abilities N(0, 1), difficulties over [-2.5, 2.5]."""

import numpy as np
import pandas as pd

import glmrasch as gr

MATRICES = {
    "class": {"persons": 100, "items": 30},
    "exam": {"persons": 100_000, "items": 60},
    "long": {"persons": 5_000, "items": 300},
    "booklets": {"persons": 30_000, "items": 130, "booklets": 13, "booklet_length": 40},
    "missing": {"persons": 5_000, "items": 40, "missing": 0.1},
    "reconcile": {"persons": 500, "items": 30},
}


def sparse_log(rng, persons=200_000, items=2_000, each=25):
    """Each person answers `each` distinct random items of a shuffled bank."""
    difficulty = rng.permutation(np.linspace(-2.5, 2.5, items))
    gaps = rng.integers(1, items // each + 1, (persons, each))
    item = (rng.integers(items, size=(persons, 1)) + gaps.cumsum(axis=1)) % items
    logit = rng.normal(size=(persons, 1)) - difficulty[item]
    response = logit + rng.logistic(size=item.shape) > 0
    person = np.repeat(np.arange(persons), each)
    return pd.DataFrame({"person": person, "item": item.ravel(), "response": 1 * response.ravel()})


def league(rng, players=2_000, games=200_000):
    strength, first = rng.normal(size=players), rng.integers(players, size=games)
    second = (first + rng.integers(1, players, games)) % players
    upset = rng.logistic(size=games) > strength[first] - strength[second]
    sides = np.where(upset, [second, first], [first, second])
    return pd.DataFrame({"winner": sides[0], "loser": sides[1]})


def make(name: str, seed: int, scale: float = 1.0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    if name == "sparse":
        return sparse_log(rng, int(200_000 * scale))
    if name == "league":
        return league(rng, games=int(200_000 * scale))
    design = {**MATRICES[name], "persons": int(MATRICES[name]["persons"] * scale)}
    wide = gr.simulate(**design, seed=rng).to_frame()
    return pd.DataFrame(wide.to_numpy(), columns=wide.columns)
