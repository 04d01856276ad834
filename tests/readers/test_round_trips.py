"""Every format and layout gives back the matrix that was written."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import glmrasch as gr
from glmrasch.data.cells import SparseCells

quickly = settings(
    max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


@st.composite
def matrices(draw):
    shape = draw(st.integers(3, 12)), draw(st.integers(3, 7))
    values = draw(arrays(float, shape, elements=st.sampled_from([0, 1, 0, 1, np.nan])))
    values[0] = np.arange(shape[1]) % 2
    label = st.from_regex(r"\A(00[0-9]|p[a-cé]{1,3}|NA)\Z")
    persons = draw(st.lists(label, min_size=shape[0], max_size=shape[0], unique=True))
    items = [f"I{number + 1}" for number in range(shape[1])]
    return pd.DataFrame(values, pd.Index(persons, name="person"), pd.Index(items, name="item"))


def spelt(wide, codes="01."):
    return wide.fillna(2).map(lambda value: codes[int(value)])


def strings(wide, codes="01."):
    return spelt(wide, codes).apply("".join, axis=1).rename("responses")


def as_choices(wide):
    key = ("BADC" * 2)[: wide.shape[1]]
    columns = {
        item: spelt(wide, ["E", right, ""])[item] for item, right in zip(wide, key, strict=True)
    }
    return pd.DataFrame(columns).reset_index(), {"key": key}


def with_key_row(wide):
    choices, options = as_choices(wide)
    key = pd.DataFrame([["KEY", *options["key"]]], columns=choices.columns)
    return pd.concat([key, choices]), {}


LAYOUTS = {
    "wide": lambda wide: (wide.reset_index(), {}),
    "long": lambda wide: (wide.reset_index().melt("person", value_name="response"), {}),
    "strings": lambda wide: (strings(wide).reset_index(), {}),
    "choices": as_choices,
    "key row": with_key_row,
    "choice strings": lambda wide: (
        strings(wide, "CA.").reset_index(),
        {"key": "A" * wide.shape[1]},
    ),
}
FORMATS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
}


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
@quickly
@given(wide=matrices())
def test_layouts_in_every_format(tmp_path, layout, ending, wide):
    frame, options = LAYOUTS[layout](wide)
    path = tmp_path / f"exam.{ending}"
    FORMATS[ending](frame, path)
    pd.testing.assert_frame_equal(gr.read(path, **options).to_frame(), wide)


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("as_strings", [False, True])
@quickly
@given(wide=matrices())
def test_patterns_with_counts(tmp_path, ending, as_strings, wide):
    wide = wide.drop_duplicates()
    counts = np.arange(len(wide))[::-1] * 3 + 2
    frame = strings(wide).to_frame() if as_strings else wide
    path = tmp_path / f"patterns.{ending}"
    FORMATS[ending](frame.assign(Freq=counts), path)
    expected = wide.to_numpy().repeat(counts, axis=0)
    np.testing.assert_array_equal(gr.read(path).to_frame(), expected)
    np.testing.assert_array_equal(gr.tabulate(path).counts.totals, np.nansum(expected, axis=0))


@quickly
@given(wide=matrices())
def test_fixed_width(saved, wide):
    text = "".join(f"{name:<5}{row.rstrip()}\n" for name, row in strings(wide, "01 ").items())
    data = gr.read(saved(text), positions=f"id 1-5 responses 6-{5 + wide.shape[1]}")
    pd.testing.assert_frame_equal(data.to_frame(), wide)


@pytest.mark.parametrize(
    ("codes", "settings"),
    [
        ("01 ", ""),
        ("019", "CODES = 01 ; 9 is no code"),
        ("12.", 'codes="12"\nnewscore=01'),
        ("CA*", "CODES=ABC\nKEY1={key}"),
        ([" 0", " 1", "99"], 'XWIDE=2\nCODES=" 0 1"'),
    ],
)
@pytest.mark.parametrize("separate", [False, True])
@quickly
@given(wide=matrices())
def test_winsteps(saved, codes, settings, separate, wide):
    rows = "".join(f"{name:<5}{row}\r\n" for name, row in strings(wide, codes).items())
    saved(rows, "rows.dat")
    control = [
        f"&INST\nTITLE='Quiz; May'\nNI={wide.shape[1]}\nITEM1=6\nNAME1=1\nNAMLEN=5",
        settings.format(key="A" * wide.shape[1]),
        r"DATA=C:\Winsteps\rows.dat" * separate,
        "&END",
        *(f"{item} ; a comment" for item in wide),
        "END LABELS",
        "" if separate else rows,
    ]
    pd.testing.assert_frame_equal(gr.read(saved("\n".join(control), "exam.txt")).to_frame(), wide)


def test_winsteps_labels_need_not_be_ids_and_blanks_may_be_wrong(saved):
    control = "NI=2\nITEM1=2\nMISSCORE=0\n&END\nEND NAMES\nF1\nF01\n; withdrawn\nM11\n"
    data = gr.read(saved(control))
    assert data.to_frame().to_numpy().tolist() == [[1, 0], [0, 1], [1, 1]]
    assert data.person_covariates["person label"].tolist() == ["F", "F", "M"]


def test_a_winsteps_setting_that_would_change_the_numbers_is_refused(saved):
    with pytest.raises(gr.RaschError, match="line 3: IDELETE="):
        gr.read(saved("NI=2\nITEM1=1\nIDELETE=2\n&END\nEND NAMES\n10\n01\n"))


def test_spss_missing_values_and_value_labels(tmp_path, small_chunks):
    frame = pd.DataFrame({"s": [0, 1, 1] * 50, "a": [1, 9, 0] * 50, "b": [0, 1, 1] * 50})
    labels = {"s": {0: "Male", 1: "Female"}, "a": {0: "wrong", 1: "right"}}
    path = tmp_path / "exam.sav"
    pyreadstat.write_sav(frame, str(path), missing_ranges={"a": [9]}, variable_value_labels=labels)
    with pytest.raises(gr.RaschError, match="'s': the cells could be responses"):
        gr.read(path)
    data = gr.read(path, covariates="s")
    assert data.n_answers == 250
    assert data.person_covariates["s"].tolist() == ["Male", "Female", "Female"] * 50


def test_long_options(saved):
    text = "who,what,judge,pick\n" + "a,q,x,B\na,q,y,C\na,r,x,D\nb,q,x,b\n"
    options = {"id": "who", "item": "what", "response": "pick", "facets": "judge"}
    data = gr.read(saved(text), key="r=A,q=B", **options)
    assert data.to_frame().fillna(9).to_numpy().tolist() == [[1, 0, 0], [1, 9, 9]]


def test_a_sparse_log_stays_sparse(saved):
    rows = (f"{n // 2},q{n * 7 % 500},{n % 3 % 2}\n" for n in range(2_000))
    data = gr.read(saved("student_id,question,correct\n" + "".join(rows)))
    assert isinstance(data.counts.cells, SparseCells)
    assert (data.shape, data.n_answers) == ((1_000, 500), 2_000)
