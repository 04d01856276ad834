"""No verdict goes beyond what the output can show."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def answers():
    return pd.read_csv(DATA / "verbal_aggression.csv", index_col="person")


@pytest.mark.parametrize(("items", "digits"), [(2, 2), (3, 1), (4, 1)])
def test_few_items_with_few_digits_are_inconclusive(answers, items, digits):
    data = answers.iloc[:, [0, 2, 8, 20][:items]]
    ours = gr.Rasch(data).fit("cmle").params
    check = gr.crosscheck(data, ours.round(digits))
    assert (check.agrees, check.method, check.faults) == (False, None, ())
    assert "inconclusive" in check.explanation
    assert gr.crosscheck(data, ours.round(6)).agrees


def test_two_rows_of_a_long_test_name_no_estimator(wide, fits):
    assert gr.crosscheck(wide, fits["cmle"].params[:2].round(2)).method is None


@pytest.mark.parametrize("item", ["S1WantCurse", "S3WantShout"])
def test_neither_of_two_items_is_called_miskeyed(answers, item):
    data = answers[["S1WantCurse", "S3WantShout"]]
    theirs = gr.Rasch(data.assign(**{item: 1 - data[item]})).fit("cmle").params
    check = gr.crosscheck(data, theirs)
    assert (check.agrees, check.faults) == (False, ())


def test_a_run_with_every_item_anchored(wide):
    anchors = pd.Series(np.linspace(-1, 1, 10).round(2), wide.columns)
    items = pd.DataFrame({"measure": anchors, "st": 2})
    with pytest.raises(gr.RaschError, match="no estimates to check"):
        gr.crosscheck(wide, items)
    persons = gr.Rasch(wide, anchors=anchors).fit("jmle").persons["ability"]
    check = gr.crosscheck(wide, items, persons=persons)
    assert (check.agrees, check.method, check.rivals) == (True, None, ())
    assert not gr.crosscheck(wide, items, persons=1.1 * persons)


@pytest.mark.parametrize("method", ["cmle", "mmle"])
def test_another_value_of_the_anchor(wide, method):
    theirs = gr.Rasch(wide, anchors={"Q1": -1.0}).fit(method).params
    for unit in (1, 1.7):
        assert gr.crosscheck(wide, unit * theirs, anchors={"Q1": -1.0})
        assert not gr.crosscheck(wide, unit * theirs, anchors={"Q1": -0.5})
    check = gr.crosscheck(wide, theirs, anchors={"Q1": -0.5})
    assert "shift of -0.5 logits. Check the values of the anchors" in check.explanation


def test_steps_that_the_output_lacks():
    frame = pd.read_csv(DATA / "verbal_aggression_ratings.csv", index_col="person").iloc[:, :5]
    ratings = gr.Responses(frame, categories=[0, 1, 2])
    check = gr.crosscheck(ratings, gr.Rasch(ratings).fit("cmle").thresholds["threshold"][::2])
    assert not check.agrees
    assert "Steps are missing" in check.explanation


@pytest.mark.parametrize(("column", "sign"), [("difficulty", 1), ("xsi", 1), ("easiness", -1)])
def test_a_sign_that_contradicts_the_name_of_its_column(wide, fits, column, sign):
    theirs = (sign * fits["cmle"].params).to_frame(column)
    assert gr.crosscheck(wide, theirs)
    check = gr.crosscheck(wide, -theirs)
    assert (check.agrees, check.method, check.faults) == (False, "cmle", ())
    assert "The sign is reversed" in check.explanation


def test_the_slopes_of_tam(wide, fits):
    theirs = pd.DataFrame({"alpha": np.linspace(0.5, 2, 10), "beta": fits["mmle"].params})
    assert "It is a 2PL" in gr.crosscheck(wide, theirs).explanation
    assert gr.crosscheck(wide, theirs.assign(alpha=1))


@pytest.mark.parametrize("score", [0, 1])
def test_girth_keeps_an_extreme_item_in_its_fit(answers, score):
    data = answers.iloc[:120, :8].assign(S2WantScold=score)
    check = gr.crosscheck(data, Path(__file__).with_name("r_output") / f"girth_jml_{score}.csv")
    assert check.agrees
    assert check.conventions["estimator"] == "JMLE with the abilities forced to SD 1"


def test_every_estimator_that_fits_the_rest_is_named(answers):
    data = answers.iloc[160:200, :6]
    theirs = gr.Rasch(data).fit("mmle").params + 0.3 * (data.columns == "S1WantShout")
    check = gr.crosscheck(data, theirs.round(2))
    assert check.faults == ("S1WantShout",)
    assert "MMLE" in (check.method.upper(), *check.rivals)


@pytest.mark.parametrize(
    ("persons", "every", "method", "left_out"),
    [(40, 4, "cmle", 4), (40, 4, "mmle", 4), (60, 3, "mmle", 1), (100, 3, "cmle", 0)],
)
def test_one_decimal_and_a_person_left_out(answers, persons, every, method, left_out):
    """In each, a variant of JMLE on all the persons happens to round to the same numbers."""
    data = answers.iloc[:persons, ::every]
    theirs = gr.Rasch(data.drop(data.index[left_out])).fit(method).params.round(1)
    check = gr.crosscheck(data, theirs)
    assert (check.method, check.faults) == (None, ())
    assert "estimator" not in check.conventions
    assert method.upper() in check.rivals
    assert check.explanation.startswith("The estimates agree with an estimator that these data")
    assert "such as with a person left out" in check.explanation


def test_one_decimal_names_only_an_estimator_that_stands_apart(wide, fits):
    tied = gr.crosscheck(wide, -fits["mmle"].params.round(1))
    assert (tied.agrees, tied.method, tied.slope) == (True, None, -1)
    assert {"CMLE", "MMLE"} <= set(tied.rivals)
    assert gr.crosscheck(wide, fits["jmle"].params.round(1)).method == "jmle"


def test_a_fault_at_one_decimal_names_no_estimator(answers):
    theirs = gr.Rasch(answers).fit("mmle").params.round(1)
    theirs["S2DoCurse"] += 2
    check = gr.crosscheck(answers, theirs)
    assert (check.method, check.faults) == (None, ("S2DoCurse",))
    assert "The rest agree with an estimator that these data and digits" in check.explanation


def test_persons_name_no_estimator_that_their_items_rule_out(wide, fits):
    items = fits["mmle"].params + np.resize([0.04, -0.03, 0.01], 10)
    persons = gr.score(fits["mmle"], wide, method="eap")["ability"]
    check = gr.crosscheck(wide, items, persons=persons)
    of_items, of_persons = check.explanation.split("\n")
    assert "unexplained" in of_items
    assert "(EAP) on the difficulties of an estimator that these data and digits" in of_persons
    assert (check.method, check.conventions) == (None, {"persons": "posterior means (EAP)"})


def test_persons_at_one_decimal_leave_the_measure_open(answers):
    theirs = gr.score(gr.Rasch(answers).fit("cmle"), answers, method="wle")["ability"]
    coarse, fine = (gr.crosscheck(answers, theirs.round(digits)) for digits in (1, 6))
    assert (coarse.agrees, coarse.method) == (True, None)
    assert all(name in coarse.conventions["persons"] for name in ("WLE", " or ", "one step"))
    assert (fine.method, fine.conventions["persons"][-5:]) == ("cmle", "(WLE)")
