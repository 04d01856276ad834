import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmrasch as gr
from tests.support import close, matrix, simulated


@pytest.fixture(scope="module")
def result():
    return gr.Rasch(matrix("raschdat1")).fit("jmle")


def test_intervals_and_contrasts(result):
    close(result.conf_int(0.1)["upper"], result.params + stats.norm.ppf(0.95) * result.bse)
    cov, gap = result.cov_params(), result.params["I1"] - result.params["I10"]
    z = gap / np.sqrt(cov.loc["I1", "I1"] + cov.loc["I10", "I10"] - 2 * cov.loc["I1", "I10"])
    for hypothesis in ("I1 = I10", {"I1": 1, "I10": -1}):
        test = result.t_test(hypothesis)
        close([*test.effect, *test.tvalue, test.pvalue], [gap, z, 2 * stats.norm.sf(abs(z))])
        close(result.wald_test(hypothesis).statistic, z**2)
    assert result.wald_test(np.eye(30)).df == 29


@pytest.mark.parametrize("hypothesis", ["I1 = I99", {"I99": 1}, np.ones(30), np.ones(3)])
def test_hypotheses_with_no_test_are_refused(result, hypothesis):
    for test in (result.t_test, result.wald_test):
        with pytest.raises(gr.RaschError):
            test(hypothesis)


def test_jmle_predictions_reproduce_both_margins(result):
    wide, chance = matrix("raschdat1"), result.predict()
    for axis in (0, 1):
        close(chance.sum(axis=axis), wide.sum(axis=axis))


def test_bias_correction_follows_the_rule():
    wide = simulated(missing=0.3)
    plain, corrected = gr.Rasch(wide).fit("jmle"), gr.Rasch(wide).fit(bias_correction=True)
    fitted = plain.persons["status"] == "estimated"
    factor = 1 - 1 / wide[fitted].count(axis=1).mean()
    close(corrected.params, factor * plain.params)
    close(corrected.cov_params(), factor * plain.cov_params())
    close(corrected.predict().where(wide.notna()).sum(axis=1), wide.sum(axis=1))
    assert f"{factor:.4f}" in corrected.summary()


def test_labels_stay_text_in_a_notebook():
    html = (
        gr.Rasch(simulated().rename(columns={"I1": "<b>x"}), restriction="<b>x")
        .fit("jmle")
        ._repr_html_()
    )
    assert "<b>x" not in html and html.count("&lt;b&gt;x") == 2


@pytest.mark.parametrize(
    ("model", "fit", "message"),
    [
        ({}, {"method": "mle"}, "no method 'mle'"),
        ({}, {"method": "cmle", "bias_correction": True}, "for JMLE"),
        ({}, {"method": "cmle", "equivalent_groups": True}, "Only MMLE"),
        ({"restriction": "I99"}, {}, "no item 'I99'"),
        ({"restriction": "easy"}, {}, "rests on 'easy'"),
        ({"restriction": {"I1", "I2"}}, {}, "finite numbers"),
        ({"restriction": [1, 2]}, {}, "8 weights"),
        ({"restriction": {"I1": 1, "I2": -1}}, {}, "sum to zero"),
        ({"restriction": "I1", "anchors": {"I1": 0}}, {}, "not both"),
        ({"anchors": {"I99": 0}}, {}, "no item 'I99'"),
        ({"anchors": {"I1": np.nan}}, {}, "finite numbers"),
        ({"anchors": {"I1": 500}}, {}, "logits"),
        ({"anchors": [0.5]}, {}, "mapping"),
    ],
)
def test_bad_requests_are_refused(model, fit, message):
    with pytest.raises(gr.RaschError, match=message):
        gr.Rasch(simulated().assign(easy=1), **model).fit(**fit)


def test_compare_puts_every_estimator_on_one_origin():
    wide = simulated(300)
    wide["rare"] = (wide.sum(axis=1) == 7).astype(int)  # passed by perfect persons alone
    comparison = gr.compare(wide)
    assert np.isfinite(comparison.difficulty.loc["rare"]).tolist() == [0, 0, 0, 1, 0]
    table = comparison.difficulty.drop("rare")
    close(table.sum(), 0)
    close(comparison.agreement.loc["jmle", "slope"], np.polyfit(table["cmle"], table["jmle"], 1)[0])
    close(comparison.agreement["largest_difference"], table.sub(table["cmle"], axis=0).abs().max())
    assert "No pmle: PMLE needs" in gr.compare(gr.ScoreTable.of(wide)).summary()


def test_contrasts_go_by_label_and_numeric_labels_are_not_read_from_text(result):
    weights = pd.DataFrame({"I3": [1], "I1": [-1]})
    close(result.t_test(weights).effect, result.params["I3"] - result.params["I1"])
    numbered = gr.Rasch(matrix("lsat6").to_numpy()).fit("jmle")
    close(numbered.t_test({3: 1}).effect, numbered.params[3])
    with pytest.raises(gr.RaschError, match="mapping"):
        numbered.t_test("3 = 0")
