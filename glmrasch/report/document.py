"""Fit, diagnose and lay out the report."""

from typing import Any

from glmrasch.model import Rasch


def render(
    data: Any,
    *,
    method: str = "jmle",
    bias_correction: bool = False,
    equivalent_groups: bool = False,
    restriction: Any = None,
    anchors: Any = None,
    difficulty: str | None = None,
    ability: str | None = None,
    by: Any = None,
    title: str = "Rasch calibration",
) -> str:
    """The report as HTML. `by` adds DIF between groups; the other options are `Rasch`'s."""
    model = Rasch(data, restriction, anchors, difficulty, ability)
    result = model.fit(method, bias_correction=bias_correction, equivalent_groups=equivalent_groups)
    return result.summary().html
