"""The severity, fit and fair average of each rater, or of each level of another facet.

Whatever a formula's coding and interactions, a level's difficulty is read from the model's
predictions: their mean over the same items and conditions for every level, met or not.
"""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.base.matrices import averaging, indicator, quadratic_forms, to_dense
from glmrasch.data.cells import DenseCells
from glmrasch.data.steps import Steps
from glmrasch.design.crossing import Crossing
from glmrasch.design.formula_items import FormulaItems
from glmrasch.design.thresholds import ThresholdModel
from glmrasch.diagnostics.fit import mean_squares
from glmrasch.diagnostics.fitted import Fitted, ratio
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.estimators.kernels.categories import Chances
from glmrasch.models.results import Results, as_result


def facet_table(result: Results, facet: Hashable) -> pd.DataFrame:
    """Return the severity, fit and fair average of each rater, or each level of another facet.

    Parameters
    ----------
    result : Results
        A fit whose `difficulty` formula includes the facet, in any coding or interaction.
    facet : label
        The name of the facet.

    Returns
    -------
    DataFrame
        One row per level. Averages are of scores, which start at 0.

        - `count`, `observed_average`: the number of answers, and their mean.
        - `difficulty`, `se`: the severity in logits, centred on the mean of the levels.
        - `infit`, `outfit`: the mean squares of the level's answers, as in `item_fit`.
        - `fair_average`: the expected score that the level gives a person of average ability, on an
          item of average difficulty.
        - `status`: "estimated", or why the difficulty is NaN. If each level has its own steps,
          "other categories" marks one whose lowest or highest category differs from that of most.

    Examples
    --------
    >>> essays = gr.datasets.load("essay_ratings")
    >>> result = gr.Rasch(essays, difficulty="item + rater", steps="common").fit("mmle")
    >>> gr.facet_table(result, "rater")["difficulty"].head(3).round(2).to_dict()
    {'db01': 1.0, 'db02': 0.51, 'db03': 0.41}
    """
    problem, name = as_result(result).problem, str(facet)
    items, model, kept = _items_with(result, name), problem.thresholds, problem.screened.kept_items
    column = items.virtual.frame[name].astype("category").cat.remove_unused_categories()
    level_of, levels = column.cat.codes.to_numpy(np.intp), column.cat.categories.rename(facet)
    whole = np.isin(np.arange(len(items.items)), np.setdiff1d(items.item_of, items.item_of[~kept]))

    rows = _level_rows(items, name, level_of, whole, kept)
    placed = _determined(rows @ items.undetermined(kept))
    sets_of = _sets_of_levels(model, level_of)
    compared = _compared(model, sets_of, placed)
    own = np.s_[: model.n_difficulty]
    coefficients, contrasts = result.fit.coefficients[own], _centred(rows, compared)
    variance = quadratic_forms(contrasts, result.fit.cov[own, own])

    fitted, counts = Fitted.of(result), items.counts
    fit = mean_squares.of_columns(fitted, partial(fitted.by_label, level_of[kept], len(levels)))

    def total(values: Array, weight: Array | None) -> Array:
        return np.bincount(level_of, counts.cells.column_sums(values, weight), len(levels))

    average = _average_row(items, whole, kept) + _centred(rows, placed)
    logits = _average_ability(result) - average @ coefficients
    columns = {
        "count": total(counts.cells.answered, None).astype(np.int64),
        "observed_average": ratio(
            total(counts.points, problem.weight), total(counts.cells.answered, problem.weight)
        ),
        "difficulty": contrasts @ coefficients,
        "se": np.sqrt(np.maximum(variance, 0)),
        "infit": fit["infit"],
        "outfit": fit["outfit"],
        "fair_average": _expected_scores(result, logits, sets_of)[:, whole].mean(axis=1),
        "status": np.select([compared, placed], ["estimated", "other categories"], "undetermined"),
    }
    return pd.DataFrame(columns, levels)


def _items_with(result: Results, name: str) -> FormulaItems:
    """The model of the difficulties, if it compares the levels of that facet."""
    items = result.problem.items
    if name == "item" or (isinstance(items, FormulaItems) and name in items.virtual.item_names):
        raise RaschError(f"{quoted(name)} describes the items: see result.items and gr.item_fit.")
    if not isinstance(items, FormulaItems) or name not in items.formula.terms.reads():
        facets = list(map(str, items.data.facets)) if isinstance(items, FormulaItems) else []
        undeclared = (
            f" The data's facets are {listed(facets) or 'none'}: declare it in "
            "Responses.from_long(facets=[...])."
        )
        raise RaschError(
            f"The difficulty formula has no term for {quoted(name)}. Add one, as in "
            f"difficulty='item + rater'.{undeclared * (name not in facets)}"
        )
    reads = items.formula.terms.reads
    if name in items.virtual.persons and [name] not in map(reads, items.person_terms):
        raise RaschError(
            f"{quoted(name)} is constant within each person, so the abilities absorb the "
            "differences between its levels. See result.virtual_items or result.population."
        )
    return items


