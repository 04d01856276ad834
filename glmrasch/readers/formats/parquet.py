"""A Parquet file, or a folder of them read as one table whose columns match by name."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from glmrasch._typing import Array
from glmrasch.base.extras import library
from glmrasch.base.threads import map_ahead
from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes
from glmrasch.readers.formats.sheet import CHUNK_CELLS, Chunk, Sheet, distinct_names, head_length
from glmrasch.readers.labels import cleaned

Batch: TypeAlias = tuple[str, int, Any]  # the file, the number of the first row, Arrow's batch
Files: TypeAlias = dict[Path, dict[str, Any]]  # each with the columns that its folders give it

SUFFIXES = (".parquet", ".pq", ".parq")
_PANDAS_INDEX, _DASK_INDEX = "__index_level_0__", "__null_dask_index__"


def open_parquet(path: Path) -> Sheet:
    files = _found_in(path) if path.is_dir() else {path: {}}
    if not files:
        raise RaschError(f"The folder {path} holds no Parquet files.")
    # In a folder, the writer's own row numbers start again in every file.
    hidden = {_DASK_INDEX, _PANDAS_INDEX} if len(files) > 1 else {_DASK_INDEX}
    names: dict[str, None] = {}
    n_rows, heads = 0, []
    for file in files:
        with _open(file) as source:
            own = distinct_names(map(cleaned, source.schema_arrow.names), file.name)
            own += [*_range_index(source), *files[file]]
            sizes.COLUMNS.check(len(own))
            n_rows += source.metadata.num_rows
            if source.metadata.num_rows and not names.keys() >= set(own) - hidden:
                names |= dict.fromkeys(name for name in own if name not in hidden)
                heads.append(file)
    if not names:
        raise RaschError(f"{path.name} has no rows of responses.")
    length = head_length(len(names))
    parts = [_chunk(list(names), next(_batches(file, files[file], length))) for file in heads]
    head = Chunk.joined(parts, path.name)
    unnamed = [name for name in names if name == _PANDAS_INDEX]
    return Sheet(path.name, head, n_rows, partial(_chunks, files, list(names)), unnamed)


def _found_in(folder: Path) -> Files:
    """Arrow passes over hidden and temporary files, and reads columns from names like year=2024."""
    arrow = library("pyarrow", "parquet", f"Reading {folder.name}")
    datasets = library("pyarrow.dataset", "parquet", f"Reading {folder.name}")
    root = str(folder.resolve())
    with _damage_refused(folder.name):
        # With a schema given, no file is opened, so those of other kinds do no harm.
        found = datasets.dataset(root, schema=arrow.schema([])).files
        files = sorted(file for file in found if Path(file).suffix.lower() in SUFFIXES)
        dataset = datasets.dataset(files, partitioning="hive", partition_base_dir=root)
        return {
            Path(part.path): datasets.get_partition_keys(part.partition_expression)
            for part in dataset.get_fragments()
        }


@contextmanager
def _damage_refused(name: str) -> Iterator[None]:
    arrow = library("pyarrow", "parquet", f"Reading {name}")
    try:
        yield
    except RaschError:
        raise
    except (arrow.ArrowException, ValueError) as error:
        raise RaschError(f"{name} is not a Parquet file that can be read: {error}") from error


@contextmanager
def _open(file: Path) -> Iterator[Any]:
    parquet = library("pyarrow.parquet", "parquet", f"Reading {file.name}")
    with _damage_refused(file.name), parquet.ParquetFile(file, pre_buffer=False) as source:
        yield source


def _range_index(source: Any) -> dict[str, range]:
    """pandas stores consecutive ids as a note, not as a column."""
    indexes = (source.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    return {
        index["name"]: range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] and index["name"] not in source.schema.names
    }


def _chunks(files: Files, names: list[str], _: Collection[str]) -> Iterator[Chunk]:
    length = max(CHUNK_CELLS // len(names), 1)
    batches = (batch for file, keys in files.items() for batch in _batches(file, keys, length))
    return map_ahead(partial(_chunk, names), batches)


def _batches(file: Path, keys: dict[str, Any], length: int) -> Iterator[Batch]:
    first = 1
    with _open(file) as source:
        ranges = _range_index(source)
        for batch in source.iter_batches(length):
            for name, labels in ranges.items():
                part = labels[first - 1 : first - 1 + len(batch)]
                batch = batch.append_column(name, np.arange(part.start, part.stop, part.step))
            for name in keys.keys() - batch.schema.names:
                batch = batch.append_column(name, [keys[name]] * len(batch))
            yield file.name, first, batch
            first += len(batch)


def _chunk(names: list[str], located: Batch) -> Chunk:
    where, first, batch = located
    own = dict(zip(map(cleaned, batch.schema.names), batch.columns, strict=True))
    absent = np.broadcast_to(np.float32("nan"), len(batch))
    with _damage_refused(where):
        columns = {name: _as_array(own[name]) if name in own else absent for name in names}
    return Chunk(where, np.arange(first, first + len(batch)), columns)


def _as_array(column: Any) -> Array:
    if hasattr(column, "dictionary_decode"):
        column = column.dictionary_decode()
    if column.null_count and column.type in ("bool", "int8", "uint8"):
        column = column.cast("float32")  # left alone, they become objects or twice as large
    if column.type.num_fields:  # lists and records
        return np.array([str(value) for value in column.to_pylist()], dtype=object)
    return column.to_numpy(zero_copy_only=False)
