"""Winsteps control files, with their data inside or in the files that DATA= names."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.errors import RaschError
from glmrasch.readers.coding import token
from glmrasch.readers.formats.control import Control, Lines, until
from glmrasch.readers.formats.control_model import (
    GROUP,
    StepAnchors,
    item_groups,
    model_of,
    step_anchors,
)
from glmrasch.readers.formats.sheet import Chunk, Sheet, distinct_names
from glmrasch.readers.formats.strings import cut
from glmrasch.readers.formats.text import TextFile
from glmrasch.readers.labels import cleaned
from glmrasch.readers.options import Options, as_list
from glmrasch.readers.selection import chosen

_END_OF_LABELS = re.compile(r"\s*END\s*(NAMES|LABELS)", re.I)
_SCORE = re.compile(r"[0-9]{1,3}")
_LABEL = "person label"


def open_winsteps(file: TextFile, options: Options) -> Sheet:
    lines: Lines = enumerate(file.text(options.encoding).split("\n"), 1)
    control = Control(file, options.encoding)
    control.take_settings(lines)
    n_items, width = control.number("NI"), control.number("XWIDE", 1)
    limits.ITEMS.check(n_items)
    first, name = control.number("ITEM1") - 1, control.number("NAME1", 1) - 1
    name_length = control.number("NAMELEN", first - name if name < first else 30)
    items = _item_labels(lines, control, n_items)
    distinct_names([*items, _LABEL], f"{file.name}, item labels")

    where, end = file.name, first + n_items * width
    if control.settings.get("DATA"):
        n_before, lines = len(control.files_read), enumerate(control.lines_of("DATA"), 1)
        where = "+".join(path.name for path in control.files_read[n_before:]) or where
    rows = {n: line for n, line in lines if line.strip() and not line.startswith(";")}
    if max(map(len, rows.values()), default=0) <= first or n_items * width > 100_000:
        raise RaschError(f"{where} has no responses where ITEM1= and NI= put them.")
    answers = cut([line[first:end] for line in rows.values()], n_items, width)
    labels = [line[name : name + name_length].strip() for line in rows.values()]

    # Winsteps numbers the persons, and a label may hold no more than a sex or a class.
    is_id = all(labels) and len(set(labels)) == len(labels)
    columns = {_LABEL: np.array(labels, dtype=object)} if any(labels) else {}
    recoded, seen, lowest = _recoded(answers, control, options)
    columns.update(zip(items, recoded, strict=True))
    declared: dict[str, Any] = {"id": is_id and _LABEL, "items": items}

    groups = item_groups(control, items)
    steps = step_anchors(control, groups)
    scores = _categories(seen, lowest, groups, steps, control)
    if options.key is not None or options.correct is not None:
        scores = [range(2)] * n_items
    if set(scores) != {range(2)}:
        of_item = dict(zip(items, scores, strict=True))
        kept = chosen(items, options.items, None) or items
        declared["categories"] = {item: of_item[item] for item in kept}
    model = model_of(control, items, groups, scores, steps)
    return Sheet.whole(
        Chunk(where, np.array(list(rows)), columns),
        declared=declared,
        other_files=control.files_read,
        model=model,
        item_covariates=pd.DataFrame({GROUP: groups}, items)
        if model.get("steps") == GROUP
        else None,
    )


def _item_labels(lines: Lines, control: Control, n_items: int) -> list[str]:
    listed: list[str] = []
    if not control.settings.get("INUMB", "").upper().startswith("Y"):
        listed, ended = until(lines, _END_OF_LABELS)
        if not ended and not control.settings.get("DATA"):
            raise control.refusal("END NAMES must stand between the labels and the data.")
    labels = [cleaned(line.partition(";")[0]) for line in control.lines_of("ILFILE") or listed]
    labels = [label for label in labels if label][:n_items]
    # Winsteps tells items apart by their entry numbers, so labels may repeat.
    uses = Counter(labels)
    labels = [f"{label} ({n})" if uses[label] > 1 else label for n, label in enumerate(labels, 1)]
    return labels + [f"I{number}" for number in range(len(labels) + 1, n_items + 1)]


def _recoded(
    answers: list[Array], control: Control, options: Options
) -> tuple[list[Array], list[set[int]], int]:
    """The answers as scores, the scores that each item has, and the lowest that the codes allow."""
    width = control.number("XWIDE", 1)

    def fields(name: str, default: str = "") -> list[str]:
        text = control.settings.get(name) or default
        return [text[at : at + width].strip() for at in range(0, len(text), width)]

    codes, new = fields("CODES", "01" if width == 1 else " 0 1" * (width == 2)), fields("NEWSCORE")
    uncoded = control.settings.get("MISSCORE") or "-1"
    uncoded = "" if uncoded in ("-1", "255") else uncoded
    if (
        not codes
        or "," in codes
        or len(new or codes) != len(codes)
        or not _SCORE.fullmatch(uncoded or "0")
    ):
        raise control.refusal(
            "CODES= must list the valid codes with no commas, NEWSCORE= one score for each, "
            "and MISSCORE= must be -1 or a score."
        )
    key = fields("KEY1") if options.key is None else []
    table = dict(zip(codes, new or codes, strict=True))
    if key and (len(key) != len(answers) or not set(key) <= set(table.values())):
        raise control.refusal("KEY1= must have one of the valid codes for each item.")
    if new and not key and options.key is None:  # a letter is not administered
        table = {code: score if _SCORE.fullmatch(score) else "" for code, score in table.items()}
    missing = {token(code) for code in as_list(options.missing)}
    ignored = missing | {token(code) for code in as_list(options.wrong)}

    def scorer(right: str | None) -> Callable[[str], str]:
        def score(code: str) -> str:
            if code not in table:
                return uncoded
            if right is None:
                return table[code]
            return "" if token(code) in missing else str(int(table[code] == right))

        return score

    def numbers(texts: Any) -> set[int]:
        return {
            int(text) for text in texts if _SCORE.fullmatch(text) and token(text) not in ignored
        }

    recoded, seen = [], []
    for cells, right in zip(answers, key or repeat(None), strict=False):
        distinct, index = np.unique(cells, return_inverse=True)
        scores = list(map(scorer(right), map(str.strip, distinct.tolist())))
        recoded.append(np.array(scores)[index])
        seen.append(numbers(scores))
    return recoded, seen, 0 if key else min(numbers([*table.values(), uncoded]), default=0)


def _categories(
    seen: list[set[int]], lowest: int, groups: list[str], steps: StepAnchors, control: Control
) -> list[range]:
    """Each item runs from the lowest code to the highest that its group has, or has anchored."""
    used: dict[str, set[int]] = {group: set(steps.get(group, ())) for group in groups}
    for group, scores in zip(groups, seen, strict=True):
        used[group] |= scores
    has_gap = any(own and max(own) - min(own) >= len(own) for own in used.values())
    if has_gap and control.settings.get("STKEEP", "").upper().startswith("N"):
        raise control.refusal(
            "STKEEP=No renumbers the categories around an unused one. Do that with NEWSCORE=."
        )
    return [range(lowest, max([lowest + 1, *used[group]]) + 1) for group in groups]
