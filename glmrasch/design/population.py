"""MMLE's model for the mean ability: a constant, or a latent regression."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.linear import null_directions
from glmrasch.data.responses import Responses
from glmrasch.design.difficulty import FormulaItems, require_full_rank
from glmrasch.design.formula import Formula
from glmrasch.design.terms import Terms, term_name
from glmrasch.design.virtual import by_name, complete_columns
from glmrasch.errors import RaschError, quoted


@dataclass(frozen=True, eq=False)
class Regression:
    formula: Formula
    regressors: Array  # by person
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Responses, text: str, notes: tuple[str, ...] = ()) -> Regression:
        terms = Terms(text, list(by_name(data.person_covariates)))
        persons = complete_columns(data.person_covariates, terms.reads(), "person")
        formula = Formula(terms, partial(_every_row, persons))
        regressors = formula.matrix().toarray()
        require_full_rank(formula, regressors)
        return cls(formula, regressors, notes)


def _every_row(frame: pd.DataFrame, _: list[str]) -> tuple[pd.DataFrame, Array]:
    return frame, np.arange(len(frame))


def _spans(columns: Array, others: Array) -> bool:
    both = np.hstack([columns, others])
    return null_directions(both).shape[1] - null_directions(columns).shape[1] == others.shape[1]


def beside_formula(
    data: Responses, text: str | None, items: FormulaItems
) -> tuple[Regression, Array]:
    """The regression to go with a difficulty formula, and the directions that it absorbs.

    An item × group term holds the groups' difference in level. That belongs to the abilities, so
    it joins the regression; left out, a true difference would be taken for DIF.
    """
    regression = Regression.of(data, text or "1")
    answering = data.counts.cells.lengths > 0
    directions = items.person_directions
    levels = items.by_person(directions)[answering]
    for part in dict.fromkeys(filter(None, map(items.person_factors, items.formula.spans))):
        name = term_name(part)
        columns = Regression.of(data, name).regressors[answering]
        present = _spans(regression.regressors[answering], columns)
        if part in items.person_terms:
            if present:
                raise RaschError(
                    f"The term {quoted(name)} is in the ability formula, so MMLE cannot also fit "
                    "it as a difficulty. Keep it in one of the two."
                )
        elif not present and _spans(levels, columns):
            text = f"{text} + {name}" if text else name
            note = f"{quoted(name)} was added to the ability formula, lest it pass for DIF."
            regression = Regression.of(data, text, (*regression.notes, note))
    shared = null_directions(np.hstack([levels, regression.regressors[answering]]))
    return regression, directions @ shared[: directions.shape[1]]
