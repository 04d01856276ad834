"""Persons and items along the logit scale."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.diagnostics.curves import ability_distribution, model_curves, observed_curves
from glmrasch.errors import RaschError, counted, listed
from glmrasch.models import scoring
from glmrasch.models.results import Results, as_result
from glmrasch.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS = 22
_PERSON_SHARE = 0.3  # of the Wright map's width
_LETTERS_AN_INCH = 13


def wright_map(result: Results, *, ax: Axes | None = None) -> Axes:
    """Persons on the left and items on the right of one scale. A full row counts the rest."""
    persons, difficulty = ability_distribution(result), _difficulties(result)
    measured = persons[np.isfinite(persons.index)]
    ax = style.axes(ax, "", "Ability and difficulty (logits)")
    edges = np.histogram_bin_edges([*measured.index, *difficulty], _ROWS)
    middles, height = (edges[1:] + edges[:-1]) / 2, 0.88 * (edges[1] - edges[0])
    of_persons = np.histogram(measured.index, edges, weights=measured)[0]
    row_of = np.digitize(difficulty, edges[1:-1])
    of_items = np.bincount(row_of, minlength=_ROWS)

    left, right = _PERSON_SHARE, 1 - _PERSON_SHARE
    widths = 0.8 * left * of_persons / max(of_persons.max(), 1)
    ax.barh(middles, -widths, height, color=style.BLUE)
    ax.barh(
        middles, right * of_items / max(of_items.max(), 8), height, color=style.ORANGE, alpha=0.3
    )
    letters = int(right * ax.bbox.width / ax.figure.dpi * _LETTERS_AN_INCH)
    for row, middle in enumerate(middles):
        if of_persons[row]:
            count = f"{of_persons[row]:,.0f}"
            ax.text(
                -widths[row] - 0.006,
                middle,
                count,
                ha="right",
                va="center",
                size=7,
                color=style.GREY,
            )
        if of_items[row]:
            names = _fitting(difficulty.index[row_of == row], letters)
            ax.text(0.01, middle, names, va="center", **style.LITERAL)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    sides = [
        _census("person", measured.sum(), persons.sum()),
        _census("item", len(difficulty), len(result.data.items)),
    ]
    ax.set_xticks([-left / 2, right / 2], sides)
    ax.tick_params(bottom=False)
    ax.spines["bottom"].set_visible(False)
    ax.set(xlim=(-left * 1.05, right), ylim=(edges[0] - height / 2, edges[-1] + height / 2))
    return ax


def item_curves(
    result: Results, items: str | Iterable[Hashable] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Item curves, with the observed proportions of score groups as markers sized by their count.

    By default up to five items are picked, from easiest to hardest, and the rest are drawn pale.
    """
    difficulty = _difficulties(result)
    if items is None:
        chosen = difficulty.index[style.evenly(len(difficulty), 5)]
    else:
        single = not pd.api.types.is_list_like(items) or (
            isinstance(items, tuple) and items in difficulty.index
        )
        chosen = pd.Index([items] if single else list(items), tupleize_cols=False)
        if len(unknown := chosen.difference(difficulty.index, sort=False)):
            raise RaschError(f"There is no finite difficulty for {listed(unknown)}.")
    observed = observed_curves(result)
    span = [*observed["ability"], *(difficulty.loc[chosen] - 2), *(difficulty.loc[chosen] + 2)]
    ability = np.linspace(min(span) - 0.3, max(span) + 0.3, 80)

    ax = style.axes(ax, "Ability (logits)", "Probability of a correct answer")
    if items is None:
        backdrop = difficulty.to_numpy()[style.evenly(len(difficulty), 60)]
        ax.plot(ability, model_curves(ability, backdrop), color=style.PALE, linewidth=0.5)
    for number, item in enumerate(chosen):
        look, points = style.series(number), observed[observed.index.isin([item])]
        curve = model_curves(ability, difficulty[difficulty.index.isin([item])].to_numpy())
        ax.plot(ability, curve, label=f" {style.short(item)}", markevery=[], **look)
        area = 10 + 35 * points["n"] / points["n"].max()
        ax.scatter(points["ability"], points["proportion"], area, zorder=3, **look)
    ax.set(xlim=ability[[0, -1]], ylim=(-0.03, 1.03))
    style.legend(ax, 5 if max(len(style.short(item)) for item in chosen) < 12 else 3)
    return ax


def information(result: Results, *, ax: Axes | None = None) -> Axes:
    """The test information, with the standard error it gives and a tick for each item."""
    difficulty, table = _difficulties(result), scoring.information(result)
    ax = style.axes(ax, "Ability (logits)", "Test information")
    ax.plot(table["information"], color=style.BLUE, label="information")
    ax.fill_between(table.index, table["information"], color=style.BLUE, alpha=0.1, linewidth=0)
    ticks = np.zeros(len(difficulty))
    ax.plot(difficulty, ticks, color=style.GREY, marker=2, ls="", label="item difficulties")
    ax.set(xlim=table.index[[0, -1]], ylim=(0, None))
    levels = np.array([level for level in ax.get_yticks() if 0 < level <= ax.get_ylim()[1]])
    errors = ax.secondary_yaxis("right", ylabel="Standard error (logits)")
    errors.set_ticks(levels, [f"{error:.2f}" for error in levels**-0.5])
    style.legend(ax)
    return ax


def _difficulties(result: Results) -> pd.Series:
    difficulty = as_result(result).items["difficulty"]
    return difficulty[np.isfinite(difficulty)].sort_values(kind="stable")


def _fitting(labels: pd.Index, letters: int) -> str:
    """As many labels as a row has room for."""
    names = [style.short(label) for label in labels[:letters]]
    ends: Array = np.cumsum([len(name) + 1.5 for name in names])
    if len(names) == 1 or ends[-1] <= letters:
        return ", ".join(names)
    shown = max(int(np.searchsorted(ends, letters - 4)), 1)
    return f"{', '.join(names[:shown])}  +{len(labels) - shown}"


def _census(noun: str, shown: float, total: float) -> str:
    return counted(shown, noun) + (f"\n({total - shown:,.0f} set aside)" if total > shown else "")
