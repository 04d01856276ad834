"""Sections on how the estimates were made, and how far the method matters."""

import platform
import sys
from collections.abc import Iterator

import numpy as np

from glmrasch import plots
from glmrasch._version import __version__
from glmrasch.data.table import as_responses
from glmrasch.glm.reconciliation.reconcile import reconcile
from glmrasch.models.comparison import compare
from glmrasch.report.blocks import Block, Facts, Finding, Refusal, Text, figure, table
from glmrasch.report.study import Study

_NOTABLE_STRETCH = 1.1
_MOST_RECONCILED = 20_000  # persons: the relations are identities, so more would show no more
_LIBRARIES = "numpy", "scipy", "pandas", "statsmodels", "matplotlib"


def estimators(study: Study) -> Iterator[Block]:
    result = study.result
    comparison = compare(result.data, equivalent_groups=study.equivalent_groups, **study.options)
    reference, agreement = comparison.reference.upper(), comparison.agreement
    if result.model.ability:
        yield Text("These fits leave out the ability formula, which only MMLE can take.")
    for name, reason in comparison.refusals.items():
        yield Refusal(f"{name}: {reason}")
    yield figure(
        f"How far each estimator puts the items from where {reference} does.",
        plots.estimators,
        comparison,
        difference=True,
    )
    caption = f"Against {reference}. A slope above 1 is a stretched scale."
    yield table(caption, agreement.astype({"at_item": object}))
    yield table("Difficulties by each estimator.", comparison.difficulty)
    if result.fitted_by.stretches and (slope := agreement.loc["jmle", "slope"]) > _NOTABLE_STRETCH:
        yield Finding(
            f"JMLE spreads the difficulties {slope - 1:.0%} wider than {reference}, as it does on "
            "short tests. For difficulties to keep, use CMLE or the bias correction."
        )


def reconciliation(study: Study) -> Iterator[Block]:
    data = as_responses(study.result.data, "Reconciling with model (1)")
    count = len(data.persons)
    if count > _MOST_RECONCILED:
        data = data.select(np.random.default_rng(0).permutation(count) < _MOST_RECONCILED)
        yield Text(f"This section uses a random {_MOST_RECONCILED:,} of the {count:,} persons.")
    reconciled = reconcile(data, **study.options)
    checks = reconciled.checks
    yield Text(
        "JMLE was fitted three times over: with an ability for each person, with one for each "
        "score, and to the counts by score. Del Pino, San Martín, González and De Boeck proved how "
        f"the three must relate. {reconciled.independence} "
        f"{checks['ok'].sum()} of {len(checks)} checks pass."
    )
    frame = checks[["gap", "tolerance"]].map("{:.0e}".format).assign(flagged=~checks["ok"])
    yield table("The largest relative difference in each check.", frame)
    yield figure(
        "A person's standard error over that of the score group, between its proven bounds.",
        plots.se_quotient,
        reconciled,
    )
    if not reconciled.ok:
        yield Finding("A check of the reconciliation fails. Do not rely on these estimates.")


def methods(study: Study) -> Iterator[Block]:
    result = study.result
    kind, marginal = result.fitted_by.likelihood, result.fitted_by.marginal
    used = (
        f"{name} {sys.modules[name].__version__}" for name in _LIBRARIES if sys.modules.get(name)
    )
    facts = {
        "Model": "Rasch: the log odds of a correct answer are ability − difficulty",
        "Difficulty formula": result.model.difficulty,
        "Ability formula": result.model.ability,
        "Estimator": f"{study.result.estimator}, {kind} maximum likelihood",
        "Chosen because": result.reason,
        "Log-likelihood": f"{result.llf:.4f} ({kind})",
        "Standard errors": result.fitted_by.errors,
        "Abilities": "posterior means" if marginal else "maximum likelihood",
        "Tests": "from conditional fits, at the 5% level; over items, with Holm's adjustment",
        "Software": ", ".join(
            [f"glmrasch {__version__}", f"Python {platform.python_version()}", *used]
        ),
    }
    yield Facts({name: value for name, value in facts.items() if value})
