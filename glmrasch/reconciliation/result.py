"""`reconcile` and what it returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.data.counts import Grouping
from glmrasch.data.table import as_responses
from glmrasch.design.problem import Specification
from glmrasch.design.tables import head_count
from glmrasch.errors import RaschError, quoted
from glmrasch.forms.builders import FormBuilder
from glmrasch.reconciliation import relations
from glmrasch.reconciliation.fits import (
    ModelFit,
    by_block_solver,
    by_statsmodels,
    suits_statsmodels,
)
from glmrasch.summary import Summarised, Summary

_MODELS = {1: "(1) Rasch", 2: "(2) sum score", 3: "(3) grouped"}
_GROUPS_SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False)
class Reconciliation(Summarised):
    fits: dict[int, ModelFit]
    checks: pd.DataFrame  # gap, tolerance and ok, by relation
    grouping: Grouping
    constant: float  # Σ log C(n_t, N_tj): model (3)'s log-likelihood less that of (1) and (2)

    @property
    def ok(self) -> bool:
        return bool(self.checks["ok"].all())

    @property
    def items(self) -> pd.DataFrame:
        """Each item's difficulty and standard error under each model."""
        tables = {model: fit.items for model, fit in self.fits.items()}
        columns = {f"{name}_{m}": tables[m][name] for name in ("difficulty", "se") for m in tables}
        return pd.DataFrame({**columns, "status": tables[1]["status"]})

    @property
    def scores(self) -> pd.DataFrame:
        """The paper's Table 2, by score group.

        `person_variance` comes from model (1). By relation (6) it is the sum of `group_variance`
        and `added_variance`, which come from model (3). `quotient` is the ratio of the two
        standard errors, and the bounds are those of relation (7).
        """
        grouped, size = self.fits[3], self.grouping.groups.size
        person_variance = self.fits[1].level_variance[self.grouping.example]
        lower, upper = relations.quotient_bounds(grouped, size)
        columns = {
            "n": size.astype(np.int64),
            "ability": grouped.levels,
            "information": grouped.level_information,
            "group_variance": grouped.level_variance,
            "added_variance": (size - 1) / grouped.level_information,
            "person_variance": person_variance,
            "quotient": np.sqrt(person_variance / grouped.level_variance),
            "lower_bound": lower,
            "upper_bound": upper,
        }
        return pd.DataFrame(columns, grouped.units)

    @property
    def models(self) -> pd.DataFrame:
        """Each model's engine, log-likelihood, deviance and residual degrees of freedom."""
        rows = {
            _MODELS[model]: (fit.engine, len(fit.units), fit.llf, fit.deviance, fit.df_resid)
            for model, fit in self.fits.items()
        }
        columns = ["engine", "abilities", "llf", "deviance", "df_resid"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")

    def summary(self) -> Summary:
        problem, scores = self.fits[1].problem, self.scores
        facts = {"Result": self._verdict, **head_count(problem, self.fits[1].items)}
        checks = self.checks.assign(
            gap=self.checks["gap"].map("{:.1e}".format),
            tolerance=self.checks["tolerance"].map("{:.0e}".format),
            ok=self.checks["ok"].map({True: "yes", False: "NO"}),
        )
        shown = scores.drop(columns=["added_variance", "lower_bound"]).head(_GROUPS_SHOWN)
        notes = [
            "Each gap is the largest difference, relative to the largest value compared.",
            f"Model (3)'s log-likelihood holds the constant {self.constant:.4f}, the sum of its "
            "log binomial coefficients. Its deviance is no test of fit: the model is misspecified.",
            "A person's standard error is the root of person_variance, not of group_variance.",
            *problem.notes,
        ]
        if len(self.fits[1].units) > relations.WHOLE_INVERSE:
            notes.append(
                "The inverse information was compared on the item block and on a seeded sample of "
                f"{relations.WHOLE_INVERSE:,} persons; relation (6) covers every person's variance."
            )
        if len(shown) < len(scores):
            notes.append(f"{len(shown)} of {len(scores):,} score groups are shown; see .scores.")
        tables = {
            "Models": self.models,
            "Checks": checks,
            "Items": self.items,
            "Score groups": shown,
        }
        return Summary.of("Reconciliation of models (1), (2) and (3)", facts, tables, notes)

    @property
    def _verdict(self) -> str:
        failed, count = int((~self.checks["ok"]).sum()), len(self.checks)
        return f"{failed} of {count} checks FAIL" if failed else f"all {count} checks pass"

    def __repr__(self) -> str:
        return f"<Reconciliation: {self._verdict}; see .summary()>"


def reconcile(
    data: Any,
    *,
    restriction: Any = None,
    anchors: Any = None,
    difficulty: str | None = None,
    engine: str = "auto",
) -> Reconciliation:
    """Fit models (1), (2) and (3) apart, and check relations (4) to (7) of del Pino et al.

    `engine` is "statsmodels", "block", or "auto", which takes the block solver for a model whose
    dense design would be slow. The other options are those of `Rasch`.

    >>> gr.reconcile(gr.datasets.load("del_pino_10x5")).ok
    True
    """
    if engine not in ("auto", "statsmodels", "block"):
        raise RaschError(f"The engine is 'auto', 'statsmodels' or 'block', not {quoted(engine)}.")
    responses = as_responses(data, "Reconciling with model (1)")
    builder = FormBuilder(
        Specification(responses, restriction, anchors, difficulty).problem("jmle")
    )
    fits = {}
    for model in (2, 3, 1):  # the hungriest first, while the others hold no memory
        dense = engine == "statsmodels" or (engine == "auto" and suits_statsmodels(builder, model))
        fits[model] = (by_statsmodels if dense else by_block_solver)(builder, model)
    table = builder.counts.merge(builder.grouping)
    constants = relations.table_constants(table)
    checks = relations.check(fits, builder.grouping.group_of, table, constants)
    return Reconciliation(dict(sorted(fits.items())), checks, builder.grouping, constants[0])
