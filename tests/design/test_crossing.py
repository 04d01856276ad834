"""Items' mean difficulties are exact, and a covariate's origin and unit do not matter."""

import numpy as np
import pandas as pd
import patsy
import pytest

import glmrasch as gr
from tests.support import METHODS, close, melted, simulated

VERBAL = gr.datasets.load("verbal_aggression")


def two_occasions(persons, items):
    rng = np.random.default_rng(0)
    long = pd.concat(melted(simulated(persons, items, 1)).assign(occ=occ) for occ in "ab")
    long["x"] = rng.normal(size=persons)[long["person"]]
    long["g"] = np.array(list("pqr"))[long["person"] % 3]
    long["w"] = long["item"].str[1:].astype(int) % 3 - 1.0
    return long.assign(response=rng.integers(2, size=len(long)))


@pytest.mark.parametrize(
    "formula",
    [
        "item + item:occ + w:x",
        "item + item:g:x + C(w, Sum):occ",
        "item + I(np.abs(w - x)):occ + w:x:np.exp(x)",
        "item + I((item == 'I2') & (g == 'q'))",
    ],
)
def test_items_are_the_means_over_the_whole_grid(formula):
    long = two_occasions(90, 5)
    result = gr.Rasch(gr.Responses.from_long(long, facets="occ"), difficulty=formula).fit("jmle")
    cells = result.virtual_items["difficulty"].reset_index()
    conditions = [name for name in ("occ", "x", "g") if name in cells and name in formula]
    grid = cells.drop_duplicates(["item", *conditions])
    close(result.items["difficulty"], grid.groupby("item", observed=True)["difficulty"].mean())
    close(result.items["difficulty"].sum(), 0)


def test_no_condition_is_left_out_of_a_large_grid():
    data = gr.Responses.from_long(two_occasions(2600, 40), facets="occ")
    result = gr.Rasch(data, difficulty="item + item:occ + w:x").fit("jmle")
    means = result.virtual_items["difficulty"].groupby("item", observed=True).mean()
    close(result.items["difficulty"], means)


@pytest.mark.parametrize(
    "formula", ["C(g, Helmert) * C(occ) * x", "np.c_[x, x**2]:g + w", "C(g, Poly):occ + I(w > 0)"]
)
def test_the_sparse_columns_are_patsys(formula):
    data = gr.Responses.from_long(two_occasions(30, 4), facets="occ")
    items = gr.Rasch(data, difficulty=formula).items
    expected = patsy.dmatrix(items.formula.terms.text, items.virtual.frame, return_type="dataframe")
    assert items.formula.names == list(expected)
    close(items.matrix.toarray(), expected.to_numpy() @ items.formula.to_written)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("origin", "unit"), [(1970, 1), (1.7e9, 60), (0, 1e-9), (1.7e18, 1e12)])
def test_item_by_covariate_terms_in_any_origin_and_unit(method, origin, unit):
    data = VERBAL.select(items=VERBAL.items[:6])
    anger = data.person_covariates["anger"] - 20.0
    plain, moved = (
        gr.Rasch(data.with_covariates(x.rename("x")), difficulty="item + item:x").fit(method)
        for x in (anger, origin + unit * anger)
    )
    close(moved.params.iloc[6:] * unit, plain.params.iloc[6:])
    close(moved.bse.iloc[6:] * unit, plain.bse.iloc[6:])
    at_zero = plain.params.iloc[:6] - plain.params.iloc[6:].to_numpy() * origin / unit
    np.testing.assert_allclose(moved.params.iloc[:6], at_zero, rtol=1e-6)
    close(moved.items[["difficulty", "se"]], plain.items[["difficulty", "se"]])
    slope = {plain.params.index[-1]: 1}
    close(moved.t_test(slope).tvalue, plain.t_test(slope).tvalue, 1e-6)


@pytest.mark.parametrize("formula", ["t", "gender * t", "t + I(t**2)"])
def test_a_regression_on_timestamps(formula):
    persons = VERBAL.person_covariates
    plain, moved = (
        gr.Rasch(VERBAL.with_covariates(persons.assign(t=t)), ability=formula).fit()
        for t in (persons["anger"], 1_700_000_000.0 + 86_400 * persons["anger"])
    )
    close(moved.llf, plain.llf, 1e-7)
    close(moved.persons["ability"], plain.persons["ability"], 1e-7)
    z = [fit.population.iloc[-2].pipe(lambda r: r["estimate"] / r["se"]) for fit in (plain, moved)]
    close(z[0], z[1], 1e-6)
    close(gr.score(moved, moved.data, "eap")["ability"], plain.persons["ability"], 1e-7)


@pytest.mark.parametrize("twin", ["I(t - 1.7e9)", "I(t / 3)", "I(0 * t + 1990.1)"])
def test_a_covariate_that_others_determine_is_still_refused(twin):
    data = VERBAL.with_covariates((1.7e9 + 1000.1 * VERBAL.person_covariates["anger"]).rename("t"))
    with pytest.raises(gr.RaschError, match="No estimator can identify"):
        gr.Rasch(data, ability=f"t + {twin}").fit()


def test_a_form_keeps_the_slopes_of_a_covariate_in_its_own_unit():
    years = 1950.0 + VERBAL.person_covariates["anger"].rename("born")
    data = VERBAL.with_covariates(years).select(items=VERBAL.items[:4])
    form, result = (
        gr.glm_form(data, difficulty="item + item:born"),
        gr.Rasch(data, difficulty="item + item:born").fit("jmle"),
    )
    fit = form.fit()
    close(form.estimates(fit).difficulty, result.params, 1e-6)
    close(fit.params.iloc[-1], result.params.iloc[-1])


def test_far_covariates_among_many_plain_ones():
    persons = pd.DataFrame(np.random.default_rng(0).normal(size=(316, 6)), VERBAL.persons)
    persons.columns = list("abcdef")
    far = persons.assign(b=1.7e9 + 86_400 * persons["b"], e=1e7 * persons["d"] + persons["e"])
    plain, moved = (
        gr.Rasch(VERBAL.with_covariates(each), ability="a + b + c + d + e + f").fit()
        for each in (persons, far)
    )
    close(moved.llf, plain.llf, 1e-6)
    close(moved.population.loc[list("acef")], plain.population.loc[list("acef")], 1e-6)
