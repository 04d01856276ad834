"""What a user of statsmodels expects of a result."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.iolib.summary2 import summary_col
from statsmodels.iolib.table import SimpleTable

import glmrasch as gr
from tests.support import METHODS, close, matrix, ordered_case, reference

VERBAL = gr.datasets.load("verbal_aggression")
LLTM = gr.Rasch(VERBAL, difficulty="btype + situ", ability="gender + anger").fit()


def test_tests_of_the_coefficients():
    close(LLTM.tvalues, LLTM.params / LLTM.bse)
    np.testing.assert_allclose(LLTM.pvalues, 2 * stats.norm.sf(LLTM.tvalues.abs()), rtol=1e-10)
    assert np.isnan(gr.Rasch(VERBAL, "S1DoCurse").fit().pvalues["S1DoCurse"])


def test_information_criteria_only_where_the_likelihood_has_them():
    close([LLTM.aic, LLTM.bic], -2 * LLTM.llf + 7 * np.array([2, np.log(316)]))
    assert LLTM.df_resid == 7584 - 7
    for method in ("jmle", "pmle"):
        with pytest.raises(gr.RaschError, match="CMLE or MMLE"):
            _ = gr.Rasch(VERBAL).fit(method).aic


def test_hypotheses_reach_the_latent_regression():
    row = LLTM.population.loc["anger"]
    for hypothesis in ("anger = 0", {"anger": 1}):
        close(LLTM.t_test(hypothesis).tvalue, row["estimate"] / row["se"])
    assert LLTM.wald_test("anger = 0, gender[T.M] = 0, situ[T.self] = 1").df == 3
    assert LLTM.wald_test(np.eye(3)).df == 3
    as_difficulty = gr.Rasch(VERBAL, difficulty="btype + situ + gender", ability="anger").fit()
    close(
        LLTM.t_test("situ[T.self] = gender[T.M]").tvalue,
        as_difficulty.t_test("situ[T.self] = -gender[T.M]").tvalue,
        1e-6,
    )


def test_summary_col_sets_fits_side_by_side():
    long = gr.to_long(VERBAL)
    formula = gr.Rasch.from_formula("response ~ btype + (1 | person)", long).fit()
    extreme = gr.Rasch(matrix("lsat6").assign(easy=1).set_axis(range(6), axis=1)).fit()
    text = summary_col([LLTM, formula, extreme], stars=True, include_r2=False).as_text()
    assert f"{LLTM.params['btype[T.shout]']:.4f}***" in text and "Intercept" in text


def test_the_summary_exports_keep_labels_as_text():
    labels = {"I1": "=cmd()", "I2": r"50% & $_\input{x}", "I3": "<b>", "I4": "[x]"}
    summary = gr.Rasch(matrix("lsat6").rename(columns=labels)).fit("mmle").summary()
    assert all(isinstance(table, SimpleTable) for table in summary.tables)
    assert summary.tables[-1].data[1][:2] == ["=cmd()", "-1.2551"]
    assert ["'=cmd()", "-1.2551"] in [row[:2] for row in csv.reader(io.StringIO(summary.as_csv()))]
    assert r"50\% \& \$\_\textbackslash{}input\{x\}" in summary.as_latex()
    assert r"\begin{tabular}" in summary.as_latex() and "&lt;b&gt;" in summary.as_html()
    assert LLTM.summary().tables[1].data[0] == ["", "estimate", "se", "z", "p", "lower", "upper"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("data", [gr.datasets.load("essay_ratings"), ordered_case("mixed_holes")])
def test_values_by_answer_and_for_new_rows_agree(method, data):
    options = {"difficulty": "item + rater", "steps": "rater"} if data.has_facets else {}
    result, long = gr.Rasch(data, **options).fit(method), gr.to_long(data)
    close(result.fittedvalues + result.resid_response, long["response"])
    rows = long.sample(50, random_state=0)
    close(result.predict(rows), result.fittedvalues.iloc[rows.index])
    assert result.fittedvalues.index.names[:2] == ["person", "item"]
    if method == "jmle":
        close((result.resid_deviance**2).sum(), -2 * result.llf, 1e-7)


@pytest.mark.parametrize("case", ["complete", "mixed_holes", "wide5"])
def test_scoring_ordered_categories_matches_tam(case):
    data, expected = (
        ordered_case(case),
        reference("ordered_marginal")["mmle"][case]["partial_credit"],
    )
    result = gr.Rasch(data).fit("mmle")
    for method in ("wle", "eap"):
        found = gr.score(result, data.to_frame().iloc[:5, ::-1], method)
        close(found.iloc[:, :2].T, [expected["persons"][n] for n in (method, f"{method}_se")], 1e-5)


def test_scoring_uses_the_calibrations_own_categories():
    wide = gr.simulate(300, 5, categories=4, spread=1, seed=0).to_frame() + 1
    wide = wide.assign(I1=wide["I1"].clip(2, 4), I2=wide["I2"].replace(2, 3))
    result = gr.Rasch(gr.Responses(wide, categories="1:4", reverse="I3")).fit("jmle")
    pd.testing.assert_frame_equal(
        gr.score(result, wide, "mle").drop(columns="se"), result.persons.drop(columns="se")
    )
    finite = result.persons.query("status == 'estimated'")
    close(gr.score_table(result, "mle").loc[finite["score"], "ability"], finite["ability"])
    close(gr.information(result, finite["ability"])["expected_score"], finite["score"])
    with pytest.raises(gr.RaschError, match="categories are 1, 2, 3, 4"):
        gr.score(result, {"I1": 0})


def test_a_model_says_what_it_is():
    assert repr(LLTM.model).startswith("<Rasch model of Responses: 316 persons")
    assert "difficulty='btype + situ'; ability='gender + anger'" in repr(LLTM.model)
