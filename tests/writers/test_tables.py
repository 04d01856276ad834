import csv
import json

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.base.files import write_whole
from glmrasch.writers.tables import as_csv, as_json

LABELS = ["=1+1", "+a", "-5", "@x", "'=y", "'z", 'a,"b"']


def test_labels_stay_text_and_read_back(tmp_path):
    wide = pd.DataFrame(np.eye(7), pd.Index(LABELS, name="person"), pd.Index(LABELS, name="item"))
    path = tmp_path / "wide.csv"
    write_whole(path, as_csv(wide))
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    pd.testing.assert_frame_equal(gr.read(path).to_frame(), wide)


def test_numbers_keep_their_sign_and_every_digit():
    table = pd.DataFrame(
        {"x": [-1 / 3, -np.inf, np.nan], "kind": pd.Categorical(["-a", None, "b"])}
    )
    assert "".join(as_csv(table)) == "x,kind\n-0.3333333333333333,'-a\n-inf,\n,b\n"


def test_json_is_valid_with_infinite_estimates(monkeypatch):
    monkeypatch.setattr("glmrasch.writers.tables._ROWS_AT_ONCE", 2)
    items = pd.DataFrame({"d": [np.inf, np.nan, 0.1]}, pd.Index(["=a", "b", "c"], name="item"))
    document = {"ok": np.True_, "llf": np.float64("-inf"), "items": items, "none": items[:0]}
    assert json.loads("".join(as_json(document)), parse_constant=pytest.fail) == {
        "ok": True,
        "llf": None,
        "items": [{"item": "=a", "d": None}, {"item": "b", "d": None}, {"item": "c", "d": 0.1}],
        "none": [],
    }


def test_csv_is_what_pandas_would_write():
    table = pd.DataFrame(
        {
            'a "name", too': ["x,y", 'say "no"', None, "two\nlines", " é "],
            "number": [0.1 + 0.2, np.inf, np.nan, 1e-20, 3.0],
            "single": np.array([0.1, 1, 2, 3, 4], dtype="float32"),
            "whole": pd.array([1, None, 3, 1, 1], dtype="Int8"),
            "flag": [True, False, True, True, True],
            "level": pd.Categorical([2, 1, 2, None, 1]),
            "day": pd.to_datetime(["2020-01-02", None, "2020-01-03", "2020-01-02", "2021-01-02"]),
            "pair": [(1, 2), (1, 2), 3, "z", 4.5],
        }
    )
    assert "".join(as_csv(table)) == table.to_csv(index=False, lineterminator="\n")


def test_columns_of_few_values_are_written_as_any_others(monkeypatch):
    monkeypatch.setattr("glmrasch.writers.tables._ROWS_AT_ONCE", 700)
    rng = np.random.default_rng(0)
    choices = ["a,b", None], [0.5, np.nan, 2.0], range(900), [True, False], ["é", "x"], range(3)
    table = pd.DataFrame({f"c{at}": rng.choice(each, 2000) for at, each in enumerate(choices)})
    assert "".join(as_csv(table)) == table.to_csv(index=False, lineterminator="\n")
    rows = json.loads("".join(as_json({"rows": table})))["rows"]
    assert rows == json.loads(table.to_json(orient="records"))


def test_json_keeps_equal_values_apart_and_one_row_on_a_line():
    table = pd.DataFrame({"x": [0.0, -0.0, 0.0], "any": [1, True, [1.0]]})
    assert "".join(as_json({"rows": table})).splitlines()[1:-1] == [
        '  "rows": [',
        '    {"x": 0.0, "any": 1},',
        '    {"x": -0.0, "any": true},',
        '    {"x": 0.0, "any": [1.0]}',
        "  ]",
    ]


def test_numpy_times_among_other_objects_are_text_in_json():
    times = [np.datetime64("2024-05-06", "ns"), np.timedelta64(10**9, "ns"), np.datetime64("NaT")]
    table = pd.DataFrame({"when": pd.Series([*times, "never"], dtype=object)})
    rows = json.loads("".join(as_json({"rows": table})))["rows"]
    assert [row["when"] for row in rows] == [
        "2024-05-06 00:00:00",
        "0 days 00:00:01",
        None,
        "never",
    ]
