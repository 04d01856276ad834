"""The Rasch model as a generalised linear model."""

from glmrasch import datasets
from glmrasch._version import __version__
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.diagnostics.andersen import andersen_test
from glmrasch.diagnostics.dif import dif
from glmrasch.diagnostics.fit_tables import item_fit, person_fit
from glmrasch.diagnostics.nested import lr_test
from glmrasch.diagnostics.reliability import reliability
from glmrasch.diagnostics.residuals import q3, residuals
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
    "andersen_test",
    "datasets",
    "dif",
    "item_fit",
    "lr_test",
    "person_fit",
    "q3",
    "read",
    "reliability",
    "residuals",
    "tabulate",
]
