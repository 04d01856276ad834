"""The tables of a cross-check, one row an item or a person."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.crosschecking.matching import Matching
from glmrasch.crosschecking.person_verdicts import PersonVerdict
from glmrasch.crosschecking.verdicts import ItemVerdict
from glmrasch.readers.programs.output import Output

COLUMNS = [
    "label",
    "theirs",
    "converted",
    "ours",
    "gap",
    "tolerance",
    "their_se",
    "our_se",
    "agrees",
]


def item_frame(
    labels: pd.Index, output: Output, matching: Matching, verdict: ItemVerdict
) -> pd.DataFrame:
    columns = {}
    if candidate := verdict.candidate:
        fit = candidate.alignment
        columns = {
            "converted": fit.convert(candidate.theirs),
            "ours": candidate.solution.difficulty,
            "gap": fit.gaps,
            "tolerance": fit.tolerances,
            "their_se": candidate.their_errors,
            "our_se": candidate.our_errors,
        }
    return _frame(labels, output, matching, verdict.faults, columns)


def person_frame(
    labels: pd.Index, output: Output, matching: Matching, verdict: PersonVerdict
) -> pd.DataFrame:
    columns = {}
    if candidate := verdict.candidate:
        by_row = {
            "converted": candidate.converted,
            "ours": candidate.ours,
            "gap": candidate.alignment.gaps,
            "tolerance": candidate.alignment.tolerances,
            "our_se": candidate.errors,
        }
        columns = {name: values[candidate.rows.row_of] for name, values in by_row.items()}
        if output.errors is not None:
            columns["their_se"] = matching.take(output.errors.values) / candidate.unit.value
    return _frame(labels, output, matching, verdict.faults, columns)


def _frame(
    labels: pd.Index, output: Output, matching: Matching, faults: Array, more: dict[str, Array]
) -> pd.DataFrame:
    columns = {
        "label": matching.take(np.asarray(output.labels), None),
        "theirs": matching.take(output.estimates.values),
        "agrees": ~faults,
    }
    return pd.DataFrame(columns | more, labels).reindex(columns=COLUMNS)
