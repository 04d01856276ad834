"""What the plots share. Shape or fill repeats whatever a colour says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.extras import library

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart in colour-blind vision.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
GREY, PALE = "#555555", "#D4D4D4"
MARKERS = "osD^vP"
SIZE = 7.0, 4.4  # inches
# For text that comes from the data: dollar signs are not mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 8}

_MOST_TICKS = 40


def matplotlib_module(name: str) -> Any:
    return library(f"matplotlib.{name}", "plot", "Plotting")


def axes(ax: Axes | None, x: str, y: str) -> Axes:
    """`ax` or a new one, with these axis labels."""
    if ax is None:
        ax = matplotlib_module("pyplot").subplots(figsize=SIZE, layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def series(number: int) -> dict[str, Any]:
    """The colour and marker of one of several series."""
    turn, place = divmod(number, len(COLOURS))
    return {"color": COLOURS[place], "marker": MARKERS[(place + turn) % len(MARKERS)]}


def legend(ax: Axes, columns: int = 4) -> None:
    """Above the axes, where it hides no data."""
    box = ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=8,
        borderaxespad=0.2,
        columnspacing=1.2,
    )
    for text in box.get_texts():
        text.set(**LITERAL)


def evenly(count: int, most: int) -> Array:
    """At most `most` of `count` positions, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def short(label: Any, most: int = 18) -> str:
    """A label on one line. A long one keeps both ends, since either may tell it from the rest."""
    text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def item_ticks(ax: Axes, labels: pd.Index, first: Array) -> None:
    """Name the items at x = 0, 1, …: as many as fit, beginning with the positions in `first`."""
    room = -(-len(labels) // _MOST_TICKS)
    free, ticks = np.ones(len(labels), dtype=bool), []
    for position in [*first, *range(len(labels))]:
        if free[position]:
            ticks.append(position)
            free[max(position - room + 1, 0) : position + room] = False
    ticks.sort()
    names = [short(label) for label in labels[ticks]]
    upright = max(map(len, names), default=0) * len(names) <= 60
    ax.set_xticks(ticks, names, rotation=0 if upright else 90, **LITERAL)
    for position, text in zip(ticks, ax.get_xticklabels(), strict=True):
        if position in first:
            text.set(color=RED, fontweight="bold")
    ax.set_xlim(-0.5 - room / 2, len(labels) - 0.5 + room / 2)
