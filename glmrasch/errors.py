"""The refusals of glmrasch, and how they name things."""

from collections.abc import Collection
from itertools import islice
from typing import Any


class RaschError(ValueError):
    """The root of every refusal: bad input, or a request that has no answer."""


class ExistenceError(RaschError):
    """The data do not determine finite estimates of the model."""


class ConvergenceError(RaschError):
    """The iteration did not reach the maximum of the likelihood."""


def quoted(label: Any) -> str:
    """A label as a message shows it: text in quotes, numbers bare."""
    if isinstance(label, tuple):
        return "(" + ", ".join(map(quoted, label)) + ")"
    return repr(str(label)) if isinstance(label, str) else str(label)


def listed(labels: Collection[Any], most: int = 8) -> str:
    """The first few labels, and a count of the rest."""
    shown = ", ".join(quoted(label) for label in islice(labels, most))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def counted(count: float, noun: str) -> str:
    """A count with its noun: '1 item', '1,200 persons'."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
