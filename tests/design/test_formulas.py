import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import glmrasch as gr
from glmrasch.errors import ExistenceError
from tests.support import METHODS, close, melted, reference, simulated

VERBAL = gr.datasets.load("verbal_aggression")
PERSONS, ITEMS = VERBAL.person_covariates, VERBAL.item_covariates


def verbal(wide=None, persons=PERSONS, items=ITEMS):
    return gr.Responses(VERBAL.to_frame() if wide is None else wide, persons, items)


def test_lltm_matches_erm():
    result = gr.Rasch(VERBAL, difficulty="btype + situ + mode").fit("cmle")
    expected = reference("conditional")["lltm"]
    close(result.params, expected["coefficients"], 1e-4)
    close(result.bse, expected["se"], 1e-4)
    close(result.llf, expected["llf"], 1e-4)
    close(result.items["difficulty"].sum(), 0)


def test_lltm_with_a_latent_regression_matches_glmer():
    model = gr.Rasch(VERBAL, difficulty="btype + situ + mode", ability="gender + I((anger - 20)/5)")
    result, expected = model.fit("mmle"), reference("regression")
    slopes, sd = result.population.iloc[1:3], result.population.loc["sd", "estimate"]
    close([*-result.params, *slopes["estimate"]], expected["estimate"][1:], 1e-4)
    close([*result.bse, *slopes["se"]], expected["se"][1:], 1e-4)
    close([sd, result.llf], [expected["sd"], expected["llf"]], 1e-4)


@pytest.mark.parametrize("method", ["jmle", "cmle", "pmle"])
def test_item_by_group_terms_equal_separate_fits(method):
    result = gr.Rasch(VERBAL, difficulty="item + item:gender").fit(method)
    women, men = (gr.Rasch(VERBAL.select(PERSONS["gender"] == g)).fit(method) for g in "FM")
    close(result.params, [*women.params, *(men.params - women.params)])
    close(result.bse, [*women.bse, *np.hypot(women.bse, men.bse)])
    close(result.virtual_items.xs("M", level="gender")["se"], men.bse)
    close(result.items["difficulty"], (women.params + men.params) / 2)
    close(result.persons.loc[men.persons.index, "ability"], men.persons["ability"])


@pytest.mark.parametrize("method", METHODS)
def test_dif_by_an_item_covariate_needs_no_hand_made_column(method):
    result = gr.Rasch(VERBAL, difficulty="item + gender:mode").fit(method)
    by_hand = "item + I(1 * ((gender == 'M') & (mode == 'want')))"
    ability = "gender" if method == "mmle" else None
    expected = gr.Rasch(VERBAL, difficulty=by_hand, ability=ability).fit(method)
    close(result.llf, expected.llf)
    close(result.params.iloc[-2:], np.array([-0.5, 0.5]) * expected.params.iloc[-1])


def test_under_mmle_a_difference_in_ability_is_not_taken_for_dif():
    group = np.repeat([0, 1], 2000)
    wide = simulated(np.random.default_rng(0).normal(2 * group), 6, seed=1)
    result = gr.Rasch(
        gr.Responses(wide, pd.DataFrame({"g": group == 1})), difficulty="item + item:g"
    )
    result = result.fit("mmle")
    close(result.population["estimate"], [0, 2, 1], 0.12)
    close(result.params.iloc[6:].sum(), 0)
    assert result.wald_test(np.eye(12)[6:]).pvalue > 0.01


@pytest.mark.parametrize("method", METHODS)
def test_an_item_extreme_in_one_group_is_set_aside_there_alone(method):
    wide = VERBAL.to_frame()
    wide.loc[PERSONS["gender"] == "M", "S1WantCurse"] = 1
    result = gr.Rasch(verbal(wide), difficulty="item + item:gender").fit(method)
    table = result.virtual_items["difficulty"].unstack()
    assert np.isfinite(table.loc["S1WantCurse", "F"]) and table.loc["S1WantCurse", "M"] == -np.inf
    close(table.drop("S1WantCurse").sum(), 0)
    assert len(result.params) == 47 and result.items["status"].iloc[0] == "partly extreme"


