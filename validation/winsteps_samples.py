"""JMLE for ordered categories against what Winsteps printed for two public data sets.

    python validation/winsteps_samples.py FOLDER

FOLDER holds `winsteps_jmetrik` (from the tests of J. P. Meyer's psychometrics library) and
`winsteps_science` (Liking for Science, from D. Anderson's r2Winsteps). They are not in this
repository. Exits with 1 if a difficulty or a step is off by more than the tolerance. Winsteps
stops short of the maximum on the second, which shows most in the highest abilities.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import glmrasch as gr

MODELS = {"partial_credit": "item", "rating_scale": "common"}


def fitted(path, steps):
    """The difficulties, the steps by item, and the abilities."""
    result = gr.Rasch(gr.Responses(pd.read_csv(path), categories="scores"), steps=steps).fit("jmle")
    thresholds = result.thresholds["threshold"]
    return result.params, thresholds.sub(result.params, level="item"), result.persons["ability"]


def jmetrik(folder, model):
    items, persons = (pd.read_csv(folder / f"{name}.csv") for name in (f"{model}_items", "persons"))
    theirs = items["difficulty"], items.filter(like="step").to_numpy().ravel(), persons[model]
    return fitted(folder / "responses.csv", MODELS[model]), theirs


def science(folder, model):
    names = ("items", "steps", "persons")
    items, steps, persons = (pd.read_csv(folder / f"{model}_{name}.csv") for name in names)
    # Winsteps prints a row of 0 for the lowest category in use.
    steps = (
        steps[steps.duplicated("Item")] if "Item" in steps else pd.concat([steps[1:]] * len(items))
    )
    theirs = items["Difficulty"], steps["delta"], persons["Theta"]
    return fitted(folder / "science.csv", MODELS[model]), theirs


def main():
    rows = {}
    for sample, tolerance in ((jmetrik, 1e-4), (science, 0.015)):
        for model in MODELS:
            ours, theirs = sample(Path(sys.argv[1], f"winsteps_{sample.__name__}"), model)
            gaps = (
                np.abs(np.asarray(a) - np.asarray(b)) for a, b in zip(ours, theirs, strict=True)
            )
            rows[sample.__name__, model] = [*(g[np.isfinite(g)].max() for g in gaps), tolerance]
    table = pd.DataFrame(rows, ["difficulties", "steps", "abilities", "tolerance"]).T
    print(table.to_string(float_format="{:.1e}".format))
    return int((table[["difficulties", "steps"]].max(axis=1) > table["tolerance"]).any())


if __name__ == "__main__":
    sys.exit(main())
