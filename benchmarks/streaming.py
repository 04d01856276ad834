"""Time `tabulate` on large files against reading them, and measure its memory.

    python benchmarks/streaming.py [--persons 10000000] [--items 40] [--categories 2]

Each measurement runs in a process of its own. The baseline reads the same file in chunks with
the library that `tabulate` uses, into frames, and does nothing with them. Imports are not timed.
The ratio of processor time shows what a second core hides.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

import glmrasch as gr

ROWS_AT_ONCE = 200_000
BOOKLETS = 4


def write(folder: Path, design: str, n_persons: int, n_items: int, top: int) -> list[int]:
    """Write Rasch data as CSV and as Parquet, and return the item totals."""
    rng = np.random.default_rng(0)
    names = [f"Q{number + 1}" for number in range(n_items)]
    schema = pa.schema([("id", pa.int64()), *((name, pa.int8()) for name in names)])
    block = np.arange(n_items) * BOOKLETS // n_items
    totals = np.zeros(n_items, dtype=np.int64)
    with (
        csv.CSVWriter(folder / f"{design}.csv", schema) as text,
        parquet.ParquetWriter(folder / f"{design}.parquet", schema) as columnar,
    ):
        for first in range(0, n_persons, ROWS_AT_ONCE):
            ids = np.arange(first, min(first + ROWS_AT_ONCE, n_persons)) + 1
            wide = gr.simulate(len(ids), n_items, spread=2, categories=top + 1, seed=rng).to_frame()
            scores = np.ascontiguousarray(wide.to_numpy().T, dtype=np.int8)
            skipped = np.zeros(scores.shape, dtype=bool)
            if design == "booklets":  # each booklet holds two blocks of items
                skipped = (block[:, None] - ids) % BOOKLETS > 1
            totals += (scores * ~skipped).sum(axis=1)
            columns = map(pa.array, scores, [None] * n_items, skipped)
            table = pa.table([ids, *columns], schema=schema)
            text.write_table(table)
            columnar.write_table(table)
    return totals.tolist()


def measure(task: str, path: Path, top: int) -> dict:
    totals, tabulate = None, gr.tabulate  # the name loads its modules
    start, start_of_processor = time.perf_counter(), time.process_time()
    if task == "tabulate":
        counts = tabulate(path, categories=range(top + 1) if top > 1 else None).counts
        totals = counts.cells.steps.by_column(counts.totals).tolist()
    elif path.suffix == ".csv":
        for _ in pd.read_csv(path, chunksize=ROWS_AT_ONCE):
            pass
    else:
        for batch in parquet.ParquetFile(path).iter_batches(ROWS_AT_ONCE):
            batch.to_pandas()
    seconds, processor = time.perf_counter() - start, time.process_time() - start_of_processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": seconds,
        "processor": processor,
        "MB": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "totals": totals,
    }


def in_new_process(*arguments: object) -> dict:
    command = [sys.executable, __file__, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare(folder: Path, n_persons: int, n_items: int, categories: int, repeats: int) -> None:
    print(f"{n_persons:,} persons × {n_items} items of {categories} categories, best of {repeats}")
    print("| file | read, s | tabulate, s | ratio | of processor time | peak, MB |")
    print("| --- " * 6 + "|")
    for design in ("complete", "booklets"):
        size = "--persons", n_persons, "--items", n_items, "--categories", categories
        totals = in_new_process("--write", design, "--folder", folder, *size)
        for path in (folder / f"{design}.csv", folder / f"{design}.parquet"):
            runs = [
                [in_new_process("--measure", task, path, *size) for task in ("read", "tabulate")]
                for _ in range(repeats)
            ]
            if any(ours["totals"] != totals for _, ours in runs):
                sys.exit(f"{path.name}: the item totals are wrong")
            (read, ours), (reading, counting) = (
                [min(run[side][clock] for run in runs) for side in (0, 1)]
                for clock in ("seconds", "processor")
            )
            peak = max(run[1]["MB"] for run in runs)
            figures = (f"{each:.2f}" for each in (read, ours, ours / read, counting / reading))
            print(f"| {path.name} | {' | '.join(figures)} | {peak:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--persons", type=int, default=10_000_000)
    parser.add_argument("--items", type=int, default=40)
    parser.add_argument("--categories", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="keep the files here")
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    size, top = (given.persons, given.items), given.categories - 1
    if given.write:
        print(json.dumps(write(given.folder, given.write, *size, top)))
    elif given.measure:
        print(json.dumps(measure(given.measure[0], Path(given.measure[1]), top)))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(given.folder or Path(scratch), *size, given.categories, given.repeats)


if __name__ == "__main__":
    main()
