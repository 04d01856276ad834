"""Fixed-width text, with its fields given as in ConQuest's format statement."""

import re

import numpy as np

from glmrasch.errors import RaschError
from glmrasch.readers import words
from glmrasch.readers.formats.grid import kept_rows
from glmrasch.readers.formats.sheet import Chunk, Sheet, distinct_names
from glmrasch.readers.formats.strings import cut
from glmrasch.readers.formats.text import TextFile
from glmrasch.readers.options import Options, row_numbers, spelled

_FIELD = re.compile(r"([^\W\d]\w*)\s+([1-9]\d{0,5})(?:-([1-9]\d{0,5}))?[\s,;]*", re.ASCII)


def open_fixed(file: TextFile, options: Options) -> Sheet:
    fields = _fields(str(options.positions).strip())
    responses = fields.pop("responses")
    lines = file.text(options.encoding).split("\n")
    header = max(row_numbers("header", options.header), default=0)
    rows = kept_rows(((n, [line]) for n, line in enumerate(lines, 1) if n > header), options)
    lines = [line for _, (line,) in rows]
    if max(map(len, lines), default=0) < responses.stop:
        raise RaschError(f"{file.name}: no line reaches position {responses.stop}.")
    columns = {
        name: np.array([line[field] for line in lines], dtype=object)
        for name, field in fields.items()
    }
    answers = cut([line[responses] for line in lines], responses.stop - responses.start)
    items = [f"I{number}" for number in range(1, len(answers) + 1)]
    distinct_names([*columns, *items], file.name)
    columns.update(zip(items, answers, strict=True))
    person = next((name for name in fields if words.word(name) in words.IDS | words.NAMES), False)
    chunk = Chunk(file.name, np.array([number for number, _ in rows]), columns)
    return Sheet.whole(chunk, declared={"id": person, "items": items})


def _fields(positions: str) -> dict[str, slice]:
    found = _FIELD.findall(positions)
    fields = {name: slice(int(first) - 1, int(last or first)) for name, first, last in found}
    is_sound = len(fields) == len(found) and all(f.start < f.stop for f in fields.values())
    if _FIELD.sub("", positions) or "responses" not in fields or not is_sound:
        raise RaschError(
            f"Cannot follow the positions {positions!r}. Name each field once, the responses "
            f"among them, as in {spelled(positions='id 1-5 sex 7 responses 9-28')}."
        )
    return fields
