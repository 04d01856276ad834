"""The rules for roles, and the layouts that need an option."""

import gzip
import io
import lzma
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import glmrasch as gr
from glmrasch.report import render
from tests.readers.test_cases import advice, assert_holds

DATA = Path(__file__).parents[2] / "data"
RNG = np.random.default_rng(8)
IDS = pd.Index([f"p{n}" for n in range(40)], name="id")
WIDE = pd.DataFrame(RNG.integers(0, 2, (40, 5)), IDS, [f"Q{n + 1}" for n in range(5)])
WORDED = WIDE.set_axis(["lift", "walk", "dress", "bathe", "climb"], axis=1)
FLAG, SMALL = RNG.integers(0, 2, 40), RNG.integers(0, 7, 40)


@pytest.mark.parametrize("seed", range(4))
def test_an_ordinary_file_needs_no_option_in_any_order(saved, seed):
    others = {"gender": FLAG, "age": SMALL + 5, "town": "Ayr", "height": SMALL + 140, "Q1_rt": 2.5}
    table = WIDE.assign(**others, Total=WIDE.sum(axis=1)).reset_index()
    table = table.sample(frac=1, axis=1, random_state=seed)
    data = gr.read(saved(table.to_csv(index=False)))
    assert_holds(data, table.filter(regex=r"Q\d$"))
    assert data.persons.tolist() == IDS.tolist()
    assert set(data.covariate_names) == {*others, "Total"}


@pytest.mark.parametrize("wide", [WIDE, WORDED], ids=["series", "words"])
@pytest.mark.parametrize("at", [0, 2, 5])
@pytest.mark.parametrize(("name", "cells"), [("filter_$", FLAG), ("Essay", SMALL)])
def test_a_doubt_wherever_the_column_stands(saved, wide, at, name, cells):
    table = wide.copy()
    table.insert(at, name, cells)
    path = saved(table.to_csv())
    assert_holds(gr.read(path, **advice(path)[1]), wide)
    assert_holds(gr.read(path, **advice(path, 0)[1]), table)
    assert gr.read(path, exclude=name).covariate_names == []


def test_one_line_settles_doubts_of_every_kind(saved):
    ratings = WIDE + WIDE[::-1].to_numpy()
    table = ratings.astype(object).assign(bussed=FLAG)
    table.iloc[3, 1], table.iloc[4, 2] = 99, "x"
    path = saved(table.to_csv() + table[:1].to_csv(header=False) + "Total,40,41,42,43,44,20\n")
    message, options = advice(path)
    assert "leaves 5 things open" in message
    assert_holds(gr.read(path, **options), ratings.mask(table.isin([99, "x"])))


@pytest.mark.parametrize("wide", [WIDE, WORDED], ids=["series", "words"])
@pytest.mark.parametrize("totals", ["10,11,7,6,5", "12,14,7,16,13"])
def test_a_row_of_totals_changes_no_role(saved, wide, totals):
    path = saved(f"{wide.to_csv()}All,{totals}\n")
    assert advice(path)[1] == {"skip": "42"}


@pytest.mark.parametrize("mark", [99, -1, "-"])
def test_a_booklet_that_few_took_is_not_lost(saved, mark):
    rare = WIDE.rename(columns=lambda name: f"B{name[1]}")[:8].reindex(IDS)
    path = saved(WIDE.join(rare.astype(object).fillna(mark)).to_csv())
    assert_holds(gr.read(path, **advice(path)[1]), WIDE.join(rare))


def test_free_text_in_a_series_is_not_advised_as_missing(saved):
    path = saved(WIDE.assign(Q6=[f"text {n}" for n in range(40)]).to_csv())
    assert advice(path)[1] == {"items": "Q1:Q5"}


def test_a_first_row_that_may_be_ratings(saved):
    path = saved("1,2,3\n2,2,1\n3,1,2\n1,1,3\n")
    assert gr.read(path, **advice(path, categories="1:3")[1]).shape == (3, 3)
    assert gr.read(path, **advice(path, 0, categories="1:3")[1]).shape == (4, 3)


def test_occasions_with_one_repeated_row(saved):
    table = pd.concat([WIDE.assign(when="pre"), (1 - WIDE).assign(when="post")])
    path = saved(pd.concat([table, table[:1]]).to_csv())
    options = advice(path)[1]
    assert options == {"facets": "when", "attempt": "first"}
    wide = gr.read(path, **options).to_frame()
    np.testing.assert_array_equal(wide.xs("pre", axis=1, level="when"), WIDE)
    np.testing.assert_array_equal(wide.xs("post", axis=1, level="when"), 1 - WIDE)


