"""What a cross-check found."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmrasch.base.summary import Summarised, Summary
from glmrasch.crosschecking import wording
from glmrasch.crosschecking.matching import OTHER_TERM
from glmrasch.crosschecking.standard_errors import error_kind, our_errors
from glmrasch.crosschecking.verdicts import Verdict
from glmrasch.errors import counted

_COLUMNS = "label theirs converted ours gap tolerance their_se our_se agrees"
_PERSONS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class CrossCheck(Summarised):
    """The verdict on another program's output, as `crosscheck` returns it.

    It is true when the output agrees.

    Attributes
    ----------
    agrees : bool
        Whether known conventions reproduce every number on these data.
    method : str or None
        Their estimator, only if it reproduces the numbers apart from the faults, and the data and
        digits settle it.
    explanation : str
        The verdict in a few sentences, with a second line for the persons.
    slope, offset : float
        Theirs = offset + slope × ours. Both are NaN if the numbers are not reproduced.
    rivals : tuple of str
        Other estimators that these data and digits cannot rule out. If the estimator is not
        settled, all that it may be.
    faults : tuple
        The labels of the items that alone explain the disagreement.
    source : str
        The file and the column that were read.
    """

    agrees: bool
    method: str | None
    explanation: str
    slope: float
    offset: float
    rivals: tuple[str, ...]
    faults: tuple[Hashable, ...]
    source: str
    _conventions: dict[str, str]
    _items: pd.DataFrame
    _persons: pd.DataFrame | None

    @property
    def conventions(self) -> dict[str, str]:
        """What was identified, by name: the estimator, sign, origin and so on."""
        return dict(self._conventions)

    @property
    def items(self) -> pd.DataFrame:
        """By item: their label and number, that number on our scale, ours, and the gap.

        If the output has steps it is by item and step, with step 0 for the item's own number. It
        has no rows when only persons were checked.
        """
        return self._items.copy()

    @property
    def persons(self) -> pd.DataFrame | None:
        """The same table as `items` for the persons, or None if they were not checked."""
        return None if self._persons is None else self._persons.copy()

    def summary(self) -> Summary:
        """The verdict, the table of items, any persons who disagree, and the explanation."""
        facts = {
            "Output": self.source,
            "Verdict": self._verdict,
            "Estimator": self.method.upper() if self.method else "not identified",
        }
        tables = {"Items": self._items.dropna(axis=1, how="all")} if len(self._items) else {}
        if self._persons is not None and not self._persons["agrees"].all():
            at_fault = self._persons[~self._persons["agrees"]].dropna(axis=1, how="all")
            shown = at_fault.head(_PERSONS_SHOWN)
            tables[f"Persons at fault ({len(shown):,} of {len(at_fault):,})"] = shown
        return Summary.of("Cross-check", facts, tables, self.explanation.split("\n"))

    @property
    def _verdict(self) -> str:
        return "agrees" if self.agrees else "disagrees"

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        method = f", {self.method.upper()}" if self.method else ""
        return f"<CrossCheck: {self._verdict}{method}; see .explanation and .summary()>"


def result_of(items: Verdict | None, persons: Verdict | None) -> CrossCheck:
    verdicts = [verdict for verdict in (items, persons) if verdict]
    first, best = verdicts[0], verdicts[0].best
    ranking = first.ranking if best and not best.is_all_anchored else None
    rivals = ranking.possible[ranking.names_best :] if ranking else []
    named: dict[str, str] = {}
    for verdict in reversed(verdicts):
        named |= wording.identified(verdict.ranking) if verdict.ranking else {}
    has_errors = items and items.ranking and items.ranking.names_best
    named |= {"standard errors": error_kind(best) if has_errors and best else ""}
    named |= {"data": first.change, "estimator": named.get("estimator", "") * bool(ranking)}
    return CrossCheck(
        agrees=all(verdict.agrees for verdict in verdicts),
        method=ranking.method if ranking else None,
        explanation="\n".join(" ".join([*each.sentences, _matching(each)]) for each in verdicts),
        slope=best.comparison.slope if best else np.nan,
        offset=best.comparison.slope * best.comparison.shift + 0.0 if best else np.nan,
        rivals=tuple(dict.fromkeys(map(wording.short_name, rivals))),
        faults=items.faults if items else (),
        source="; ".join(dict.fromkeys(each.search.matched.output.source for each in verdicts)),
        _conventions={name: text for name, text in named.items() if text},
        _items=_table(first) if items else _table(first)[:0].rename_axis("item"),
        _persons=_table(persons) if persons else None,
    )


def _matching(verdict: Verdict) -> str:
    matched, shown = verdict.search.matched, verdict.shown
    count = counted(len(matched.owners(matched.listed)), str(matched.labels.name))
    passed = ((matched.owner == OTHER_TERM) & np.isnan(shown.comparison.gaps if shown else 0)).sum()
    others = f", and ignored {counted(passed, 'row')} for other terms"
    return f"Matched {count} {matched.how}{others * bool(passed)}."


def _table(verdict: Verdict) -> pd.DataFrame:
    matched, shown, output = verdict.search.matched, verdict.shown, verdict.search.matched.output
    columns = {"label": output.labels, "theirs": output.estimates.values, "agrees": False}
    rows, index = matched.owner >= 0, matched.labels[matched.owner[matched.owner >= 0]]
    if shown:
        found = shown.comparison
        columns |= {"converted": found.converted, "ours": found.expected.ours, "gap": found.gaps}
        columns |= {"tolerance": found.tolerances, "agrees": ~found.off}
        columns["their_se"] = output.errors.values / shown.unit.value
        if shown is verdict.best:
            columns["our_se"] = our_errors(shown) if matched.of_items else found.expected.error
        if (terms := ~rows & np.isfinite(found.gaps)).any():
            rows, index = rows | terms, index.append(output.labels[terms]).rename(index.name)
    if output.steps.any():
        index = pd.MultiIndex.from_arrays([index, output.steps[rows]], names=["item", "step"])
    return pd.DataFrame(columns).reindex(columns=_COLUMNS.split())[rows].set_axis(index)
