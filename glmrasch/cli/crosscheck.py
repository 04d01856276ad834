"""Explain another program's estimates, or say why they disagree."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import glmrasch
from glmrasch.cli.job import DISAGREED, DONE, Job

FORMATS = ("text", "csv", "json")
EXAMPLES = ("exam.csv ifile.txt", "exam.csv tam_items.csv --column xsi --format json")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "estimates", metavar="OUTPUT", type=Path, help="what Winsteps, ConQuest or R wrote"
    )
    parser.add_argument("--column", metavar="NAME", help="the column of OUTPUT with the estimates")


def run(arguments: Namespace) -> int:
    job = Job(arguments, arguments.estimates)
    result = glmrasch.crosscheck(job.responses(), arguments.estimates, column=arguments.column)
    document = {
        name: getattr(result, name) for name in ("agrees", "method", "explanation", "items")
    }
    job.deliver(result.summary, result.items, document, [result.explanation])
    return DONE if result.agrees else DISAGREED
