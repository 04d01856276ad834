"""Anchors, weights, regressions and facets, and fits given as the output."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import glmrasch as gr
from glmrasch.crosschecking import marginal
from glmrasch.crosschecking.fits import Fits
from glmrasch.errors import ConvergenceError
from tests.support import METHODS, close, simulated

ANCHORS = {"Q1": -1.5, "Q2": -2.5}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("keyword", ["anchors", "weights"])
def test_a_run_agrees_once_its_keywords_are_stated(wide, method, keyword):
    stated = {keyword: ANCHORS if keyword == "anchors" else 1 + np.arange(len(wide)) % 7}
    result = gr.Rasch(wide, **stated).fit(method)
    assert not gr.crosscheck(wide, result.params)
    for check in gr.crosscheck(wide, result.params, **stated), gr.crosscheck(wide, result):
        assert (check.agrees, check.method) == (True, method)


def test_stated_anchors_fix_the_origin(wide):
    theirs = gr.Rasch(wide, anchors=ANCHORS).fit("jmle").params
    assert not gr.crosscheck(wide, theirs + 0.5, anchors=ANCHORS)
    assert gr.crosscheck(wide, 50 + 10 * theirs, anchors=ANCHORS)
    assert gr.crosscheck(wide, gr.Rasch(wide, anchors=ANCHORS).fit(bias_correction=True))


@pytest.mark.parametrize("keywords", [{"ability": "gender + anger"}, {"variance": "gender"}])
def test_a_population_model_with_its_persons(keywords):
    data = gr.datasets.load("verbal_aggression")
    result = gr.Rasch(data, **keywords).fit()
    check = gr.crosscheck(data, result.items, persons=result.persons, **keywords)
    assert (check.agrees, check.conventions["persons"]) == (True, "posterior means (EAP)")
    assert not gr.crosscheck(data, result.items, persons=result.persons)


def with_a_far_regressor(value):
    """The first person has a code such as 999 for x, and a perfect score."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=300)
    wide = gr.simulate(1.3 * rng.normal(size=300) + 0.8 * x, 10, seed=1).to_frame()
    x[0], wide.iloc[0] = value, 1
    return gr.Responses(wide, pd.DataFrame({"x": x}))


@pytest.mark.parametrize(
    ("variant", "value"),
    [(marginal.laplace, 9_999), (marginal.laplace, 9_999_999), (marginal.unit_variance, 499_999)],
)
def test_variants_of_mmle_ignore_a_person_who_is_sure_to_pass(variant, value):
    data = with_a_far_regressor(value)
    theirs = variant(Fits(data.select(data.persons[1:]), {"ability": "x"})).coefficients
    check = gr.crosscheck(data, pd.Series(theirs, data.items), ability="x")
    assert check.agrees
    close(check.items["gap"], 0, 1e-6)


def test_posterior_modes_far_from_every_item():
    data = with_a_far_regressor(9_999)
    result = gr.Rasch(data, ability="x").fit()
    (intercept, slope), sd = result.population_estimates.params[:2], result.fit.population.sd
    modes = mean = intercept + slope * data.person_covariates["x"].to_numpy()
    for _ in range(500):
        expected = expit(modes[:, None] - result.params.to_numpy()).sum(axis=1)
        modes = modes + (data.counts.score - expected - (modes - mean) / sd**2) / 4
    check = gr.crosscheck(data, result.items, persons=pd.Series(modes, data.persons), ability="x")
    assert (check.agrees, check.conventions["persons"]) == (True, "posterior modes (MAP)")


def test_a_grid_gives_the_same_means_with_and_without_an_intercept():
    data = gr.datasets.load("verbal_aggression")
    found = (marginal.on_grid(Fits(data, {"ability": f}), 21) for f in ("gender", "0 + gender"))
    one, other = (each.problem.regression.regressors @ each.population.slopes for each in found)
    close(one, other, 1e-6)


def test_the_effects_of_raters_are_checked_in_either_coding():
    data, keywords = gr.datasets.load("essay_ratings"), {"difficulty": "item + rater"}
    result = gr.Rasch(data, steps="common", **keywords).fit("cmle")
    assert gr.crosscheck(data, result).items.loc[("rater[T.db03]", 0), "agrees"]
    raters = result.params.filter(like="rater").rename(lambda name: f"rater {name[8:-1]}")
    raters["rater db01"] = 0
    theirs = pd.concat([result.items["difficulty"], raters - raters.mean()])
    check = gr.crosscheck(data, theirs, **keywords)
    assert (check.agrees, check.conventions["model"]) == (True, "rating scale")
    assert check.conventions["parameterisation"] == "effects that sum to zero"
    theirs["rater db07"] += 0.3
    assert "Row 'rater db07' is 0.300" in gr.crosscheck(data, theirs, **keywords).explanation
    assert "extra rows for 'rater db02'" in gr.crosscheck(data, theirs).explanation


@pytest.mark.parametrize(
    "terms", ["0 + C(person) + C(item, Sum)", "C(person) + C(item)", "0 + C(item) + C(person)"]
)
def test_model_1_has_its_items_and_persons_checked(terms):
    wide = simulated(40, 6, seed=1, spread=1)
    wide = wide[wide.sum(axis=1) % 6 > 0]
    fit = smf.glm(f"response ~ {terms}", gr.to_long(wide), family=sm.families.Binomial()).fit()
    check = gr.crosscheck(wide, fit)
    assert (check.agrees, check.method, check.slope) == (True, "jmle", -1)
    assert "full inverse" in check.conventions.get("standard errors", "") or "0 + C(item)" in terms
    close(check.persons["gap"], 0, 1e-6)
    last = fit.params.filter(like="person").index[-1]
    moved = gr.crosscheck(wide, fit.params + 0.2 * (fit.params.index == last))
    assert moved.persons.index[~moved.persons["agrees"]].tolist() == [wide.index[-1]]
    assert not moved


def test_model_1_of_ratings():
    data = gr.simulate(30, 4, seed=2, spread=1, categories=3)
    check = gr.crosscheck(data, gr.glm_form(data, model=1).fit())
    assert (check.agrees, check.method) == (True, "jmle")
    assert check.persons["gap"].notna().sum() == gr.Rasch(data).fit("jmle").nobs


@pytest.mark.parametrize("method", ["cmle", "mmle"])
def test_many_items_are_fitted_without_a_covariance(wide, fits, method, monkeypatch):
    monkeypatch.setattr("glmrasch.crosschecking.fits._MANY_ITEMS", 5)
    check = gr.crosscheck(wide, fits[method].params)
    assert check.method == method
    assert check.items["gap"].abs().max() < 1e-7


def test_an_estimator_that_does_not_converge_is_named(wide, fits, monkeypatch):
    def fail(*_):
        raise ConvergenceError("No.")

    monkeypatch.setattr("glmrasch.crosschecking.pairwise.maximise", fail)
    check = gr.crosscheck(wide, fits["pmle"].params)
    assert not check.agrees
    assert "did not converge here, so are not ruled out: PMLE;" in check.explanation


def test_anchors_are_no_evidence_of_an_estimator(wide, fits):
    result = gr.Rasch(wide, anchors=fits["mmle"]).fit()
    check = gr.crosscheck(wide, result.items, persons=result)
    assert (check.agrees, check.conventions["persons"]) == (True, "posterior means (EAP)")
    assert (check.method, check.rivals) == (None, ())
    anchors = fits["mmle"].params.drop("Q3")
    other = gr.Rasch(wide[::2], anchors=anchors).fit("mmle").params
    assert gr.crosscheck(wide, other, anchors=anchors).method is None
