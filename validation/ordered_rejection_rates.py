"""How often the tests of groups, models and dimensions reject on ordered categories.

    python validation/ordered_rejection_rates.py [--effort 1] [--only size|dimensions|power]

The Martin-Löf test is tried on right/wrong items too. The exit status is as in rejection_rates.py.
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from rejection_rates import LEVEL, attempted, main, rejected

import glmrasch as gr
from glmrasch.diagnostics.dimensions.residuals import dependent_pairs


@dataclass(frozen=True)
class Design:
    persons: int
    items: int
    categories: int
    skewed: bool = False  # most answers are high, and the lowest categories are rare
    mixed: bool = False  # every other item is right/wrong
    missing: float = 0.0
    answered: int | None = None  # items for each person, chosen at random

    def __str__(self):
        items = f"{self.answered} of {self.items}" if self.answered else self.items
        notes = {
            "right/wrong" if self.categories == 2 else f"{self.categories} categories": True,
            "skewed": self.skewed,
            "mixed": self.mixed,
            f"{self.missing:.0%} missing": self.missing,
        }
        return ", ".join([f"{self.persons:,} × {items}", *filter(notes.get, notes)])

    def draw(self, seed, slope=1.0, shift=0.0, wider=0.0, copied=0.0, correlation=1.0):
        """A rating scale. A third of the persons form a group that is a logit less able.

        The second item has this slope, this DIF, and steps so much `wider`. The fourth repeats its
        answer for the share `copied` of the persons. Odd and even items measure abilities with
        this correlation.
        """
        rng = np.random.default_rng([self.persons, self.items, self.categories, seed])
        group, scores = 1 * (np.arange(self.persons) % 3 == 0), np.arange(self.categories)
        difficulty, odd = np.linspace(-1, 1, self.items), np.arange(self.items) % 2
        first, second = rng.normal(size=(2, self.persons))
        second = correlation * first + np.sqrt(1 - correlation**2) * second
        ability = np.column_stack([first, second])[:, odd] + (1 / 3 - group)[:, None]
        logit = ability - difficulty + 1.5 * self.skewed
        logit[:, 1] = slope * logit[:, 1] - shift * group
        steps = 0.7 * (scores[1:] - self.categories / 2) * np.ones((self.items, 1))
        steps[1] *= 1 + wider
        if self.mixed:
            steps[::2] = np.where(scores[1:] == 1, 0, np.inf)
        odds = logit[:, :, None] * scores - np.cumsum(np.pad(steps, ((0, 0), (1, 0))), axis=1)
        answers = 1.0 * (odds + rng.gumbel(size=odds.shape)).argmax(axis=2)
        copies = rng.random(self.persons) < copied
        answers[copies, 3] = answers[copies, 1]
        answers[rng.random(logit.shape) < self.missing] = np.nan
        if self.answered:
            answers[rng.random(logit.shape).argsort(axis=1) >= self.answered] = np.nan
        persons, items = pd.DataFrame({"group": group}), pd.DataFrame({"step": difficulty})
        items = items.assign(odd=odd, third=np.arange(self.items) % 3)
        tops = np.isfinite(steps).sum(axis=1)
        categories = {item: range(top + 1) for item, top in enumerate(tops)}
        return gr.Responses(answers, persons, items, categories=categories)


# Each design, and its number of samples.
SOUND = {
    Design(50, 5, 4): 1000,
    Design(50, 10, 5, skewed=True): 300,
    Design(50, 12, 4, mixed=True, missing=0.15): 400,
    Design(300, 8, 5, skewed=True): 400,
    Design(5_000, 6, 7, skewed=True): 300,
    Design(100, 15, 3, answered=4): 100,
}
DIMENSIONS = {
    Design(50, 6, 2): 500,
    Design(50, 20, 2, skewed=True, missing=0.15): 500,
    Design(1_000, 20, 2): 500,
    Design(50, 8, 5, skewed=True): 400,
    Design(50, 12, 4, mixed=True, missing=0.15): 400,
    Design(100, 15, 3, answered=4): 200,
    Design(2_000, 8, 5, skewed=True, missing=0.1): 300,
    Design(400, 150, 4, answered=16): 300,
    Design(6_000, 200, 2, answered=20): 200,
}
FAULTY = {Design(200, 8, 4): 100, Design(200, 8, 5, skewed=True, missing=0.1): 100}


def fit(data, steps="item", difficulty=None):
    return gr.Rasch(data, difficulty=difficulty, steps=steps).fit("cmle")


def rejects(test):
    return [test.pvalue < LEVEL]


def ratio_tests(data, free):
    scale = cache(lambda: fit(data, "common"))
    return {
        ("Andersen, groups",): lambda: rejects(gr.andersen_test(data, "group")),
        ("Andersen, median",): lambda: rejects(gr.andersen_test(data)),
        ("Andersen, rating scale",): lambda: rejects(gr.andersen_test(scale())),
        ("LR, steps",): lambda: rejects(gr.lr_test(scale(), free())),
        ("LR, DIF",): lambda: rejects(gr.lr_test(free(), fit(data, "item", "item + item:group"))),
        ("LR, LLTM",): lambda: rejects(gr.lr_test(fit(data, "common", "step"), scale())),
    }


def on_sound_data(design, seed):
    data = design.draw(seed)
    free = cache(lambda: fit(data))

    def dif():
        table = gr.dif(data, "group")
        return rejected(table["wald_p"]), rejected(table["mh_p"]), table["flagged"].any()

    tests = {
        ("Wald", "Mantel", "DIF flag"): dif,
        ("Q3 flag",): lambda: [dependent_pairs(free())["flagged"].any()],
    }
    return attempted(tests | ratio_tests(data, free))


def on_one_dimension(design, seed):
    data, splits = design.draw(seed), {"median": None, "three sets": "third"}
    return attempted(
        {
            (name,): lambda items=items: rejects(gr.martin_loef_test(data, items))
            for name, items in splits.items()
        }
    )


def on_faulty_data(design, seed):
    biased, wide = design.draw(seed, shift=1.0), design.draw(seed, wider=1.5)
    dif, two = gr.dif(biased, "group"), design.draw(seed, correlation=0.6)
    return {
        "Wald": dif.loc[1, "wald_p"] < LEVEL,
        "Mantel": dif.loc[1, "mh_p"] < LEVEL,
        "DIF flag": dif.loc[1, "flagged"],
        "Andersen, groups": gr.andersen_test(biased, "group").pvalue < LEVEL,
        "Andersen, median": gr.andersen_test(design.draw(seed, slope=0.3)).pvalue < LEVEL,
        "LR, steps": gr.lr_test(fit(wide, "common"), fit(wide)).pvalue < LEVEL,
        "Martin-Löf": gr.martin_loef_test(two, "odd").pvalue < LEVEL,
        "Q3 flag": dependent_pairs(fit(design.draw(seed, copied=0.5)))["flagged"].any(),
        "DIF flag on another item": dif["flagged"].drop(1).any(),
    }


if __name__ == "__main__":
    studies = {"size": (on_sound_data, SOUND), "dimensions": (on_one_dimension, DIMENSIONS)}
    sys.exit(main(__doc__, studies, (on_faulty_data, FAULTY)))
