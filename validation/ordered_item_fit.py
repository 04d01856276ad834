"""How often `item_fit` rejects sound ordered items at the 5% level, and finds a careless one.

    python validation/ordered_item_fit.py [--samples 300]

Exits with 1 if a rate on sound data is more than two standard errors above 7%.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import glmrasch as gr

MIXED = {"I3": [-1, 1], "I8": [-1.5, 0, 1.5], "I12": np.linspace(-2, 2, 6)}
# persons, items, options of `simulate`, `steps=`
DESIGNS = {
    "50 × 10, five categories": (50, 10, {"categories": 5, "spread": 1}, "item"),
    "50 × 10, rating scale": (50, 10, {"categories": 5, "spread": 1}, "common"),
    "300 × 5, three categories": (300, 5, {"categories": 3, "spread": 1}, "item"),
    "300 × 20, rating scale, ±4": (300, 20, {"categories": 4, "spread": 4}, "common"),
    "200 × 15, mixed lengths": (200, 15, {"steps": MIXED}, "item"),
    "200 × 12, 40% missing": (200, 12, {"categories": 4, "missing": 0.4}, "item"),
    "5,000 × 10, seven categories": (5000, 10, {"categories": 7, "spread": 2}, "item"),
}


def sample(rng, persons, items, options, steps):
    data = gr.simulate(persons, items, seed=rng, **options)
    wide = data.to_frame()
    item = wide.columns[items // 2]
    careless = (rng.random(persons) < 0.4) & wide[item].notna()
    spoilt = wide.assign(
        **{item: wide[item].mask(careless, rng.choice(data.categories[item], persons))}
    )
    sound, faulty = (
        gr.item_fit(gr.Rasch(each, steps=steps).fit("cmle"))
        for each in (data, gr.Responses(spoilt, categories=data.categories))
    )
    rates = {kind: (sound[f"{kind}_p"].dropna() < 0.05).mean() for kind in ("infit", "outfit")}
    return {**rates, "any flag": sound["flagged"].any(), "found": faulty.loc[item, "flagged"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=300)
    samples, rng, rows = parser.parse_args().samples, np.random.default_rng(1), {}
    for name, design in DESIGNS.items():
        found = []
        while len(found) < samples:
            try:
                found.append(sample(rng, *design))
            except gr.errors.ExistenceError:
                continue
        rows[name] = 100 * pd.DataFrame(found).astype(float).mean()
    table = pd.DataFrame(rows).T
    print(table.round(1).to_string())
    return int(table.iloc[:, :3].max(axis=None) > 7 + 2 * np.sqrt(7 * 93 / samples))


if __name__ == "__main__":
    sys.exit(main())
