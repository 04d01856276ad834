"""The files of `glmrasch fit` anchor every threshold."""

import json

import numpy as np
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
