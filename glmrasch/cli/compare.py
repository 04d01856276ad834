"""Put every estimator side by side."""

from argparse import ArgumentParser, Namespace

from glmrasch.cli.job import DONE, Job
from glmrasch.cli.model_flags import MODEL, SURVEY, add_flags
from glmrasch.models.comparison import compare

FORMATS = ("text", "csv", "json")
EXAMPLES = ("data/lsat6.csv", "exam.csv --restriction Q1 -o estimators.csv")


def add_arguments(parser: ArgumentParser) -> None:
    add_flags(parser, *MODEL, *SURVEY, "equivalent_groups")


def run(arguments: Namespace) -> int:
    job = Job(arguments)
    result = compare(job.responses(), **job.keywords(*MODEL, *SURVEY, "equivalent_groups"))
    parts = ("reference", "refusals", "agreement", "items")
    document = {name: getattr(result, name) for name in parts}
    absent = [f"No {method}: {reason}" for method, reason in result.refusals.items()]
    job.deliver(result.summary, result.items, document, absent)
    return DONE