@pytest.mark.parametrize("method", METHODS)
def test_an_extreme_item_stays_when_a_formula_or_an_anchor_determines_it(method):
    data = verbal(VERBAL.to_frame().assign(S1WantCurse=1))
    items = gr.Rasch(data, difficulty="btype + situ").fit(method).items["difficulty"]
    assert items["S1WantCurse"] == items["S2WantCurse"] > -5
    anchors = {"S1WantCurse": -3.0, "S2WantCurse": -2.0}
    assert gr.Rasch(data, anchors=anchors).fit(method).params["S1WantCurse"] == -3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("formula", ["btype + situ", "item + item:gender"])
def test_anchors_and_restrictions_work_with_formulas(method, formula):
    free = gr.Rasch(VERBAL, difficulty=formula).fit(method)
    difficulty = free.items["difficulty"]
    anchored = gr.Rasch(VERBAL, anchors=difficulty.iloc[[0, 4]] + 2, difficulty=formula).fit(method)
    close(anchored.items["difficulty"], difficulty + 2)
    restricted = gr.Rasch(VERBAL, restriction="S1WantCurse", difficulty=formula).fit(method)
    close(restricted.virtual_items.loc["S1WantCurse", "difficulty"], 0)
    close([anchored.llf, restricted.llf], free.llf, 1e-7)


def rated(nested=False):
    rng = np.random.default_rng(3)
    long = pd.MultiIndex.from_product([range(40), list("abcd"), list("xyz")]).to_frame(False)
    long.columns = ["person", "item", "rater"]
    long["minutes"] = rng.uniform(0, 2, len(long))
    logit = rng.normal(size=40)[long["person"]] - 0.5 * (long["rater"] == "z") - long["minutes"] + 1
    long["response"] = logit + rng.logistic(size=len(long)) > 0
    if nested:
        long = long[long["rater"] == np.array(list("xyz"))[long["person"] % 3]]
    return long


def test_raters_and_a_continuous_response_covariate_match_a_dummy_variable_glm():
    long = rated()
    data = gr.Responses.from_long(long, facets=["rater"])
    result = gr.Rasch(data, difficulty="item + rater + minutes").fit("jmle")
    kept = long[long["person"].isin(result.persons.query("status == 'estimated'").index)]
    formula = "response ~ C(person) + item + rater + minutes"
    glm = smf.glm(formula, kept.astype({"response": int}), family=sm.families.Binomial()).fit(
        tol=1e-13
    )
    close(result.params.iloc[-3:], -glm.params.iloc[-3:])
    close(result.bse.iloc[-3:], glm.bse.iloc[-3:])
    close(result.predict().loc[kept["person"].unique()].to_numpy().ravel(), glm.fittedvalues)
    assert gr.Rasch(data).fit("jmle").params.size == 4


@pytest.mark.filterwarnings("ignore:Dropped")
def test_a_continuous_response_covariate_under_cmle_matches_conditional_logit():
    long = rated()
    result = gr.Rasch(gr.Responses.from_long(long, facets="rater"), difficulty="rater + minutes")
    result = result.fit("cmle")
    design = -pd.get_dummies(long[["rater", "minutes"]], drop_first=True, dtype=float).iloc[
        :, [1, 2, 0]
    ]
    model = sm.ConditionalLogit(long["response"].astype(int), design, groups=long["person"])
    close(model.score(result.params.to_numpy()), 0)
    close(result.cov_params(), np.linalg.inv(-model.hessian(result.params.to_numpy())), 1e-6)


def test_raters_nested_in_persons_need_equivalent_groups():
    model = gr.Rasch(gr.Responses.from_long(rated(True), facets="rater"), difficulty="item + rater")
    for method in METHODS:
        with pytest.raises(ExistenceError, match=r"term 'rater'.*equivalent_groups"):
            model.fit(method)
    assert np.isfinite(model.fit("mmle", equivalent_groups=True).bse).all()


