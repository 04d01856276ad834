"""Write one HTML page that a colleague can read with no Python."""

from argparse import ArgumentParser, Namespace

from glmrasch.cli.job import DONE, Job
from glmrasch.cli.model_flags import FITTING, MODEL, add_flags

FORMATS = ("html",)
EXAMPLES = ("exam.xlsx -o exam.html", "exam.sav --method cmle --by gender -o exam.html")


def add_arguments(parser: ArgumentParser) -> None:
    add_flags(parser, *MODEL, *FITTING, "ability")
    parser.add_argument("--by", metavar="COVARIATE", help="add DIF between its groups")
    parser.add_argument("--title", help="default: the name of FILE")


def run(arguments: Namespace) -> int:
    from glmrasch.report import render  # only this command pays for the plots' imports

    job = Job(arguments)
    keywords = job.keywords(*MODEL, *FITTING, "ability", "by")
    title = arguments.title or f"Rasch calibration of {arguments.file.name}"
    job.write([render(job.responses(), title=title, **keywords)])
    return DONE
