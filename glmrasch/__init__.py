"""The Rasch model as a generalised linear model."""

from glmrasch import datasets
from glmrasch._version import __version__
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.errors import RaschError
from glmrasch.readers.reading import read
from glmrasch.readers.tabulation import tabulate

__all__ = ["RaschError", "Responses", "ScoreTable", "__version__", "datasets", "read", "tabulate"]