def _level_rows(
    items: FormulaItems, name: str, level_of: Array, whole: Array, kept: Array
) -> Array:
    """Each level's mean design row, over the `whole` items and the conditions it interacts with.

    Any other condition moves all levels alike, so one value of it will do.
    """
    virtual, reads = items.virtual, items.formula.terms.reads
    beside = {each for term in items.formula.spans if name in reads(term) for each in reads(term)}
    others = virtual.sides([each for each in reads() if each in beside - {name}])[1]
    examples = np.unique(level_of, return_index=True)[1]
    limits.FRAME_ROWS.check(len(examples) * len(others))
    level, other = np.divmod(np.arange(len(examples) * len(others)), len(others))
    conditions = virtual.frame[[each for each in reads() if each not in virtual.item_names]]
    conditions = conditions.take(np.full(len(level), kept.argmax())).assign(
        **{each: column.array[other] for each, column in others.items()},
        **{name: conditions[name].array[examples[level]]},
    )
    features, sums = _over_items(items, conditions, whole)
    return to_dense(averaging(level, len(examples)) @ features @ sums)


def _average_row(items: FormulaItems, whole: Array, kept: Array) -> Array:
    """The mean design row over the `whole` items and the conditions that the fit determines."""
    features, sums = _over_items(items, items.virtual.sides(items.formula.terms.reads())[1], whole)
    counted = _determined(features @ (sums @ items.undetermined(kept)))
    return counted / counted.sum() @ features @ sums


def _over_items(
    items: FormulaItems, conditions: pd.DataFrame, whole: Array
) -> tuple[Matrix, Matrix]:
    """Two factors of each condition's mean design row over the `whole` items."""
    crossing = Crossing.of(items.formula, items.virtual.sides([])[0], conditions, len(whole))
    return crossing.features, crossing.weighted_sums(whole / whole.sum())


def _determined(moved: Array) -> Array:
    """By row, from how far the changes of the coefficients that no answer bears on move it."""
    return np.abs(moved).sum(axis=1) < 1e-7


def _centred(rows: Array, chosen: Array) -> Array:
    """The chosen rows less their mean, and NaN for the others."""
    return np.where(chosen[:, None], rows - chosen @ rows / max(chosen.sum(), 1), np.nan)


def _sets_of_levels(model: ThresholdModel, level_of: Array) -> Array:
    """Levels × sets of steps: a level's own set if the steps go by this facet, and else all."""
    sets, count = model.sets, level_of.max() + 1
    if sets is not None and sets.by_facet:
        shared = sets.set_of >= 0
        member = indicator(sets.set_of[shared], len(sets.labels))
        met = to_dense(indicator(level_of[shared], count).T @ member) > 0
        if met.sum(axis=1).max() == 1:
            return met
    return np.ones((count, model.possible.shape[1]), dtype=bool)


def _compared(model: ThresholdModel, sets_of: Array, placed: Array) -> Array:
    """The largest group of levels whose scales end at the same categories.

    A severity is the mean of the thresholds between those ends, whatever was unused in the middle.
    """
    if model.sets is None or not placed.any():
        return placed
    above, below = (np.logical_or.accumulate(model.possible[::way])[::way] for way in (1, -1))
    lost = sets_of @ (model.sets.steps.possible & ~(above & below)).T
    kinds, sizes = np.unique(lost[placed], axis=0, return_counts=True)
    most = np.lexsort([kinds.sum(axis=1), -sizes])[0]
    return placed & (lost == kinds[most]).all(axis=1) & (sizes[most] > 1 or len(kinds) == 1)


def _average_ability(result: Results) -> float:
    """The mean of those that are finite."""
    ability, weight = result.persons["ability"].to_numpy(), result.problem.weight
    counted = np.isfinite(ability)
    if not counted.any():
        return np.nan
    return float(np.average(ability[counted], weights=None if weight is None else weight[counted]))


def _expected_scores(result: Results, logits: Array, sets_of: Array) -> Array:
    """Levels × items: the expected score where ability exceeds difficulty by the level's logit."""
    model, top = result.problem.thresholds, result.problem.items.data_steps.top
    expected = np.tile(expit(logits)[:, None], len(top))
    if (sets := model.sets) is None:
        return expected
    live = model.possible.any(axis=0)
    steps = Steps(sets.steps.top, ~model.possible & live)
    offsets = model.coding @ result.fit.coefficients[model.n_difficulty :]
    cells = DenseCells(sets_of.shape, None, steps)
    by_set = Chances(cells, logits, steps.flat(offsets.reshape(-1, steps.most).T)).mean
    sums, n = (each @ sets.members.T for each in (by_set * sets_of * live, 1.0 * sets_of * live))
    return np.where(top > 1, ratio(sums, n), expected)
