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
        check_unpacked(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = _sheet_names(book, calamine.SheetTypeEnum.WorkSheet, path, options)
            sheets = {name: _rows(book, name, options) for name in names}
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ExpatError) as error:
        raise RaschError(f"{path.name} is not a workbook that can be read: {error}.") from error
    plausible = [name for name, rows in sheets.items() if _holds_answers(rows)]
    plausible = plausible or [name for name, rows in sheets.items() if rows]
    if len(plausible) > 1:
        raise RaschError(
            f"{path.name}: the responses could be on the sheets {listed(plausible)}. "
            f"Choose one, as in {spelled(sheet=plausible[0])}."
        )
    if not plausible:
        raise RaschError(f"{path.name} has no rows of responses.")
    rows = sheets[plausible[0]]
    grid = Grid.find(rows, f"{path.name}, sheet {quoted(plausible[0])}", options)
    return Sheet.whole(grid.chunk(rows), unnamed=grid.unnamed)


def _sheet_names(book: Any, worksheet: Any, path: Path, options: Options) -> list[str]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == worksheet]
    if options.sheet is None:
        return names
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name: name for name in names}
    if str(options.sheet) not in choices:
        raise RaschError(f"{path.name} has no sheet {options.sheet!r}. It has {listed(names)}.")
    return [choices[str(options.sheet)]]


def _rows(book: Any, name: str, options: Options) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end is not None:
        sizes.SHEET_CELLS.check((sheet.end[0] + 1) * (sheet.end[1] + 1))
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts = ([_text(cell) for cell in row] for row in cells)
    return kept_rows(enumerate(texts, 1), options)


def _text(cell: Any) -> str:
    if cell == 0 or cell == 1:  # nearly every cell, so it is worth the short way
        return "1" if cell else "0"
    return cell if isinstance(cell, str) else cleaned(getattr(cell, "value", cell))  # #REF!


def _holds_answers(rows: list[Row]) -> bool:
    return sum(any(map(_ANSWER.fullmatch, cells)) for _, cells in rows[:100]) > 1
