"""A table of items and their difficulties, such as `glmrasch fit --format csv` writes."""

from pathlib import Path

import pandas as pd

from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.formats import open_sheet
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import Options


def read_anchors(path: Path) -> pd.Series:
    """Difficulties by item label. An empty cell is NaN."""
    sheet, _ = open_sheet(path, Options(header=1))
    by_word = {words.word(name): name for name in sheet.names}
    if not by_word.keys() >= {"item", "difficulty"}:
        raise RaschError(
            f"{sheet.where}: anchors need the columns 'item' and 'difficulty' in the first row, "
            f"which has {listed(sheet.names)}."
        )
    items: list[str] = []
    values = []
    for chunk in sheet.chunks(()):
        items += map(cleaned, chunk.columns[by_word["item"]])
        for at, cell in enumerate(map(cleaned, chunk.columns[by_word["difficulty"]])):
            try:
                values.append(float(cell.replace(",", ".") or "nan"))
            except ValueError:
                place = chunk.place(at, by_word["difficulty"])
                raise RaschError(f"{place}: {quoted(cell)} is not a number.") from None
    return pd.Series(values, items)
