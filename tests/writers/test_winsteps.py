import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.writers.winsteps import winsteps_control
from tests.support import frame, melted


def test_the_file_reads_back_with_its_labels_and_gaps(tmp_path):
    wide = frame("10.", "011", "...", "1.0")
    wide.index, wide.columns = [";Ann", "Bo B", "007", "Zoë"], ["NI=9", "&END", "größe 1"]
    path = tmp_path / "exam.con"
    path.write_text(winsteps_control(wide), encoding="utf-8")
    back = gr.read(path).to_frame()
    assert list(back.index) == list(wide.index)
    assert list(back.columns) == list(wide.columns)
    np.testing.assert_array_equal(back, wide)


@pytest.mark.parametrize("label", ["a;b", "a\nDATA=x", "End Names", " "])
def test_an_item_label_that_would_be_misread_is_refused(label):
    with pytest.raises(gr.RaschError, match="cannot hold the label"):
        winsteps_control(frame("10", "01").rename(columns={"a": label}))


def test_a_person_label_of_two_lines_is_refused():
    with pytest.raises(gr.RaschError, match="cannot hold the label"):
        winsteps_control(frame("10", "01").set_axis(["a\n11 b", "c"]))


def test_facets_are_refused():
    long = pd.concat([melted(frame("10", "01")).assign(rater=rater) for rater in "xy"])
    with pytest.raises(gr.RaschError, match="facets"):
        winsteps_control(gr.Responses.from_long(long, facets="rater"))
