"""The Rasch model as a generalised linear model."""

from glmrasch import datasets
from glmrasch._version import __version__
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.errors import RaschError
from glmrasch.model import Rasch
from glmrasch.readers.reading import read
from glmrasch.readers.tabulation import tabulate
from glmrasch.results import Results

__all__ = [
    "Rasch",
    "RaschError",
    "Responses",
    "Results",
    "ScoreTable",
    "__version__",
    "datasets",
    "read",
    "tabulate",
]
