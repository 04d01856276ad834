import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import glmrasch as gr
from tests.glm.cases import ORDERED, case
from tests.support import GNM, close, frame, matrix, reference, simulated

FORMS = {1: "jmle", 2: "jmle", 3: "jmle", "pairwise": "pmle", "conditional": "cmle"}


def bare_fit(form, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sm.tools.sm_exceptions.PerfectSeparationWarning)
        model = smf.glm(form.formula, form.frame, family=form.family, offset=form.offset)
        return model.fit(**options)


def assert_form_matches(data, model, family=None, **options):
    form = gr.glm_form(data, model, family=family, **options)
    result = gr.Rasch(data, **options).fit(FORMS[model])
    bare = bare_fit(form)
    assert bare.converged and np.linalg.matrix_rank(bare.model.exog) == form.n_coefficients
    for fit in (bare, form.fit()):
        estimates = form.estimates(fit)
        assert list(estimates.difficulty.index) == list(result.params.index)
        close(estimates.difficulty, result.params)
        assert list(estimates.thresholds.index) == list(result.thresholds.index)
        close(estimates.thresholds, result.thresholds["threshold"])
        kinds = estimates.labels.get_level_values("kind")
        close(estimates.cov[np.ix_(*[kinds == "difficulty"] * 2)], result.cov)
        if result.steps is not None:
            close(estimates.values[kinds == "threshold"], result.threshold_estimates.values)
            close(
                estimates.cov[np.ix_(*[kinds == "threshold"] * 2)], result.threshold_estimates.cov
            )
        if model == 1:
            persons = result.persons.query("status == 'estimated'")
            assert list(estimates.ability.index) == list(persons.index)
            close(estimates.ability, persons["ability"])
            close(estimates.bse["ability"], persons["se"])


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("name", ORDERED)
def test_a_bare_glm_gives_the_estimates_of_ordered_categories(model, name):
    data, options = case(name)
    assert_form_matches(data, model, **options)


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("options", [{}, {"anchors": {"I2": -1, "I5": 1.5}}])
def test_right_wrong_data_have_a_poisson_form(model, options):
    wide = simulated(40, 5, missing=0.1).assign(easy=1)
    assert gr.glm_form(wide, model, family="poisson").family_name == "poisson"
    assert_form_matches(wide, model, "poisson", **options)


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("missing", [0, 0.25])
@pytest.mark.parametrize(
    "options",
    [{}, {"restriction": "I2"}, {"restriction": range(7)}, {"anchors": {"I2": -1, "I5": 1.5}}],
)
def test_a_bare_glm_gives_the_estimates(model, missing, options):
    assert_form_matches(simulated(50, 6, missing=missing).assign(easy=1), model, **options)


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("difficulty", ["btype + mode", "item + item:gender"])
def test_forms_take_formulas(model, difficulty):
    data = gr.datasets.load("verbal_aggression")
    assert_form_matches(data.select(range(1, 150), data.items[::4]), model, difficulty=difficulty)


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize(
    "labels",
    [
        ["Nan", "nan", "None", "NA", "C", "a b"],
        ["I10", "I2", "I1", "it's", "größe", "[x]"],
        [3, "3", 1.5, (1, 2), "=1", "item"],
        [9, 7, 5, 3, 1, 0],
    ],
)
def test_no_label_changes_the_answer(model, labels):
    wide = simulated(40, 6).set_axis(pd.Index(labels, tupleize_cols=False), axis=1)
    assert_form_matches(wide.set_axis(["Nan", *[f"p{i}" for i in range(39, 0, -1)]]), model)


@pytest.mark.parametrize("dtype", ["object", "category", "bool", "boolean", "Int8"])
def test_no_dtype_reverses_the_signs_and_no_covariate_gets_in_the_way(dtype):
    wide = simulated(40, 5)
    unused = pd.CategoricalIndex(wide.columns, ["unused", *wide.columns])
    covariates = pd.DataFrame({"C": 1, "score": np.nan}, wide.index)
    form = gr.glm_form(gr.Responses(wide.astype(dtype).set_axis(unused, axis=1), covariates), 2)
    close(form.estimates(bare_fit(form)).difficulty, gr.Rasch(wide).fit("jmle").params)


