"""Refuse an answer that is in no category, and say what declaration would fit the data."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from glmrasch.base import limits
from glmrasch.data.categories import SCORES, Scale, key
from glmrasch.errors import RaschError, listed, quoted


def refusal(place: str, value: Any, scale: Scale | None, items: Iterable[pd.Series]) -> RaschError:
    """`scale` is None where no categories were declared. `items` holds each item's answers."""
    found = f"The response of {place} is {quoted(value)}."
    gaps = "If it means not answered, turn it into NaN."
    if scale is not None and scale.open:
        return RaschError(
            f"{found} With categories={SCORES!r} a response is a whole number from 0 to "
            f"{limits.CATEGORIES.most - 1}. {gaps}"
        )
    if scale is not None:
        return RaschError(f"{found} That item's categories are {scale}. {gaps}")
    seen = []
    with suppress(TypeError):  # unhashable cells, such as lists
        seen = [answers.dropna().drop_duplicates().tolist() for answers in items]
    return RaschError(
        f"{found} A response must be 0, 1 or missing unless ordered categories are declared. "
        f"{gaps} If the answers are ordered categories, {_declaration(seen)}."
    )


def _declaration(by_item: list[list[Any]]) -> str:
    fitting = fitting_categories([set(map(key, values)) for values in by_item])
    if fitting is not None:
        return f"give categories={fitting!r}"
    values = {key(value): value for values in by_item for value in values}
    return (
        f"list them in categories=[...], lowest first; the data hold {listed(values.values(), 12)}"
    )


def fitting_categories(by_item: list[set[Any]]) -> range | str | None:
    """The declaration that fits the `key` of each item's answers, if they are a run of numbers.

    With a gap in the run, as from 0, 1 and 9, the stray one is more likely a missing-value code.
    """
    values = set().union(*by_item)
    if not values or not all(isinstance(v, float) and v.is_integer() for v in values):
        return None
    run = range(int(min(values)), int(max(values)) + 1)
    if run.stop - run.start != len(values) or not 2 <= len(values) <= limits.CATEGORIES.most:
        return None
    same_length = all(max(seen) == run[-1] for seen in by_item if seen)
    return run if same_length or run[0] != 0 else SCORES
