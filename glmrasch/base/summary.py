"""Text that reads well in a terminal and in a notebook."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd


class Summary(str):
    """A string that a notebook shows as HTML."""

    html: str

    @classmethod
    def of(
        cls,
        title: str,
        facts: Mapping[str, Any] | None = None,
        tables: Mapping[str, pd.DataFrame] | None = None,
        notes: Sequence[str] = (),
        digits: int = 4,
    ) -> Summary:
        """A title, named facts, captioned tables and closing notes. All text is escaped."""
        text, html = [f"{title}\n{'=' * len(title)}"], [f"<h4>{escape(title)}</h4>"]
        if facts:
            width = max(map(len, facts))
            text[0] += "".join(f"\n{name:<{width}}  {value}" for name, value in facts.items())
            row = '<tr><th>{}</th><td style="text-align:left">{}</td></tr>'
            rows = (row.format(escape(name), escape(str(value))) for name, value in facts.items())
            html.append(f"<table>{''.join(rows)}</table>")

        def number(value: float) -> str:
            return f"{round(value, digits) + 0.0:.{digits}f}"  # adding 0.0 clears a minus zero

        for caption, table in (tables or {}).items():
            if any(table.index.names):
                table = table.reset_index(allow_duplicates=True)
            shown = not isinstance(table.index, pd.RangeIndex)
            options = {"float_format": number, "na_rep": "-", "index": shown}
            text.append(f"{caption}\n{table.to_string(**options)}")
            html.append(f"<p><b>{escape(caption)}</b></p>{table.to_html(border=0, **options)}")
        if notes:
            text.append(
                "\n".join(textwrap.fill(note, 96, subsequent_indent="  ") for note in notes)
            )
            html.extend(f"<p>{escape(note)}</p>" for note in notes)
        summary = cls("\n\n".join(text))
        # A notebook would typeset labels that hold dollar signs.
        summary.html = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


class Summarised:
    """Lets a notebook show an object by its summary."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.summary().html
