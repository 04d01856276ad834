"""Invented files in the layouts that people bring: read right, or asked about with sound advice."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.cli import main

CASES = Path(__file__).parent / "cases"


def advice(path, at=-1, **given):
    """The refusal's text, and one of its lines of flags as options; by default the last."""
    with pytest.raises(gr.RaschError) as refusal:
        gr.read(path, **given)
    message = str(refusal.value)
    lines = re.findall(r"\((--[a-z]+[ =](?:'[^']*'|[^)])*)\)", message)
    flags = [
        part for flag in shlex.split(lines[at]) for part in re.split(r"(?<=[a-z])=(?=-)", flag)
    ]
    return message, given | {f[2:]: value for f, value in zip(flags[::2], flags[1::2], strict=True)}


def raw(name):
    return pd.read_csv(CASES / name, index_col=0)


def assert_holds(data, expected):
    assert data.items.tolist() == expected.columns.tolist()
    np.testing.assert_array_equal(data.to_frame(), expected)


@pytest.mark.parametrize(
    ("name", "named", "expected"),
    [
        ("late_column.csv", "'Late'", lambda t: t.drop(columns="Late")),
        ("yes_no.csv", "'bathe'", lambda t: t.drop(columns="bathe")),
        ("flags.csv", "'Q1_flag' to 'Q5_flag'", lambda t: t.loc[:, "Q1":"Q5"]),
        ("ratings.csv", r"\(--categories 0:2\)", lambda t: t),
        ("two_marks.csv", r"\(--categories scores\)", lambda t: t),
        ("three_doubts.csv", r"n_wrong.*schooling.*\(--items Q1:Q5\)", lambda t: t.iloc[:, :5]),
        ("moodle.csv", "'Overall average'", lambda t: t.iloc[:-1, 2:]),
        (
            "long_ratings.csv",
            r"\(--categories 1:5\)",
            lambda t: t.pivot(columns="task")["value"] - 1,
        ),
        (
            "long_accuracy.csv",
            "'response', 'accuracy'",
            lambda t: t.pivot(columns="item")["accuracy"],
        ),
    ],
)
def test_one_refusal_and_its_advice(name, named, expected):
    message, options = advice(CASES / name)
    assert re.search(named, message, re.S)
    assert not re.search("--missing|--wrong", message)
    assert_holds(gr.read(CASES / name, **options), expected(raw(name)))


@pytest.mark.parametrize("name", ["late_column.csv", "yes_no.csv", "flags.csv"])
def test_the_other_reading_makes_items(name):
    expected = raw(name).map(lambda cell: {"Yes": 1, "No": 0}.get(cell, cell))
    assert_holds(gr.read(CASES / name, **advice(CASES / name, 0)[1]), expected)


def test_each_form_is_scored_by_its_key(saved):
    path, table = CASES / "two_keys.csv", raw("two_keys.csv")
    keys, persons = table[:2].set_index("form"), table[2:]
    expected = persons.drop(columns="form") == keys.loc[persons["form"]].to_numpy()
    options = advice(path)[1]
    assert options == {"form": "form"}
    assert_holds(gr.read(path, **options), expected)
    assert_holds(gr.read(saved(persons.to_csv()), form="form", key="A=ABCDA,B=BADCC"), expected)
    np.testing.assert_array_equal(gr.tabulate(path, **options).counts.totals, expected.sum())
    with pytest.raises(gr.RaschError, match="no key for the form 'B'"):
        gr.read(persons, form="form", key={"A": "ABCDA"})


def test_quiz_exports():
    forms = pd.read_csv(CASES / "forms.csv").filter(like="[Score]")
    for options in ({}, {"items": "*[Score]"}):
        assert_holds(gr.read(CASES / "forms.csv", **options), forms == "1.00 / 1")
    canvas = raw("canvas.csv")
    scores = canvas.iloc[:, 2::2].set_axis(canvas.columns[1::2] + " [Score]", axis=1)
    assert_holds(gr.read(CASES / "canvas.csv"), scores)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("battles.csv", 2, "games.*PairedComparison"),
        ("lines.jsonl", 2, "is JSON, which glmrasch does not read"),
        ("near_guttman.csv", 2, "Q3.*Q4"),
        ("unequal_booklets.csv --method mmle", 0, "Warning: .*groups"),
        ("winsteps/sdfile.con", 2, "line 5: SDFILE="),
    ],
)
def test_through_the_command(capsys, line, status, message):
    name, *flags = line.split()
    assert main(["fit", str(CASES / name), *flags]) == status
    assert re.search(message, capsys.readouterr().err)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("missing_scored", "1010 0110 1001"),
        ("blank_in_codes_key", "1011 0101 1.10"),
        ("new_abbrev", "0101 1001 0.10"),
        ("code_abbrev", "1020 0212 2101"),
        ("newscore_x", "1.10 0110 10.1"),
        *(
            (name, "1010 0110 1.01")
            for name in ("xwid_abbrev", "continuation", "comma", "keyform", "codes_12", "iafile")
        ),
    ],
)
def test_control_files(name, rows):
    scores = gr.read(CASES / "winsteps" / f"{name}.con").to_frame().to_numpy()
    assert ["".join(f"{x:.0f}".replace("nan", ".") for x in row) for row in scores] == rows.split()


def test_a_control_file_anchors_the_fit(capsys):
    assert main(["fit", str(CASES / "winsteps" / "iafile.con"), "--format", "csv"]) == 0
    items = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="item")
    assert items.loc["a", ["difficulty", "status", "method"]].tolist() == [3, "anchored", "jmle"]
