import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.readers.programs.reading import read_output
from tests.support import close

TABLES = {
    "write.csv": '"","x"\n"a",-1.25\n"b",0.5\n',
    "write.csv2": '"";"x"\n"a";-1,25\n"b";0,5\n',
    "write.table": '"Estimate" "Std. Error"\n"a" -1.25 0.1\n"b" 0.5 0.2\n',
    "pandas": ",0\na,-1.25\nb,0.5\n",
    "no header": "a\t-1.25\nb\t0.5\n",
    "printed": "item   b\na   −1.25\nb    0.50\n",
    "titled": "Form B,\nRun,2024\n,\nQuestion,Logit value\na,-1.25\n\nb,.5\n",
    "unknown names": "code,n,mine\na,10,-1.25\nb,12,0.5\n",
    "TAM": '"","xsi.label","xsi.index","xsi"\n"1","a",1,-1.25\n"2","b",2,5e-01\n',
    "mirt, long": ",par,SE\na.a1,1,NA\na.d,-1.25,.1\nb.a1,1,NA\nb.d,.5,.1\nGroup.COV_11,.6,.1\n",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "estimates.csv"


@pytest.mark.parametrize("name", TABLES)
def test_layouts(path, name):
    path.write_text(TABLES[name], encoding="utf-8")
    output = read_output(path)
    assert list(output.labels) == ["a", "b"]
    close(output.estimates.values, [-1.25, 0.5])
    close(output.estimates.rounding, 0.005)


def test_a_bare_column(path):
    path.write_text("0.0\n1.5\n-0.25\n")
    close(read_output(path).estimates.values, [0, 1.5, -0.25])


def test_rows_with_no_estimate_keep_their_place(path):
    path.write_text('"","x"\n"a",NA\n"b",-Inf\n"c",0.5\n')
    close(read_output(path).estimates.values, [np.nan, -np.inf, 0.5])


@pytest.mark.parametrize(
    ("values", "rounding"),
    [
        ([1.5, -2.125], [5e-4, 5e-4]),
        ([12.3, 0.0456], [0.05, 5e-5]),
        (np.float32([1.23, 0.5]), [5e-3, 5e-3]),
        ([512, 430], [0.5, 0.5]),
    ],
)
def test_rounding_follows_the_digits(values, rounding):
    close(read_output(pd.Series(values)).estimates.rounding, rounding)


def test_a_workbook(tmp_path):
    pd.DataFrame({"xsi": [-1.25, 0, 1]}, list("abc")).to_excel(tmp_path / "items.xlsx")
    output = read_output(tmp_path / "items.xlsx")
    assert list(output.labels) == ["a", "b", "c"]
    close(output.estimates.values, [-1.25, 0, 1])


def test_a_frame_read_from_r():
    output = read_output(pd.DataFrame({"Unnamed: 0": ["a", "b"], "xsi": [1.5, 2], "se.xsi": 0.1}))
    assert list(output.labels) == ["a", "b"]
    close(output.errors.values, 0.1)


def test_an_unclear_column_is_named_by_the_user():
    table = pd.DataFrame({"old": [0.5, 1.5], "new": [0.25, 1.25]})
    with pytest.raises(gr.RaschError, match="column="):
        read_output(table)
    close(read_output(table, "new").estimates.values, [0.25, 1.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no estimates"),
        ("item,b\n", "no estimates"),
        ("item,b\na,0.5\nb,high\n", "'high' is not a number"),
        ("item,b\na,0.5\nb,0,25\nc,1.5\n", "has 3 cells"),
    ],
)
def test_refusals(path, text, message):
    path.write_text(text)
    with pytest.raises(gr.RaschError, match=message):
        read_output(path)
