"""How often `fit()` with no method asks for one, and a test refuses to run, by design.

    python validation/design_refusals.py [--samples 1000]

Exits with 1 if more than one random design in 1,000 is refused, or a breaking one gets through.
"""

import argparse
import sys

import designs
import numpy as np
import pandas as pd
from tqdm import trange

import glmrasch as gr
from glmrasch.diagnostics.design_check import testable
from glmrasch.errors import ExistenceError

REAL = [gr.datasets.load(name).to_frame() for name in ("verbal_aggression", "lsat6")]


def at_random(rng, wide):
    """The answers in random booklets, with random gaps, or both."""
    kind, (persons, items) = rng.integers(3), wide.shape
    lost = rng.random(wide.shape) < rng.uniform(0.02, 0.5) * (kind > 0)
    if kind < 2:
        count = rng.integers(2, 14)
        start = rng.integers(count, size=(persons, 1)) * items // count
        length = max(-(-items // count) + 1, rng.integers(items // 4, items))
        lost |= (rng.permutation(items) - start) % items >= length
    return wide.mask(lost)


def simulated(rng):
    persons, items = int(10 ** rng.uniform(1.7, 3.7)), rng.integers(8, 61)
    options = {"spread": rng.uniform(0.5, 3), "sd": rng.uniform(0.5, 2), "mean": rng.normal()}
    return at_random(rng, gr.simulate(persons, items, seed=rng, **options).to_frame())


def real(rng):
    """Persons are drawn anew, up to 20 times as many, so that the misfit stands out."""
    wide = REAL[rng.integers(len(REAL))]
    count = int(len(wide) * 20 ** rng.random())
    return at_random(rng, wide.sample(count, replace=True, random_state=rng, ignore_index=True))


def sparse(rng):
    """Logs with 3 to 10 answers a person, and 10 to 40 an item."""
    items, length = int(10 ** rng.uniform(1.5, 3)), rng.integers(3, 11)
    return designs.sparse_log(rng, int(items * rng.uniform(10, 40) / length), items, length)[0]


def outcome(data, **options):
    try:
        result = gr.Rasch(data, **options).fit()
    except ExistenceError:
        return "no estimates"
    except gr.RaschError:
        return "asked"
    try:
        testable(result, "A test")
    except gr.RaschError:
        return "tests refused"
    return "fitted"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000, help="of each random kind")
    samples, rng = parser.parse_args().samples, np.random.default_rng(1)
    random = {
        f"at random, {draw.__name__}": [outcome(draw(rng)) for _ in trange(samples, disable=None)]
        for draw in (simulated, real, sparse)
    }
    formulas = {designs.with_earlier_successes: "item + prior"}
    breaking = {
        f"{design.__name__}, {persons:,} persons": [
            outcome(design(rng, persons)[0], difficulty=formulas.get(design))
            for _ in range(samples // 50)
        ]
        for design in (designs.adaptive, designs.two_stages, designs.by_known_ability, *formulas)
        for persons in (200, 3000)
    }
    breaking |= {
        f"partly_routed, {persons:,} persons": [
            outcome(designs.partly_routed(rng, persons)[0]) for _ in range(samples // 50)
        ]
        for persons in (10_000, 20_000)
    }
    counts = {name: pd.Series(found).value_counts() for name, found in (random | breaking).items()}
    print(pd.DataFrame(counts).T.fillna(0).astype(int).to_string())
    refused = sum(found.count("asked") + found.count("tests refused") for found in random.values())
    missed = any("fitted" in found for name, found in breaking.items() if "known" not in name)
    return int(missed or refused > len(random) * samples / 1000)


if __name__ == "__main__":
    sys.exit(main())
