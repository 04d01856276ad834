"""`form.estimates` against statsmodels' own errors, intervals and tests."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import glmrasch as gr
from tests.support import close, simulated

pytestmark = pytest.mark.filterwarnings("ignore:These standard errors")

FORMS = [1, 2, 3, "pairwise", "conditional"]
WIDE = simulated(60, 7)


def glm(form):
    return smf.glm(form.formula, form.frame, family=form.family, offset=form.offset)


def clustered(form, **options):
    groups = np.random.default_rng(0).integers(10, size=len(form.frame))
    return glm(form).fit(cov_type="cluster", cov_kwds={"groups": groups}, **options)


FITS = {
    "cluster": clustered,
    "HC0": lambda form: glm(form).fit(cov_type="HC0"),
    "HC3 by Newton": lambda form: glm(form).fit(cov_type="HC3", method="newton"),
    "HAC": lambda form: glm(form).fit(cov_type="HAC", cov_kwds={"maxlags": 2}),
    "scale": lambda form: glm(form).fit(scale=2.0),
    "X2": lambda form: glm(form).fit(scale="X2"),
    "dev by Newton": lambda form: glm(form).fit(scale="dev", method="newton"),
}


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize("options", [{}, {"anchors": {"I7": 1}}])
def test_the_errors_are_those_of_the_fit(model, kind, options):
    form = gr.glm_form(WIDE, model, **options)
    fit = FITS[kind](form)
    estimates = form.estimates(fit)
    # Under these options a coefficient is an ability, or a difficulty up to its sign.
    count = len(estimates.ability) + 6
    close(estimates.bse[:count], fit.bse[-count:])
    close(
        np.abs(estimates.cov_params().to_numpy()[:count, :count]),
        fit.cov_params().abs().iloc[-count:, -count:],
    )
    assert np.abs(estimates.bse - form.estimates(form.fit()).bse).max() > 1e-4


@pytest.mark.parametrize("model", [1, 2, 3])
def test_a_restriction_transforms_the_covariance(model):
    form = gr.glm_form(WIDE, model, restriction="I2")
    fit = clustered(form)
    estimates, unit = form.estimates(fit), np.eye(len(fit.params))
    close(estimates.bse["difficulty", "I1"], fit.t_test(unit[-6] - unit[-5]).sd.item())
    close(estimates.bse.iloc[0], fit.t_test(unit[0] + unit[-5]).sd.item())


@pytest.mark.parametrize("model", FORMS)
def test_a_plain_fit_gets_the_exact_covariance(model):
    form = gr.glm_form(WIDE, model)
    with warnings.catch_warnings(action="error"):
        for options in ({}, {"scale": 1.0}, {"cov_type": "eim"}):
            close(
                form.estimates(glm(form).fit(**options)).cov_params().to_numpy(),
                form.estimates(form.fit()).cov_params().to_numpy(),
            )


def test_the_pairwise_form_warns_that_it_is_not_clustered_by_person():
    form = gr.glm_form(WIDE, "pairwise")
    with pytest.warns(UserWarning, match="clustered by person"):
        form.estimates(glm(form).fit(cov_type="HC0"))
    persons = gr.Rasch(WIDE).fit("pmle").nobs
    assert form.estimates(glm(form).fit(use_t=True)).df_t == persons - 1


def test_a_pearson_scale_that_ignores_the_trials_warns():
    form = gr.glm_form(WIDE, 3)
    fit = glm(form).fit(scale="X2")
    with pytest.warns(UserWarning, match="ignores the number of trials"):
        form.estimates(fit)
    with warnings.catch_warnings(action="error"):
        form.estimates(glm(form).fit(scale=fit.pearson_chi2 / fit.df_resid))


@pytest.mark.parametrize("use_t", [False, True])
@pytest.mark.parametrize("make", [clustered, lambda form, **o: glm(form).fit(scale=2.0, **o)])
def test_intervals_and_tests_follow_use_t(make, use_t):
    form = gr.glm_form(WIDE, 2)
    fit = make(form, use_t=use_t)
    estimates, count = form.estimates(fit), len(fit.params)
    ours, theirs = np.eye(count + 1)[:2], np.eye(count)[:2]
    close(estimates.conf_int(0.1)[:2], fit.conf_int(0.1)[:2])
    close(estimates.transform(ours, ["a", "b"]).conf_int(), fit.conf_int()[:2])
    close(estimates.t_test(ours).pvalue, fit.t_test(theirs).pvalue)
    found, expected = estimates.wald_test(ours), fit.wald_test(theirs, scalar=True)
    close([found.statistic, found.pvalue], [expected.statistic, expected.pvalue])


@pytest.mark.filterwarnings("ignore")
def test_what_is_no_plain_maximum_is_refused():
    form = gr.glm_form(WIDE, 2)
    model, emptied = glm(form), glm(form).fit()
    emptied.remove_data()
    others = [
        ("regularised", model.fit_regularized(alpha=0.01)),
        ("regularised", model.fit_regularized(alpha=1e-12, L1_wt=0)),
        ("regularised", model.fit_regularized(alpha=0.01, refit=True)),
        ("constrained", model.fit_constrained((np.eye(form.n_coefficients)[-1:], [0]))),
        ("smf.glm", smf.gee(form.formula, "person", form.frame, family=form.family).fit()),
        ("regularised", smf.logit(form.formula, form.frame).fit_regularized(disp=False)),
        ("smf.glm", model),
        ("with its data", emptied),
        ("not finite", glm(form).fit(cov_type="HC0", cov_kwds={"scaling_factor": np.nan})),
    ]
    for what, fit in others:
        with pytest.raises(gr.RaschError, match=what):
            form.estimates(fit)


def test_errors_clustered_by_person_are_the_same_in_both_families():
    covariances = []
    for family in ("binomial", "poisson"):
        form = gr.glm_form(WIDE, 2, family=family)
        options = {"groups": form.frame["person"].cat.codes, "use_correction": False}
        covariances.append(
            form.estimates(glm(form).fit(cov_type="cluster", cov_kwds=options))
            .cov_params()
            .to_numpy()
        )
    close(*covariances, 1e-7)
    assert np.abs(covariances[1] - form.estimates(form.fit()).cov_params().to_numpy()).max() > 1e-3


@pytest.mark.parametrize("model", [1, 2])
@pytest.mark.parametrize("categories", [2, 3])
def test_clusters_of_whole_persons_leave_the_abilities_their_errors(model, categories):
    form = gr.glm_form(gr.simulate(60, 6, categories=categories, spread=1, seed=1), model)
    fit = form.fit("cluster", {"groups": pd.factorize(form.frame["person"])[0]})
    found, plain = form.estimates(fit).bse, form.estimates(form.fit()).bse
    assert (found["ability"] / plain["ability"]).between(0.95, 1.05).all()
    assert np.abs(found["difficulty"] - plain["difficulty"]).max() > 0.005