def test_one_row_a_person_and_rater(saved, small_chunks):
    long = pd.read_csv(DATA / "essay_ratings.csv")
    table = long.pivot(index=["person", "rater"], columns="item", values="response")
    path = saved(table.to_csv())
    found = gr.read(path, **advice(path)[1]).to_frame()
    expected = gr.datasets.load("essay_ratings").to_frame()
    pd.testing.assert_frame_equal(found.reindex_like(expected), expected)


def test_persons_who_share_an_id_are_asked_about(saved):
    path = saved("ID,Sex,a,b\n7,f,1,0\n7,m,0,1\n" + "".join(f"{n},f,1,1\n" for n in range(8, 14)))
    assert gr.read(path, **advice(path)[1]).shape == (8, 2)


@pytest.mark.parametrize("is_long", [False, True])
def test_the_first_or_last_attempt(saved, small_chunks, is_long):
    table = pd.concat([WIDE, 1 - WIDE[:3]]).reset_index()
    path = saved((table.melt("id") if is_long else table).to_csv(index=False))
    assert_holds(gr.read(path, **advice(path)[1]), WIDE)
    last = pd.concat([WIDE[3:], 1 - WIDE[:3]])
    assert_holds(gr.read(path, attempt="last"), last)
    np.testing.assert_array_equal(gr.tabulate(path, attempt="last").counts.totals, last.sum())


def test_items_in_rows(saved):
    table = WIDE.assign(gender=FLAG).T.rename_axis("item")
    path = saved(table.assign(Total=table.sum(axis=1)).to_csv())
    message, options = advice(path, **advice(path)[1])
    assert "column 42, row 'person': 'Total'" in message
    data = gr.read(path, **options)
    assert_holds(data, WIDE)
    assert (data.persons.tolist(), data.covariate_names) == (IDS.tolist(), ["gender"])
    assert_holds(gr.read(WIDE.T, rows="items"), WIDE)


@pytest.mark.parametrize("key", ["A|BC", "A|B,C", "a=A|B,b=C", {"a": ["A", "B"], "b": "C"}])
def test_a_key_with_two_right_choices_on_a_frame(key):
    frame = pd.DataFrame({"a": [*"ABC"], "b": ["c", None, "A"], "age": 9}, [10, 0, 5])
    wide = gr.read(frame, key=key).to_frame()
    assert wide.fillna(9).to_numpy().tolist() == [[1, 1], [1, 9], [0, 0]]
    assert wide.index.tolist() == [10, 0, 5]


@pytest.mark.parametrize(
    "cells", [pd.date_range("2024-05-01", periods=40), [[1]] * 40, np.full(40, 0.1, np.float32)]
)
def test_any_kind_of_column_in_a_frame(cells):
    assert_holds(gr.read(WIDE.assign(other=cells)), WIDE)
    for options in ({}, {"items": "Q*"}):
        with pytest.raises(gr.RaschError, match="row 1, column 'Q6'"):
            gr.read(WIDE.assign(Q6=cells), **options)


def test_choices_beside_an_essay(saved):
    path = saved("id,a,b,Essay\nkey,A,B,\nx,A,C,4\ny,D,B,0\n")
    scores = gr.read(path, **advice(path, 0)[1]).to_frame()
    assert scores.to_numpy().tolist() == [[1, 0, 4], [0, 1, 0]]


def test_items_left_out_by_name(saved):
    long = WIDE.reset_index().melt("id")[::-1]
    for source in (saved(WIDE.to_csv()), saved(long.to_csv(index=False), "long.csv"), WIDE):
        data = gr.read(source, exclude="Q2:Q4")
        pd.testing.assert_frame_equal(
            data.to_frame().loc[IDS, ["Q1", "Q5"]], 1.0 * WIDE[["Q1", "Q5"]], check_names=False
        )
        assert (data.shape, data.covariate_names) == ((40, 2), [])
        assert set(gr.tabulate(source, exclude="Q2:Q4").items) == {"Q1", "Q5"}
        with pytest.raises(gr.RaschError, match="'Q9'"):
            gr.read(source, exclude="Q9")
    data = gr.read(saved("Ann BAD\nBo  BCD\nCy  ACA\n"), key="BAD", exclude="I2")
    assert data.to_frame().to_numpy().tolist() == [[1, 1], [1, 1], [0, 0]]