@pytest.mark.parametrize("name", reference("conditional")["jmle"])
def test_model_3_matches_gnm_on_every_data_set(name):
    form, expected = gr.glm_form(matrix(name), 3), reference("conditional")["jmle"][name]
    estimates = form.estimates(form.fit())
    close(estimates.difficulty, expected["difficulty"], GNM)
    close(estimates.cov_params().loc["difficulty", "difficulty"], expected["cov"], GNM)


def test_formulas_are_fit_for_a_slide():
    complete, incomplete = matrix("lsat6"), matrix("lsat6_holes")
    assert gr.glm_form(complete, 1).formula == "response ~ 0 + C(person) + C(item, Sum)"
    assert gr.glm_form(complete, 2).formula == "response ~ 0 + C(score) + C(item, Sum)"
    assert gr.glm_form(incomplete, 3).formula == "correct + incorrect ~ 0 + C(group) + C(item, Sum)"


def test_each_fit_gets_its_own_family():
    form = gr.glm_form(matrix("raschdat1"), 3)
    first = bare_fit(form)
    assert form.family is not form.family
    close([first.llf, bare_fit(gr.glm_form(matrix("raschdat1"), 2)).llf], [-778.4, -1610.4], 0.05)


def test_a_fit_of_something_else_is_refused():
    wide = simulated(50, 5)
    form, binomial = gr.glm_form(wide, 2, anchors={"I1": 1, "I2": 0}), sm.families.Binomial
    probit = binomial(sm.families.links.Probit())
    others = {
        "family": smf.glm(form.formula, form.frame, offset=form.offset).fit(),
        "link": smf.glm(form.formula, form.frame, family=probit, offset=form.offset).fit(),
        "offset": smf.glm(form.formula, form.frame, family=binomial()).fit(),
        "design matrix": gr.glm_form(wide, 1).fit(),
        "stopped short": bare_fit(form, maxiter=1),
    }
    for what, fit in others.items():
        with pytest.raises(gr.RaschError, match=what):
            form.estimates(fit)


def test_the_conditional_frame_holds_every_pattern_and_has_a_limit():
    form = gr.glm_form(frame("100", "100", "010", "011"), "conditional")
    assert dict(zip(form.frame["pattern"], form.frame["count"], strict=True)) == {
        "100": 2, "010": 1, "001": 0, "110": 0, "101": 0, "011": 1,
    }  # fmt: skip
    with pytest.raises(gr.RaschError, match=r"response patterns.*cmle"):
        gr.glm_form(matrix("raschdat1"), "conditional")


def test_a_table_gives_model_3_and_refuses_the_others():
    wide = simulated(missing=0.2).assign(easy=1)
    table = gr.ScoreTable.of(wide)
    assert_form_matches(table, 3)
    pd.testing.assert_frame_equal(gr.to_grouped(table), gr.to_grouped(wide))
    with pytest.raises(gr.RaschError, match="each person's row"):
        gr.glm_form(table, 1)


def test_frames_keep_everyone_and_agree_with_pandas():
    verbal = gr.datasets.load("verbal_aggression")
    wide = matrix("verbal_aggression_holes")
    data = gr.Responses(wide, verbal.person_covariates.rename(columns={"anger": "score"}))
    long = gr.to_long(data)
    assert list(long) == [
        "person",
        "item",
        "score",
        "group",
        "response",
        "gender",
        "score_covariate",
    ]
    close(long.pivot(index="person", columns="item", values="response"), wide)
    close(long.groupby("person", observed=True)["score"].first(), wide.sum(axis=1))
    keys = ["gender", "score", "item"]
    expected = long.groupby(keys, observed=True)["response"].agg(["size", "sum"])
    close(
        gr.to_grouped(data, by="gender").groupby(keys, observed=True)[["n", "correct"]].sum(),
        expected,
    )
    sets = wide.notna().assign(score=wide.sum(axis=1))
    assert long["group"].nunique() == len(sets.drop_duplicates())


@pytest.mark.parametrize("model", FORMS)
def test_anchors_far_from_the_data_still_converge(model):
    wide, anchors = simulated(30, 4), {"I1": 9, "I4": -3}
    form = gr.glm_form(wide, model, anchors=anchors)
    expected = gr.Rasch(wide, anchors=anchors).fit(FORMS[model]).params
    close(form.estimates(form.fit()).difficulty, expected)
