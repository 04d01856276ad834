"""The Rasch model as a generalised linear model."""

from glmrasch import datasets, plots
from glmrasch._version import __version__
from glmrasch.comparison import compare
from glmrasch.crosschecking.check import crosscheck
from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable
from glmrasch.diagnostics.andersen import andersen_test
from glmrasch.diagnostics.dif import dif
from glmrasch.diagnostics.fit_tables import item_fit, person_fit
from glmrasch.diagnostics.nested import lr_test
from glmrasch.diagnostics.reliability import reliability
from glmrasch.diagnostics.residuals import q3, residuals
from glmrasch.errors import RaschError
from glmrasch.forms.builders import glm_form
from glmrasch.forms.frames import to_grouped, to_long
from glmrasch.model import Rasch
from glmrasch.paired.games import to_contests
from glmrasch.paired.model import PairedComparison
from glmrasch.readers.reading import read
from glmrasch.readers.tabulation import tabulate
from glmrasch.reconciliation.result import reconcile
from glmrasch.results import Results
from glmrasch.scoring import information, score, score_table
from glmrasch.simulation import bias_study, jmle_limit, simulate

__all__ = [
    "PairedComparison",
    "Rasch",
    "RaschError",
    "Responses",
    "Results",
    "ScoreTable",
    "__version__",
    "andersen_test",
    "bias_study",
    "compare",
    "crosscheck",
    "datasets",
    "dif",
    "glm_form",
    "information",
    "item_fit",
    "jmle_limit",
    "lr_test",
    "person_fit",
    "plots",
    "q3",
    "read",
    "reconcile",
    "reliability",
    "residuals",
    "score",
    "score_table",
    "simulate",
    "tabulate",
    "to_contests",
    "to_grouped",
    "to_long",
]
