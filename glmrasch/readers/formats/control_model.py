"""The model in a Winsteps control file: which items share a rating scale, and the anchors."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import pandas as pd

from glmrasch.readers.formats.control import Control

GROUP = "item_group"  # the item covariate that holds ISGROUPS
_ENTRIES = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")
_MEASURE = re.compile(r"[+-]?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)")

StepAnchors = dict[str, dict[int, float]]  # by group, then by the category that the step leads to


def _rows(control: Control, name: str) -> Iterator[list[str]]:
    for line in control.lines_of(name):
        if fields := re.findall(r'[^\s,"]+', line.partition(";")[0]):
            yield fields


def _entries(control: Control, name: str, text: str, n_items: int) -> range:
    """The positions of the items with the entry number 3, or the numbers 3-7."""
    match = _ENTRIES.fullmatch(text)
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= n_items:
        raise control.refusal(f"{name}= has {text!r} for an entry number from 1 to {n_items}.")
    return range(int(match[1]) - 1, int(match[2] or match[1]))


def item_groups(control: Control, items: list[str]) -> list[str]:
    """The name of each item's group. In group 0, every item has a scale of its own."""
    given = control.settings.get("ISGROUPS", "")
    codes = list("".join(given.split()) or "1")
    if given.startswith("*"):
        rows = [row for row in _rows(control, "ISGROUPS") if len(row) > 1]
        listed = {at: r[1] for r in rows for at in _entries(control, "ISGROUPS", r[0], len(items))}
        codes = [listed.get(at, "unlisted") for at in range(len(items))]
    elif len(codes) == 1:
        codes *= len(items)
    if len(codes) != len(items):
        raise control.refusal("ISGROUPS= must give one group for each item, or one for all.")
    return [
        f"0 {item}" if code == "0" else code.upper()
        for code, item in zip(codes, items, strict=True)
    ]


def _measure(control: Control, name: str, row: list[str], at: int) -> float:
    if len(row) <= at or not _MEASURE.fullmatch(row[at]):
        raise control.refusal(f"{name}= has no measure in the row {' '.join(row)[:40]!r}.")
    return float(row[at])


def step_anchors(control: Control, groups: list[str]) -> StepAnchors:
    """A row of SAFILE has a category and its step, after an item of the group if there are many."""
    steps: StepAnchors = {}
    for row in _rows(control, "SAFILE"):
        if len(row) == 2 and len(set(groups)) == 1:
            row = ["1", *row]
        step = _measure(control, "SAFILE", row, 2)
        if not re.fullmatch(r"[0-9]{1,2}", row[1]):
            raise control.refusal(f"SAFILE= has {row[1]!r} for a category.")
        for at in _entries(control, "SAFILE", row[0], len(groups)):
            steps.setdefault(groups[at], {})[int(row[1])] = step
    return steps


def model_of(
    control: Control, items: list[str], groups: list[str], scores: list[range], steps: StepAnchors
) -> dict[str, Any]:
    """Keywords of `Rasch`. `scores` holds each item's categories."""
    model: dict[str, Any] = {}
    rated = [group for group, own in zip(groups, scores, strict=True) if len(own) > 2]
    if len(set(rated)) < len(rated):
        model["steps"] = "common" if len(set(rated)) == 1 else GROUP
    difficulties = {
        at: _measure(control, "IAFILE", row, 1)
        for row in _rows(control, "IAFILE")
        for at in _entries(control, "IAFILE", row[0], len(items))
    }
    if steps.keys() & set(rated) - {groups[at] for at in difficulties}:
        raise control.refusal(
            "SAFILE= anchors the steps of a scale that has no item in IAFILE=, and glmrasch "
            "anchors steps only together with an item. Anchor one, or remove SAFILE=."
        )
    anchors: dict[Hashable, float] = {}
    for at, difficulty in difficulties.items():
        own = steps.get(groups[at], {}) if len(scores[at]) > 2 else {}
        # The lowest category has a row of 0 that is no step.
        own = {c: step for c, step in own.items() if c > scores[at][0] and (step or c > min(own))}
        if own and list(scores[at][1:]) != sorted(own):
            raise control.refusal(f"SAFILE= must anchor every step of item {items[at]!r}, or none.")
        for category, step in own.items():
            anchors[items[at], category - scores[at][0]] = difficulty + step
        if not own:
            anchors[items[at]] = difficulty
    if anchors:
        _check_logits(control)
        index = pd.Index(list(anchors), dtype=object, tupleize_cols=False)
        model["anchors"] = pd.Series(list(anchors.values()), index)
        model["anchors"].attrs["method"] = "jmle"
    return model


def _check_logits(control: Control) -> None:
    """A user scale only changes what Winsteps prints, unless anchors are given on it."""
    for name, neutral in (("USCALE", 1), ("UASCALE", 1), ("UIMEAN", 0), ("UPMEAN", 0)):
        text = control.settings.get(name) or str(neutral)
        if not _MEASURE.fullmatch(text) or float(text) != neutral:
            raise control.refusal(
                f"{name}= puts the anchors on a user scale. Give them in logits, and remove it."
            )
