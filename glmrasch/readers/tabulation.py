"""Count responses by score group, a chunk at a time."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch.base.threads import map_ahead
from glmrasch.data.cells import DenseCells
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.errors import RaschError, listed
from glmrasch.readers.coding import CORRECT, MISSING
from glmrasch.readers.formats.sheet import chosen_columns
from glmrasch.readers.layout.long import LongFile
from glmrasch.readers.layout.wide import Part, WideFile
from glmrasch.readers.options import Options
from glmrasch.readers.progress import progress_bar
from glmrasch.readers.reading import open_file

_FRAME_OPTIONS = ("id", "items", "covariates")
_BRANCHES = 8


def tabulate(source: Any, *, progress: bool | None = None, **options: Any) -> ScoreTable:
    """Model (3)'s counts, in memory that follows the score groups and not the rows.

    `source` is a file or a folder of Parquet files, which take the options of `read`; or wide
    data, an iterable of wide frames or a Dask DataFrame, where every column is an item unless
    `items`, `id` or `covariates` says otherwise. The progress bar appears on a terminal when
    the work is long; `progress` turns it on or off.

    >>> tabulate("data/lsat6.csv")
    <ScoreTable: 1,000 persons, 5 items, 6 score groups>
    """
    settings = Options.of(options)
    if isinstance(source, str | PathLike):
        return tabulate_file(open_file(source, settings), progress)
    given = [each.name for each in fields(settings) if getattr(settings, each.name) is not None]
    if for_files := [name for name in given if name not in _FRAME_OPTIONS]:
        raise RaschError(f"The option {listed(for_files)} applies to files, not to frames.")
    dask = sys.modules.get("dask.dataframe")
    if dask and isinstance(source, dask.DataFrame):
        return _checked(_reduce_on_dask(source, settings))
    if _is_one_table(source):
        return _checked(_table_of(source, settings))
    return _checked(_sum(_tables_of(source, settings, progress)))


def tabulate_file(file: WideFile | LongFile, progress: bool | None = None) -> ScoreTable:
    if isinstance(file, LongFile):  # a person's answers may be anywhere, so all are held
        return ScoreTable.of(file.responses())
    items = pd.Index(file.roles.items, name="item")
    return _checked(_sum(map_ahead(partial(_counted, items), file.parts(progress))))


def _counted(items: pd.Index, part: Part) -> ScoreTable | None:
    meanings, size = part.meanings.T, part.counts
    if size is not None:
        meanings, size = meanings[size > 0], size[size > 0]
    if not len(meanings):
        return None
    if meanings.max() < MISSING:
        cells, correct = DenseCells(meanings.shape), meanings.view(bool)
    else:
        cells, correct = DenseCells(meanings.shape, meanings != MISSING), meanings == CORRECT
    counts = Counts(cells, correct if size is None else correct * size[:, None], size)
    return ScoreTable(items, counts.merge(counts.group()))


def _is_one_table(source: Any) -> bool:
    if isinstance(source, list | tuple) and source:
        return isinstance(source[0], list | tuple) or getattr(source[0], "ndim", 2) == 1
    is_table = isinstance(source, pd.DataFrame | np.ndarray) or sparse.issparse(source)
    return is_table or not isinstance(source, Iterable)


def _tables_of(
    frames: Iterable[Any], options: Options, progress: bool | None
) -> Iterator[ScoreTable | None]:
    with progress_bar(None, "Tabulating", progress) as bar:
        for frame in frames:
            table = _table_of(frame, options)
            bar.update(table.n_persons if table else 0)
            yield table


def _table_of(data: Any, options: Options) -> ScoreTable | None:
    if isinstance(data, ScoreTable):
        return data
    if isinstance(data, pd.DataFrame):
        if not len(data):
            return None
        names = [str(name) for name in data.columns]
        items, person, covariates = (
            chosen_columns(names, choice or None, "The frame")
            for choice in (options.items, options.id, options.covariates)
        )
        if items or person or covariates:
            kept = set(items or names).difference(person, covariates)
            data = data.loc[:, [name in kept for name in names]]
    elif isinstance(data, Responses) and options.items is not None:
        data = data.select(items=options.items)
    return ScoreTable.of(data)


def _sum(tables: Iterable[ScoreTable | None]) -> ScoreTable | None:
    """Add tables of like size first, so that many groups are not added over and over."""
    pending: list[ScoreTable] = []
    for table in filter(None, tables):
        while pending and pending[-1].n_groups <= 2 * table.n_groups:
            table = pending.pop() + table
        pending.append(table)
    while len(pending) > 1:
        pending[-2:] = [pending[-2] + pending[-1]]
    return pending[0] if pending else None


def _reduce_on_dask(frame: Any, options: Options) -> ScoreTable | None:
    from dask import delayed

    level = [
        delayed(_table_of)(part, delayed(options, traverse=False)) for part in frame.to_delayed()
    ]
    while len(level) > 1:
        level = [
            delayed(_sum)(level[at : at + _BRANCHES]) for at in range(0, len(level), _BRANCHES)
        ]
    return level[0].compute()


def _checked(table: ScoreTable | None) -> ScoreTable:
    if table is None:
        raise RaschError("The data have no persons.")
    return table
