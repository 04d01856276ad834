"""The five GLM forms of a screened problem."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.linear import indicator
from glmrasch.data.cells import distinct
from glmrasch.data.table import as_responses
from glmrasch.design.problem import Problem, Specification
from glmrasch.errors import RaschError, quoted
from glmrasch.estimators.kernels.contests import Contests
from glmrasch.estimators.kernels.pair_counts import count_wins
from glmrasch.glm.form import GlmForm, Predictor
from glmrasch.glm.frames import factor, group_labels, grouped_frame, long_frame

_OUTCOMES = {
    1: "response",
    2: "response",
    3: "correct + incorrect",
    "pairwise": "first_only + second_only",
    "conditional": "count",
}


def glm_form(
    data: Any,
    model: int | str = 3,
    *,
    restriction: Any = None,
    anchors: Any = None,
    difficulty: str | None = None,
) -> GlmForm:
    """The frame, formula and family that make the Rasch model a GLM.

    `model` is 1 (an ability a person), 2 (an ability a score group), 3 (the same, on grouped
    counts), "pairwise" (PMLE) or "conditional" (CMLE as a log-linear model, for short tests).
    Extreme persons and items are set aside, and the scores counted again. The other options are
    those of `Rasch`.

    >>> gr.glm_form(gr.datasets.load("raschdat1"), model=3).formula
    'correct + incorrect ~ 0 + C(score) + C(item, Sum)'
    """
    if model not in (1, 2, 3, "pairwise", "conditional"):
        raise RaschError(
            f"There is no model {quoted(model)}. There are 1, 2, 3, 'pairwise' and 'conditional'."
        )
    specification = Specification(data, restriction, anchors, difficulty)
    if model != 3:
        as_responses(specification.data, f"The form {quoted(model)}")
    return FormBuilder(specification.problem(model if isinstance(model, str) else "joint")).build(
        model
    )


class FormBuilder:
    """What remains of the data once the extremes are set aside, grouped anew."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.counts = problem.kept_counts()
        self.grouping = self.counts.group()
        items = problem.items
        self.items = pd.Categorical.from_codes(
            items.item_of[problem.screened.kept_items], _safe_levels(items.items)
        )

    @cached_property
    def groups(self) -> pd.Index:
        """Scores on complete data; otherwise a score means nothing without its set of items."""
        if self.grouping.answered_set.any():
            return group_labels(self.grouping)
        return pd.Index(self.grouping.groups.score, name="score")

    @cached_property
    def persons(self) -> pd.Index:
        return as_responses(self.problem.data, "Model (1)").persons[self.problem.kept_rows]

    def formula(self, model: int | str) -> str:
        """The form's formula, which takes no frame to write."""
        unit = "person" if model == 1 else self.groups.name
        units = [] if model == "pairwise" else [f"C({unit})"]
        if model in ("pairwise", "conditional") or self.problem.items.formula:
            terms = self._column_names
        elif not self.problem.items.origin.anchored.any():
            terms = ["C(item, Sum)"]
        else:
            terms = ["C(free_item)"] if len(self.problem.map.constraints.free) else []
        if not units and not terms:
            raise RaschError("With every item anchored, the pairwise form has nothing to fit.")
        return f"{_OUTCOMES[model]} ~ {' + '.join(['0', *units, *terms])}"

    @cached_property
    def _column_names(self) -> list[str]:
        items = self.problem.items
        labels = items.formula.names if items.formula else list(self.items)
        return _identifiers([labels[at] for at in self.problem.map.constraints.free])

    def build(self, model: int | str) -> GlmForm:
        if model == "pairwise":
            return self._pairwise()
        if model == "conditional":
            return self._conditional()
        counts, grouping, n_items = self.counts, self.grouping, self.counts.cells.shape[1]
        if model == 3:
            frame = grouped_frame(counts, grouping, self.items)
            unit_of, columns = grouping.groups.cells.coordinates()
        else:
            frame = long_frame(counts, grouping, _safe_levels(self.persons), self.items)
            rows, columns = counts.cells.coordinates()
            unit_of = rows if model == 1 else grouping.group_of[rows]
        predictor = Predictor(
            self.persons if model == 1 else self.groups, unit_of, -indicator(columns, n_items)
        )
        if self.problem.items.formula:
            return self._with_columns(model, frame, predictor)
        return self._with_factor(model, frame, predictor, columns)

    def _form(self, model: int | str, frame: pd.DataFrame, predictor: Predictor) -> GlmForm:
        """The form whose item coefficients are the model's free parameters."""
        parameters = self.problem.map
        offset = None
        if parameters.constraints.offset.any():
            offset = predictor.item_rows @ parameters.basis.apply(parameters.constraints.offset)
        formula = self.formula(model)
        count = len(parameters.constraints.free)
        return GlmForm(
            model, frame, formula, offset, self.problem, predictor, np.eye(count), np.zeros(count)
        )

    def _with_factor(
        self, model: int | str, frame: pd.DataFrame, predictor: Predictor, columns: Array
    ) -> GlmForm:
        """Items as a factor, whose coefficients are easiness."""
        constraints = self.problem.map.constraints
        if not self.problem.items.origin.anchored.any():
            lift = constraints.to_sparse().toarray()
            mean = lift.mean(axis=0)
            form = self._form(model, frame, predictor)
            return replace(form, coding=(mean - lift)[:-1], shift=mean)
        level = np.zeros(len(self.items), dtype=np.intp)
        level[constraints.free] = 1 + np.arange(len(constraints.free))
        free = [f"item {label}" for label in self.items[constraints.free]]
        frame["free_item"] = factor(level[columns], pd.Index(["anchored", *free]))
        form = self._form(model, frame, predictor)
        return replace(form, coding=-form.coding)

    def _with_columns(self, model: int | str, frame: pd.DataFrame, predictor: Predictor) -> GlmForm:
        """One numeric column for each free parameter, whose coefficient is that parameter."""
        free = self.problem.map.constraints.free
        limits.FORMULA_TERMS.check(len(free))
        limits.GLM_CELLS.check(len(frame) * len(free))
        items, unit = self.problem.items, np.ones(len(free))
        if items.formula:  # a slope stays in the covariate's own unit
            unit = items.formula.to_written.diagonal()[free]
        design = (predictor.item_rows @ self.problem.map.to_sparse()).toarray() / unit
        frame = pd.concat([frame, pd.DataFrame(design + 0.0, columns=self._column_names)], axis=1)
        return replace(self._form(model, frame, predictor), coding=np.diag(unit))

    def _pairwise(self) -> GlmForm:
        pairs = Contests.of_wins(count_wins(self.counts))
        frame = pd.DataFrame(
            {
                "first": self.items[pairs.first],
                "second": self.items[pairs.second],
                "first_only": pairs.wins.astype(np.int64),
                "second_only": (pairs.games - pairs.wins).astype(np.int64),
            }
        )
        rows = indicator(pairs.second, pairs.n_thresholds) - indicator(
            pairs.first, pairs.n_thresholds
        )
        predictor = Predictor(pd.Index([]), np.zeros(0, dtype=np.intp), rows)
        return self._with_columns("pairwise", frame, predictor)

    def _conditional(self) -> GlmForm:
        groups, n_items = self.grouping.groups, len(self.items)
        lengths, scores = groups.cells.lengths.tolist(), groups.score.tolist()
        sizes = list(map(comb, lengths, scores))
        limits.PATTERNS.check(sum(sizes))
        limits.GLM_CELLS.check(sum(sizes) * (len(sizes) + n_items))
        answered = np.split(groups.cells.coordinates()[1], np.cumsum(lengths)[:-1])
        passed = [np.array([*combinations(*group)]) for group in zip(answered, scores, strict=True)]
        unit_of = np.repeat(np.arange(len(sizes)), sizes)
        starts = np.concatenate([[0], np.cumsum(groups.score[unit_of])])
        columns = np.concatenate([block.ravel() for block in passed])
        patterns = sparse.csr_array(
            (np.ones(len(columns)), columns, starts), (len(unit_of), n_items)
        )

        rows, columns = self.counts.cells.coordinates()
        right = self.counts.cells.flat(self.counts.points)
        seen = np.zeros(self.counts.cells.shape, dtype=bool)
        seen[rows[right], columns[right]] = True
        possible = patterns.astype(bool).toarray()
        keys = np.packbits(np.vstack([possible, seen]), axis=1).T
        pattern_of = distinct([np.concatenate([unit_of, self.grouping.group_of]), *keys])[0]
        frame = pd.DataFrame(
            {
                "score": groups.score[unit_of],
                "group": factor(unit_of, group_labels(self.grouping)),
                "pattern": [row.tobytes().decode() for row in possible.view(np.uint8) + ord("0")],
                "count": np.bincount(pattern_of[len(unit_of) :], minlength=len(unit_of)),
            }
        )
        return self._with_columns("conditional", frame, Predictor(self.groups, unit_of, -patterns))


def _safe_levels(labels: pd.Index) -> pd.Index:
    """Labels that both formula engines keep apart. To patsy, the text "Nan" is missing."""
    if labels.dtype.kind in "iuf":
        return labels
    text = pd.Index([str(label) for label in labels], dtype=object)
    if text.str.fullmatch(r"(?i)\s*[+-]?nan\s*").any() or not text.is_unique:
        return pd.Index([repr(label) for label in labels])
    return labels if labels.inferred_type == "string" else pd.Index(list(text))


def _identifiers(labels: list[Any]) -> list[str]:
    """Column names that a formula reads as nothing but names."""
    words = (re.findall(r"[A-Za-z0-9]+", str(label).replace("[T.", "[")) for label in labels)
    names = ["_".join(["d", *parts]) for parts in words]
    if len(set(names)) < len(names):
        names = [f"d{number}{name[1:]}" for number, name in enumerate(names, 1)]
    return names
