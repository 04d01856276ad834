"""Item difficulties to anchor: the CSV or JSON that `glmrasch fit` writes, or a table like it."""

import json
import re
from collections.abc import Hashable, Iterator
from pathlib import Path

import pandas as pd

from glmrasch.data.categories import RIGHT_WRONG, Scale
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.formats.opening import open_sheet
from glmrasch.readers.formats.sheet import Chunk
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import Options

_Pairs = list[tuple[Hashable, float | None]]


def read_anchors(path: Path) -> pd.Series:
    """Difficulties by item, and thresholds by (item, step). `attrs` has their method and scales."""
    anchors, methods = (_from_json if _is_json(path) else _from_table)(path)
    methods = {method.lower() for method in methods if method}
    if len(methods) > 1:
        raise RaschError(
            f"{path.name}: anchors must come from one method, and these come from "
            f"{listed(sorted(methods))}."
        )
    anchors.attrs["method"] = next(iter(methods), None)
    return anchors


def _is_json(path: Path) -> bool:
    """By content, since `--format json` can write to a file of any name."""
    if not path.expanduser().is_file():
        return False
    with path.expanduser().open("rb") as file:
        return file.read(64).strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith(b"{")


def _from_json(path: Path) -> tuple[pd.Series, set[str]]:
    try:
        document = json.loads(path.expanduser().read_bytes())
        pairs: _Pairs = [(str(row["item"]), row["difficulty"]) for row in document["items"]]
        for row in document.get("thresholds", ()):
            pairs.append(((str(row["item"]), int(row["step"])), row["threshold"]))
        anchors = _series(pairs)
        # Without the method, the file is not ours, and may hold any items' difficulties.
        anchors.attrs["scales"] = {
            str(row["item"]): Scale.of(row.get("categories", RIGHT_WRONG))
            for row in document["items"]
            if "categories" in row or "method" in document
        }
        # The first format version tells of the bias correction only in its notes.
        noted = any(note.startswith("Bias correction") for note in document.get("notes", ()))
        corrected = document.get("bias_correction", noted)
        return anchors, {"jmle_corrected" if corrected else str(document.get("method") or "")}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise RaschError(
            f"{path.name} is not the JSON of `glmrasch fit`, which has a list of 'items', each "
            f"with its 'item' and 'difficulty' ({type(error).__name__}: {error})."
        ) from error


def _from_table(path: Path) -> tuple[pd.Series, set[str]]:
    sheet, _ = open_sheet(path, Options(header=1))
    by_word = {words.word(name): name for name in sheet.names}
    if not by_word.keys() >= {"item", "difficulty"}:
        raise RaschError(
            f"{sheet.where}: anchors need the columns 'item' and 'difficulty' in the first row, "
            f"which has {listed(sheet.names)}."
        )
    steps = {name: re.fullmatch(r"threshold(\d+)", word) for word, name in by_word.items()}
    pairs: _Pairs = []
    methods: set[str] = set()
    scales: dict[str, Scale] = {}
    for chunk in sheet.chunks(()):
        items = list(map(cleaned, chunk.columns[by_word["item"]]))
        pairs += zip(items, _numbers(chunk, by_word["difficulty"]), strict=True)
        for name, step in ((name, int(match[1])) for name, match in steps.items() if match):
            values = zip(items, _numbers(chunk, name), strict=True)
            pairs += [((item, step), value) for item, value in values if value is not None]
        if "method" in by_word:
            methods.update(map(cleaned, chunk.columns[by_word["method"]]))
        if "categories" in by_word:
            scales.update(zip(items, _scales(chunk, by_word["categories"]), strict=True))
        elif by_word.keys() >= {"method", "status"}:  # as `fit` writes right/wrong items
            scales.update(dict.fromkeys(items, RIGHT_WRONG))
    anchors = _series(pairs)
    anchors.attrs["scales"] = scales
    return anchors, methods


def _scales(chunk: Chunk, name: str) -> Iterator[Scale]:
    for at, cell in enumerate(map(cleaned, chunk.columns[name])):
        try:
            yield Scale.of(json.loads(cell) if cell.startswith("[") else cell or RIGHT_WRONG)
        except ValueError:
            raise RaschError(
                f"{chunk.place(at, name)}: {quoted(cell)} is not a list of categories, as "
                "[1, 2, 3] is."
            ) from None


def _numbers(chunk: Chunk, name: str) -> Iterator[float | None]:
    for at, cell in enumerate(map(cleaned, chunk.columns[name])):
        try:
            yield float(cell.replace(",", ".")) if cell else None
        except ValueError:
            raise RaschError(f"{chunk.place(at, name)}: {quoted(cell)} is not a number.") from None


def _series(pairs: _Pairs) -> pd.Series:
    labels = pd.Index([label for label, _ in pairs], dtype=object, tupleize_cols=False)
    return pd.Series([value for _, value in pairs], labels, dtype=float)
