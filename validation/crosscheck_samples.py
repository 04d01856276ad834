"""Simulated data sets, and the Python peers' estimates on them, for crosscheck_peers.py."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Design:
    persons: int
    items: int
    sd: float
    missing: float = 0.0
    booklets: bool = False
    all_pass_one: bool = False


DESIGNS = {
    "short": Design(400, 5, 1.0),
    "class": Design(120, 20, 0.8),
    "long": Design(300, 60, 1.3),
    "booklets": Design(450, 18, 1.2, booklets=True),
    "missing": Design(200, 9, 1.0, missing=0.1),
    "extremes": Design(150, 8, 2.2, all_pass_one=True),
}


def simulate(seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Four samples of each design. Samples 0 and 1 share their items, and so do 2 and 3."""
    rng = np.random.default_rng(seed)
    for name, design in DESIGNS.items():
        for sample in range(4):
            if sample % 2 == 0:
                difficulty = rng.permutation(np.linspace(-2, 2, design.items))
                difficulty += rng.normal(0, 0.2, design.items)
            ability = rng.normal(0.3, design.sd, (design.persons, 1))
            x = 1.0 * (rng.logistic(ability - difficulty) > 0)
            if design.all_pass_one and sample >= 2:
                x[:, 3] = 1
            x[rng.random(x.shape) < design.missing] = np.nan
            if design.booklets:
                x[np.arange(design.persons)[:, None] % 3 == np.arange(design.items) % 3] = np.nan
            labels = [f"Q{number:02}" for number in range(1, design.items + 1)]
            yield f"{name}_{sample}", pd.DataFrame(x, columns=labels).astype("Int64")


def run_python_peers(folder: Path) -> None:
    import choix
    import girth
    import raschpy

    frame = pd.read_csv(folder / "responses.csv").astype(float)
    tagged = frame.fillna(girth.INVALID_RESPONSE).to_numpy(int).T

    def by_raschpy() -> pd.Series:
        model = raschpy.SLM(frame)
        model.calibrate()
        return model.items

    def by_choix() -> np.ndarray:
        wins = (frame == 1).to_numpy(float).T @ (frame == 0).to_numpy(float)
        return choix.ilsr_pairwise_dense(wins)

    peers = {
        "girth_mml": lambda: girth.rasch_mml(tagged)["Difficulty"],
        "girth_1pl": lambda: girth.onepl_mml(tagged)["Difficulty"],
        "raschpy": by_raschpy,
        "choix": by_choix,
    }
    if frame.notna().all(axis=None):  # these two take complete data only
        peers["girth_jml"] = lambda: girth.rasch_jml(tagged)["Difficulty"]
        peers["girth_cml"] = lambda: girth.rasch_conditional(tagged)["Difficulty"]
    for name, peer in peers.items():
        if (path := folder / f"{name}.csv").exists():
            continue
        with warnings.catch_warnings(action="ignore"):
            try:
                pd.Series(peer()).to_csv(path)
            except (ValueError, RuntimeError) as error:
                print(f"{name} refused {folder.name}: {error}", file=sys.stderr)
