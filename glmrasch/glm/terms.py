"""The items' side of a GLM formula: factors where they exist, and numeric columns for the rest.

Category k of an item takes −(threshold 1 + … + threshold k), which is −k × difficulty − (step 1 +
… + step k). The steps sum to zero, so their part vanishes in the lowest and the highest category,
and is free in each one between. That makes it a factor, `middle`, whose baseline is both ends.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import COMMON
from glmrasch.glm.frames import factor, safe_levels


class ItemTerms:
    """`items` is by kept column. Factors need `one_item_a_row`, which pairs and patterns lack."""

    def __init__(self, problem: Problem, items: pd.Categorical, one_item_a_row: bool) -> None:
        self._problem, self._items = problem, items
        model, constraints = problem.thresholds, problem.map.constraints
        # Each coefficient of the steps leads up to one middle category of one set.
        rank = np.cumsum(model.possible, axis=0)
        self._set, self._category = np.nonzero((model.possible & (rank > 1) & (rank < rank[-1])).T)

        # A coefficient can be a factor's level if it is free, and no other is tied to it.
        alone = np.zeros(len(constraints.offset), dtype=bool)
        alone[constraints.free] = one_item_a_row & (np.abs(constraints.ties) < 1e-12).all(axis=0)
        items_alone, steps_alone = np.split(alone, [model.n_difficulty])
        plain = one_item_a_row and problem.items.formula is None
        self._summing = plain and not problem.items.origin.anchored.any()
        self._in_items = (items_alone & plain) | self._summing
        self._in_middle = ~np.isin(self._set, self._set[~steps_alone])
        self._numeric = ~np.append(self._in_items, self._in_middle)[constraints.free]

    @property
    def item_factor(self) -> list[str]:
        """Its coefficients are easiness."""
        if self._summing:
            return ["C(item, Sum)"]
        return ["C(free_item)"] if self._in_items.any() else []

    @property
    def others(self) -> list[str]:
        return [*self.numeric, *(["C(middle)"] if self._in_middle.any() else [])]

    @property
    def numeric(self) -> list[str]:
        """The names of the numeric columns: d_… for a difficulty, and s_… for a step."""
        items, chosen = self._problem.items, self._problem.map.constraints.free[self._numeric]
        labels = items.formula.names if items.formula else list(self._items)
        own, steps = chosen[chosen < len(labels)], chosen[chosen >= len(labels)] - len(labels)
        of_steps = self._middle_labels[steps] if len(steps) else []
        return [*_identifiers("d", (labels[at] for at in own)), *_identifiers("s", of_steps)]

    @property
    def _middle_labels(self) -> pd.Index:
        sets = self._problem.thresholds.sets
        if sets is None or sets.name == COMMON:
            return pd.Index([f"category {category}" for category in self._category])
        owners = safe_levels(sets.labels)[self._set]
        return pd.Index([f"{o} {c}" for o, c in zip(owners, self._category, strict=True)])

    def factor_columns(self, column: Array, category: Array) -> dict[str, pd.Categorical]:
        """The factors that a frame lacks, given each row's kept column and its category."""
        factors, problem = {}, self._problem
        if self._in_items.any() and not self._summing:
            labels = ["anchored", *(f"item {label}" for label in self._items[self._in_items])]
            factors["free_item"] = factor(_levels(self._in_items)[column], pd.Index(labels))
        if (sets := problem.thresholds.sets) and self._in_middle.any():
            # The extra last column is for right/wrong items, which are in no set.
            level = np.zeros((sets.steps.most + 1, len(sets.labels) + 1), dtype=np.intp)
            level[self._category, self._set] = _levels(self._in_middle)
            of_row = level[category, sets.set_of[problem.screened.kept_items][column]]
            factors["middle"] = factor(
                of_row, pd.Index(["no", *self._middle_labels[self._in_middle]])
            )
        return factors

    def numeric_columns(self, item_rows: Matrix) -> pd.DataFrame:
        """The coefficient of each column is the parameter that it names."""
        model, formula, names = self._problem.map, self._problem.items.formula, self.numeric
        limits.FORMULA_TERMS.check(len(names))
        limits.GLM_CELLS.check(item_rows.shape[0] * len(names))
        unit = np.ones(model.basis.size)
        if formula:  # a slope stays in the covariate's own unit
            unit[: len(formula.names)] = formula.to_written.diagonal()
        chosen = np.flatnonzero(self._numeric)
        design = (item_rows @ model.to_sparse()[:, chosen]).toarray()
        return pd.DataFrame(design / unit[model.constraints.free[chosen]] + 0.0, columns=names)


def _levels(chosen: Array) -> Array:
    """1, 2, 3 and so on for the chosen, and the baseline 0 for the rest."""
    return np.cumsum(chosen) * chosen


def _identifiers(prefix: str, labels: Iterable[Any]) -> list[str]:
    """Column names that a formula reads as nothing but names."""
    words = (re.findall(r"[A-Za-z0-9]+", str(label).replace("[T.", "[")) for label in labels)
    endings = ["_".join(["", *parts]) for parts in words]
    if len(set(endings)) < len(endings):
        endings = [f"{number}{ending}" for number, ending in enumerate(endings, 1)]
    return [prefix + ending for ending in endings]
