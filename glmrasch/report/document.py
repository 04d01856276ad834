"""Fit the model, gather the sections and fill in the page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from jinja2 import Environment, PackageLoader, StrictUndefined

from glmrasch._typing import ByPerson, Restriction
from glmrasch.data.table import Data, as_responses, require_right_wrong
from glmrasch.design.anchors import AnchorsLike
from glmrasch.diagnostics.groups import person_groups
from glmrasch.errors import RaschError, counted
from glmrasch.models.rasch import Rasch
from glmrasch.report import checks, measures, methods
from glmrasch.report.blocks import Block, Refusal
from glmrasch.report.study import Study

Section = Callable[[Study], Iterator[Block]]

# Matplotlib's settings, and the warning filters that it and pandas swap, belong to the process.
_rendering = Lock()

SECTIONS: dict[str, Section] = {
    "Data": measures.data,
    "The scale": measures.scale,
    "Items": measures.items,
    "Item fit": checks.item_fit,
    "Item curves": checks.item_curves,
    "Low and high scorers": checks.invariance,
    "Dependence between items": checks.dependence,
    "Differences between groups": checks.groups,
    "Reliability": measures.precision,
    "Persons": measures.persons,
    "Estimators side by side": methods.estimators,
    "Reconciliation": methods.reconciliation,
    "Methods and versions": methods.methods,
}


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    with _rendering:
        yield


@_one_at_a_time()
def render(
    data: Data,
    *,
    method: str | None = None,
    bias_correction: bool = False,
    equivalent_groups: bool = False,
    restriction: Restriction | None = None,
    anchors: AnchorsLike | None = None,
    difficulty: str | None = None,
    ability: str | None = None,
    steps: str = "item",
    by: ByPerson | None = None,
    title: str = "Rasch calibration",
) -> str:
    """One HTML page with no script and no outside file. Save it as UTF-8.

    `by` adds DIF between groups, and the other options are those of `Rasch` and its `fit`. If the
    model cannot be fitted this raises; any other part that cannot be computed says why on the page.
    """
    model = Rasch(data, restriction, anchors, difficulty, ability, steps=steps)
    require_right_wrong(model.data, "The report")
    if by is not None:
        person_groups(as_responses(model.data, "DIF"), by)  # a slip in the request is an error
    result = model.fit(method, bias_correction=bias_correction, equivalent_groups=equivalent_groups)
    options = {"restriction": restriction, "anchors": anchors, "difficulty": difficulty}
    study = Study(result, options, equivalent_groups, by)

    sections = {heading: list(_guarded(section, study)) for heading, section in SECTIONS.items()}
    persons = counted(result.problem.grouping.count.sum(), "person")
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["kind"] = lambda block, name: type(block).__name__ == name
    return templates.get_template("page.html").render(
        title=str(title),
        subtitle=f"{persons}, {counted(len(model.data.items), 'item')}, {study.result.estimator}",
        sections={heading: blocks for heading, blocks in sections.items() if blocks},
    )


def _guarded(section: Section, study: Study) -> Iterator[Block]:
    try:
        yield from section(study)
    except RaschError as error:
        yield Refusal(str(error))
