"""A response formula on a long frame, read as responses, a difficulty and an ability formula."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.data.categories import key
from glmrasch.data.labels import require_columns
from glmrasch.data.responses import Responses
from glmrasch.design.factors import Factor
from glmrasch.design.formula import Formula, every_row
from glmrasch.design.terms import Terms, term_name
from glmrasch.design.virtual import by_name
from glmrasch.errors import RaschError, counted, listed, quoted

_RANDOM = re.compile(r"(?:^|\+)\s*\(([^()|]*)\|([^()]*)\)\s*(?=[-+]|$)")
_WRONG_RIGHT = [
    ("n", "y"),
    ("no", "yes"),
    ("false", "true"),
    ("wrong", "right"),
    ("incorrect", "correct"),
]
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
    difficulty: str
    ability: str | None
    design: Formula  # of the terms as written, on the rows of `keys`
    absorbed: list[tuple[str, ...]]  # the terms of `design` that only stand in for the abilities
    notes: tuple[str, ...]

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
    ) -> ResponseFormula:
        if not isinstance(frame, pd.DataFrame):
            raise RaschError("A formula needs a DataFrame with one row per answer; see gr.to_long.")
        frame = by_name(frame)
        left, right, person = _parts(text, groups)
        require_columns(frame, [person, *facets, *([] if item is None else [str(item)])])
        terms, response = Terms(right, list(frame)), _response(left, frame)
        frame, notes = _complete(frame.assign(**{_ANSWER: response}), terms.reads(), missing)

        within = frame[terms.reads()].groupby(frame[person].to_numpy()).nunique().max() > 1
        of_person = set(within.index[~within])
        names = [str(item)] if item is not None else _item_columns(frame, terms, of_person, facets)
        keys = pd.DataFrame({"person": frame[person], "item": item_labels(frame, names)})
        keys = keys.assign(**{name: frame[name].array for name in facets})
        if keys.duplicated().any():
            keys["repeat"] = keys.groupby([*keys], observed=True).cumcount().to_numpy()
        others = frame.drop(
            columns=[*keys, person, *Terms(left, list(frame)).reads()], errors="ignore"
        )
        data = Responses.from_long(
            others.assign(**{name: column.array for name, column in keys.items()}),
            response=_ANSWER,
            facets=list(keys)[2:],
            categories=_categories(response) if categories is None else categories,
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
            absorbed = [
                (),
                *dict.fromkeys(filter(None, (terms.reading_only(of_person, t) for t in rest))),
            ]
            terms = Terms(" + ".join(["1", *_names([*absorbed[1:], *rest])]), list(frame))
        design = Formula(
            terms, partial(every_row, frame[terms.reads()].reset_index(drop=True)), as_written=True
        )
        design.require_full_rank()
        difficulty, ability = " + ".join(_names(rest)) or "1", " + ".join(_names(own)) or None
        random = groups is None
        return cls(
            text,
            left,
            person,
            names,
            random,
            data,
            keys,
            difficulty,
            ability,
            design,
            absorbed,
            notes,
        )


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


def _response(left: str, frame: pd.DataFrame) -> pd.Series:
    """A column as it is, or an expression on the rows that have its columns."""
    if left.strip("`") in frame:
        return frame[left.strip("`")]
    terms = Terms(f"0 + {left}", list(frame))
    if len(terms.factors) != 1 or len(terms.factors[0]) != 1:
        raise RaschError(f"The response must be one column or expression, and {left!r} is not.")
    present = frame[terms.reads()].notna().all(axis=1).to_numpy()
    values = np.full(len(frame), None)
    values[present] = Factor(terms, terms.factors[0][0], frame[present]).values
    return pd.Series(values, frame.index)


def _categories(response: pd.Series) -> Any:
    """Words that plainly mean wrong and right, or a factor's two levels in order, as in R."""
    seen = set(map(key, response.dropna().unique()))
    for pair in _WRONG_RIGHT:
        if seen <= set(pair):
            return pair
    is_factor = isinstance(response.dtype, pd.CategoricalDtype) and not seen <= {0, 1}
    return response.cat.categories if is_factor and len(response.cat.categories) == 2 else None


def _complete(
    frame: pd.DataFrame, names: list[str], missing: str
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows with an answer, which need every covariate."""
    frame = frame[frame[_ANSWER].notna().to_numpy()]
    gaps = frame[names].isna()
    lacking, which = gaps.any(axis=1).to_numpy(), listed(gaps.columns[gaps.any()])
    if not lacking.any():
        return frame, ()
    if missing != "drop":
        raise RaschError(
            f"There is no value of {which} in row {quoted(frame.index[lacking][0])}. Fill it in, "
            "or leave such rows out with missing='drop'."
        )
    return frame[~lacking], (
        f"Left out for lack of a value of {which}: {counted(lacking.sum(), 'row')}.",
    )


def _item_columns(
    frame: pd.DataFrame, terms: Terms, of_person: set[str], facets: list[str]
) -> list[str]:
    if "item" in frame:
        return ["item"]
    varying = [name for name in terms.reads() if name not in of_person and name not in facets]
    return [name for name in varying if frame[name].dtype.kind != "f"]


def item_labels(frame: pd.DataFrame, names: list[str]) -> pd.Series:
    if len(names) == 1:
        return frame[names[0]]
    if not names:
        return pd.Series("all", frame.index)
    first, *rest = (frame[name].astype(str) for name in names)
    return first.str.cat([column.to_numpy() for column in rest], sep=" ")
