"""Calibrate the items, and measure the persons."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import pandas as pd

from glmrasch.base.summary import Summary
from glmrasch.cli.job import DONE, Job
from glmrasch.cli.model_flags import FITTING, MODEL, SURVEY, add_flags
from glmrasch.models.banks.saving import bank_document
from glmrasch.models.estimators import ESTIMATORS
from glmrasch.models.rasch import Rasch
from glmrasch.models.results import Results
from glmrasch.readers.reading import codes_read
from glmrasch.writers.tables import as_text

FORMATS = ("text", "csv", "json")
EXAMPLES = (
    "exam.xlsx",
    "exam.csv --method jmle --missing 9 -o items.csv",
    "exam.csv -o bank.json",
    "exam.csv --persons --format csv",
    "survey.csv --categories 1:5 --reverse Q3,Q7 --steps common",
    "choices.csv --key BADCA --anchors items.csv",
    "exam.sav --method mmle --ability gender --format json",
    "pupils.csv --weights weight --clusters school",
)
_OF_PERSONS = ("ability", "variance", *SURVEY)


def add_arguments(parser: ArgumentParser) -> None:
    add_flags(parser, *MODEL, *FITTING, *_OF_PERSONS)
    parser.add_argument(
        "--drop-missing", action="store_true", help="leave out persons who lack a covariate"
    )
    parser.add_argument(
        "--persons", action="store_true", help="add the persons; as CSV, in place of the items"
    )


def run(arguments: Namespace) -> int:
    job = Job(arguments)
    keywords = job.keywords(*MODEL, *_OF_PERSONS)
    banked = None if keywords["anchors"] is None else keywords["anchors"].attrs["method"]
    estimator = ESTIMATORS.get(arguments.method or str(banked))
    needs_rows = arguments.persons or any(keywords[k] for k in ("difficulty", *_OF_PERSONS))
    needs_rows = needs_rows or keywords["steps"] not in ("item", "common")
    data = job.responses() if needs_rows or (estimator and estimator.needs_rows) else job.counts()
    keywords["missing"] = "drop" if arguments.drop_missing else "raise"
    result = Rasch(data, **keywords).fit(**job.keywords(*FITTING))
    persons = result.persons if arguments.persons else None

    def text() -> Iterator[str]:
        yield f"{result.summary()}\n"
        if persons is not None:
            yield f"\n{Summary.of('Abilities')}\n\nPersons\n"
            yield from as_text(persons)

    def table() -> pd.DataFrame:
        return (_items(result) if persons is None else persons).assign(method=result.fitted_by.name)

    def document() -> dict[str, Any]:
        bank = bank_document(result, codes_read(job.file))
        return bank | ({} if persons is None else {"persons": persons})

    notes = [note for note in result.notes if note not in result.cautions]
    if result.reason:
        notes.insert(0, f"{result.estimator} was chosen because {result.reason}.")
    job.deliver(text, table, document, notes)
    return DONE


def _items(result: Results) -> pd.DataFrame:
    """One row per item, with any thresholds beside it, so that the file serves as anchors."""
    items = result.items
    if result.data.scales:
        items["categories"] = [
            json.dumps(labels, ensure_ascii=False) for labels in result.data.categories
        ]
    if result.problem.thresholds.sets is None:
        return items
    listed = result.thresholds[["threshold", "se"]].fillna("nan")  # an empty cell is no threshold
    wide = listed.unstack("step").rename(columns={"se": "threshold_se"})
    return items.join(wide.set_axis([f"{name}_{step}" for name, step in wide], axis=1))
