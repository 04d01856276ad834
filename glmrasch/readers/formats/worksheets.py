"""What the workbook library would load whole, or read as empty, in the XML of an .xlsx file."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import IO
from xml.parsers import expat

from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes

_DIGITS = "0123456789"


def check_unpacked(path: Path) -> bool:
    """Refuse such a file. Return whether it may have merged cells, which are slow to look for."""
    if not zipfile.is_zipfile(path):
        return True
    merges = []
    with zipfile.ZipFile(path) as archive:
        sizes.WORKBOOK_BYTES.check(sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if PurePosixPath(part).match("xl/worksheets/*.xml"):
                with archive.open(part) as xml:
                    merges.append(_check_sheet(xml, path))
    return any(merges or [True])


def _check_sheet(xml: IO[bytes], path: Path) -> bool:
    """Refuse a formula with no stored value, and a cell far from the table."""
    parser = expat.ParserCreate()
    cell: dict[str, str] = {}
    filled: list[str] = []  # addresses, such as B3
    value: list[str] = []
    tags: set[str] = set()

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        if tag == "c":
            cell = attributes
        elif tag in ("v", "is"):
            filled.append(cell.get("r", ""))
        elif tag == "f" and cell and cell.get("t") != "str":  # a formula may give empty text
            parser.EndElementHandler = end_in_formula
        else:
            tags.add(tag.rpartition(":")[2])

    def end_in_formula(tag: str) -> None:
        if tag == "f":
            value.clear()
            parser.CharacterDataHandler = value.append
        elif tag == "c":
            parser.EndElementHandler = parser.CharacterDataHandler = None
            if not "".join(value).strip():
                raise RaschError(
                    f"{path.name}, cell {cell.get('r')}: the formula has no stored value. "
                    "Open the workbook in a spreadsheet and save it again."
                )

    parser.StartElementHandler = start
    height = width = 0
    while block := xml.read(1 << 22):
        parser.Parse(block)
        for letters in {address.rstrip(_DIGITS)[:4] for address in filled}:
            places = enumerate(reversed(letters))
            width = max(width, sum((ord(letter) - 64) * 26**power for power, letter in places))
        for address in filled[-1:]:
            height = max(height, int(address[len(address.rstrip(_DIGITS)) :][:9] or 0))
        sizes.SHEET_CELLS.check(height * width)
        filled.clear()
    return "mergeCell" in tags
