"""`form.estimates` takes any fit of the same model, and no other."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import glmrasch as gr
from tests.glm.cases import case
from tests.support import close, melted, simulated

WIDE = simulated(40, 5)
BINOMIAL, POISSON = sm.families.Binomial, sm.families.Poisson


def logistic(formula, frame, **options):
    return smf.glm(formula, frame, family=BINOMIAL(), **options)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def assert_same(form, fit, expected=None):
    found, expected = form.estimates(fit), form.estimates(expected or form.fit())
    assert found.labels.equals(expected.labels)
    close(found.params.to_numpy(), expected.params.to_numpy(), 1e-7)
    close(found.cov_params().to_numpy(), expected.cov_params().to_numpy(), 1e-7)


REWRITTEN = {
    "intercept": lambda f: logistic("response ~ person + item", f),
    "contrasts": lambda f: logistic("response ~ C(item, Helmert) + C(person, Sum)", f),
    "logit": lambda f: smf.logit("response ~ 0 + item + person", f),
    "shuffled": lambda f: smf.logit("response ~ item + person", shuffled(f)),
    "new index": lambda f: smf.logit("response ~ item + person", shuffled(f).reset_index()),
    "renamed": lambda f: smf.logit("y ~ i + p", shuffled(f).set_axis([*"pisgy"], axis=1)),
    "wrong answers": lambda f: logistic("I(1 - response) ~ item + person", f),
    "needless offset": lambda f: logistic("response ~ item + person", f, offset=f["score"] / 4),
    "redundant": lambda f: logistic("response ~ item + person + I(0 * score)", f),
    "arrays": lambda f: sm.Logit(
        f["response"].to_numpy(), logistic("response ~ item + person", f).exog
    ),
}


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("name", REWRITTEN)
def test_the_same_model_in_other_words(name):
    form = gr.glm_form(WIDE, 1, restriction="I2")
    assert_same(form, REWRITTEN[name](form.frame).fit(disp=False))


def test_a_frame_made_by_hand():
    long = melted(WIDE[WIDE.sum(axis=1).between(1, 4)])
    fit = smf.logit("response ~ C(person) + item", long).fit(disp=False)
    assert_same(gr.glm_form(WIDE, 1), fit)


def test_proportions_with_their_trials():
    form = gr.glm_form(WIDE, 3)
    frame = shuffled(form.frame)
    assert_same(form, logistic("I(correct/n) ~ item + group", frame, var_weights=frame["n"]).fit())


@pytest.mark.parametrize("model", [3, "pairwise", "conditional"])
@pytest.mark.parametrize("name", ["unused", "anchored scale"])
def test_smf_poisson_on_shuffled_rows(model, name):
    data, options = case(name)
    form = gr.glm_form(data, model, **options)
    frame = shuffled(form.frame.assign(o=0 if form.offset is None else form.offset)).reset_index()
    poisson = smf.poisson(form.formula.replace("0 + ", ""), frame, offset=frame["o"])
    start = sm.GLM(poisson.endog, poisson.exog, POISSON(), offset=frame["o"].to_numpy()).fit()
    assert_same(form, poisson.fit(start.params, disp=False))


@pytest.mark.parametrize("name", ["contrasts", "new index", "wrong answers"])
def test_the_fits_own_covariance_is_carried_over(name):
    form = gr.glm_form(WIDE, 1)

    def clustered(model):
        groups = model.data.frame["person"].cat.codes.to_numpy() % 9
        return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, tol=1e-12, disp=False)

    expected = clustered(logistic(form.formula, form.frame))
    assert_same(form, clustered(REWRITTEN[name](form.frame)), expected)
    assert (
        np.abs(
            form.estimates(expected).cov_params().to_numpy()
            - form.estimates(form.fit()).cov_params().to_numpy()
        ).max()
        > 0.01
    )


@pytest.mark.filterwarnings("ignore")
def test_another_model_is_refused():
    form = gr.glm_form(WIDE, 2)
    frame = form.frame.assign(x=np.random.default_rng(0).normal(size=len(form.frame)))
    frame["merged"] = frame["score"].clip(upper=3)
    other = frame.assign(response=np.roll(frame["response"], 5))
    formula = "response ~ item + C(score)"
    for what, model in [
        ("design matrix", smf.logit("response ~ item + score", frame)),
        ("design matrix", smf.logit(f"{formula} + x", frame)),
        ("terms", smf.logit("response ~ item + C(merged) + x", frame)),
        ("data", smf.logit(formula, frame[5:])),
        ("response", smf.logit(formula, other)),
        ("weights", logistic(formula, frame, freq_weights=np.full(len(frame), 2))),
        ("offset", logistic(formula, frame, offset=frame["x"])),
        ("link", smf.probit(formula, frame)),
        ("family", smf.poisson(formula, frame)),
    ]:
        with pytest.raises(gr.RaschError, match=f"differs in its {what}"):
            form.estimates(model.fit(disp=False))
    with pytest.raises(gr.RaschError, match="determine one another"):
        form.estimates(logistic(f"{formula} + I(0 * x)", frame).fit(scale=2.0))
