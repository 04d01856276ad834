"""Covariates that are kept in files of their own."""

from os import PathLike
from typing import Any

import pandas as pd

from glmrasch.data.labels import aligned, as_pandas
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError, listed
from glmrasch.readers import words
from glmrasch.readers.formats.opening import open_sheet
from glmrasch.readers.formats.sheet import Chunk, Sheet
from glmrasch.readers.labels import as_covariate, as_labels, cleaned_column
from glmrasch.readers.options import Options


def with_other_covariates(data: Responses, sheet: Sheet, options: Options) -> Responses:
    """The data with the covariates that the options add, and those that the file gives items."""
    sources = {
        "person": [options.person_covariates],
        "item": [sheet.item_covariates, options.item_covariates],
    }
    frames = {}
    for kind, given in sources.items():
        labels = getattr(data, f"{kind}s")
        if added := [_table(each, labels, kind) for each in given if each is not None]:
            frames[kind] = pd.concat([getattr(data, f"{kind}_covariates"), *added], axis=1)
    return data.with_covariates(frames.get("person"), frames.get("item"))


def _table(source: Any, labels: pd.Index, kind: str) -> pd.DataFrame:
    if not isinstance(source, str | PathLike):
        return aligned(as_pandas(source), labels, kind)
    sheet = open_sheet(source, Options(header=1))[0]
    columns = dict(Chunk.joined(list(sheet.chunks(()))).columns)
    known = words.IDS if kind == "person" else words.ITEMS
    key = next((name for name in columns if words.word(name) in known), sheet.names[0])
    own = cleaned_column(columns.pop(key))
    index = (as_labels(own) if kind == "person" else pd.Index(own)).astype(str)
    if len(absent := labels[~labels.astype(str).isin(index)]):
        raise RaschError(f"{sheet.where}, column {listed([key])}, has no {kind} {listed(absent)}.")
    covariates = {n: as_covariate(c, sheet.value_labels.get(n)) for n, c in columns.items()}
    return aligned(pd.DataFrame(covariates, index), labels.astype(str), kind).set_axis(labels)
