import pickle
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
        model = smf.glm(
            form.formula,
            form.frame,
            family=form.family,
            offset=form.offset,
            var_weights=form.weights,
        )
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
        close(
            estimates.cov_params().to_numpy()[np.ix_(*[kinds == "difficulty"] * 2)],
            result.cov_params().to_numpy(),
        )
        if result.steps is not None:
            close(
                estimates.params.to_numpy()[kinds == "threshold"],
                result.threshold_estimates.params.to_numpy(),
            )
            close(
                estimates.cov_params().to_numpy()[np.ix_(*[kinds == "threshold"] * 2)],
                result.threshold_estimates.cov_params().to_numpy(),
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


@pytest.mark.parametrize("model", FORMS)
@pytest.mark.parametrize("name", ["anchored thresholds", "anchored scale"])
def test_far_anchors_of_thresholds_still_converge(model, name):
    data, options = case(name)
    options = {**options, "anchors": {"I1": [4, 5, 6], "I4": -3}}
    form = gr.glm_form(data, model, **options)
    expected = gr.Rasch(data, **options).fit(FORMS[model]).thresholds["threshold"]
    close(form.estimates(form.fit()).thresholds, expected)


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("partial credit", "category:(C(score) + C(item, Sum)) + C(middle)"),
        ("rating scale", "category:(C(score) + C(item, Sum)) + C(middle)"),
        ("unused", "category:(C(score) + C(item, Sum)) + C(middle)"),
        ("missing", "category:(C(group) + C(item, Sum)) + C(middle)"),
        ("two in use", "category:(C(score) + C(item, Sum))"),
        ("anchored thresholds", "category:(C(score) + C(free_item)) + C(middle)"),
        ("anchored scale", "category:(C(score) + C(free_item))"),
        ("one threshold", "category:(C(score) + C(free_item)) + s_I2_1 + s_I2_2 + C(middle)"),
        ("formula", "category:(C(score) + C(kind)) + d_year + C(middle)"),
        ("DIF", "category:(C(group) + C(item, Sum) + C(item_by_sex)) + C(middle)"),
        ("raters", "category:(C(group) + C(item, Sum) + C(rater)) + C(middle)"),
    ],
)
def test_poisson_formulas_use_factors_where_they_exist(name, terms):
    data, options = case(name)
    assert gr.glm_form(data, **options).formula == f"count ~ 0 + C(cell) + {terms}"


def test_the_coefficients_are_what_the_manual_says():
    data, options = case("rating scale")
    result, params = (
        gr.Rasch(data, **options).fit("jmle"),
        gr.glm_form(data, **options).fit().params,
    )
    close(params.filter(like="C(item, Sum)"), -result.params[:-1])
    close(params.filter(like="C(middle)"), -result.steps["estimate"].cumsum()[:-1])
    result = gr.Rasch(data, **options).fit("cmle")
    params = gr.glm_form(data, "conditional", **options).fit().params
    close(params.filter(regex="^[ds]_"), [*result.params[:-1], *result.steps["estimate"][:-1]])


def test_a_frame_renumbers_no_category():
    data, _ = case("unused")
    used = {"I1": {0, 2, 3}, "I2": {1, 2, 3}, "I3": {0, 1, 2}, "I4": {0, 1, 2, 3}}
    rows = gr.glm_form(data, 1).frame
    assert {
        item: set(part["category"]) for item, part in rows.groupby("item", observed=True)
    } == used
    given = rows.query("count == 1").pivot(index="person", columns="item", values="category")
    close(given, data.to_frame().loc[given.index])
    counts = gr.glm_form(data, "conditional").frame.set_index("pattern")["count"]
    assert dict(counts[counts > 0]) == dict(given.astype(str).agg("".join, axis=1).value_counts())
    pairs = gr.glm_form(data, "pairwise").frame
    for row in pairs.itertuples(index=False):
        both = (given[row.first] == row.first_category) & (given[row.second] == row.second_category)
        assert both.sum() == row.count


@pytest.mark.parametrize("model", FORMS)
def test_no_label_changes_the_thresholds(model):
    labels = pd.Index(["Nan", 3, "3", (1, 2)], tupleize_cols=False)
    wide = case("partial credit")[0].to_frame().set_axis(labels, axis=1)
    assert_form_matches(gr.Responses(wide, categories="scores"), model)


@pytest.mark.parametrize("name", ["missing", "unused", "mixed lengths", "one category"])
def test_a_table_of_ordered_categories_gives_model_3(name):
    data, options = case(name)
    table = gr.ScoreTable.of(data)
    assert_form_matches(table, 3, **options)
    pd.testing.assert_frame_equal(gr.to_grouped(table), gr.to_grouped(data).iloc[:, :6])


@pytest.mark.parametrize("name", ["missing", "unused", "mixed lengths"])
def test_frames_of_ordered_categories_agree_with_pandas(name):
    data, _ = case(name)
    long, grouped = gr.to_long(data), gr.to_grouped(data, by="sex")
    close(long.pivot(index="person", columns="item", values="response"), data.to_frame())
    assert list(grouped) == [
        "score",
        "group",
        "item",
        "n",
        "category",
        "count",
        "sex",
        "kind",
        "year",
    ]
    keys = ["sex", "score", "item", "kind"]
    found = grouped.groupby([*keys, "category"], observed=True)["count"].sum()
    assert dict(found[found > 0]) == dict(long.groupby([*keys, "response"], observed=True).size())
    cells = grouped.groupby(["group", "item"], observed=True)
    close(cells["count"].transform("sum"), grouped["n"])
    close(cells["count"].transform("size"), data.categories.map(len)[grouped["item"]])


@pytest.mark.parametrize("model", FORMS)
def test_estimates_know_their_scale(model):
    data, _ = case("partial credit")
    form = gr.glm_form(data, model)
    estimates = pickle.loads(pickle.dumps(form.estimates(form.fit())))
    for anchors in (estimates.difficulty, estimates.thresholds, estimates.params["difficulty"]):
        assert gr.Rasch(data, anchors=anchors.iloc[:3]).fit().method == FORMS[model]


def test_a_family_that_cannot_be_is_refused():
    wide = simulated(30, 4)
    for attempt, message in [
        (lambda: gr.glm_form(case("unused")[0], family="binomial"), "for right/wrong items"),
        (lambda: gr.reconcile(case("unused")[0], family="binomial"), "for right/wrong items"),
        (lambda: gr.glm_form(wide, "conditional", family="binomial"), "it is Poisson"),
        (lambda: gr.glm_form(wide, family=sm.families.Poisson()), "'binomial' or 'poisson'"),
    ]:
        with pytest.raises(gr.RaschError, match=message):
            attempt()


@pytest.mark.parametrize("attempt", [gr.glm_form, gr.reconcile])
def test_anchored_items_and_extreme_persons_leave_nothing_to_fit(attempt):
    with pytest.raises(gr.RaschError, match="nothing to fit"):
        attempt(frame("11", "00"), anchors={"a": 0, "b": 1})
