"""Where a guess could change the numbers: the place, the cause, and an option that settles it."""

import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

import glmrasch as gr

MATRIX = [[1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0], [1, 0, 0]]


def table(header="id,Q1,Q2,Q3", extra=("",) * 5, codes="01", ids="abcde"):
    rows = (
        f"{person},{','.join(codes[x] for x in row)}{more}\n"
        for person, row, more in zip(ids, MATRIX, extra, strict=True)
    )
    return header + "\n" + "".join(rows)


FLAG = (",0", ",1", ",1", ",0", ",1")
SETTLED = [
    (table().replace("b,0", "b,9"), r"row 3, column 'Q1': '9' .*--wrong 9", {"wrong": 9}),
    (table(codes="12"), r"row 2, column 'Q1'.*--categories 1:2", {"wrong": 1, "correct": 2}),
    (table(codes="ny"), r"--correct y --wrong n", {"wrong": "N", "correct": "Y"}),
    (table(codes="BA"), r"fewer than two columns.*--key", {"key": "AAA"}),
    (table() + "Total,4,2,2\n", r"row 7, column 'id'.*totals.*--skip 7", {"skip": 7}),
    (table() + "all,4,2,2\n", r"row 7, .*totals.*--skip 7", {"skip": [7]}),
    (table() + "Marked in May\n", r"row 7 has 1 cell.*--skip 7", {"skip": "7"}),
    (table() + "f,1,0\n", r"row 7 has 3 cells", {"skip": 7}),
    (table() + "f,1,0,1,1\n", r"row 7 has a cell outside", {"skip": 7}),
    (table().replace("\na", "\n,pt,pt,pt\na"), r"row 2, .*--skip 2", {"skip": 2}),
    (table(ids="abcda"), r"row 6: id 'a' is repeated.*row 2", {"id": False}),
    (table(ids=["a", "", "c", "d", "e"]), r"row 3, column 'id' is empty", {"id": "none"}),
    (table("id,a,b,c,female", FLAG), r"'female'.*may be a covariate", {"covariates": ["female"]}),
    (table("id,a,b,c,Sex (0=m)", FLAG), r"may be a covariate", {"covariates": "Sex (0=m)"}),
    (table("id,a,b,c,AgeGroup", FLAG), r"may be a covariate", {"items": "?"}),
    *[
        (table().replace("\na", f"\n{label},1,1,1\na"), r"row 2, .*--skip 2", {"skip": 2})
        for label in ("Max points", "Maximum score", "Out of", "Marks available")
    ],
    (table("id,Q1,Q2,Q3,bussed", FLAG), r"'bussed'.*unlike the items", {"items": "Q*"}),
    (table("id,a,b,c,class", (*FLAG[:4], ",9")), r"'class'.*could be scores", {"items": "a:c"}),
    (table("id,a,b,c,", FLAG), r"'column 5'.*may be a covariate", {"items": "a:c"}),
    (table("id,a,b,c,count", (",5",) * 5), r"'count' may .*--count count", {"covariates": "count"}),
    (table("id,a,b,c,d", (",1", ",2", ",2", ",2", ",2")), r"column 'd': '2'", {"covariates": "d"}),
    (table("id,Q1,Q2,Q3,Q4", (",x",) * 5), r"row 2, column 'Q4': 'x'", {"items": "Q1,Q2,Q3"}),
]


@pytest.mark.parametrize(("text", "message", "options"), SETTLED)
def test_the_option_settles_the_doubt(saved, text, message, options):
    path = saved(text)
    for function in (gr.read, gr.tabulate):
        with pytest.raises(gr.RaschError, match=f"exam.csv.*{message}"):
            function(path)
    assert gr.read(path, **options).to_frame().to_numpy().tolist() == MATRIX


@pytest.mark.parametrize("bad", ["9", "99", "-1", "2", "0.5", "x", "l", "inf", "#REF!", "1 0"])
@pytest.mark.parametrize("column", range(3))
def test_an_item_with_one_bad_cell_is_neither_id_nor_covariate(saved, bad, column):
    last = ["1"] * 3
    last[column] = bad
    with pytest.raises(gr.RaschError, match=f"row 4, column '{'abc'[column]}'"):
        gr.read(saved("a,b,c\n1,0,1\n0,1,0\n" + ",".join(last)))


def test_missing_codes(saved):
    path = saved(table().replace("b,0", "b,9").replace("c,1", "c,-99.0"))
    assert gr.read(path, missing=[9, -99]).n_answers == 13
    assert gr.read(path, missing="9,-99").n_answers == 13


