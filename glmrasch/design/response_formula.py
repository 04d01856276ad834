"""A response formula on a long frame, read as responses, a difficulty and an ability formula."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.data.labels import as_pandas, require_columns
from glmrasch.data.responses import Responses
from glmrasch.design.factors import Factor
from glmrasch.design.formula import Formula, every_row
from glmrasch.design.response_rows import one_per_person, usable_rows, wrong_and_right
from glmrasch.design.terms import Terms, term_name
from glmrasch.design.virtual import by_name
from glmrasch.errors import RaschError, listed, quoted

_RANDOM = re.compile(r"(?:^|\+)\s*\(([^()|]*)\|([^()]*)\)\s*(?=[-+]|$)")
_SUPPORTED = (
    "Give one random intercept for the persons, as in 'response ~ 0 + item + (1 | person)', or "
    "name them with groups='person'. Items, raters and covariates are fixed terms, and schools go "
    "in clusters=."
)


@dataclass(frozen=True, eq=False)
class ResponseFormula:
    text: str
    response: str
    person: str
    item: list[str]  # the columns that make up an item
    random: bool
    data: Responses
    keys: pd.DataFrame  # by row that was answered: its person, item and facets
    survey: dict[str, Any]  # any weights and clusters, by person
    difficulty: str
    ability: str | None
    design: Formula  # of the terms as written, on the rows of `keys`
    absorbed: list[tuple[str, ...]]  # the terms of `design` that only stand in for the abilities
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """Of the coefficients."""
        spans = (span for term, span in self.design.spans.items() if term not in self.absorbed)
        return [name for span in spans for name in self.design.names[span]]

    @classmethod
    def read(
        cls,
        text: str,
        frame: pd.DataFrame,
        groups: Hashable | None,
        item: Hashable | None,
        facets: list[str],
        categories: Any,
        missing: str,
        survey: dict[str, Any],
    ) -> ResponseFormula:
        if not isinstance(frame := as_pandas(frame), pd.DataFrame):
            raise RaschError("A formula needs a DataFrame with one row per answer; see gr.to_long.")
        frame = by_name(frame)
        left, right, person = _parts(text, groups)
        named = [] if item is None else [str(item)]
        require_columns(frame, [person, *facets, *named])
        terms, columns = Terms(right, list(frame)), list(frame)
        survey = {
            k: one_per_person(frame, person, v, k) for k, v in survey.items() if v is not None
        }
        needed = [*terms.reads(), person, *facets, *(named or ["item"] * ("item" in frame))]
        frame, response, notes = usable_rows(frame, left, needed, person, survey, missing)
        if categories is None:
            categories, notes = wrong_and_right(response, notes)

        within = frame[terms.reads()].groupby(frame[person].to_numpy()).nunique().max() > 1
        of_person = set(within.index[~within])
        names = named or _item_columns(frame, terms, of_person, facets)
        keys = _keys(frame, terms, person, names, facets)
        evaluated, codes = _learnt_on_the_rows(terms, frame)
        unread = [
            name for name in (person, *Terms(left, columns).reads()) if name not in terms.reads()
        ]
        added = {name: column.array for name, column in keys.items()}
        data = Responses.from_long(
            frame.drop(columns=unread).assign(**evaluated, **added, **{_ANSWER: response.array}),
            response=_ANSWER,
            facets=list(keys)[2:],
            categories=categories,
        )

        own = [term for term in terms.factors if term and set(terms.reads(term)) <= of_person]
        rest = [term for term in terms.factors if term and term not in own]
        absorbed: list[tuple[str, ...]] = []
        if groups is not None:
            if own:
                raise RaschError(
                    f"groups= gives each person an ability, which absorbs {listed(_names(own))}. "
                    f"Remove that, or use a random intercept: (1 | {person})."
                )
            # With these in the design, patsy leaves out the columns that the abilities span.
            parts = dict.fromkeys(terms.reading_only(of_person, term) for term in rest)
            absorbed = [(), *filter(None, parts)]
            terms = Terms(" + ".join(["1", *_names([*absorbed[1:], *rest])]), columns)
        source = partial(every_row, frame[terms.reads()].reset_index(drop=True))
        design = Formula(terms, source, as_written=True)
        design.require_full_rank()
        difficulty, ability = (
            " + ".join(":".join(codes.get(code, code) for code in term) for term in side)
            for side in (rest, own)
        )
        model = difficulty or "1", ability or None, design, absorbed
        return cls(text, left, person, names, groups is None, data, keys, survey, *model, notes)


_ANSWER = "glmrasch response"


def _names(terms: list[tuple[str, ...]]) -> list[str]:
    return [term_name(term) for term in terms]


def _parts(text: str, groups: Hashable | None) -> tuple[str, str, str]:
    """The left-hand side, the fixed terms and the column of persons."""
    if not isinstance(text, str) or text.count("~") < 1 or not text.partition("~")[0].strip():
        raise RaschError(f"The formula needs a response, and {text!r} has none. {_SUPPORTED}")
    left, _, right = (part.strip() for part in text.partition("~"))
    random = [tuple(part.strip(" `") for part in found) for found in _RANDOM.findall(right)]
    if len(random) + (groups is not None) != 1:
        found = listed([f"({' | '.join(term)})" for term in random]) or "no random term"
        raise RaschError(
            f"The formula has {found}{' and groups=' * (groups is not None)}. {_SUPPORTED}"
        )
    if random and (
        random[0][0] != "1" or random[0][1] == "item" or re.search("[|/:]", random[0][1])
    ):
        raise RaschError(
            f"The random term ({' | '.join(random[0])}) is not supported. {_SUPPORTED}"
        )
    fixed = _RANDOM.sub("", right).strip().removeprefix("+") or "1"
    return left, fixed, random[0][1] if random else str(groups)


def _keys(
    frame: pd.DataFrame, terms: Terms, person: str, item: list[str], facets: list[str]
) -> pd.DataFrame:
    if item == [person]:
        raise RaschError(f"The column {quoted(person)} cannot hold both persons and items.")
    for role, columns in (("person", [person]), ("item", item)):
        if role in terms.reads() and columns != [role]:
            raise RaschError(f"The column {role!r} is not that of the {role}s here. Rename it.")
    if frame.get("item", pd.Series(dtype=object)).dtype.kind in "iuf" and any(
        "item" in term for term in terms.factors
    ):
        raise RaschError("The items are numbers, so `item` would be one slope. Write C(item).")
    keys = pd.DataFrame(
        {"person": frame[person].array, "item": item_labels(frame, item).array}, frame.index
    )
    keys = keys.assign(**{name: frame[name].array for name in facets})
    if keys.duplicated().any():
        name = "repeat number" if "repeat" in frame else "repeat"
        keys[name] = keys.groupby([*keys], observed=True).cumcount().to_numpy()
    return keys


def _learnt_on_the_rows(terms: Terms, frame: pd.DataFrame) -> tuple[dict[str, Any], dict[str, str]]:
    """Columns for the factors that depend on the sample, and the code that reads those instead.

    statsmodels takes a mean or a spline's knots over the rows, and `Rasch` over the persons.
    """
    columns: dict[str, Any] = {}
    codes, count = {}, len(frame)
    for code in dict.fromkeys(code for term in terms.factors for code in term):
        if code.isidentifier() or code.startswith(("C(", "Q(")) or not terms.reads([code]):
            continue
        rows = frame[terms.reads([code])].reset_index(drop=True)
        lowest = rows.sort_values(list(rows)).iloc[np.zeros(count // 9 + 1, dtype=np.intp)]
        values, skewed = (
            np.asarray(Factor(terms, code, each).values).reshape(len(each), -1)[:count]
            for each in (rows, pd.concat([rows, lowest], ignore_index=True))
        )
        if not np.array_equal(values, skewed):
            own = {f"{code}[{at}]": column for at, column in enumerate(values.T)}
            columns |= own
            codes[code] = f"({' + '.join(f'Q({name!r})' for name in own)})"
    return columns, codes


def _item_columns(
    frame: pd.DataFrame, terms: Terms, of_person: set[str], facets: list[str]
) -> list[str]:
    if "item" in frame:
        return ["item"]
    varying = [name for name in terms.reads() if name not in of_person and name not in facets]
    factors = terms.reads([code for term in terms.factors for code in term if code[:2] == "C("])
    return [name for name in varying if name in factors or frame[name].dtype.kind != "f"]


def item_labels(frame: pd.DataFrame, names: list[str]) -> pd.Series:
    if len(names) == 1:
        return frame[names[0]]
    if not names:
        return pd.Series("all", frame.index)
    first, *rest = (frame[name].astype(str) for name in names)
    return first.str.cat([column.to_numpy() for column in rest], sep=" ")
