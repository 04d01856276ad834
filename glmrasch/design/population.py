"""MMLE's model for the mean ability: a constant, or a latent regression."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.responses import Responses
from glmrasch.design.formula import Formula
from glmrasch.design.terms import Terms
from glmrasch.design.virtual import by_name, complete_columns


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
        formula.require_full_rank()
        return cls(formula, regressors, notes)


def _every_row(frame: pd.DataFrame, _: list[str]) -> tuple[pd.DataFrame, Array]:
    return frame, np.arange(len(frame))
