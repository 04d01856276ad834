"""Covariates in the frames, factors in the formulas, and frames without the extremes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import glmrasch as gr
from tests.glm.cases import case
from tests.glm.test_forms import assert_form_matches
from tests.support import close, melted, simulated

VERBAL = gr.datasets.load("verbal_aggression")
SOME = VERBAL.select(range(1, 120), VERBAL.items[[0, 1, 5, 9, 12, 14, 19, 22]])


def timed():
    """With an extreme item, and covariates of the persons, the items and the answers."""
    long = melted(simulated(40, 4, missing=0.1).assign(A=1)).dropna()
    number = long["item"].str[-1].replace("A", "0").astype(int)
    long = long.assign(age=long["person"] + 20, odd=number % 2, time=long["person"] * 10 + number)
    long["late"] = long["person"] % 2 * (number > 2)
    return gr.Responses.from_long(long), long


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("model", [1, 2])
def test_a_row_of_one_answer_has_all_its_covariates(model, family):
    data, long = timed()
    frame = gr.glm_form(data, model, family=family).frame
    keys = pd.MultiIndex.from_arrays([frame["person"].astype(int), frame["item"].astype(str)])
    names = ["age", "odd", "time", "late"]
    close(frame[names], long.set_index(["person", "item"]).loc[keys, names])


def test_a_pooled_row_has_the_covariates_that_its_answers_share():
    assert list(gr.glm_form(SOME, 3).frame)[6:] == list(SOME.item_covariates)
    options = {"difficulty": "item + item:gender"}
    frames = {m: gr.glm_form(SOME, m, **options).frame for m in (2, 3, "pairwise", "conditional")}
    assert all("gender" in frame for frame in frames.values())
    assert [m for m, frame in frames.items() if "anger" in frame] == [2]

    def total(model, column, *keys):
        return frames[model].groupby([*keys, "gender"], observed=True)[column].sum()

    close(total(3, "correct", "btype"), total(2, "response", "btype"))
    close(8 * total("conditional", "count"), total(3, "n"))
    pair = frames["pairwise"].query("first == 'S1WantCurse' and second == 'S1WantScold'")
    wide = SOME.to_frame()
    expected = (wide.iloc[:, 0] > wide.iloc[:, 1]).groupby(SOME.person_covariates["gender"]).sum()
    close(pair.set_index("gender")["first_only"].sort_index(), expected)
    grouped = gr.glm_form(timed()[0], 3, difficulty="item + late").frame
    assert "time" not in grouped and grouped.query("late == 1")["item"].isin(["I3", "I4"]).all()


def test_fit_passes_the_covariance_on():
    form = gr.glm_form(SOME, 2)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": form.frame["anger"]}, "use_t": True}
    bare = smf.glm(form.formula, form.frame, family=form.family).fit(tol=1e-12, **options)
    close(form.fit(**options).conf_int(), bare.conf_int(), 1e-7)
    assert form.estimates(form.fit(**options)).df_t == form.frame["anger"].nunique() - 1
    for cov_type in ("cluster", "robust"):
        with pytest.raises(gr.RaschError, match="cannot use cov_type"):
            form.fit(cov_type)


@pytest.mark.parametrize(
    ("difficulty", "terms"),
    [
        ("btype + situ", "C(score) + C(btype) + C(situ)"),
        ("C(btype, Sum) + mode", "C(score) + C(btype) + C(mode)"),
        ("situ * mode", "C(score) + C(situ) + C(mode) + C(situ_by_mode)"),
        ("item + item:gender", "C(group) + C(item, Sum) + C(item_by_gender)"),
        ("item + mode:gender", "C(group) + C(item, Sum) + C(mode_by_gender)"),
        ("I(item == 'S1WantScold') + btype:I(anger > 20)", None),
        ("btype + mode:anger", None),
        ("btype:mode", None),
    ],
)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_difficulty_formula_reads_in_factors(difficulty, terms, family):
    data = SOME.with_covariates(
        SOME.person_covariates.assign(anger=lambda p: p["anger"] // 20 * 21)
    )
    if terms:
        assert gr.glm_form(data, difficulty=difficulty).formula.endswith(f"~ 0 + {terms}")
    assert_form_matches(data, 3, family, difficulty=difficulty)


def test_the_coefficients_of_factors_are_easiness():
    params = gr.glm_form(SOME, difficulty="btype + situ").fit().params
    close(params[-3:], -gr.Rasch(SOME, difficulty="btype + situ").fit("jmle").params)


@pytest.mark.parametrize("name", ["C", "score", "class", "my kind", "größe", "d_x", 7])
def test_no_covariates_name_or_labels_change_the_answer(name):
    kinds = pd.DataFrame({name: ["Nan", "nan", "b", "b", "c"]}, [*simulated(40, 4), "easy"])
    data = gr.Responses(simulated(40, 4).assign(easy=1), item_covariates=kinds)
    assert_form_matches(data, 2, difficulty=f"`{name}`")
    assert "d_" not in gr.glm_form(data, difficulty=f"`{name}`").formula.replace("f_d_x", "")


def test_frames_without_extremes_fit_cleanly():
    wide = simulated(60, 5).assign(easy=1)
    group = np.where(wide.sum(axis=1) == 6, "top", np.where(wide.index % 2, "a", "b"))
    data = gr.Responses(wide, pd.DataFrame({"kind": pd.Categorical(group)}, wide.index))
    long, expected = gr.to_long(data, drop_extremes=True), gr.Rasch(data).fit("jmle").params
    assert "top" in group and list(long["kind"].cat.categories) == ["a", "b"]
    close(smf.logit("response ~ 0 + person + C(item, Sum)", long).fit().params[-4:], -expected[:4])
    for source, by in [(data, "kind"), (gr.ScoreTable.of(data), ())]:
        grouped = gr.to_grouped(source, by, drop_extremes=True)
        formula = "correct + incorrect ~ 0 + group + C(item, Sum)"
        fit = smf.glm(formula, grouped, family=sm.families.Binomial()).fit()
        close(fit.params[-4:], -expected[:4])


@pytest.mark.parametrize("name", ["unused", "two in use", "one category"])
def test_dropping_extremes_renumbers_no_category(name):
    data, _ = case(name)
    long, grouped = (make(data, drop_extremes=True) for make in (gr.to_long, gr.to_grouped))
    given = long.pivot(index="person", columns="item", values="response")
    close(given, data.to_frame().loc[given.index, given.columns])
    assert len(given) == gr.Rasch(data).fit("jmle").n_persons
    counts = grouped.groupby(["item", "category"], observed=True)["count"].sum()
    assert dict(counts) == dict(long.groupby(["item", "response"], observed=True).size())
