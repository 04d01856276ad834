"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from glmrasch.base.extras import library
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers.formats import sizes
from glmrasch.readers.formats.grid import Grid, Row, kept_rows
from glmrasch.readers.formats.sheet import Sheet
from glmrasch.readers.formats.worksheets import check_unpacked
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import Options, spelled

_ANSWER = re.compile(r"\w|true|false|[01][.,]0|[01. ]{3,}|[A-H]{4,}", re.I)


def open_workbook(path: Path, options: Options) -> Sheet:
    calamine = library("python_calamine", "excel", f"Reading {path.name}")
    try:
        # The library cannot tell the merged cells of OpenDocument.
        has_merges = check_unpacked(path) and path.suffix.lower() != ".ods"
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = _sheet_names(book, calamine.SheetTypeEnum.WorkSheet, path, options)
            loaded = {name: _rows(book, name, has_merges, options) for name in names}
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ExpatError) as error:
        raise RaschError(f"{path.name} is not a workbook that can be read: {error}.") from error
    sheets = {name: rows for name, (rows, _) in loaded.items()}
    plausible = [name for name, rows in sheets.items() if _holds_answers(rows)]
    plausible = plausible or [name for name, rows in sheets.items() if rows]
    if len(plausible) > 1:
        raise RaschError(
            f"{path.name}: the responses could be on the sheets {listed(plausible)}. "
            f"Choose one, as in {spelled(sheet=plausible[0])}."
        )
    if not plausible:
        raise RaschError(f"{path.name} has no rows of responses.")
    rows, merged = loaded[plausible[0]]
    grid = Grid.find(rows, f"{path.name}, sheet {quoted(plausible[0])}", options)
    # Not sooner: a title that is merged across the table would pass for its header.
    body = {number - 1: cells for number, cells in rows if number >= grid.first_row}
    for (top, left), (bottom, right) in merged:
        for cells in filter(None, map(body.get, range(top, bottom + 1))):
            cells[left : right + 1] = cells[left : left + 1] * len(cells[left : right + 1])
    return Sheet.whole(grid.chunk(rows), unnamed=grid.unnamed, header_row=grid.header_row)


def _sheet_names(book: Any, worksheet: Any, path: Path, options: Options) -> list[str]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == worksheet]
    if options.sheet is None:
        return names
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name: name for name in names}
    if str(options.sheet) not in choices:
        raise RaschError(f"{path.name} has no sheet {options.sheet!r}. It has {listed(names)}.")
    return [choices[str(options.sheet)]]


def _rows(book: Any, name: str, has_merges: bool, options: Options) -> tuple[list[Row], list[Any]]:
    """The rows, with each merged cell's value copied down; and the corners of the merged cells."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    if sheet.end is not None:
        sizes.SHEET_CELLS.check((sheet.end[0] + 1) * (sheet.end[1] + 1))
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # Nearly every cell is 0 or 1, so they are worth the short way.
    texts = [["1" if c == 1 else "0" if c == 0 else _text(c) for c in row] for row in cells]
    rows = kept_rows(enumerate(texts, 1), options)
    merged = [
        ((top, left), (min(bottom, len(texts) - 1), right))
        for (top, left), (bottom, right) in (sheet.merged_cell_ranges if has_merges else ())
    ]
    for (top, left), (bottom, _) in merged:
        for row in texts[top + 1 : bottom + 1]:
            row[left : left + 1] = texts[top][left : left + 1]
    return rows, merged


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else cleaned(getattr(cell, "value", cell))  # #REF!


def _holds_answers(rows: list[Row]) -> bool:
    return sum(any(map(_ANSWER.fullmatch, cells)) for _, cells in rows[:100]) > 1