def test_blanks_can_count_as_wrong(saved):
    path = saved(table(codes=["", "1"]).replace("b,", "b,NA"))
    assert gr.read(path, wrong="").n_answers == 14


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("id,a,b\n", {}, "no rows"),
        (b"\x89PNG\x00\x81\x00", {}, "not text"),
        (table("id,Q1,Q2,Q1"), {}, r"row 1: the header 'Q1' is repeated, in columns 2 and 4"),
        (table().replace("b,", '"b,'), {}, "quote that is never closed"),
        (table(), {"items": "Q9"}, "no column 'Q9'"),
        (table(), {"misssing": 9}, "no option 'misssing'"),
        (table(), {"missing": 9, "wrong": 9}, "two meanings"),
        (table(), {"header": "top"}, "takes row numbers"),
        (table(codes="BA"), {"key": "AB"}, "key has 2 choices for 3 items"),
        (table(codes="BA").replace("b,B", "b,9"), {"key": "AAA"}, "row 3.*not a choice"),
        ("item,ann,bo\nq1,1,0\nq2,0,1\n", {}, "items are in rows"),
        ("id,r\na,0011\nb,11\nc,1010\n", {}, "row 3, column 'r'.*leading zeros"),
        ("a 101\nb   011\n", {}, "--positions"),
        ("00 13\n01 7\n10 21\n11 9\n", {}, "'V2' may count"),
        ("a,b,n\n1,0,4\n0,1,2.5\n", {"count": "n"}, "row 3.*not a count"),
        ("id,item,response\na,q,1\na,r,0\na,q,0\n", {}, "row 4.*repeated.*--facets"),
        ("id,item,response\na,q1,1\nb,Q1,0\n", {}, "row 3.*another spelling"),
        ("id,item,response\na,q,1\na,r,9\n", {}, "row 3, column 'response'.*--missing 9"),
        ("id,item,correct,answer\na,q,1,0\na,r,0,1\n", {}, "--response"),
        ("id,when,a,b\nx,pre,1,0\nx,post,0,1\ny,pre,1,0\ny,post,1,1\n", {}, "'x' is repeated"),
    ],
)
def test_refusal(saved, text, options, message):
    with pytest.raises(gr.RaschError, match=message):
        gr.read(saved(text), **options)


@pytest.mark.parametrize("name", ["x.xlsx", "x.xls", "x.parquet", "x.sav", "x.dta"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(gr.RaschError, match=name):
        gr.read(saved(table(), name))


def test_a_damaged_workbook(tmp_path):
    path = tmp_path / "exam.xlsx"
    pd.DataFrame(MATRIX).to_excel(path)
    content = path.read_bytes()
    start = content.index(b"sheet1.xml") + len("sheet1.xml")
    path.write_bytes(content[:start] + b"\xff" * 8 + content[start + 8 :])
    with pytest.raises(gr.RaschError, match="not a workbook that can be read"):
        gr.read(path)


def test_no_such_file(tmp_path):
    with pytest.raises(gr.RaschError, match="Cannot read"):
        gr.read(tmp_path / "gone.csv")


@pytest.mark.parametrize(
    ("module", "name", "extra"),
    [
        ("python_calamine", "x.xlsx", "excel"),
        ("pyarrow.parquet", "x.parquet", "parquet"),
        ("pyreadstat", "x.sav", "spss"),
    ],
)
def test_an_absent_library_is_named(saved, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(gr.RaschError, match=rf"glmrasch\[{extra}\].*pip install py"):
        gr.read(saved("x", name))


def test_two_plausible_sheets(tmp_path):
    path = tmp_path / "exam.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(MATRIX, columns=[*"abc"]).to_excel(book, sheet_name="May", index=False)
        pd.DataFrame(MATRIX[:3], columns=[*"abc"]).to_excel(book, sheet_name="June", index=False)
    with pytest.raises(gr.RaschError, match=r"'May', 'June'.*--sheet May"):
        gr.read(path)
    assert gr.read(path, sheet="June").shape == gr.read(path, sheet=2).shape == (3, 3)


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("B3", "#DIV/0!", "sheet 'Sheet', row 3, column 'b': '#DIV/0!'"),
        ("B3", "=1*1", "cell B3: the formula has no stored value"),
        ("XFD1048576", 1, "Too large.*stray cells"),
    ],
)
def test_cells_that_a_workbook_library_would_misread(tmp_path, cell, value, message):
    book = openpyxl.Workbook()
    for row in [[*"abc"], *MATRIX]:
        book.active.append(row)
    book.active[cell] = value
    book.save(tmp_path / "exam.xlsx")
    with pytest.raises(gr.RaschError, match=message):
        gr.read(tmp_path / "exam.xlsx")


UNDER_A_CAP = """
import resource, sys
import glmrasch as gr

taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 700_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        gr.read(path)
    except gr.RaschError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux counts it")
def test_oversized_files_are_refused_before_the_memory_is_taken(saved):
    control = "&INST\nNI=9000\nITEM1=1\n&END\nEND NAMES\n"
    rows = "a,b,c\n" + "1,0,1\n0,1,0\n" * 400_000
    hollow = [saved(rows, "tall.csv"), saved(control + "01\n" * 1_500_000, "long.con")]
    for path in hollow:
        with path.open("r+b") as file:
            file.truncate(20_000_000_000)  # a sparse file: only its start is stored
    paths = [
        *hollow,
        saved("1," * 3_000_000, "line.csv"),
        saved(("1," * 30_000 + "\n") * 3, "wide.csv"),
        saved("a,b,count\n1,0,900000000000\n0,1,5\n", "patterns.csv"),
        saved("01" * 20_000 + "\n" + "10" * 20_000, "strings.txt"),
        saved(control + "01\n" * 100_000, "padded.con"),
    ]
    command = [sys.executable, "-c", UNDER_A_CAP, *paths]
    run = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert [line[:9] for line in run.stdout.splitlines()] == ["Too large"] * len(paths), run