@pytest.mark.parametrize(
    ("options", "method", "message"),
    [
        ({"difficulty": "item + gender"}, "jmle", "absorbs the term 'gender'.*MMLE"),
        ({"difficulty": "item * anger"}, "cmle", "absorbs the term 'anger'.*MMLE"),
        ({"ability": "gender"}, "pmle", "absorbs the ability formula 'gender'.*MMLE"),
        ({"difficulty": "item + gender", "ability": "gender"}, "mmle", "term 'gender' is in"),
        ({"difficulty": "item + btype"}, "cmle", "identify the term 'btype'"),
        ({"ability": "anger + I(2 * anger)"}, "mmle", r"identify the term 'I\(2 \* anger\)'"),
        ({"difficulty": "colour"}, "jmle", "colour.*'btype'"),
        ({"ability": "btype"}, "mmle", "btype.*'gender'"),
        ({"difficulty": "y ~ btype"}, "jmle", "right-hand side"),
        ({"difficulty": "btype +"}, "jmle", "Cannot use the formula"),
        ({"ability": "np.log(anger - 20)"}, "mmle", "not finite"),
        (
            {"difficulty": "btype", "anchors": {"S1DoCurse": 0, "S2DoCurse": 1}},
            "jmle",
            "cannot meet",
        ),
    ],
)
def test_refusals_name_the_term(options, method, message):
    with pytest.raises(gr.RaschError, match=message):
        gr.Rasch(VERBAL, **options).fit(method)


def test_a_person_term_in_the_difficulties_is_the_regression_with_its_sign_reversed():
    as_difficulty = gr.Rasch(VERBAL, difficulty="item + gender").fit("mmle")
    as_ability = gr.Rasch(VERBAL, ability="gender").fit("mmle")
    close(
        as_difficulty.params["gender[T.M]"], -as_ability.population.loc["gender[T.M]", "estimate"]
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_level_that_everyone_passed_is_refused(method):
    wide = VERBAL.to_frame()
    wide.loc[:, ITEMS["btype"] == "scold"] = 1
    with pytest.raises(ExistenceError, match="term 'btype'"):
        gr.Rasch(verbal(wide), difficulty="btype + situ").fit(method)


def test_a_diverging_regression_is_refused():
    wide = VERBAL.to_frame()
    wide.loc[PERSONS["gender"] == "M"] = 1
    with pytest.raises(ExistenceError, match="ability term 'gender'"):
        gr.Rasch(verbal(wide), ability="gender + anger").fit("mmle")


def test_a_missing_covariate_drops_nobody():
    persons = PERSONS.assign(anger=PERSONS["anger"].astype("Int64").mask(PERSONS.index == 7))
    with pytest.raises(gr.RaschError, match="'anger' is missing for person 7"):
        gr.Rasch(verbal(persons=persons), ability="anger").fit("mmle")


@pytest.mark.parametrize("name", ["kind of act", "l'acte", 'the "act"', "größe", "C", "1/0"])
def test_awkward_names_and_labels_are_only_data(name):
    levels = ITEMS["btype"].map({"curse": "1/0", "scold": "Nan", "shout": "raise SystemExit"})
    unused = pd.Categorical(levels, ["", "1/0", "Nan", "raise SystemExit"])
    items = pd.DataFrame({name: unused, "self": (ITEMS["situ"] == "self").astype("boolean")})
    expected = gr.Rasch(VERBAL, difficulty="btype + situ").fit("jmle").params
    for formula in (f"`{name}` + self", f"Q({name!r}) + self"):
        result = pickle.loads(
            pickle.dumps(gr.Rasch(verbal(items=items), difficulty=formula).fit("jmle"))
        )
        close(result.params, expected)
        assert "Nan" in result.summary()


def test_displacement_shows_a_drifted_anchor_and_earlier_results_anchor():
    wide = simulated(500, 8)
    free = gr.Rasch(wide).fit("cmle")
    anchors = free.params.iloc[:4] + np.array([0.8, 0, 0, 0])
    close(
        gr.Rasch(wide, anchors=anchors).fit("cmle").items["displacement"].iloc[:4],
        [-0.6, 0.2, 0.2, 0.2],
    )
    later = gr.Rasch(gr.Responses.from_long(melted(wide.iloc[:, 2:])), anchors=free).fit("mmle")
    close(later.params, free.params.iloc[2:])
    assert "'I1', 'I2'" in later.notes[0]


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(anger > anger.median())", PERSONS["anger"] > 19),
        ("center(anger)", PERSONS["anger"] - PERSONS["anger"].mean()),
    ],
)
def test_statistics_in_a_formula_are_over_the_persons(term, column):
    data = verbal(persons=PERSONS.assign(made=column))
    found, expected = (
        gr.Rasch(data, difficulty=f"item + item:{t}").fit("cmle") for t in (term, "made")
    )
    close(found.params, expected.params)


