"""Fit models (1), (2) and (3) apart, and run every check."""

from dataclasses import replace
from itertools import chain
from typing import Any

from glmrasch.data.table import as_responses
from glmrasch.design.sharing import OWN
from glmrasch.errors import RaschError, quoted
from glmrasch.glm.builders import FormBuilder, chosen_family
from glmrasch.glm.reconciliation import relations, shown, verification
from glmrasch.glm.reconciliation.fits import fit_model
from glmrasch.glm.reconciliation.gaps import judged
from glmrasch.glm.reconciliation.meanings import Meanings
from glmrasch.glm.reconciliation.result import Reconciliation
from glmrasch.models.rasch import Rasch


def reconcile(
    data: Any,
    *,
    restriction: Any = None,
    anchors: Any = None,
    difficulty: str | None = None,
    steps: str = OWN,
    family: str | None = None,
    engine: str = "auto",
) -> Reconciliation:
    """Fit models (1), (2) and (3) apart, and check relations (4) to (7) of del Pino et al.

    The models are JMLE. Whatever fits them, model (1) is also verified against the answers by
    code that shares nothing with the solver, and compared with `Rasch(...).fit("jmle")`.

    `engine` is "statsmodels", "block", or "auto", which takes the block solver for a model whose
    dense design would be slow. The other options are those of `glm_form`.

    >>> gr.reconcile(gr.datasets.load("del_pino_10x5")).ok
    True
    """
    if engine not in ("auto", "statsmodels", "block"):
        raise RaschError(f"The engine is 'auto', 'statsmodels' or 'block', not {quoted(engine)}.")
    responses = as_responses(data, "Reconciling with model (1)")
    rasch = Rasch(
        responses, restriction=restriction, anchors=anchors, difficulty=difficulty, steps=steps
    )
    family = chosen_family(rasch, 1, family)
    result = rasch.fit("jmle")
    builder, meanings = FormBuilder(result.problem, family), Meanings(result.problem)
    # The hungriest first, while the others hold no memory.
    fits = dict(sorted((model, fit_model(builder, model, engine)) for model in (2, 3, 1)))
    constants = relations.table_constants(builder.table, family)
    unchecked = Reconciliation(fits, judged([]), builder.grouping, constants[0])
    gaps = chain(
        relations.between_models(fits, builder.grouping.group_of, builder.table, constants),
        verification.against_the_answers(fits[1], meanings),
        shown.by_the_estimator(result, fits[1], meanings),
        shown.by_the_reconciliation(unchecked, meanings),
    )
    return replace(unchecked, checks=judged(gaps))
