"""Count responses by score group, a chunk at a time."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base.progress import progress_bar
from glmrasch.base.threads import map_ahead
from glmrasch.data.categories import Scale, Scales, declared_scales
from glmrasch.data.counts import Counts
from glmrasch.data.labels import as_frame, as_pandas
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.errors import RaschError, listed
from glmrasch.readers.coding import MISSING
from glmrasch.readers.layout.long import LongFile
from glmrasch.readers.layout.scoring import scored
from glmrasch.readers.layout.wide import CheckedChunk, WideFile
from glmrasch.readers.options import Options
from glmrasch.readers.reading import note_blanks, open_file, responses_of
from glmrasch.readers.scales import declared_for, waits_for_highest
from glmrasch.readers.selection import chosen

_FRAME_OPTIONS = ("id", "items", "covariates", "exclude", "categories", "reverse")
_BRANCHES = 8
_BATCH_CELLS = 4_000_000


class _Answers(NamedTuple):
    meanings: Array  # items × rows
    counts: Array | None  # of the persons in each row


def tabulate(source: Any, *, progress: bool | None = None, **options: Any) -> ScoreTable:
    """Count responses by score group, one chunk at a time.

    A *score group* is the persons who answered the same items and have the same total score. For
    wide data the memory needed grows with the number of groups, not of persons, so the data may be
    larger than memory.

    Parameters
    ----------
    source : path, DataFrame, array, iterable of DataFrames or Dask DataFrame
        A file, a folder of Parquet files, or wide data: whole or in chunks of persons.
    progress : bool, optional
        Whether to show a progress bar. By default it appears on a terminal when the work is long.
    **options
        For a file, the options of `read`. Frames take only `id`, `items`, `covariates`, `exclude`,
        `categories` and `reverse`, and by default every column is an item.

    Returns
    -------
    ScoreTable

    Examples
    --------
    >>> tabulate("data/lsat6.csv")
    <ScoreTable: 1,000 persons, 5 items, 6 score groups>
    """
    settings = Options.of(options)
    if isinstance(source, str | PathLike):
        return tabulate_file(open_file(source, settings), progress)
    given = [each.name for each in fields(settings) if getattr(settings, each.name) is not None]
    if for_files := [name for name in given if name not in _FRAME_OPTIONS]:
        raise RaschError(
            f"The option {listed(for_files)} applies to files. Score a frame with glmrasch.read."
        )
    source = as_pandas(source)
    dask = sys.modules.get("dask.dataframe")
    if dask and isinstance(source, dask.DataFrame):
        table = _checked(_reduce_on_dask(source, settings))
    elif _is_one_table(source):
        table = _checked(_table_of(source, settings, is_whole=True))
    else:
        table = _checked(_sum(_tables_of(source, settings, progress)))
    declared_for([str(item) for item in table.items], settings, "The table")  # checks the names
    return table


def tabulate_file(file: WideFile | LongFile, progress: bool | None = None) -> ScoreTable:
    if isinstance(file, LongFile) or not file.streams:  # a person's rows may be anywhere
        return ScoreTable.of(responses_of(file))
    items, scales = pd.Index(file.roles.items, name="item"), file.scales
    if scales and waits_for_highest(scales):
        highest = np.max([_highest(part) for part in file.parts(progress)], axis=0)
        ended = map(Scale.up_to, scales, highest.tolist())
        scales = tuple(replace(scale, open=not scale.reversed and scale.open) for scale in ended)
    batches = _in_batches(map(_given, file.parts(progress)))
    table = _checked(_sum(map_ahead(partial(_counted, items, scales), batches)))
    n_answers = int(table.counts.cells.lengths @ np.asarray(table.counts.count))
    note_blanks(table.n_persons * len(items) - n_answers)
    return table


def _given(part: CheckedChunk) -> _Answers:
    """Without patterns that nobody gave, and without the ids and covariates."""
    if part.counts is None:
        return _Answers(part.meanings, None)
    return _Answers(part.meanings[:, part.counts > 0], part.counts[part.counts > 0])


def _highest(part: CheckedChunk) -> Array:
    meanings = _given(part).meanings
    return (meanings * (meanings != MISSING)).max(axis=1, initial=0)


def _in_batches(parts: Iterable[_Answers]) -> Iterator[list[_Answers]]:
    """Text is parsed in small chunks, but counting is quick only with many rows to a group."""
    batch, cells = [], 0
    for part in parts:
        batch.append(part)
        if (cells := cells + part.meanings.size) >= _BATCH_CELLS:
            yield batch
            batch, cells = [], 0
    if cells:
        yield batch


def _counted(items: pd.Index, scales: Scales, parts: list[_Answers]) -> ScoreTable:
    meanings = np.hstack([p.meanings for p in parts]) if len(parts) > 1 else parts[0].meanings
    counts, scales = scored(meanings, scales)
    if sizes := [part.counts for part in parts if part.counts is not None]:
        size = np.concatenate(sizes)
        counts = Counts.of_groups(counts.cells, [r * size[:, None] for r in counts.reached], size)
    return ScoreTable(items, counts.merge(), scales)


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


def _table_of(data: Any, options: Options, is_whole: bool = False) -> ScoreTable | None:
    if isinstance(data, Responses | ScoreTable):
        if any(o is not None for o in (options.categories, options.reverse, options.exclude)):
            raise RaschError(
                "categories=, reverse= and exclude= are for data that are not yet scored."
            )
        if isinstance(data, ScoreTable):
            return data
        return ScoreTable.of(data if options.items is None else data.select(items=options.items))
    frame = as_frame(data)
    if not len(frame):
        return None
    names = [str(name) for name in frame.columns]
    items, person, covariates = (
        chosen(names, choice or None, "The frame")
        for choice in (options.items, options.id, options.covariates)
    )
    excluded = chosen(names, options.exclude, "The frame")
    if items or person or covariates or excluded:
        kept = set(items or names).difference(person, covariates, excluded)
        frame = frame.loc[:, [name in kept for name in names]]
    # A chunk may lack an item that the options name.
    labels = {str(label): label for label in frame.columns}
    declared = declared_for(list(labels), options, None)
    scales = declared_scales(pd.Index(labels), **declared)
    if waits_for_highest(scales) and not is_whole:
        raise RaschError(
            "Reversing 'scores' needs each item's highest score, which one chunk cannot show. "
            "List the categories, as in categories='0:4'."
        )
    categories = scales and dict(zip(labels.values(), scales, strict=True))
    return ScoreTable.of(Responses(frame, categories=categories))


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
