"""Weights and clusters in the forms and the reconciliation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import glmrasch as gr
from glmrasch.design.survey import Survey
from glmrasch.estimators import sandwich
from tests.glm.cases import case
from tests.glm.reconciliation.test_verification import plant
from tests.glm.test_forms import FORMS, assert_form_matches
from tests.support import close, melted, simulated

WIDE = simulated(60, 5, missing=0.1).assign(easy=1)
SCORES, SANDWICH = "answers: score equations", "answers: sandwich covariance"


def survey(kind="both", count=60):
    rng = np.random.default_rng(1)
    weights = rng.gamma(2, 50, count) * (np.arange(count) != 3)
    options = {"weights": weights, "clusters": rng.choice([*"abcdefg"], count)}
    return options if kind == "both" else {kind: options[kind]}


def example(name):
    plain = {"right/wrong": {}, "anchored": {"anchors": {"I1": -1, "I2": 0}}}
    return (WIDE, plain[name]) if name in plain else case(name)


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("right/wrong", "weights"),
        ("right/wrong", "clusters"),
        ("anchored", "both"),
        ("unused", "both"),
        ("DIF", "weights"),
    ],
)
def test_every_form_agrees_with_rasch(model, name, kind):
    data, options = example(name)
    assert_form_matches(data, model, **options, **survey(kind))


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("kind", ["weights", "both"])
def test_intervals_and_tests_are_those_of_rasch(model, kind):
    form = gr.glm_form(WIDE, model, **survey(kind))
    found, expected = form.estimates(form.fit()), gr.Rasch(WIDE, **survey(kind)).fit(FORMS[model])
    close(found.conf_int().loc["difficulty"], expected.conf_int())
    ours = found.wald_test(np.eye(len(found.params.to_numpy()))[-2:])
    close(ours.pvalue, expected.wald_test(np.eye(5)[-2:]).pvalue)
    assert "weight of 0: 1 person" in form.notes[0]


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_statsmodels_own_sandwich_agrees_on_any_scale_of_weights():
    form = gr.glm_form(WIDE, 2, **survey())
    frame = form.frame.sample(frac=1, random_state=0)
    model = smf.glm(
        "response ~ item + group", frame, family=form.family, var_weights=7 * frame["weight"]
    )
    options = {"groups": frame["cluster"].factorize()[0], "use_correction": False}
    ours = form.estimates(form.fit()).bse["difficulty"]
    for fit in (model.fit(), model.fit(cov_type="cluster", cov_kwds=options, tol=1e-12)):
        close(form.estimates(fit).bse["difficulty"], ours, 1e-7)
    with pytest.raises(gr.RaschError, match="differs in its weights"):
        form.estimates(smf.glm(form.formula, frame, family=form.family).fit())


def test_what_cannot_carry_a_sample_says_so():
    with pytest.raises(gr.RaschError, match="each person's row"):
        gr.glm_form(gr.ScoreTable.of(WIDE), 3, **survey())
    form = gr.glm_form(WIDE, 3, **survey())
    with pytest.warns(UserWarning, match="pools many persons"):
        form.estimates(form.fit(cov_type="HC0"))


@pytest.mark.parametrize("engine", ["statsmodels", "block"])
@pytest.mark.parametrize("kind", ["weights", "clusters", "both"])
@pytest.mark.parametrize("name", ["right/wrong", "anchored", "unused"])
def test_the_models_reconcile(name, kind, engine):
    data, options = example(name)
    rec = gr.reconcile(data, engine=engine, **options, **survey(kind))
    assert rec.ok and SANDWICH in rec.checks.index, rec.checks
    result = gr.Rasch(data, **options, **survey(kind)).fit("jmle")
    close(rec.fits[3].estimates.conf_int().loc["difficulty"], result.conf_int())
    assert "sandwich" in rec.summary()


@pytest.mark.parametrize("kind", ["weights", "both"])
def test_a_large_sparse_sample_reconciles(kind):
    data = gr.Responses.from_long(melted(simulated(20_000, 80, missing=0.91)).dropna())
    assert gr.reconcile(data, **survey(kind, len(data.persons))).ok


def test_two_clusters_and_a_missing_one():
    clusters = pd.Series(np.arange(60) % 2, WIDE.index).mask(np.arange(60) == 5)
    rec = gr.reconcile(WIDE, clusters=clusters, missing="drop")
    assert rec.ok and "lack of a value" in rec.summary()


@pytest.mark.parametrize("engine", ["statsmodels", "block"])
@pytest.mark.parametrize("name", ["right/wrong", "rating scale"])
@pytest.mark.parametrize(
    ("owner", "part", "change", "check"),
    [
        (sandwich, "sandwich", lambda cov: 1.00001 * cov, SANDWICH),
        (sandwich, "outer_products", lambda meat: meat * 7 / 6, SANDWICH),
        (Survey, "cluster", lambda cluster: np.roll(cluster, 1), SANDWICH),
        (Survey, "weight", lambda weight: weight**1.001, SCORES),
        (Survey, "weight", lambda weight: 2 * weight, "answers: log-likelihood"),
    ],
)
def test_a_fault_that_all_fits_share_is_caught(
    monkeypatch, engine, name, owner, part, change, check
):
    data, options = example(name)
    plant(monkeypatch, owner, part, change)
    checks = gr.reconcile(data, engine=engine, **options, **survey()).checks["ok"]
    assert not checks[check] and checks.filter(regex=r"^(\(\d|JMLE|fit)").all()
