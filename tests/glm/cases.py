"""Small tests with ordered categories, one for each way in which a model can be put together."""

from functools import cache

import numpy as np
import pandas as pd

import glmrasch as gr
from tests.support import melted, simulated

KINDS = pd.DataFrame(
    {"kind": [*"abab"], "year": [2001, 2004, 2002, 2009]}, [f"I{j}" for j in "1234"]
)


def ratings(change=lambda wide: wide, missing=0.0, categories=range(4)):
    wide = change(simulated(60, 4, seed=3, categories=4, spread=0.5, missing=missing))
    persons = pd.DataFrame({"sex": np.arange(len(wide)) % 2}).replace({0: "f", 1: "m"})
    return gr.Responses(wide, persons, KINDS, categories=categories)


def rated():
    """Two items, each rated by two of three raters."""
    long = melted(ratings().to_frame())
    column = long["item"].str[1].astype(int) - 1
    long = long.assign(item=column % 2, rater=(column // 2 + long["person"]) % 3)
    return gr.Responses.from_long(long.astype({"rater": str}), facets="rater", categories=range(4))


def mixed(wide):
    return wide.assign(I1=wide["I1"] // 2, I2=wide["I2"].clip(upper=2))


def unused(wide):
    """No middle category 1 in I1, no lowest in I2 and no highest in I3."""
    return wide.replace({"I1": {1: 0}, "I2": {0: 1}, "I3": {3: 2}})


COMMON, STEPS = {"steps": "common"}, [-1.0, 0.2, 0.9]
_CASES = {
    "partial credit": (ratings, {}),
    "rating scale": (ratings, COMMON),
    "steps by kind": (ratings, {"steps": "kind", "restriction": "I2"}),
    "missing": (lambda: ratings(missing=0.1), {"restriction": [1, 2, 3, 4]}),
    "mixed lengths": (lambda: ratings(mixed, categories="scores"), {}),
    "mixed, shared": (lambda: ratings(lambda w: w.assign(I1=w["I1"] // 2), 0, "scores"), COMMON),
    "unused": (lambda: ratings(unused), {}),
    "unused, shared": (lambda: ratings(unused), COMMON),
    "unused by all": (lambda: ratings(lambda wide: wide + 1 + (wide > 2), 0.1, range(7)), COMMON),
    "two in use": (lambda: ratings(lambda wide: wide // 2 + 1), {}),
    "one category": (lambda: ratings(lambda wide: wide.assign(I2=2)), {}),
    "extreme item": (lambda: ratings(lambda wide: wide.assign(I2=3)), COMMON),
    "anchored difficulty": (ratings, {"anchors": {"I2": 0.5, "I3": 0}}),
    "anchored thresholds": (ratings, {"anchors": {"I2": STEPS}}),
    "anchored scale": (ratings, {"anchors": {"I2": STEPS}, **COMMON}),
    "one threshold": (ratings, {"anchors": {("I2", 1): -1.0}}),
    "one shared threshold": (ratings, {"anchors": {("I2", 3): 1.0}, **COMMON}),
    "formula": (ratings, {"difficulty": "kind + year"}),
    "anchored formula": (ratings, {"difficulty": "kind", "anchors": {"I2": STEPS}}),
    "DIF": (ratings, {"difficulty": "item + item:sex", **COMMON}),
    "raters": (rated, {"difficulty": "item + rater"}),
    "steps by rater": (rated, {"difficulty": "item + rater", "steps": "rater"}),
}
ORDERED = list(_CASES)


@cache
def case(name):
    """The data, and the options of the model."""
    make, options = _CASES[name]
    return make(), options
