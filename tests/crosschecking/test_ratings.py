"""Ordered categories, and other options, on the real exports of r_output/export.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from tests.support import METHODS, close

FOLDER = Path(__file__).with_name("r_output")
SUMS, STEPS = "cumulative sums of thresholds", "steps from the item's difficulty"
FROM_FIRST = "cumulative sums of steps from the first threshold"


@pytest.fixture(scope="module")
def scores():
    path = Path(__file__).parents[2] / "data" / "verbal_aggression_ratings.csv"
    return pd.read_csv(path, index_col="person").iloc[:120, :6]


@pytest.fixture(scope="module")
def ratings(scores):
    return gr.Responses(scores, categories=[0, 1, 2])


@pytest.mark.parametrize(
    ("names", "method", "sign", "parameterisation"),
    [
        ("erm_pcm_coef", "cmle", -1, SUMS),
        ("erm_rsm_eta", "cmle", 1, FROM_FIRST),
        ("erm_rsm_thresholds", "cmle", 1, "thresholds"),
        ("psychotools_pcm_coef", "cmle", 1, SUMS),
        ("psychotools_rsm_coef", "cmle", 1, FROM_FIRST),
        ("tam_pcm_xsi", "mmle", 1, "thresholds"),
        ("tam_pcm_thurstonian", "mmle", 1, "Thurstonian thresholds"),
        ("tam_rsm_xsi", "mmle", 1, STEPS),
        ("mirt_pcm", "mmle", -1, SUMS),
        ("mirt_rsm", "mmle", 1, "thresholds"),
        ("raschpy_pcm", "pmle", 1, "thresholds"),
        ("raschpy_rsm raschpy_rsm_steps", "pmle", 1, STEPS),
    ],
)
def test_each_parameterisation(ratings, names, method, sign, parameterisation):
    check = gr.crosscheck(ratings, [FOLDER / f"{name}.csv" for name in names.split()])
    assert (check.agrees, check.method, check.slope) == (True, method, sign)
    # mirt stops too early for its grid to be told from TAM's.
    grids = ["MMLE on a grid of 61 nodes over ±6"] * names.startswith("mirt")
    assert [rival.partition(",")[0] for rival in check.rivals] == grids
    assert check.conventions["parameterisation"] == parameterisation
    assert check.conventions["model"] == ("rating scale" if "rsm" in names else "partial credit")
    close(check.items["gap"].dropna(), 0, 1e-3)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("tam_jml_adj", "moved in by 0.5 and kept in the fit, and the abilities centred"),
        ("tam_jml_items", "moved in by 0.3 and kept in the fit, and the items centred"),
        ("mirt_whole", "easinesses"),
        ("glmer_contrasts", "origin at item 'S1WantCurse'"),
    ],
)
def test_other_options_on_right_and_wrong(scores, name, phrase):
    check = gr.crosscheck(scores > 0, FOLDER / f"{name}.csv")
    assert check.agrees
    assert phrase in check.explanation


def test_glmer_has_its_intercept_and_its_modes_checked(scores):
    fixed = pd.read_csv(FOLDER / "glmer_contrasts.csv", index_col=0)
    check = gr.crosscheck(scores > 0, fixed, persons=FOLDER / "glmer_ranef.csv")
    assert (check.agrees, check.conventions["persons"]) == (True, "posterior modes (MAP)")
    fixed.loc["(Intercept)", "Estimate"] += 0.3
    assert not gr.crosscheck(scores > 0, fixed)


def test_the_diagonal_errors_of_thresholds(ratings):
    check = gr.crosscheck(ratings, FOLDER / "tam_pcm_xsi.csv")
    assert "diagonal" in check.conventions["standard errors"]


def test_a_stated_model_is_the_only_one_tried(ratings):
    check = gr.crosscheck(ratings, FOLDER / "tam_pcm_xsi.csv", steps="common")
    assert (check.agrees, check.method, check.faults) == (False, None, ())


def test_a_moved_step_and_a_reversed_item(scores, ratings):
    theirs = pd.read_csv(FOLDER / "erm_pcm_coef.csv", index_col=0)["x"]
    theirs["beta S1WantShout.c2"] -= 0.15
    check = gr.crosscheck(ratings, theirs)
    assert check.faults == ("S1WantShout",)
    assert "Step 2 of item 'S1WantShout' is 0.150 logits harder" in check.explanation
    assert check.items.index[~check.items["agrees"]].tolist() == [("S1WantShout", 2)]
    turned = gr.Responses(scores, categories=[0, 1, 2], reverse="S2WantCurse")
    assert gr.crosscheck(turned, FOLDER / "tam_pcm_xsi.csv").faults == ("S2WantCurse",)


def test_a_person_left_out_does_not_blame_the_steps(scores, ratings):
    fewer = ratings.select(persons=scores.index != scores.sum(axis=1).eq(6).idxmax())
    check = gr.crosscheck(fewer, FOLDER / "psychotools_rsm_coef.csv")
    assert (check.agrees, check.method) == (False, None)
    assert "slightly different data" in check.explanation


def test_a_blank_step_is_missed(ratings):
    theirs = pd.read_csv(FOLDER / "mirt_pcm.csv", index_col=0)
    theirs.loc["S2WantScold", "d2"] = np.nan
    assert gr.crosscheck(ratings, theirs).faults == ("S2WantScold",)


def test_more_steps_than_categories(scores):
    check = gr.crosscheck(scores > 0, FOLDER / "tam_pcm_thurstonian.csv")
    assert not check.agrees
    assert "more steps than" in check.explanation


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unused", [0, 1, 2])
def test_our_own_results_with_an_unused_category(scores, method, unused):
    changed = scores.assign(S1WantScold=scores["S1WantScold"].replace(unused, (unused + 1) % 3))
    data = gr.Responses(changed.assign(short=1 * (scores["S1WantCurse"] > 1)), categories="scores")
    result = gr.Rasch(data).fit(method)
    check = gr.crosscheck(data, result, persons=result.persons)
    assert (check.agrees, check.method) == (True, method)
    finite = result.threshold_estimates.params
    close(check.items["ours"][finite.index], finite, 1e-6)
    close(check.items["our_se"][finite.index], result.threshold_estimates.bse, 1e-6)


def test_a_program_that_drops_an_unused_bottom_category(scores):
    data = gr.Responses(
        scores.assign(S1WantScold=scores["S1WantScold"].clip(1)), categories=range(3)
    )
    theirs = (
        gr.Rasch(data).fit("cmle").thresholds["threshold"].groupby("item", sort=False).agg(list)
    )
    wide = theirs.apply(pd.Series).set_axis(["b1", "b2"], axis=1)
    assert np.isnan(wide.loc["S1WantScold", "b2"])
    assert gr.crosscheck(data, wide).conventions["parameterisation"] == "thresholds"
