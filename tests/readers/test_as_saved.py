"""A file as users save it gives the same result as a clean one."""

import logging
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import glmrasch as gr

CLEAN = "id,school,Q1,Q2,Größe3\n007,north,1,0,1\nNA,south,0,,1\nZoë,north,1,1,0\n"
EXPECTED = pd.DataFrame(
    [[1, 0, 1], [0, np.nan, 1], [1, 1, 0]],
    pd.Index(["007", "NA", "Zoë"], name="person"),
    pd.Index(["Q1", "Q2", "Größe3"], name="item"),
    dtype=float,
)
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def joined(separator=",", cell=lambda text: text, start="", end=""):
    return "".join(start + separator.join(map(cell, row)) + end + "\n" for row in ROWS)


def recoded(codes, separator=","):
    return joined(separator, lambda text: codes.get(text, text))


VARIANTS = {
    "clean": CLEAN,
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "bars": joined("|"),
    "spaces": recoded({"": "NA"}, "  "),
    "space after comma": joined(", "),
    "all quoted": joined(cell=lambda text: f'"{text}"'),
    "quoted and spaced": joined(", ", lambda text: f'"{text}"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "Quiz 3, autumn\n\n" + CLEAN,
    "padded title": "Quiz 3,,,,\nVersion,1,,,\n" + CLEAN,
    "separator line": "sep=;\n" + joined(";"),
    "group header": "Pupil,,Part A,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,,\n  \nNA") + ",,,,\n\n",
    "row of separators": CLEAN + ",,,,\n",
    "starts at B3": ",,,,,\n,,,,,\n" + joined(start=","),
    "empty column": CLEAN.replace("school,", "school,,").replace("th,", "th,,"),
    "trailing separators": joined(end=",,"),
    "trailing separators below the header": joined(end=",").replace("3,\n", "3\n"),
    "booleans": recoded({"1": "TRUE", "0": "false"}),
    "decimal commas": recoded({"1": "1,0", "0": "0,0"}, ";"),
    "decimal points": recoded({"1": "1.0", "0": "0.0"}),
    "full-width digits": recoded({"1": "１"}),
    "dot": recoded({"": "."}),
    "NA": recoded({"": "NA"}),
    "n/a": recoded({"": "n/a"}),
    "decomposed accents": CLEAN.replace("ë", "e\u0308").replace("ö", "o\u0308"),
    "padded header": CLEAN.replace("Q1", " Q1 "),
    "another case": CLEAN.replace("Zoë,north", "Zoë,North."),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text(saved, variant):
    data = gr.read(saved(VARIANTS[variant]))
    pd.testing.assert_frame_equal(data.to_frame(), EXPECTED)
    assert data.person_covariates["school"].nunique() == 2


def test_a_named_encoding(saved):
    path = saved(CLEAN.replace("Zoë", "Зоя").replace("öß", ""), encoding="cp1251")
    assert gr.read(path, encoding="cp1251").persons[2] == "Зоя"


def test_a_workbook_with_notes_a_title_and_an_offset(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Marked in May"])
    sheet = book.create_sheet("Marks")
    sheet["A1"] = "Quiz 3"
    for row, cells in enumerate(ROWS, 3):
        for column, cell in enumerate(cells, 2):
            sheet.cell(row, column, {"1": True, "0": 0, "": "#N/A"}.get(cell, cell))
    book.save(tmp_path / "exam.XLSX")
    pd.testing.assert_frame_equal(gr.read(tmp_path / "exam.XLSX").to_frame(), EXPECTED)


def test_the_roles_are_logged(saved, caplog):
    with caplog.at_level(logging.INFO, "glmrasch"):
        gr.read(saved(CLEAN))
    assert caplog.messages == [
        "exam.csv: id 'id'; 3 items ('Q1' to 'Größe3'); covariates 'school'.",
        "Taken as not answered: 1 cell, blank or marked missing.",
    ]


@pytest.mark.parametrize("name", gr.datasets.names())
def test_the_data_sets_need_only_their_categories(name):
    options = {"categories": "scores"} if name.endswith("_ratings") else {}
    options |= {"facets": "rater"} if name == "essay_ratings" else {}
    data = gr.read(Path(__file__).parents[2] / "data" / f"{name}.csv", **options)
    pd.testing.assert_frame_equal(data.to_frame(), gr.datasets.load(name).to_frame())


@pytest.mark.parametrize(
    ("text", "persons", "items"),
    [
        ('"","V1","V2"\n"1",1,0\n"2",0,1\n"3",1,1\n', [1, 2, 3], ["V1", "V2"]),
        ('"a" "b"\n"x" 1 0\n"y" 0 1\n"z" 1 1\n', ["x", "y", "z"], ["a", "b"]),
        ("25,1,0\n31,0,1\n17,1,1\n", [25, 31, 17], ["V2", "V3"]),
        ("1,0\n0,1\n1,1\n", [1, 2, 3], ["V1", "V2"]),
        ("ann,1,0\nbo,0,1\ncy,1,1\n", ["ann", "bo", "cy"], ["V2", "V3"]),
        ("name,1,2\nann,1,0\nbo,0,1\ncy,1,1\n", ["ann", "bo", "cy"], ["1", "2"]),
        ('kid,a,b\n"Ng, A",1,0\n"B\nC",0,1\nD 5",1,1\n', ["Ng, A", "B\nC", 'D 5"'], ["a", "b"]),
        ("id,responses\n007,10\n7,01\n07,11\n", ["007", "7", "07"], ["I1", "I2"]),
        ("kid,2a,2b\nx,1,0\ny,0,1\nz,1,1\n", ["x", "y", "z"], ["2a", "2b"]),
        ("item,x\n1,0\n0,1\n1,1\n", [1, 2, 3], ["item", "x"]),
        ("10 501\n01 502\n11 503\n", [501, 502, 503], ["I1", "I2"]),
    ],
)
def test_headers_and_ids(saved, text, persons, items):
    wide = gr.read(saved(text)).to_frame()
    assert (wide.index.tolist(), wide.columns.tolist()) == (persons, items)
    assert wide.to_numpy().tolist() == [[1, 0], [0, 1], [1, 1]]


def test_a_frame_saved_at_the_defaults_of_pandas(saved):
    wide = pd.DataFrame([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
    np.testing.assert_array_equal(gr.read(saved(wide.to_csv())).to_frame(), wide)


def test_a_first_string_with_a_rare_code_is_no_header(saved):
    assert gr.read(saved("0110x\n10101\n11000\n"), missing="x").shape == (3, 5)


def test_consecutive_ids_that_pandas_saved_in_parquet(tmp_path):
    EXPECTED.set_axis(pd.RangeIndex(101, 104, name="kid")).to_parquet(tmp_path / "exam.parquet")
    assert gr.read(tmp_path / "exam.parquet").persons.tolist() == [101, 102, 103]


def test_covariates_are_numbers_only_where_nothing_is_lost(saved):
    text = "id;age;zip;fee;a;b\n1;9,5;0150;1,200;1;0\n2;NA;2000;1,300;0;1\n3;11;2000;950;1;1\n"
    covariates = gr.read(saved(text)).person_covariates
    np.testing.assert_array_equal(covariates["age"], [9.5, np.nan, 11])
    assert covariates["zip"].tolist() == ["0150", "2000", "2000"]
    assert covariates["fee"].tolist() == ["1,200", "1,300", "950"]


def test_blanks_in_a_response_string_keep_their_places(saved):
    wide = gr.read(saved("id,responses\na,101  \nb,  011\n")).to_frame().fillna(9)
    assert wide.to_numpy().tolist() == [[1, 0, 1, 9, 9], [9, 9, 0, 1, 1]]


def test_late_oddities_in_a_long_file(saved, small_chunks):
    rows = [f"{n},{n % 2},{n // 2 % 2}," for n in range(1, 400)]
    rows[150], rows[250], rows[300] = "007,TRUE,NA,1", ",,,", '"x,y",1.0,.,0'
    wide = gr.read(saved("id,a,b,c\n" + "\n".join(rows))).to_frame()
    assert wide.shape == (398, 3)
    assert wide.loc[["7", "007", "x,y"]].fillna(9).to_numpy().tolist() == [
        [1, 1, 9],
        [1, 9, 1],
        [1, 9, 0],
    ]
