"""Tests that condition on the score hold only where CMLE does."""

from typing import Any

from glmrasch.data.responses import Responses
from glmrasch.data.table import ScoreTable, as_data, require_right_wrong
from glmrasch.design.problem import Specification
from glmrasch.errors import RaschError, warn
from glmrasch.models.doubts import doubt_for_tests
from glmrasch.models.results import Results

_ONLY_IF = "These tests refit by CMLE, so their p-values hold only in the second case."


def testable(source: Any, task: str) -> Responses | ScoreTable:
    """The data of a result, or data. A doubtful design is refused unless a method was named."""
    is_result = isinstance(source, Results)
    data = source.data if is_result else as_data(source)
    require_right_wrong(data, task)
    model, problem = (source.model, source.problem) if is_result else (Specification(data), None)
    doubt = doubt_for_tests(model, problem)
    if doubt and (not is_result or source.reason):
        raise RaschError(f"{doubt} {_ONLY_IF} To run them, give the result of fit('cmle').")
    if doubt:
        warn(f"{doubt} {_ONLY_IF}")
    return data
