"""Coverage of 95% intervals in school surveys, and what plausible values recover.

    python validation/survey_coverage.py [--samples 1000]

Schools differ in ability and in what they have taught. Pupils are drawn with chances that depend
on their answers. The truth is each estimator's value on the whole population. Exits with 1 if
coverage with weights and clusters is outside 93% to 97%, or a plausible mean or SD is 0.02 off.
"""

import argparse
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from tqdm import trange

import glmrasch as gr

SCHOOLS, PUPILS, ITEMS, DRAWN = 2000, 50, 8, 120
METHODS = "jmle", "cmle", "mmle", "pmle"


def answers(rng, gap, categories):
    """`gap` is ability less difficulty, persons × items."""
    steps = np.linspace(-1, 1, categories + 1)[1:-1]
    logits = np.arange(categories) * gap[..., None] - np.append(0, steps).cumsum()
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=-1)


def intervals(data, method, **survey):
    result = gr.Rasch(data, **survey).fit(method)
    parts = {"thresholds": result.threshold_estimates}
    if method == "mmle":
        parts["mean and sd"] = result.population_estimates
    return parts


def coverage(rng, categories, samples):
    school = np.repeat(np.arange(SCHOOLS), PUPILS)
    of_school = rng.normal(0, 0.6, (SCHOOLS, 1)) + rng.normal(0, 0.4, (SCHOOLS, ITEMS))
    gap = of_school[school] + rng.normal(0, 0.9, (len(school), 1)) - np.linspace(-1, 1, ITEMS)
    everyone = answers(rng, gap, categories)
    share = everyone / (categories - 1)
    chance = 0.1 + 0.3 * share.mean(axis=1) + 0.2 * share[:, 0]
    whole = gr.Responses(everyone, categories=range(categories))
    truth, covered = {method: intervals(whole, method) for method in METHODS}, defaultdict(list)
    for _ in trange(samples, disable=None):
        rows = (rng.integers(SCHOOLS, size=(DRAWN, 1)) * PUPILS + np.arange(PUPILS)).ravel()
        drawn = np.flatnonzero(rng.random(len(rows)) < chance[rows])
        data = gr.Responses(everyone[rows[drawn]], categories=range(categories))
        survey = {"weights": 1 / chance[rows[drawn]], "clusters": drawn // PUPILS}
        for method in METHODS:
            for column, options in (("with", survey), ("without", {})):
                for part, found in intervals(data, method, **options).items():
                    (lower, upper), true = found.conf_int().T.to_numpy(), truth[method][part].params
                    covered[method, part, column].append(((lower < true) & (true < upper)).mean())
    return 100 * pd.DataFrame(covered).mean().unstack(sort=False)


def recovery(rng, categories):
    group = np.arange(40_000) % 2
    ability = rng.normal(np.array([-0.4, 0.5])[group], np.array([0.7, 1.3])[group])
    wide = answers(rng, ability[:, None] - np.linspace(-1, 1, ITEMS), categories)
    data = gr.Responses(wide, pd.DataFrame({"group": group}), categories=range(categories))
    result = gr.Rasch(data, ability="group", variance="group").fit()
    abilities = {
        "true": ability,
        "plausible": gr.plausible_values(result, seed=rng),
        "posterior mean": result.persons["ability"],
    }
    grouped = {name: pd.DataFrame(values).groupby(group) for name, values in abilities.items()}
    return pd.DataFrame(
        {
            name: pd.concat({"mean": each.mean(), "sd": each.std()}).mean(axis=1)
            for name, each in grouped.items()
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000)
    samples, rng, passed = parser.parse_args().samples, np.random.default_rng(1), True
    for categories in (2, 3):
        table, moments = coverage(rng, categories, samples), recovery(rng, categories)
        print(f"\n{categories} categories\n{table.round(1)}\n{moments.round(3)}")
        passed &= table["with"].between(93, 97).all()
        passed &= (moments["plausible"] - moments["true"]).abs().max() < 0.02
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
