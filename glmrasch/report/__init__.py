"""One self-contained HTML report of a calibration."""

from glmrasch.report.document import render

__all__ = ["render"]
