from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import glmrasch as gr
from glmrasch.diagnostics.dependence import _products
from glmrasch.diagnostics.refit import free_parts
from glmrasch.diagnostics.residuals import dependent_pairs


def test_products_against_every_response_pattern(simulate):
    frame = simulate(150, 5, missing=0.15)
    (part,) = free_parts(gr.Responses(frame).counts)
    every, observed, variance = np.array(list(product([0, 1], repeat=5))), 0, 0
    for answers in frame.dropna(subset=[1, 3]).to_numpy():
        possible = (every.sum(axis=1) == np.nansum(answers)) & ~every[:, np.isnan(answers)].any(1)
        patterns = every[possible]
        chances = softmax(-patterns @ part.difficulty)
        products = (patterns - chances @ patterns)[:, [1, 3]].prod(axis=1)
        observed += (answers - chances @ patterns)[[1, 3]].prod() - chances @ products
        variance += chances @ (products - chances @ products) ** 2
    total, values, expected = _products(part, part.rows(part.group_of >= 0), np.array([1, 3]))
    assert (total, expected @ values**2) == pytest.approx((observed, variance))


@pytest.mark.parametrize(("persons", "items"), [(300, 30), (20_000, 5)])
def test_widely_spread_items_are_seldom_called_dependent(persons, items):
    samples = (gr.simulate(persons, items, spread=6, sd=2, seed=seed) for seed in range(30))
    flags = [dependent_pairs(gr.Rasch(data).fit("cmle"))["flagged"].any() for data in samples]
    assert sum(flags) <= 2


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_copied_answer_comes_first(missing):
    frame = gr.simulate(400, 40, spread=6, missing=missing, seed=0).to_frame()
    frame.loc[::2, "I21"] = frame.loc[::2, "I20"]
    pairs = dependent_pairs(gr.Rasch(frame).fit("cmle"))
    assert pairs["flagged"].tolist() == [True] + [False] * 9
    assert pairs.loc[0, ["item", "with"]].tolist() == ["I20", "I21"]