def test_numbered_raters_are_levels_and_their_severity_stays_out_of_the_items():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"item": list("aabbccc"), "rater": [1, 2, 2, 3, 1, 2, 3]})
    long = pd.DataFrame({"person": range(3000)}).merge(cells, how="cross")
    logit = rng.normal(size=3000)[long["person"]] - long["rater"].map({1: -1, 2: 1, 3: 0})
    long["response"] = logit + rng.logistic(size=len(long)) > 0
    data = gr.Responses.from_long(long, facets="rater")
    result = gr.Rasch(data, difficulty="item + rater").fit("cmle")
    assert (np.abs(result.params.iloc[3:] - [2, 1]) < 3 * result.bse.iloc[3:]).all()
    close(result.items["difficulty"], result.params.iloc[:3] - result.params.iloc[:3].mean())
    assert "no term for 'rater'" in gr.Rasch(data).fit("jmle").summary()


@pytest.mark.parametrize("difficulty", [None, "C(item)"])
def test_anchors_do_not_make_unlinked_groups_equivalent(difficulty):
    wide = simulated(np.random.default_rng(0).normal(np.repeat([-1, 1], 1000)), np.zeros(6), seed=1)
    wide.iloc[:1000, 3:] = wide.iloc[1000:, :3] = np.nan
    model = gr.Rasch(wide, anchors={"I1": 0, "I4": 0}, difficulty=difficulty)
    apart = gr.Rasch(wide.iloc[:1000, :3], restriction="I1").fit("cmle")
    close(model.fit("cmle").params.iloc[:3], apart.params)
    with pytest.raises(ExistenceError, match="equivalent_groups"):
        model.fit("mmle")


def test_displacement_from_a_table_with_an_unanswered_anchor():
    wide, anchors = simulated().assign(unseen=np.nan), {"I1": 0, "I2": 0, "unseen": 1}
    found, expected = (
        gr.Rasch(d, anchors=anchors).fit("jmle") for d in (gr.ScoreTable.of(wide), wide)
    )
    pd.testing.assert_frame_equal(found.items, expected.items)


@pytest.mark.parametrize("term", ["w:g", "I(w * (g == 'b'))"])
def test_under_mmle_no_covariate_of_the_items_lets_a_gap_in_ability_pass_for_dif(term):
    group = np.repeat(["a", "b"], 2000)
    wide = simulated(np.random.default_rng(0).normal(1.0 * (group == "b")), 10, seed=1)
    items = pd.DataFrame({"w": np.arange(11.0, 21)}, wide.columns)
    model = gr.Rasch(
        gr.Responses(wide, pd.DataFrame({"g": group}), items), difficulty=f"item + {term}"
    )
    marginal, conditional = model.fit("mmle"), model.fit("cmle")
    close(marginal.params.iloc[-1], conditional.params.iloc[-1], 0.003)
    assert "'g' was added to the ability formula" in marginal.summary()


def test_the_unit_of_a_covariate_changes_nothing():
    """Its fourth power is beyond the range of floats."""
    scaled = VERBAL.with_covariates(PERSONS.assign(big=1e100 * PERSONS["anger"]), ITEMS)
    found = gr.Rasch(scaled, ability="big + I(big**2)").fit()
    close(found.llf, gr.Rasch(VERBAL, ability="anger + I(anger**2)").fit().llf)
