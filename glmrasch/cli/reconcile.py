"""Fit the three GLM forms apart, and check the relations between them."""

from argparse import ArgumentParser, Namespace

from glmrasch.cli.job import DISAGREED, DONE, Job
from glmrasch.cli.model_flags import MODEL, SURVEY, add_flags
from glmrasch.glm.form import BINOMIAL, POISSON
from glmrasch.glm.reconciliation.reconcile import reconcile

FORMATS = ("text", "csv", "json")
EXAMPLES = ("data/raschdat1.csv", "exam.csv --engine statsmodels --format json")


def add_arguments(parser: ArgumentParser) -> None:
    add_flags(parser, *MODEL, *SURVEY)
    parser.add_argument(
        "--family",
        type=str.lower,
        choices=(BINOMIAL, POISSON),
        help="default: binomial for right/wrong items, and poisson for ordered categories",
    )
    parser.add_argument(
        "--engine",
        choices=("auto", "statsmodels", "block"),
        default="auto",
        help="default: statsmodels, and the block solver where that would be slow",
    )


def run(arguments: Namespace) -> int:
    job = Job(arguments)
    result = reconcile(job.responses(), **job.keywords(*MODEL, *SURVEY, "family", "engine"))
    parts = ("ok", "checks", "models", "items", "thresholds", "scores")
    document = {name: getattr(result, name) for name in parts}
    passed = f"{result.checks['ok'].sum()} of {len(result.checks)} checks pass."
    job.deliver(result.summary, result.items, document, [passed])
    return DONE if result.ok else DISAGREED
