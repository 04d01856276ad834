"""The refusals of glmrasch, and how they name things."""

import inspect
import warnings
from collections.abc import Collection
from itertools import islice
from typing import Any


class RaschError(ValueError):
    """Bad input, or a request that has no answer. The base class of glmrasch's errors."""


class ExistenceError(RaschError):
    """The data do not determine finite estimates of the model."""


class ConvergenceError(RaschError):
    """The iteration did not reach the maximum of the likelihood."""


class RaschWarning(UserWarning):
    """The request was carried out, but there is a reason to doubt the result."""


def not_converged() -> ConvergenceError:
    return ConvergenceError(
        "The estimates did not converge. The data barely determine them: look for items, or sets "
        "of items, that nearly everyone passed or failed, for anchors that are not in logits, and "
        "for an interaction with a covariate that is far from zero, which needs center()."
    )


def warn(message: str) -> None:
    """Warn at the line of the user's program that asked for the work."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("glmrasch."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RaschWarning, stacklevel=level)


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
