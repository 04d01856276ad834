"""Ordered categories against psychotools, gnm and TAM, on real data."""

import numpy as np
import pytest

import glmrasch as gr
from tests.support import close, ordered_case, reference

STEPS = {"partial_credit": "item", "rating_scale": "common"}
REFERENCES = reference("ordered_conditional") | reference("ordered_marginal")
TOLERANCES = {"cmle": 1e-8, "jmle": 1e-6, "pmle": 1e-6, "mmle": 1e-5}
FITS = [
    (method, case, model)
    for method in TOLERANCES
    for case, models in REFERENCES[method].items()
    for model in models
]


def agrees(result, expected, tolerance):
    close(result.thresholds["threshold"], expected["thresholds"], tolerance)
    close(result.thresholds["se"], expected["threshold_se"], tolerance)
    close(result.items["difficulty"], expected["difficulty"], tolerance)
    close(result.items["se"], expected["difficulty_se"], tolerance)
    close(result.llf, expected["llf"], tolerance)
    if "threshold_cov" in expected:
        close(result.threshold_estimates.cov_params(), expected["threshold_cov"], tolerance)


@pytest.mark.parametrize(("method", "case", "model"), FITS)
def test_every_estimator_and_model(method, case, model):
    result = gr.Rasch(ordered_case(case), steps=STEPS[model]).fit(method)
    expected, tolerance = REFERENCES[method][case][model], TOLERANCES[method]
    agrees(result, expected, tolerance)
    if persons := expected.get("persons"):
        names = ("eap", "eap_se") if method == "mmle" else ("ability", "se")
        close(result.persons[["ability", "se"]].head(5).T, [persons[n] for n in names], tolerance)
    if method == "mmle":
        population = [[expected[name], expected[f"{name}_se"]] for name in ("mean", "sd")]
        close(result.population, population, tolerance)
    if "thurstonian" in expected:
        close(result.thresholds["thurstonian"], expected["thurstonian_exact"], 1e-5)


@pytest.mark.parametrize("model", STEPS)
def test_a_latent_regression_matches_tam(model):
    data, expected = gr.datasets.load("verbal_aggression_ratings"), REFERENCES["regression"][model]
    result = gr.Rasch(data, ability="gender + anger", steps=STEPS[model]).fit()
    agrees(result, expected, 1e-5)
    close(result.population["estimate"], [*expected["coefficients"], expected["sd"]], 1e-5)
    close(result.population["se"], [*expected["coefficient_se"], expected["sd_se"]], 1e-5)


@pytest.mark.parametrize("model", STEPS)
def test_raters_match_tam(model):
    data, expected = gr.datasets.load("essay_ratings"), REFERENCES["facets"][model]
    result = gr.Rasch(data, difficulty="item + rater", steps=STEPS[model]).fit("mmle")
    agrees(result, expected, 1e-5)
    severity = np.append(0, result.params.filter(like="rater"))
    close(severity - severity.mean(), expected["severity"], 1e-5)
    close(result.population.loc["sd"], [expected["sd"], expected["sd_se"]], 1e-5)
