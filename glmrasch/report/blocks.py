"""What a section is made of. Blocks hold plain text, which the template escapes."""

from __future__ import annotations

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmrasch.errors import RaschError
from glmrasch.plots.style import SIZE, matplotlib_module

ROWS_IN_VIEW, MOST_ROWS = 40, 500


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Finding:
    """Something that needs attention. It goes to the top of the page."""

    text: str


@dataclass(frozen=True)
class Refusal:
    """Why something is not shown."""

    text: str


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Figure:
    caption: str
    source: str


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    numeric: list[bool]
    rows: list[tuple[bool, list[str]]]  # whether it is flagged, and its cells

    @property
    def scrolls(self) -> bool:
        return len(self.rows) > ROWS_IN_VIEW


Block: TypeAlias = Text | Finding | Refusal | Facts | Figure | Table


def table(caption: str, frame: pd.DataFrame) -> Table:
    """The frame with its index. Rows where the column `flagged` is true are marked."""
    if len(frame) > MOST_ROWS:
        caption = f"{caption} The first {MOST_ROWS} of {len(frame):,} rows."
    frame = frame.head(MOST_ROWS)
    flags = frame["flagged"].tolist() if "flagged" in frame else [False] * len(frame)
    frame = frame.drop(columns="flagged", errors="ignore")
    labels = frame.index.to_frame(index=False)
    columns = [[str(label) for label in column] for _, column in labels.items()]
    columns += [[_cell(value, str(name)) for value in column] for name, column in frame.items()]
    names = [*(name or "" for name in frame.index.names), *frame.columns]
    return Table(
        caption,
        [str(name).replace("_", " ") for name in names],
        [False] * labels.shape[1] + [dtype.kind in "iuf" for dtype in frame.dtypes],
        [(flag, cells) for flag, *cells in zip(flags, *columns, strict=True)],
    )


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _cell(value: Any, column: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else f"{value:,}" if type(value) is int else str(value)
    if np.isnan(value):
        return "–"
    if "p" in column.split("_"):
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    digits = 3 if column == "slope" else 2
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("inf", "∞").replace("-", "−")


def figure(caption: str, plot: Callable[..., Any], *arguments: Any, **options: Any) -> Block:
    """A plot as an SVG image. Inside an `img`, nothing in it can run or reach the network."""
    try:
        settings = {"svg.fonttype": "none", "svg.hashsalt": "glmrasch"}
        with (
            matplotlib_module("style").context(["default", settings]),
            warnings.catch_warnings(),
        ):
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not support")
            canvas = matplotlib_module("figure").Figure(SIZE, layout="constrained")
            plot(*arguments, ax=canvas.subplots(), **options)
            image = io.BytesIO()
            canvas.savefig(image, format="svg", metadata={"Date": None})
    except RaschError as error:
        return Refusal(str(error))
    return Figure(caption, f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}")
