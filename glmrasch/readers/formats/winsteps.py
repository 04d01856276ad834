"""Winsteps control files, with their data inside or in the file that DATA= names."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.errors import RaschError
from glmrasch.readers.formats.sheet import Chunk, Sheet, distinct_names
from glmrasch.readers.formats.strings import cut
from glmrasch.readers.formats.text import read_text
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import Options

Lines = Iterator[tuple[int, str]]

_SETTING = re.compile(r"""\s*([\w@$]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^;]*))""")
_END_OF_LABELS = re.compile(r"\s*END\s*(NAMES|LABELS)", re.I)
# Winsteps accepts any start of a name that is unambiguous, and some second spellings.
_SPELLINGS = {"NAML": "NAMELEN", "NAMEL": "NAMELEN", "MISS": "MISSCORE", "NEWS": "NEWSCORE"}
# These select, weight, recode or rearrange the responses. To ignore one would change the numbers.
_UNSUPPORTED = re.compile(
    r"[IP](DEL|DFI|SEL|WEI)|FORMAT|MFORM|IREF|IVAL|KEY[2-9]|KEY1\d|KEYF|KEYS|RESC|RESF|EDF|CUT[HL]"
    r"|SPF|DELIM|SEPA|ALPHAN"
)
_NOT_A_CODE = "\N{REPLACEMENT CHARACTER}"


def is_control_file(sample: str) -> bool:
    return re.search(r"^[ \t]*(&INST\b|&END\b|NI *= *\d)", sample[:50_000], re.I | re.M) is not None


def open_winsteps(path: Path, options: Options) -> Sheet:
    lines: Lines = enumerate(read_text(path, options.encoding).split("\n"), 1)
    settings = _settings(lines, path)

    def number(name: str, default: int | None = None) -> int:
        text = settings.get(name, str(default))
        if not re.fullmatch(r"0*[1-9][0-9]{0,5}", text):
            raise RaschError(f"{path.name}: {name}= must be set to a whole number above 0.")
        return int(text)

    n_items, width = number("NI"), number("XWIDE", 1)
    limits.ITEMS.check(n_items)
    first, name = number("ITEM1") - 1, number("NAME1", 1) - 1
    name_length = number("NAMELEN", first - name if name < first else 30)
    items = _item_labels(lines, settings, n_items, path)

    data_file = _data_file(settings["DATA"], path) if settings.get("DATA") else None
    if data_file:
        lines = enumerate(read_text(data_file, options.encoding).split("\n"), 1)
    rows = {n: line for n, line in lines if line.strip() and not line.startswith(";")}
    where, end = (data_file or path).name, first + n_items * width
    if max(map(len, rows.values()), default=0) <= first or n_items * width > 100_000:
        raise RaschError(f"{where} has no responses where ITEM1= and NI= put them.")
    answers = cut([line[first:end] for line in rows.values()], n_items, width)
    labels = [line[name : name + name_length].strip() for line in rows.values()]

    # Winsteps numbers the persons, and a label may hold no more than a sex or a class.
    is_id = all(labels) and len(set(labels)) == len(labels)
    column = "person label"
    distinct_names([*items, column], f"{path.name}, item labels")
    columns = {column: np.array(labels, dtype=object)} if any(labels) else {}
    recoded, declared = _recoded(answers, settings, width, path)
    columns.update(zip(items, recoded, strict=True))
    declared |= {"id": is_id and column, "items": items}
    chunk = Chunk(where, np.array(list(rows)), columns)
    return Sheet.whole(chunk, declared=declared, data_file=data_file)


def _settings(lines: Lines, path: Path) -> dict[str, str]:
    """The settings up to &END. A list between asterisks becomes one value of several lines."""
    settings: dict[str, str] = {}
    for number, line in lines:
        if line.strip().upper().startswith("&END"):
            break
        if not (match := _SETTING.match(line)):
            continue
        name = match[1].upper()
        name = next((full for start, full in _SPELLINGS.items() if name.startswith(start)), name)
        value = match[2] or match[3] or (match[4] or "").strip()
        if value == "*":
            value = "*\n" + "\n".join(_until(lines, re.compile(r"\s*\*\s*(;|$)"))[0])
        if value and _UNSUPPORTED.match(name) and (name[:4], value) != ("RESC", "2"):
            raise RaschError(
                f"{path.name}, line {number}: {name}= changes the responses, and glmrasch does "
                "not apply it. Remove the line, or export the scored responses with RFILE=."
            )
        settings["KEY1" if name == "KEY" else name] = value
    return settings


def _until(lines: Lines, end: re.Pattern[str]) -> tuple[list[str], bool]:
    """The lines before the one that matches `end`, and whether there was one."""
    taken: list[str] = []
    for _, line in lines:
        if end.match(line):
            return taken, True
        taken.append(line)
    return taken, False


def _item_labels(lines: Lines, settings: dict[str, str], n_items: int, path: Path) -> list[str]:
    listed: list[str] = []
    if not settings.get("INUMB", "").upper().startswith("Y"):
        listed, ended = _until(lines, _END_OF_LABELS)
        if not ended and not settings.get("DATA"):
            raise RaschError(f"{path.name}: END NAMES must stand between the labels and the data.")
    if settings.get("ILFILE", "").startswith("*"):
        listed = settings["ILFILE"].split("\n")[1:]
    labels = [cleaned(line.partition(";")[0]) for line in listed]
    labels = [label for label in labels if label][:n_items]
    return labels + [f"I{number}" for number in range(len(labels) + 1, n_items + 1)]


def _data_file(name: str, control: Path) -> Path:
    """A control file often names a folder of the computer that wrote it."""
    written = PureWindowsPath(name.replace("\0", ""))
    named = control.parent / written.as_posix()
    return named if named.is_file() else control.parent / written.name


def _recoded(
    answers: list[Array], settings: dict[str, str], width: int, path: Path
) -> tuple[list[Array], dict[str, Any]]:
    """The answers under CODES=, NEWSCORE= and MISSCORE=, and the options that score them."""

    def fields(name: str, default: str = "") -> list[str]:
        text = settings.get(name) or default
        return [text[at : at + width].strip() for at in range(0, len(text), width)]

    codes = fields("CODES", "01" if width == 1 else " 0 1" * (width == 2))
    scores = fields("NEWSCORE") or codes
    missing_score = settings.get("MISSCORE", "-1")
    if not codes or len(scores) != len(codes) or missing_score not in ("-1", "0", "255"):
        raise RaschError(
            f"{path.name}: CODES= must list the valid codes, NEWSCORE= one score for each, "
            "and MISSCORE= must be -1 or 0."
        )
    table = dict(zip(codes, scores, strict=True))
    recoded = []
    for cells in answers:
        distinct, index = np.unique(cells, return_inverse=True)
        recoded.append(np.array([table.get(c.strip(), _NOT_A_CODE) for c in distinct])[index])
    declared: dict[str, Any] = {"wrong" if missing_score == "0" else "missing": [_NOT_A_CODE]}
    if key := fields("KEY1"):
        declared["key"] = key
    elif (numbers := sorted({int(s) for s in scores if s.isdecimal()})) not in ([], [0, 1]):
        declared["categories"] = range(numbers[0], numbers[-1] + 1) if numbers[0] else "scores"
    return recoded, declared
