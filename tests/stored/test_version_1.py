"""Files that an earlier release wrote open whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.readers.programs.anchors import read_anchors

FOLDER = Path(__file__).parent / "version_1"
EXAM = gr.read(FOLDER / "exam.csv")


@pytest.mark.parametrize("name", ["long.csv", "wide.csv", "winsteps.con"])
def test_converted_responses(name):
    found = gr.read(FOLDER / name).to_frame()
    pd.testing.assert_frame_equal(found[EXAM.items], EXAM.to_frame())


@pytest.mark.parametrize(
    "name", ["jmle.csv", "cmle.csv", "jmle.json", "jmle_corrected.json", "cmle.json", "mmle.json"]
)
def test_calibrations_serve_as_anchors(name):
    method, ending = name.split(".")
    anchors = read_anchors(FOLDER / name)
    assert anchors.attrs["method"] == (method if ending == "json" else None)
    expected = gr.compare(EXAM).difficulty[method]
    np.testing.assert_allclose(anchors.iloc[:5], expected.iloc[:5], atol=1e-9)
    assert anchors.index.tolist() == EXAM.items.tolist() and not np.isfinite(anchors["I6"])
