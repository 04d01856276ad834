"""Tables with one row an answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch.base import limits
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.coding import MISSING, STRAY, Coding, codings, keys_for
from glmrasch.readers.doubts import asking
from glmrasch.readers.formats.sheet import Chunk, Sheet
from glmrasch.readers.labels import as_covariate, as_labels, cleaned_column, folded
from glmrasch.readers.layout.column import Column
from glmrasch.readers.layout.persons import given_id
from glmrasch.readers.layout.scoring import scales_of
from glmrasch.readers.layout.strays import stray_doubts
from glmrasch.readers.options import Options, spelled
from glmrasch.readers.progress import progress_bar
from glmrasch.readers.scales import by_item

# `to_long` derives the score and the group from the responses.
_OWN_COLUMNS = {"person", "item", "score", "group", "response"}


@dataclass(frozen=True)
class LongFile:
    sheet: Sheet
    person: str
    item: str
    response: str
    facets: list[str]
    covariates: list[str]
    options: Options

    @classmethod
    def find(cls, sheet: Sheet, options: Options, profiles: dict[str, Column]) -> LongFile | None:
        """The long layout, if the options or the headers say that this is one."""
        item, response = sheet.column(options.item), sheet.column(options.response)
        person, facets = given_id(sheet, options), sheet.columns(options.facets)
        is_stated = bool(item or response or facets)
        if not is_stated and (options.items or options.strings or options.count) is not None:
            return None
        taken = {item, response, person, *facets, *sheet.columns(options.covariates)}
        free = [p for name, p in profiles.items() if name not in taken]
        item_columns = [p for p in free if p.word in words.ITEMS]
        if not is_stated:
            named = any(p.word in words.RESPONSES for p in free)
            ids_repeat = any(p.word in words.IDS and p.distinct_share < 1 for p in free)
            item_columns = [p for p in item_columns if ids_repeat or not p.is_binary]
            if not item_columns:
                return None
            if not named and item_columns[0].distinct_share == 1:
                raise RaschError(
                    f"{sheet.where}: the column {quoted(item_columns[0].name)} suggests that "
                    "items are in rows. Transpose the table, so that each row is a person. "
                    f"If it is so already, give {spelled(id=item_columns[0].name)}."
                )
        if {"correct", "incorrect", "n"} <= profiles.keys():
            raise RaschError(
                f"{sheet.where} holds counts by score group. Give the responses themselves."
            )
        named_columns = [p for p in free if p.word in words.RESPONSES]
        responses = [p for p in named_columns if p.is_binary and options.key is None]
        responses, derived = responses or named_columns, set()
        if profiles.keys() >= _OWN_COLUMNS:
            person, item, response = person or "person", item or "item", response or "response"
            derived = {"score", "group"}
        ids = [p for p in free if p.word in words.IDS]
        ids = [p for p in ids if p.distinct_share < 1] or ids  # a bare 'id' may number the rows
        item = item or _only(item_columns, "item", sheet)
        response = response or _only(responses, "response", sheet)
        person = person or _only(ids or [p for p in free if p.word in words.NAMES], "id", sheet)
        used = {person, item, response, *facets, *derived}
        used |= {name for name in sheet.unnamed if profiles[name].distinct_share == 1}
        covariates = [name for name in sheet.names if name not in used]
        return cls(sheet, person, item, response, facets, covariates, options)

    def __str__(self) -> str:
        facts = [
            f"one row an answer; id {quoted(self.person)}",
            f"items in {quoted(self.item)}",
            f"responses in {quoted(self.response)}",
            *([f"facets {listed(self.facets)}"] if self.facets else []),
            f"covariates {listed(self.covariates)}" if self.covariates else "no covariates",
        ]
        return f"{self.sheet.where}: {'; '.join(facts)}."

    def responses(self) -> Responses:
        whole = self._whole()
        columns = {name: _labels(whole, name, name != self.item) for name in self._key_columns}
        for name, other in ((self.item, self.person), (self.person, self.item)):
            _check_spellings(columns[name], columns[other], name, whole)
        columns[self.response], declared = self._answers(whole, columns[self.item])
        for name in self.covariates:
            columns[name] = as_covariate(whole.columns[name], self.sheet.value_labels.get(name))
        for name in self.facets:
            columns[name] = np.asarray(columns[name])
        long = pd.DataFrame(columns, copy=False)
        try:
            return Responses.from_long(
                long, self.person, self.item, self.response, facets=self.facets, **declared
            )
        except RaschError:
            self._check_repeats(long, whole)
            raise

    @property
    def _key_columns(self) -> list[str]:
        return [self.person, self.item, *self.facets]

    @property
    def _may_parse_numbers(self) -> bool:
        if by_item(self.options.categories) is not None:
            return False
        return codings([self.response], self.options, None)[0].keeps_missing_marks

    def _whole(self) -> Chunk:
        limits.FRAME_ROWS.check(self.sheet.n_rows)
        names = [*self._key_columns, self.response, *self.covariates]
        chunks = []
        with progress_bar(self.sheet.n_rows, self.sheet.where) as bar:
            for chunk in self.sheet.chunks([self.response] * self._may_parse_numbers):
                chunks.append(chunk)
                bar.update(len(chunk))
        columns = {name: np.concatenate([c.columns[name] for c in chunks]) for name in names}
        return Chunk(self.sheet.where, np.concatenate([c.rows for c in chunks]), columns)

    def _codings(self, items: list[str]) -> list[Coding]:
        key, labels = self.options.key, self.sheet.value_labels.get(self.response, {})
        if key is not None and not isinstance(key, Mapping | pd.Series):
            raise RaschError(
                "Rows of answers put the items in no fixed order, so the key must name them: "
                f"{spelled(key='Q1=B,Q2=D')}."
            )
        keys = keys_for(items, key)
        return codings(items, self.options, self.sheet.where, keys, dict.fromkeys(items, labels))

    def _answers(self, whole: Chunk, items: pd.Categorical) -> tuple[Any, dict[str, Any]]:
        """The responses as their categories' labels, and the keywords that declare those."""
        cells, coded = whole.columns[self.response], self._codings(list(items.categories))
        kind_of, kinds = pd.factorize(np.array(coded, dtype=object))
        meanings = np.empty(len(whole), dtype=np.uint8)
        for at, coding in enumerate(kinds):
            rows = (kind_of == at)[items.codes] if len(kinds) > 1 else slice(None)
            meanings[rows] = coding.meanings(cells[rows])
        if meanings.max() == STRAY:
            of_item = list(pd.Series(items.codes).groupby(items.codes).indices.values())
            doubts = stray_doubts(
                [cells[rows] for rows in of_item],
                coded,
                lambda item, row: whole.cell(of_item[item][row], self.response),
            )
            raise asking(whole.where, doubts, self.options)
        if (scales := scales_of(coded)) is None:
            return np.where(meanings == MISSING, np.float32("nan"), meanings), {}
        labels = np.full((len(kinds), MISSING + 1), None)
        for row, coding in zip(labels, kinds, strict=True):
            row[: coding.scale.top + 1] = coding.scale.labels
        codes, distinct = pd.factorize(labels.ravel())
        codes = codes.reshape(labels.shape)[kind_of[items.codes], meanings]
        declared = {"categories": dict(zip(items.categories, scales, strict=True))}
        return pd.Categorical.from_codes(codes, distinct), declared

    def _check_repeats(self, long: pd.DataFrame, whole: Chunk) -> None:
        repeated = long.duplicated(self._key_columns).to_numpy()
        if repeated.any():
            at = int(repeated.argmax())
            answer = ", ".join(
                f"{name} {quoted(long[name].iloc[at])}" for name in self._key_columns
            )
            raise RaschError(
                f"{whole.where}, row {whole.rows[at]}: the answer of {answer} is repeated. Leave "
                f"the row out with {spelled(skip=int(whole.rows[at]))}, or name the column that "
                "tells the rows apart, such as a rater, with facets= (--facets)."
            ) from None


