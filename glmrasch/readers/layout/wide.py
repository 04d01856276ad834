"""Tables with one row a person, or one row a pattern with its count."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.data.labels import checked_labels
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError, counted, listed, quoted
from glmrasch.readers import words
from glmrasch.readers.coding import STRAY, token
from glmrasch.readers.doubts import Doubt, asking
from glmrasch.readers.formats import sizes, strings
from glmrasch.readers.formats.sheet import Chunk, Sheet
from glmrasch.readers.labels import as_covariate, as_labels, cleaned, cleaned_column
from glmrasch.readers.layout import persons
from glmrasch.readers.layout.roles import Roles
from glmrasch.readers.layout.scoring import meanings_of, scales_of, scored
from glmrasch.readers.layout.strays import odd_rows, stray_doubts
from glmrasch.readers.options import Options
from glmrasch.readers.progress import progress_bar


@dataclass(frozen=True)
class Part:
    """The checked contents of a chunk."""

    meanings: Array  # items × rows
    ids: Array | None
    counts: Array | None
    covariates: list[Array]


@dataclass(frozen=True)
class WideFile:
    sheet: Sheet
    roles: Roles
    options: Options

    @property
    def n_cells(self) -> int:
        return self.sheet.n_rows * max(len(self.roles.items), len(self.sheet.names))

    def __str__(self) -> str:
        roles = self.roles
        source = f" from the strings in {quoted(roles.strings)}" if roles.strings else ""
        facts = [
            f"id {quoted(roles.id)}" if roles.id else "no id, so persons are numbered",
            f"{counted(len(roles.items), 'item')}{source} ({listed(roles.items, 6)})",
            f"covariates {listed(roles.covariates)}" if roles.covariates else "no covariates",
        ]
        if roles.count:
            facts.append(f"counts of persons in {quoted(roles.count)}")
        if roles.codings[0].right:
            key = f"the key in row {roles.key_row}" if roles.key_row else "the key"
            facts.append(f"every choice that differs from {key} is wrong")
        return f"{self.sheet.where}: {'; '.join(facts)}."

    def _chunks(self) -> Iterator[Chunk]:
        roles = self.roles
        as_typed = roles.strings or not all(c.keeps_missing_marks for c in roles.codings)
        for at, chunk in enumerate(self.sheet.chunks(() if as_typed else roles.items)):
            if not at and roles.key_row:
                chunk = chunk.take(slice(1, None))
            if len(chunk):
                yield chunk

    def parts(self, progress: bool | None = None) -> Iterator[Part]:
        """Every row, checked. Reading and tabulating share this, and so share their refusals."""
        roles = self.roles
        limits.ITEMS.check(len(roles.items))
        prints, n_rows = [], 0
        with progress_bar(self.sheet.n_rows, self.sheet.where, progress) as bar:
            for chunk in self._chunks():
                part = self._part(chunk)
                if part.ids is not None:
                    prints.append(persons.fingerprints(part.ids))
                n_rows += len(chunk)
                yield part
                bar.update(len(chunk))
        if not n_rows:
            raise RaschError(f"{self.sheet.where} has no rows of responses.")
        if roles.id:
            persons.check_distinct(prints, self._chunks(), roles.id)

    def _part(self, chunk: Chunk) -> Part:
        roles = self.roles
        no_person = words.SUMMARY_ROWS | (words.KEY_ROWS if roles.codings[0].right else set())
        ids = persons.ids_of(chunk, roles.id, no_person) if roles.id else None
        if roles.strings:
            columns = strings.item_columns(chunk, roles.strings, roles.span)
        else:
            columns = [chunk.columns[item] for item in roles.items]
        meanings = meanings_of(columns, roles.codings)
        if meanings.max() == STRAY:
            odd = odd_rows(columns, meanings)
            doubts = [
                Doubt(f"row {row} may hold totals or notes, not a person's answers.", {"skip": row})
                for row in chunk.rows[odd].tolist()
            ]
            rest = np.delete(np.arange(len(chunk)), odd)
            doubts += stray_doubts(
                [cells[rest] for cells in columns],
                roles.codings,
                lambda item, row: chunk.cell(rest[row], roles.items[item]),
            )
            raise asking(chunk.where, doubts, self.options)
        counts = _counts(chunk, roles.count) if roles.count else None
        return Part(meanings, ids, counts, [chunk.columns[name] for name in roles.covariates])

    def responses(self) -> Responses:
        roles = self.roles
        sizes.FILE_CELLS.check(self.n_cells)
        parts, n_persons = [], 0
        for part in self.parts():
            n_persons += part.meanings.shape[1] if part.counts is None else int(part.counts.sum())
            sizes.FILE_CELLS.check(n_persons * len(roles.items))
            parts.append(part)
        meanings = np.concatenate([part.meanings for part in parts], axis=1)
        covariates = {
            name: as_covariate(
                np.concatenate([part.covariates[at] for part in parts]),
                self.sheet.value_labels.get(name),
            )
            for at, name in enumerate(roles.covariates)
        }
        labels: pd.Index = pd.RangeIndex(1, n_persons + 1)
        if roles.count:
            counts = np.concatenate([np.asarray(part.counts) for part in parts])
            meanings = meanings.repeat(counts, axis=1)
            covariates = {name: cells.repeat(counts) for name, cells in covariates.items()}
        elif roles.id:
            labels = as_labels(_joined([np.asarray(part.ids) for part in parts]))
        parts.clear()
        if not n_persons:
            raise RaschError(f"{self.sheet.where}: every count is 0.")
        named, items = checked_labels(labels, "person"), pd.Index(roles.items, name="item")
        data = Responses.from_counts(named, items, *scored(meanings, scales_of(roles.codings)))
        return data.with_covariates(pd.DataFrame(covariates, labels) if covariates else None)


def _joined(ids: list[Array]) -> Array:
    """The ids of all chunks: integers if each chunk has integers, and otherwise text."""
    if any(part.dtype == object for part in ids):
        ids = [
            part if part.dtype == object else cleaned_column(part.astype(object)) for part in ids
        ]
    return np.concatenate(ids)


def _counts(chunk: Chunk, column: str) -> Array:
    tokens = [token(cell) for cell in chunk.columns[column].tolist()]
    for at, text in enumerate(tokens):
        cell = cleaned(chunk.columns[column][at])
        # 1,000 may be a thousand or one.
        if not text.isdecimal() or len(text) > 12 or cell.endswith((",000", ".000")):
            raise RaschError(
                f"{chunk.place(at, column)}: {quoted(cell)} is not a count of persons. "
                "A count is a whole number, with no separator of thousands."
            )
    return np.array([int(text) for text in tokens], dtype=np.int64)
