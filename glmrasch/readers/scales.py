"""The options `categories` and `reverse`, whose items may be ranges and patterns."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from glmrasch.data.categories import SCORES, Scale, Scales
from glmrasch.readers.options import Options
from glmrasch.readers.selection import as_choice, chosen


def by_item(categories: Any) -> list[tuple[Any, Any]] | None:
    """The entries of a mapping, or of its text form 'Q1:Q5=1:5;Essay=0:6'."""
    if isinstance(categories, Mapping | pd.Series):
        return list(categories.items())
    if isinstance(categories, str) and "=" in categories:
        entries = (entry.rpartition("=") for entry in categories.split(";") if entry.strip())
        return [(items, declared) for items, _, declared in entries]
    return None


def declared_for(items: Sequence[str], options: Options, where: str | None) -> dict[str, Any]:
    """The two options with each item named, as `Responses` takes them. A later entry wins."""
    categories = options.categories
    if (entries := by_item(categories)) is not None:
        known = set(items)
        categories = {
            item: declared
            for choice, declared in entries
            for item in ([choice] if choice in known else chosen(items, choice, where, "item"))
        }
    reverse = None if options.reverse is None else chosen(items, options.reverse, where, "item")
    return {"categories": categories, "reverse": reverse}


def named_in(categories: Any, items: Sequence[str]) -> list[str]:
    """The items to which a mapping gives categories."""
    if by_item(categories) is None:
        return []
    return list(declared_for(items, Options(categories=categories), None)["categories"])


def waits_for_highest(scales: Scales) -> bool:
    """Whether an answer's score is known only once all the data have been seen."""
    return any(scale.open and scale.reversed for scale in scales or ())


def of_scores(scales: Mapping[str, Scale]) -> str:
    """The `categories` under which a file of scores reads back, if it has the items in order."""
    sharing: dict[str, list[str]] = {}
    for item, scale in scales.items():
        sharing.setdefault(SCORES if scale.open else f"0:{scale.top}", []).append(item)
    if len(sharing) == 1:
        return next(iter(sharing))
    return ";".join(f"{as_choice(list(scales), some)}={codes}" for codes, some in sharing.items())