def _only(candidates: list[Column], option: str, sheet: Sheet) -> str:
    if len(candidates) == 1:
        return candidates[0].name
    names = [column.name for column in candidates] or sheet.names
    raise RaschError(
        f"{sheet.where} has one row an answer, but the {option} could be in any of "
        f"{listed(names)}. Name its column with {option}= (--{option})."
    )


def _labels(whole: Chunk, name: str, may_be_numbers: bool) -> Any:
    """A column of labels, cleaned once for each distinct cell. Items are named by text."""
    codes, distinct = pd.factorize(whole.columns[name])
    if codes.min() < 0:
        distinct = np.append(distinct.astype(object), "")
    merged, texts = pd.factorize(cleaned_column(distinct))
    if texts.dtype == object and not all(texts.tolist()):
        at = int(np.argmax((texts == "")[merged][codes]))
        raise RaschError(
            f"{whole.place(at, name)} is empty. Fill it in, or leave the row out with "
            f"{spelled(skip=int(whole.rows[at]))}."
        )
    labels = as_labels(texts) if may_be_numbers else pd.Index([str(t) for t in texts.tolist()])
    again, labels = pd.factorize(labels)  # 1 and 1.0 are one label
    return pd.Categorical.from_codes(again[merged][codes], labels)


def _check_spellings(labels: Any, partners: Any, name: str, whole: Chunk) -> None:
    """Refuse 'Q1' beside 'q1', unless one person answered both and so shows that they differ."""
    if labels.categories.dtype.kind in "iu" or len(labels.categories) > limits.ITEMS.most:
        return  # many ids are made by a machine, and may well differ by case alone
    first: dict[str, int] = {}
    for code, label in enumerate(labels.categories):
        if (twin := first.setdefault(folded(label), code)) == code:
            continue
        rows = labels.codes == code
        if not np.isin(partners.codes[rows], partners.codes[labels.codes == twin]).any():
            raise RaschError(
                f"{whole.place(int(rows.argmax()), name)}: {quoted(label)} may be another spelling "
                f"of {quoted(labels.categories[twin])}. Spell them alike, or rename one."
            )
