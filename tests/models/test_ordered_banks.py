"""The files of `glmrasch fit` anchor every threshold."""

import json

import numpy as np
import pyarrow as pa
import pytest

import glmrasch as gr
from glmrasch.cli import main
from tests.support import close


@pytest.mark.parametrize("ending", ["csv", "json"])
@pytest.mark.parametrize("flags", ["", "--steps common --method jmle"])
def test_a_bank_of_ratings_reproduces_its_own_persons(tmp_path, monkeypatch, ending, flags):
    monkeypatch.chdir(tmp_path)
    wide = gr.simulate(200, 5, categories=4, spread=1, seed=1).to_frame()
    wide.assign(I1=wide["I1"].clip(1, 3), I2=wide["I2"].replace(2, 1)).to_csv("a.csv")
    fit = ["fit", "a.csv", "--categories", "0:3"]
    assert main([*fit, *flags.split(), "-o", f"bank.{ending}"]) == 0
    assert main([*fit, *flags.split(), "--persons", "-o", "first.json"]) == 0
    assert main([*fit, "--anchors", f"bank.{ending}", "--persons", "-o", "again.json"]) == 0
    first, again = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("first", "again"))
    assert {row["status"] for row in again["items"]} == {"anchored"}
    for table, column in (("thresholds", "threshold"), ("persons", "ability")):
        found, expected = ([row[column] for row in document[table]] for document in (again, first))
        close(found, np.array(expected, float), 1e-7)


WIDE = gr.simulate(300, 5, categories=4, spread=1, seed=3).to_frame()


def fitted(wide, categories="0:3", **model):
    return gr.Rasch(gr.Responses(wide, categories=categories), **model).fit()


@pytest.mark.parametrize("ending", ["csv", "json"])
@pytest.mark.parametrize(
    ("bank", "data"),
    [
        ("a.csv --categories 0:3", "a.csv --categories 0:3 --reverse I2"),
        ("a.csv --categories 0:3 --reverse I2", "a.csv --categories 0:3"),
        ("cut.csv", "a.csv --categories 0:3"),
        ("a.csv --categories 0:3", "cut.csv"),
    ],
)
def test_a_bank_refuses_other_categories(tmp_path, monkeypatch, capsys, ending, bank, data):
    monkeypatch.chdir(tmp_path)
    WIDE.to_csv("a.csv")
    (WIDE // 2).to_csv("cut.csv")
    assert main(["fit", *bank.split(), "-o", f"bank.{ending}"]) == 0
    assert main(["fit", *data.split(), "--anchors", f"bank.{ending}"]) != 0
    assert "in the calibration" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("merged", [{1: 2}, {1: 2, 3: 2}, {2: 1}, {1: 0, 2: 3}])
@pytest.mark.parametrize("rows", [[3], [3, 4, 5], range(0, 300, 7)])
def test_a_bank_with_unused_categories_reproduces_any_few_of_its_persons(merged, rows):
    wide = WIDE.assign(I1=WIDE["I1"].replace(merged))
    bank = fitted(wide)
    again = fitted(wide.iloc[rows], anchors=bank)
    close(again.persons["ability"], bank.persons["ability"].iloc[rows])
    close(again.thresholds["threshold"], bank.thresholds["threshold"])


def test_only_the_sum_is_anchored_around_a_category_that_the_bank_never_saw():
    bank = fitted(WIDE.assign(I1=WIDE["I1"].replace(1, 2)))
    again = fitted(WIDE, anchors=bank).thresholds.loc["I1"]
    assert again["status"].tolist() == ["estimated", "estimated", "anchored"]
    close(again["threshold"].mean(), bank.params["I1"])


def test_scores_may_outgrow_a_bank_only_where_its_thresholds_keep_their_place():
    bank = fitted(WIDE.assign(I1=WIDE["I1"].clip(0, 2)), "scores")
    grown = fitted(WIDE, "scores", anchors=bank).thresholds.loc["I1"]
    assert grown["status"].tolist() == ["anchored", "anchored", "estimated"]
    with pytest.raises(gr.RaschError, match="listed in full"):
        fitted(WIDE, "scores", anchors=fitted(WIDE.assign(I1=WIDE["I1"].clip(0, 1)), "scores"))
    short, long = (
        gr.Responses(wide, categories="scores", reverse="I1") for wide in (WIDE.clip(0, 2), WIDE)
    )
    with pytest.raises(gr.RaschError, match="in the calibration"):
        gr.Rasch(long, anchors=gr.Rasch(short).fit())


def test_threshold_estimates_know_their_scale():
    bank = gr.Rasch(gr.Responses(WIDE, categories="0:3")).fit("jmle")
    assert fitted(WIDE, anchors=bank.threshold_estimates.params).method == "jmle"


@pytest.mark.parametrize("table", ["items", "thresholds"])
def test_anchors_may_name_their_items_in_a_column(table):
    bank = getattr(fitted(WIDE), table).head(3)
    expected, flat = fitted(WIDE, anchors=bank).params, bank.reset_index()
    for anchors in (flat, pa.Table.from_pandas(flat)):
        close(fitted(WIDE, anchors=anchors).params, expected)
