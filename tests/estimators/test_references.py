"""Against R, and against the figures of Linacre's paper."""

import numpy as np
import pytest

import glmrasch as gr
from tests.support import GNM, close, matrix, reference

CONDITIONAL, MARGINAL = reference("conditional"), reference("marginal")


@pytest.mark.parametrize(
    ("method", "name"),
    [(method, name) for method in ("jmle", "cmle", "pmle") for name in CONDITIONAL[method]],
)
def test_estimates_and_covariance_match_gnm_clogit_and_a_clustered_glm(method, name):
    result, expected = gr.Rasch(matrix(name)).fit(method), CONDITIONAL[method][name]
    tolerance = GNM if method == "jmle" else 1e-8
    close(result.params, expected["difficulty"], tolerance)
    close(result.cov_params(), expected["cov"], tolerance)
    if "llf" in expected:
        close(result.llf, expected["llf"], 1e-6)


@pytest.mark.parametrize("name", CONDITIONAL["psychotools"])
def test_cmle_matches_psychotools(name):
    result, expected = gr.Rasch(matrix(name)).fit("cmle"), CONDITIONAL["psychotools"][name]
    close(result.params, expected["difficulty"], 1e-6)
    close(result.cov_params(), expected["cov"], 1e-6)


@pytest.mark.parametrize("name", MARGINAL["mmle"])
def test_mmle_matches_tam_and_mirt(name):
    result, expected = gr.Rasch(matrix(name)).fit("mmle"), MARGINAL["mmle"][name]
    (mean, mean_se), (sd, sd_se) = result.population.to_numpy()
    close(result.params, expected["difficulty"], 1e-5)
    close([mean, sd, result.llf], [expected[key] for key in ("mean", "sd", "llf")], 1e-5)
    close(result.bse, expected["se"], 1e-4)
    close([mean_se, 2 * sd * sd_se], [expected["mean_se"], expected["variance_se"]], 1e-3)


@pytest.mark.parametrize(
    ("table", "method", "corrected", "odds"),
    [
        *[(table, method, False, 2) for table in (1, 2) for method in ("cmle", "pmle")],
        *[(table, method, False, 4) for table in (1, 2) for method in ("jmle", "mmle")],
        (1, "jmle", True, 2),
        (3, "cmle", False, 4),
        (3, "pmle", False, 4),
        (3, "jmle", True, 4),
    ],
)
def test_annie_against_lillian(table, method, corrected, odds):
    result = gr.Rasch(matrix(f"linacre_table{table}")).fit(method, bias_correction=corrected)
    close(result.params["Lillian"] - result.params["Annie"], np.log(odds))
    if method == "mmle":
        assert result.population.loc["sd", "estimate"] == 0