def test_covariates_in_files_of_their_own(saved):
    files = {
        f"{kind}_covariates": DATA / "covariates" / f"verbal_aggression_{kind}s.csv"
        for kind in ("person", "item")
    }
    data = gr.read(DATA / "verbal_aggression.csv", **files)
    assert "Covariates added: 'gender', 'anger', 'btype', 'situ', 'mode'." in repr(data)
    for name in files:
        expected = getattr(gr.datasets.load("verbal_aggression"), name)
        pd.testing.assert_frame_equal(getattr(data, name), expected, check_index_type=False)
    with pytest.raises(gr.RaschError, match="has no person 'p0'"):
        gr.read(saved(WIDE.to_csv()), **files)


def test_the_roles_are_shown(saved):
    data = gr.read(saved(WIDE.mask(WIDE.cumsum() == 1).assign(age=9).to_csv()))
    n_blank = (WIDE.cumsum() == 1).sum().sum()
    told = f"5 items ('Q1' to 'Q5'); covariates 'age'. Taken as not answered: {n_blank} cells"
    assert told in repr(data)
    assert told.replace("'", "&#39;") in render(data)
    assert data.select(items="Q1").source is None


def test_a_partitioned_folder(tmp_path):
    table = WIDE.assign(school=np.where(FLAG, "north", "south")).reset_index()
    table.to_parquet(tmp_path, partition_cols=["school"], index=False)
    for hidden in ("_temporary", ".ipynb_checkpoints"):
        (tmp_path / hidden).mkdir()
        table.to_parquet(tmp_path / hidden / "copy.parquet")
    (tmp_path / "README.txt").write_text("Marked in May")
    data = gr.read(tmp_path)
    np.testing.assert_array_equal(data.to_frame().loc[IDS], WIDE)
    assert data.shape == WIDE.shape
    assert data.person_covariates.loc[IDS, "school"].tolist() == table["school"].tolist()


def test_merged_cells_hold_their_value(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Quiz"], ["id", "school", "Part A"], [None, None, "a", "b", "c"]]
    for row in [*rows, ["x", "north", 1, None, 0], ["y", None, 0, 1, 1], ["z", "south", 1, 0, 1]]:
        book.active.append(row)
    for cells in ("A1:E1", "A2:A3", "B2:B3", "C2:E2", "B4:B5", "C4:D4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "exam.xlsx")
    data = gr.read(tmp_path / "exam.xlsx")
    assert data.to_frame().to_numpy().tolist() == [[1, 1, 0], [0, 1, 1], [1, 0, 1]]
    assert data.person_covariates["school"].tolist() == ["north", "north", "south"]


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_libraries_tables_keep_their_names(library):
    def foreign(frame):
        columns = frame.to_dict("list")
        return (
            pa.table(columns)
            if library == "pyarrow"
            else pytest.importorskip(library).DataFrame(columns)
        )

    covariates = foreign(pd.DataFrame({"person": range(40)[::-1], "age": range(40)}))
    data = gr.Responses(foreign(WIDE), covariates)
    assert_holds(data, WIDE)
    assert data.person_covariates["age"][0] == 39
    assert_holds(gr.read(foreign(WIDE.reset_index())), WIDE)
    long = foreign(WIDE.reset_index().melt("id"))
    assert_holds(gr.Responses.from_long(long, "id", "variable", "value"), WIDE)
    for source in (foreign(WIDE), [foreign(WIDE[:9]), foreign(WIDE[9:])]):
        assert gr.tabulate(source).items.tolist() == WIDE.columns.tolist()
    games = foreign(pd.DataFrame({"loser": [*"aab"], "winner": [*"bba"]}))
    assert gr.PairedComparison(games).fit().params.abs().tolist() == pytest.approx(
        [np.log(2) / 2] * 2
    )


def test_compressed_and_piped_text(saved, monkeypatch, small_chunks):
    content = WIDE.to_csv().encode("utf-8-sig")
    assert_holds(gr.read(saved(content), encoding="utf-8-sig"), WIDE)
    assert_holds(gr.read(saved(gzip.compress(content), "exam.csv.gz")), WIDE)
    assert_holds(gr.read(saved(lzma.compress(content), "exam.csv.xz")), WIDE)
    with pytest.raises(gr.RaschError, match="Cannot read"):
        gr.read(saved(gzip.compress(content)[:-20], "exam.csv.gz"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_holds(gr.read("-"), WIDE)


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        (b"[[1, 0]]", "x.json", "JSON"),
        (b"\x1f\x8b", "x.rds", "R data"),
        (b"PK\x03\x04", "x.zip", "a ZIP"),
    ],
)
def test_a_format_that_is_not_read_is_named(saved, content, name, kind):
    with pytest.raises(gr.RaschError, match=f"{name} is {kind}"):
        gr.read(saved(content, name))
