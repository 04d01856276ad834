"""Counting in chunks gives the fit of the whole."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmrasch as gr
from glmrasch.base.limits import Limit


def booklets(n_persons=300):
    """Two booklets, one after the other, so that some items are absent from the first rows."""
    rng = np.random.default_rng(3)
    logits = rng.normal(size=(n_persons, 1)) - np.linspace(-1.5, 1.5, 6)
    wide = pd.DataFrame(1.0 * (rng.logistic(size=logits.shape) < logits), columns=[*"abcdef"])
    wide.iloc[: n_persons // 2, 4:] = np.nan
    wide.iloc[n_persons // 2 :, :2] = np.nan
    return wide.rename_axis("id")


WIDE = booklets()
METHODS = ("jmle", "cmle", "mmle")
FITS = {method: gr.Rasch(WIDE).fit(method).items for method in METHODS}


def assert_same_fit(table, methods=METHODS):
    assert table.n_persons == len(WIDE)
    for method in methods:
        items = gr.Rasch(table).fit(method).items.loc[WIDE.columns]
        pd.testing.assert_frame_equal(items, FITS[method], rtol=0, atol=1e-8, check_names=False)


@pytest.mark.parametrize(
    "source",
    [WIDE, gr.Responses(WIDE), gr.ScoreTable.of(WIDE), [WIDE[:9], WIDE[:0], WIDE[9:]]],
    ids=["frame", "responses", "table", "frames"],
)
def test_in_memory(source):
    assert_same_fit(gr.tabulate(source))


@pytest.mark.parametrize(
    "rows", [WIDE.to_numpy(), WIDE.to_numpy().tolist()], ids=["array", "lists"]
)
def test_a_matrix_is_one_table(rows):
    np.testing.assert_array_equal(gr.tabulate(rows).counts.totals, WIDE.sum())


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_in_chunks(tmp_path, small_chunks, ending):
    path = tmp_path / f"exam.{ending}"
    getattr(WIDE.astype("Int8").reset_index(), f"to_{ending}")(path, index=False)
    assert_same_fit(gr.tabulate(path))
    np.testing.assert_array_equal(gr.read(path).to_frame(), WIDE)


@pytest.mark.parametrize("is_complete", [True, False])
def test_many_rows_in_few_groups(tmp_path, is_complete):
    wide = pd.DataFrame(np.random.default_rng(1).integers(0, 2, (12_000, 11))).add_prefix("Q")
    wide = wide.astype(float)
    if not is_complete:
        wide.iloc[::2, 7:] = np.nan
    wide.to_parquet(tmp_path / "exam.parquet")
    pd.testing.assert_frame_equal(
        gr.to_grouped(gr.tabulate(tmp_path / "exam.parquet")), gr.to_grouped(wide)
    )


def test_a_long_file(tmp_path):
    WIDE.reset_index().melt("id", var_name="item").dropna().to_csv(tmp_path / "long.csv")
    assert_same_fit(gr.tabulate(tmp_path / "long.csv"))


def test_a_folder_matches_items_by_name(tmp_path, small_chunks):
    WIDE[:150].dropna(axis=1).astype(bool).to_parquet(tmp_path / "a.parquet")
    WIDE[150:].dropna(axis=1).iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_same_fit(gr.tabulate(tmp_path))


def test_a_reader_of_chunks_with_other_columns(tmp_path):
    WIDE.assign(site="x").to_csv(tmp_path / "exam.csv")
    with pd.read_csv(tmp_path / "exam.csv", chunksize=70) as chunks:
        assert_same_fit(gr.tabulate(chunks, id="id", covariates="site"))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, len(WIDE)), max_size=6), st.sampled_from(WIDE.columns.tolist()))
def test_any_split_sums_to_the_same_fit(cuts, item):
    """Sorted by an item, that item is extreme or absent in most parts."""
    ordered = WIDE.sort_values(item)
    edges = pairwise([0, *sorted(cuts), len(WIDE)])
    parts = [ordered[a:b].dropna(axis=1, how="all") for a, b in edges if a < b]
    assert_same_fit(sum(map(gr.tabulate, parts)))
    assert_same_fit(gr.tabulate(iter(parts)), ["jmle"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("900,1,9", "row 302, column 'b': '9'"),
        ("900,1", "row 302 has 2 cells"),
        ("5,1,0\nx,0,1", "row 302, column 'id': the id '5' is repeated from exam.csv, row 7"),
        ("Total,150,150", "row 302.*--skip 302"),
    ],
)
def test_late_faults_get_the_refusals_of_read(saved, small_chunks, row, message):
    path = saved("id,a,b\n" + "".join(f"{n},{n % 2},{n // 2 % 2}\n" for n in range(300)) + row)
    for function in (gr.read, gr.tabulate):
        with pytest.raises(gr.RaschError, match=message):
            function(path)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [([], {}, "no persons"), (5, {}, "DataFrame"), (WIDE, {"missing": 9}, "applies to files")],
)
def test_refusals(source, options, message):
    with pytest.raises(gr.RaschError, match=message):
        gr.tabulate(source, **options)


def test_too_many_groups_are_refused_on_the_way(monkeypatch):
    monkeypatch.setattr("glmrasch.base.limits.GROUP_CELLS", Limit(20_000, "cells", ""))
    rng = np.random.default_rng(0)
    frames = (pd.DataFrame(rng.choice([0, 1, np.nan], (100, 30))) for _ in range(50))
    with pytest.raises(gr.RaschError, match="Too large"):
        gr.tabulate(frames)
    assert next(frames, None) is not None


def test_memory_does_not_follow_the_rows():
    def peak(n_frames):
        tracemalloc.start()
        gr.tabulate(booklets(5_000) for _ in range(n_frames))
        taken = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return taken

    assert peak(40) < 1.5 * peak(4)


def test_progress(tmp_path, capsys):
    WIDE.to_csv(tmp_path / "exam.csv")
    gr.tabulate(tmp_path / "exam.csv", progress=True)
    assert " rows/s" in capsys.readouterr().err


def test_dask_on_two_worker_processes():
    dd = pytest.importorskip("dask.dataframe")
    distributed = pytest.importorskip("distributed")
    frame = dd.from_pandas(WIDE.reset_index(), npartitions=20)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same_fit(gr.tabulate(frame, id="id"))
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(executed) == 2
        assert all(executed.values())
        with pytest.raises(gr.RaschError, match="item 'id'"):
            gr.tabulate(frame)


@pytest.mark.parametrize("tops", [(4,) * 7, (1, 2, 3, 1, 9), (40, 2, 2)])
@pytest.mark.parametrize("is_complete", [True, False])
def test_many_ratings_in_few_groups(tmp_path, tops, is_complete):
    scores = np.random.default_rng(2).integers(0, np.add(tops, 1), (30_000, len(tops)))
    wide = pd.DataFrame(scores, dtype=float).add_prefix("Q")
    if not is_complete:
        wide.iloc[::3, 1] = np.nan
    wide.to_parquet(tmp_path / "survey.parquet")
    table = gr.tabulate(tmp_path / "survey.parquet", items=list(wide), categories="scores")
    found = (
        gr.to_grouped(table).groupby(["score", "item", "category"], observed=True)["count"].sum()
    )
    long = wide.assign(score=wide.sum(axis=1)).melt("score").dropna()
    assert found[found > 0].to_dict() == long.value_counts().to_dict()
