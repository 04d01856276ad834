"""Plots as SVG images. Inside an `img`, nothing in one can run or reach the network."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from glmrasch.plots.style import SIZE, TALL, matplotlib_module

Size = tuple[float, float]

# In inches. Each plot is drawn as wide as a phone, so that its text is not scaled down there. A
# larger screen sets small plots side by side, and has a second drawing of the others.
SMALL, WIDE, MAP = ((3.55, 3.3),), ((3.55, 3.9), SIZE), ((3.55, 6.2), TALL)


@dataclass(frozen=True)
class Figure:
    caption: str
    plot: Callable[..., Any]  # takes `ax=`
    sizes: tuple[Size, ...] = SMALL

    @cached_property
    def images(self) -> list[str]:
        """A data URI for each size."""
        settings = {"svg.fonttype": "none", "svg.hashsalt": "glmrasch", "font.size": 9}
        with matplotlib_module("style").context(["default", settings]), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not support")
            return [self._image(size) for size in self.sizes]

    def _image(self, size: Size) -> str:
        canvas, image = matplotlib_module("figure").Figure(size, layout="constrained"), io.BytesIO()
        self.plot(ax=canvas.subplots())
        # savefig would draw it twice: once for the layout, and once for the file.
        matplotlib_module("backends.backend_svg").FigureCanvasSVG(canvas).print_svg(
            image, metadata={"Date": None}
        )
        return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
