"""Write the responses as a GLM frame, or for Winsteps or R."""

from argparse import ArgumentParser, Namespace
from typing import Any

import pandas as pd

from glmrasch.cli.job import DONE, Job, note
from glmrasch.cli.model_flags import add_flags
from glmrasch.data.responses import Responses
from glmrasch.design.specification import Specification
from glmrasch.errors import RaschError
from glmrasch.glm.builders import FormBuilder, glm_form
from glmrasch.glm.form import BINOMIAL
from glmrasch.glm.frames import to_grouped, to_long
from glmrasch.readers.options import spelled
from glmrasch.readers.scales import of_scores
from glmrasch.readers.selection import natural_order
from glmrasch.writers.rscript import FITS, r_script
from glmrasch.writers.winsteps import winsteps_control

FORMATS = ("csv", "text", "json")
EXAMPLES = (
    "exam.xlsx --to long -o long.csv",
    "exam.csv --model 3 --format json",
    "exam.csv --to winsteps -o exam.con",
    "exam.csv --to r --package eRm -o refit.R",
)
_MODELS: dict[str, int | str] = {
    "1": 1,
    "2": 2,
    "3": 3,
    "pairwise": "pairwise",
    "conditional": "conditional",
}


def add_arguments(parser: ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument(
        "--to",
        type=str.lower,
        choices=("long", "grouped", "wide", "winsteps", "r"),
        help="a form that keeps every person and item; default: long",
    )
    target.add_argument(
        "--model", choices=list(_MODELS), help="a GLM frame ready to fit, without the extremes"
    )
    parser.add_argument("--package", choices=list(FITS), help="for --to r; default: glm")
    add_flags(parser, "steps")


def run(arguments: Namespace) -> int:
    if arguments.package and arguments.to != "r":
        raise RaschError("--package goes with --to r.")
    if arguments.steps and not (arguments.model or arguments.to == "r"):
        raise RaschError("--steps goes with --model or --to r.")
    if arguments.to in ("winsteps", "r") and arguments.format not in (None, "text"):
        raise RaschError(f"--to {arguments.to} writes text, not {arguments.format}.")
    job = Job(arguments)
    if arguments.to == "winsteps":
        job.write([winsteps_control(job.responses())])
    elif arguments.to == "r":
        steps = job.keywords("steps")["steps"]
        job.write([r_script(job.responses(), arguments.package or "glm", steps)])
    elif arguments.to == "wide":
        _deliver(job, _wide(job.responses()))
    elif arguments.model:
        model = _MODELS[arguments.model]
        steps = job.keywords("steps")["steps"]
        is_counted = model == 3 and steps in ("item", "common")
        form = glm_form(job.counts() if is_counted else job.responses(), model, steps=steps)
        for line in form.problem.notes:
            note("%s", line)
        _deliver(job, form.frame, formula=form.formula, family=form.family_name)
    else:
        _deliver_everyone(job, is_long=arguments.to != "grouped")
    return DONE


def _say_how_to_read(data: Responses, items: list[Any]) -> None:
    """The file holds scores, whatever the codes were and whichever items were reversed."""
    options = {}
    if data.scales and data.counts.cells.steps.most > 1:
        scales = dict(zip(data.items, data.scales, strict=True))
        options["categories"] = of_scores({str(item): scales[item] for item in items})
    if data.has_facets:
        options["facets"] = ",".join(map(str, data.facets))
    if options:
        note("The responses are written as scores. Read them back with %s.", spelled(**options))


def _wide(data: Responses) -> pd.DataFrame:
    if data.has_facets:
        raise RaschError("A wide table has no place for facets. Write the long frame instead.")
    _say_how_to_read(data, list(data.items))
    return pd.concat([data.person_covariates, data.to_frame().astype("Int8")], axis=1)


def _deliver_everyone(job: Job, is_long: bool) -> None:
    """The formula goes with the frame only if nobody has to be set aside first."""
    data = job.responses() if is_long else job.counts()
    frame, model = (to_long(data), 2) if is_long else (to_grouped(data), 3)
    if isinstance(data, Responses) and is_long:
        _say_how_to_read(data, sorted(frame["item"].unique(), key=natural_order))
    if not data.counts.cells.steps.binary:
        note("The Poisson GLM needs more columns. --model %s gives them, with the formula.", model)
        _deliver(job, frame)
        return
    recipe = {}
    try:
        builder = FormBuilder(Specification(data).problem(), BINOMIAL)
        formula = builder.formula(model)
    except RaschError as error:
        note("There is no formula for this frame. %s", error)
    else:
        if builder.design_shape(model)[0] == len(frame):
            recipe = {"formula": formula, "family": BINOMIAL}
        else:
            note(
                "This frame keeps the extreme persons and items, which have no finite estimate. "
                "--model %s leaves them out, ready for the formula %s",
                model,
                formula,
            )
    _deliver(job, frame, **recipe)


def _deliver(job: Job, frame: pd.DataFrame, **recipe: str) -> None:
    lines = [f"{name.capitalize()}: {value}" for name, value in recipe.items()]

    def text() -> str:
        return "\n".join([*lines, frame.to_string(index=any(frame.index.names), na_rep=".")])

    job.deliver(text, frame, {**recipe, "frame": frame}, lines)
