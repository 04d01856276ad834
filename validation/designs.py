"""Data that follow the Rasch model, mostly under designs that relate what is met to ability.

Each function returns the data and the true difficulties. Abilities are standard normal.
"""

import numpy as np
import pandas as pd

import glmrasch as gr


def _answers(rng, ability, difficulty):
    return 1.0 * (
        ability[:, None] + rng.logistic(size=(len(ability), len(difficulty))) > difficulty
    )


def adaptive(rng, persons=3000, items=150, length=20):
    """Each next item is near the running estimate of ability."""
    difficulty = np.linspace(-2.5, 2.5, items)
    answers = _answers(rng, rng.normal(size=persons), difficulty)
    met, estimate = np.zeros(answers.shape, dtype=bool), np.zeros(persons)
    everyone = np.arange(persons)
    for step in range(length):
        distance = np.abs(estimate[:, None] + rng.normal(0, 0.4, (persons, 1)) - difficulty)
        item = np.where(met, np.inf, distance).argmin(axis=1)
        met[everyone, item] = True
        expected = 1 / (1 + np.exp(difficulty[item] - estimate))
        estimate += (answers[everyone, item] - expected) / (1 + (step + 1) / 4)
    return gr.Responses(np.where(met, answers, np.nan)), difficulty


def _two_modules(answers, gets_hard):
    """Everyone answers the middle third, and either the first or the last."""
    third = answers.shape[1] // 3
    answers[gets_hard, :third] = answers[~gets_hard, -third:] = np.nan
    return answers


def two_stages(rng, persons=3000, items=24):
    """The score on the middle items decides between the easy and the hard ones."""
    difficulty, third = np.linspace(-2, 2, items), items // 3
    answers = _answers(rng, rng.normal(size=persons), difficulty)
    gets_hard = answers[:, third:-third].mean(axis=1) > 0.5
    return gr.Responses(_two_modules(answers, gets_hard)), difficulty


def partly_routed(rng, persons=10_000, items=24, share=0.2):
    """Two stages for a `share` of the persons. The others get either module at random."""
    difficulty, third = np.linspace(-2, 2, items), items // 3
    answers = _answers(rng, rng.normal(size=persons), difficulty)
    by_score, by_lot = answers[:, third:-third].mean(axis=1) > 0.5, rng.random(persons) < 0.5
    gets_hard = np.where(rng.random(persons) < share, by_score, by_lot)
    return gr.Responses(_two_modules(answers, gets_hard)), difficulty


def sparse_log(rng, persons=1000, items=300, length=5, top=1):
    """Each person gets a few items purely at random, scored from 0 to `top`."""
    difficulty, person = np.linspace(-2, 2, items), np.repeat(np.arange(persons), length)
    item = np.concatenate([rng.choice(items, length, replace=False) for _ in range(persons)])
    chance = 1 / (1 + np.exp(difficulty[item] - rng.normal(size=persons)[person]))
    long = pd.DataFrame({"person": person, "item": item, "response": rng.binomial(top, chance)})
    return gr.Responses.from_long(long, categories=range(top + 1)), difficulty


def by_known_ability(rng, persons=3000, items=24):
    """The same booklets, given by a grade that goes with ability."""
    difficulty, grade = np.linspace(-2, 2, items), rng.integers(2, size=persons)
    answers = _answers(rng, rng.normal(1.6 * grade - 0.8, 0.6), difficulty)
    data = gr.Responses(_two_modules(answers, grade == 1), pd.DataFrame({"grade": grade}))
    return data, difficulty


def with_earlier_successes(rng, persons=1000, items=12):
    """Complete data with the covariate `prior`, which has no effect."""
    difficulty = rng.permutation(np.linspace(-1.5, 1.5, items))
    answers = _answers(rng, rng.normal(size=persons), difficulty)
    person, item = np.indices(answers.shape).reshape(2, -1)
    prior = answers.cumsum(axis=1) - answers
    columns = {"person": person, "item": item, "response": answers.ravel(), "prior": prior.ravel()}
    return gr.Responses.from_long(pd.DataFrame(columns)), difficulty
