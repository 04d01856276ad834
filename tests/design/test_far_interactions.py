"""`x:a`, for an item covariate x and a person covariate a, holds x's mean times a: an ability."""

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from tests.support import METHODS, close

OVERFLOWING = pytest.param(2e4, marks=pytest.mark.filterwarnings("ignore::RuntimeWarning"))


def described(item_origin=0.0, person_origin=0.0, missing=0.1):
    rng, wide = np.random.default_rng(0), gr.simulate(150, 8, missing=missing, seed=0).to_frame()
    persons = {"a": rng.normal(person_origin, size=150), "g": rng.choice(["u", "v"], 150)}
    items = pd.DataFrame({"x": rng.normal(item_origin, size=8)}, wide.columns)
    return gr.Responses(wide, pd.DataFrame(persons, wide.index), items)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("origin", [OVERFLOWING, 1e7, 1e12])
@pytest.mark.parametrize("terms", ["item + {}:a", "item + item:g + {}:a"])
def test_a_far_origin_is_refused_with_advice_that_works(method, origin, terms):
    def slope(data, x):
        return gr.Rasch(data, difficulty=terms.format(x)).fit(method).params[f"{x}:a"]

    far = described(origin)
    with pytest.raises(gr.RaschError, match=r"center\(\)"):
        slope(far, "x")
    stored = far.item_covariates - origin  # with the digits that the far values kept
    expected = slope(far.with_covariates(None, stored), "x")
    assert abs(expected) > 0.01
    close(slope(far, "center(x)"), expected, 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_term_that_is_absorbed_exactly_needs_no_centring(method):
    near, far = (
        gr.Rasch(described(person_origin=origin), difficulty="item + item:a").fit(method)
        for origin in (0, 1e6)
    )
    close(far.params.filter(like=":a"), near.params.filter(like=":a").to_numpy(), 1e-7)


@pytest.mark.parametrize(
    ("terms", "origin"), [("item + g * a", 50), ("item + a + I(a**2)", 50), ("item * g * a", 2000)]
)
def test_the_rounding_of_a_centred_person_term_is_not_taken_for_variation(terms, origin):
    near, far = (
        gr.Rasch(described(person_origin=at, missing=0), difficulty=terms).fit("mmle")
        for at in (0, origin)
    )
    close(far.fit.llf, near.fit.llf, 1e-6)


@pytest.mark.parametrize("origins", [(1e7, 1e3), (1e10, 1e6), (1e13, 1e3)])
def test_a_far_person_covariate_does_not_hide_a_far_item_covariate(origins):
    with pytest.raises(gr.RaschError, match="varies too little"):
        gr.Rasch(described(*origins), difficulty="item + x:a").fit("cmle")
