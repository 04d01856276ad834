"""`crosscheck`: read, match, judge and report."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.baseline import Baseline
from glmrasch.crosschecking.conventions import EXACT
from glmrasch.crosschecking.frames import COLUMNS, item_frame, person_frame
from glmrasch.crosschecking.item_candidates import ItemCandidate, ReportedItems, solutions
from glmrasch.crosschecking.item_verdicts import judge_items
from glmrasch.crosschecking.matching import Matching, matchings
from glmrasch.crosschecking.objections import objections
from glmrasch.crosschecking.person_verdicts import PersonVerdict, judge_persons
from glmrasch.crosschecking.result import CrossCheck
from glmrasch.crosschecking.search import C
from glmrasch.crosschecking.verdicts import ItemVerdict, Verdict
from glmrasch.data.table import Data, as_responses, require_right_wrong
from glmrasch.errors import RaschError, listed
from glmrasch.readers.programs.output import Output
from glmrasch.readers.programs.reading import read_output

Estimated: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series


def crosscheck(
    data: Data,
    output: Estimated,
    *,
    persons: Estimated | None = None,
    column: str | None = None,
    scale: float | None = None,
) -> CrossCheck:
    """Explain another program's estimates for these data, or say why they do not agree.

    `data` is `Responses`, a wide DataFrame or a 2-D array. `output` is a path, a DataFrame or a
    Series of item estimates or of persons' measures; to check both, give the second as `persons`.
    `column` names the estimates in `output`, and `scale` states a user scale's units a logit.

    >>> check = crosscheck(gr.datasets.load("raschdat1"), "notebooks/r_output/erm.csv")
    >>> check.agrees, check.method
    (True, 'cmle')
    """
    if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
        raise RaschError(f"scale is the number of units in a logit: above 0, not {scale!r}.")
    baseline = _baseline(data)
    first = read_output(output, column)
    of_persons = None if persons is None else read_output(persons)
    labels = baseline.data.items
    items, measures = pd.DataFrame(index=labels[:0], columns=COLUMNS), None
    verdicts: list[ItemVerdict | PersonVerdict] = []
    faults, candidate = (), None

    if of_persons is None and _is_of_persons(first, *baseline.data.shape):
        of_persons = first
    else:
        matching, verdict = _best(_item_verdicts(baseline, first, scale))
        items, faults = (
            item_frame(labels, first, matching, verdict),
            tuple(labels[verdict.faults]),
        )
        candidate = verdict.candidate if verdict.method else None
        verdicts.append(verdict)
    if of_persons is not None:
        matching, found = _best(_person_verdicts(baseline, of_persons, scale, candidate))
        measures = person_frame(baseline.data.persons, of_persons, matching, found)
        verdicts.append(found)

    sources = dict.fromkeys(given.source for given in (first, of_persons or first))
    line = verdicts[0].candidate.alignment if verdicts[0].method and verdicts[0].candidate else None
    return CrossCheck(
        agrees=all(verdict.agrees for verdict in verdicts),
        method=verdicts[0].method,
        explanation="\n".join(" ".join(verdict.sentences) for verdict in verdicts),
        slope=float(line.slope) if line else np.nan,
        offset=float(line.offset) if line else np.nan,
        rivals=verdicts[0].rivals,
        faults=faults,
        source="; ".join(sources),
        _items=items,
        _persons=measures,
    )


def _baseline(data: Data) -> Baseline:
    baseline = Baseline(as_responses(data, "A cross-check"))
    require_right_wrong(baseline.data, "A cross-check")
    if baseline.data.has_facets:
        raise RaschError("A cross-check is for one difficulty an item, and these data have facets.")
    if next(solutions(baseline, EXACT), None) is None:
        baseline.result("jmle")  # its refusal says why nothing can be estimated
    return baseline


def _is_of_persons(output: Output, n_persons: int, n_items: int) -> bool:
    if output.of_persons:
        return len(output) != n_items or n_items == n_persons
    # A regression can have as many other terms as items, but never half as many as persons.
    return len(output) == n_persons != n_items or len(output) > max(2 * n_items, n_persons / 2)


def _item_verdicts(
    baseline: Baseline, output: Output, scale: float | None
) -> Iterable[tuple[Matching, ItemVerdict]]:
    for matching in matchings(output, baseline.data.items, baseline.screened.kept_items):
        errors = output.errors and matching.printed(output.errors)
        verdict = judge_items(
            ReportedItems(
                baseline, matching.printed(output.estimates), errors, matching.found, scale
            )
        )
        if found := list(objections(baseline, output, matching)):
            sentences = [sentence for sentence, _ in found]
            named = np.any([items for _, items in found], axis=0)
            if verdict.agrees and verdict.candidate:
                close = f"The estimates themselves fit {wording.short_name(verdict.candidate)}."
                verdict = replace(verdict, sentences=[close])
            verdict = replace(
                verdict,
                agrees=False,
                sentences=sentences + verdict.sentences,
                faults=named if named.any() else verdict.faults,
            )
        yield matching, _adding(verdict, wording.matched(matching, "item"))


def _person_verdicts(
    baseline: Baseline, output: Output, scale: float | None, items: ItemCandidate | None
) -> Iterable[tuple[Matching, PersonVerdict]]:
    estimable = baseline.screened.kept_groups[baseline.grouping.group_of]
    for matching in matchings(output, baseline.data.persons, estimable):
        verdict = judge_persons(baseline, matching.printed(output.estimates), scale, items)
        if matching.foreign:
            strangers = f"The data have no person {listed(matching.foreign, 5)}."
            verdict = _adding(replace(verdict, agrees=False), strangers)
        yield matching, _adding(verdict, wording.matched(matching, "person"))


def _adding(verdict: Verdict[C], sentence: str) -> Verdict[C]:
    return replace(verdict, sentences=[*verdict.sentences, sentence])


def _best(verdicts: Iterable[tuple[Matching, Verdict[C]]]) -> tuple[Matching, Verdict[C]]:
    """The first matching that agrees, or else the one with the fewest faults."""
    seen = []
    for matching, verdict in verdicts:
        if verdict.agrees:
            return matching, verdict
        seen.append((matching, verdict))
    return min(seen, key=lambda entry: entry[1].faults.sum())
