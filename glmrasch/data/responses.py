"""Validated responses with their labels and covariates."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.base.frozen import Frozen
from glmrasch.data.categories import (
    HasItems,
    Scales,
    declared_scales,
    described,
    scale_by_item,
    steps_of,
)
from glmrasch.data.cells import DenseCells, distinct, from_coordinates, unflatten
from glmrasch.data.codes import Codes
from glmrasch.data.coding import code_frame, code_long
from glmrasch.data.counts import Counts
from glmrasch.data.labels import (
    aligned,
    as_frame,
    as_pandas,
    checked_labels,
    constant_within,
    encode,
    label_mask,
    require_columns,
)
from glmrasch.data.merging import merged_scales, rescored
from glmrasch.errors import RaschError, counted, listed, quoted


class Responses(HasItems, Frozen):
    """The answers of persons to items: right (1) or wrong (0), or in ordered categories.

    Responses never change: the input is copied, and so is every frame handed out.

    Parameters
    ----------
    wide : DataFrame or 2-D array
        One row per person and one column per item, with NaN for not answered.
    person_covariates, item_covariates : DataFrame or Series, optional
        Variables that describe the persons or the items, matched to `wide` by label.
    categories : list, str or mapping, optional
        Declares ordered categories, which score 0, 1, 2 and so on. Give their codes or labels,
        lowest first, as in `range(1, 6)` or `"1:5"`; `"scores"`, for whole numbers that run from 0
        to each item's highest; or a mapping from item to either. A list in place of a code merges
        codes into one category, as in `[1, [2, 3], 4]` or `"1,2|3,4"`. By default every answer must
        be 0 or 1.
    reverse : list of labels, optional
        The items whose categories score in the opposite order.

    Examples
    --------
    >>> data = Responses(pd.DataFrame({"a": [1, 0, 1], "b": [0, None, 1]}))
    >>> data
    <Responses: 3 persons, 2 items, 5 answers>
    """

    _instead = "Use with_covariates or select, which return new data."
    _persons: pd.Index
    _items: pd.Index
    _covariates: dict[str, pd.DataFrame]  # by what they describe
    # Persons × columns. A column is an item or, with facets, an item under one set of conditions.
    counts: Counts
    column_item: Array
    scales: Scales
    source: str | None = None  # the file that the data were read from, and its columns' roles
    codes = Codes()  # the key and the codes that scored that file

    def __init__(
        self,
        wide: Any,
        person_covariates: pd.DataFrame | pd.Series | None = None,
        item_covariates: pd.DataFrame | pd.Series | None = None,
        *,
        categories: Any = None,
        reverse: Any = None,
    ) -> None:
        frame = as_frame(wide)
        _check_shape(*frame.shape)
        limits.CELLS.check(frame.shape[0] * frame.shape[1])
        persons = checked_labels(frame.index, "person")
        items = checked_labels(frame.columns, "item")
        scores, answered, scales = code_frame(frame, declared_scales(items, categories, reverse))
        cells = DenseCells(frame.shape, answered, steps_of(scales))
        self._set(persons, items, scales, Counts.of_persons(cells, scores).in_best_layout())
        self._attach(person_covariates, item_covariates)

    def _set(
        self,
        persons: pd.Index,
        items: pd.Index,
        scales: Scales,
        counts: Counts,
        column_item: Array | None = None,
        **covariates: pd.DataFrame,
    ) -> Responses:
        column_item = np.arange(len(items)) if column_item is None else column_item
        for array in (counts.points, column_item):
            array.flags.writeable = False
        vars(self).update(
            scales=scales,
            _persons=persons,
            _items=items,
            counts=counts,
            column_item=column_item,
            _covariates={kind: frame for kind, frame in covariates.items() if frame.shape[1]},
        )
        return self

    def _attach(self, of_persons: Any, of_items: Any) -> Responses:
        for kind, given in (("person", of_persons), ("item", of_items)):
            if given is None:
                continue
            frame = aligned(given, getattr(self, f"{kind}s"), kind)
            if repeated := [name for name in self.covariate_names if name in frame]:
                raise RaschError(f"Two covariates are called {listed(repeated)}.")
            self._covariates[kind] = pd.concat([self._covariates.get(kind), frame], axis=1)
        return self

    def with_covariates(
        self,
        person_covariates: pd.DataFrame | pd.Series | None = None,
        item_covariates: pd.DataFrame | pd.Series | None = None,
    ) -> Responses:
        """Return the same answers with other covariates.

        Parameters
        ----------
        person_covariates, item_covariates : DataFrame or Series, optional
            They are matched by label, and replace all the covariates of that kind. A kind that is
            not given is kept.

        Returns
        -------
        Responses

        Examples
        --------
        >>> data = gr.datasets.load("verbal_aggression")
        >>> persons = data.person_covariates.assign(angry=lambda p: p["anger"] > 20)
        >>> data.with_covariates(persons).person_covariates.columns.tolist()
        ['gender', 'anger', 'angry']
        """
        replaced = {"person": person_covariates, "item": item_covariates}
        kept = {k: frame for k, frame in self._covariates.items() if replaced.get(k) is None}
        labels = self._persons, self._items, self.scales
        data = _blank()._set(*labels, self.counts, self.column_item, **kept)
        vars(data).update(source=self.source, codes=self.codes)
        return data._attach(person_covariates, item_covariates)

    def with_source(self, source: str, codes: Codes) -> Responses:
        """The same data, with a note on where they came from."""
        data = self.with_covariates()
        vars(data).update(source=source, codes=codes)
        return data

    @property
    def persons(self) -> pd.Index:
        """The labels of the persons."""
        return self._persons.copy()

    def _frame(self, kind: str, index: Any) -> pd.DataFrame:
        if kind in self._covariates:
            return self._covariates[kind].copy()
        return pd.DataFrame(index=index)

    @property
    def person_covariates(self) -> pd.DataFrame:
        """The variables that describe the persons, with one row per person."""
        return self._frame("person", self.persons)

    @property
    def item_covariates(self) -> pd.DataFrame:
        """The variables that describe the items, with one row per item."""
        return self._frame("item", self.items)

    @property
    def facets(self) -> pd.DataFrame:
        """The conditions of the answers, such as the rater, by column of `to_frame()`."""
        return self._frame("column", range(len(self.column_item)))

    @property
    def response_covariates(self) -> pd.DataFrame:
        """The variables that describe single answers, with one row per answer, person by person."""
        return self._frame("answer", range(self.n_answers))

    @property
    def has_facets(self) -> bool:
        """Whether the data have facets, such as a rater or an occasion."""
        return "column" in self._covariates

    @property
    def covariate_names(self) -> list[Hashable]:
        """The names of all the covariates and facets."""
        kinds = "person", "item", "column", "answer"
        return [name for kind in kinds for name in self._covariates.get(kind, ())]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of persons and the number of items."""
        return len(self.persons), len(self.items)

    @property
    def n_answers(self) -> int:
        """The number of answers, not counting missing ones."""
        return int(self.counts.cells.lengths.sum())

    @staticmethod
    def from_counts(
        persons: pd.Index, items: pd.Index, counts: Counts, scales: Scales = None
    ) -> Responses:
        """For answers and labels that are known to be valid."""
        return _blank()._set(persons, items, scales, counts.in_best_layout())

    @classmethod
    def from_long(
        cls,
        long: pd.DataFrame,
        person: Hashable = "person",
        item: Hashable = "item",
        response: Hashable = "response",
        *,
        facets: Sequence[Hashable] | str | None = None,
        person_covariates: pd.DataFrame | None = None,
        item_covariates: pd.DataFrame | None = None,
        categories: Any = None,
        reverse: Any = None,
    ) -> Responses:
        """Make responses from a frame with one row per answer.

        Persons and items keep their order of first appearance. A column that no argument names
        becomes a covariate: of the person if it is constant within persons, of the item if it is
        constant within items, and otherwise of the answer.

        Parameters
        ----------
        long : DataFrame
            The answers.
        person, item, response : label
            The names of the columns that hold the person, the item and the answer.
        facets : str or list of labels, optional
            The columns, such as a rater, that tell apart a person's answers to the same item.
        person_covariates, item_covariates, categories, reverse : optional
            As in `Responses`.

        Returns
        -------
        Responses

        Examples
        --------
        >>> long = pd.DataFrame({"person": [1, 1, 2], "item": list("aba"), "response": [1, 0, 1]})
        >>> gr.Responses.from_long(long)
        <Responses: 2 persons, 2 items, 3 answers>
        """
        if not isinstance(long := as_pandas(long), pd.DataFrame):
            raise RaschError(f"Long data must be a DataFrame, not {type(long).__name__}.")
        facets = [facets] if isinstance(facets, str) else list(() if facets is None else facets)
        keys = [person, item, *facets]
        require_columns(long, [*keys, response, *long.columns[long.columns.duplicated()]])
        if len({*keys, response}) <= len(keys):
            raise RaschError("The person, item, response and facets must be different columns.")
        rows, persons = encode(long[person], "person")
        item_of, items = encode(long[item], "item")
        _check_shape(len(persons), len(items))

        def place(row: int) -> str:
            return ", ".join(f"{key} {quoted(long[key].iloc[row])}" for key in keys)

        declared = declared_scales(items, categories, reverse)
        scores, answered, scales = code_long(long[response], item_of, declared, place)
        columns, examples = item_of, None
        if facets:
            columns, examples = distinct([item_of, *(encode(long[f], "level")[0] for f in facets)])
            by_item = np.argsort(item_of[examples], kind="stable")
            columns, examples = np.argsort(by_item)[columns], examples[by_item]
        shape = len(persons), len(items if examples is None else examples)

        cells, order, position = from_coordinates(shape, rows, columns)
        repeats = np.flatnonzero(position[1:] == position[:-1])
        if len(repeats):
            raise RaschError(
                f"There is more than one row for {place(order[repeats[0]])}. Remove the repeats, "
                "or name the column that tells them apart as a facet (facets=[...])."
            )
        if not answered.all():
            order = order[answered[order]]
            cells = from_coordinates(shape, rows[order], columns[order])[0]

        column_item, covariates, steps = None, {}, steps_of(scales)
        if examples is not None:
            column_item = item_of[examples]
            steps = steps and steps.keep(column_item)
            covariates["column"] = long[facets].iloc[examples].reset_index(drop=True)
        extra = long.drop(columns=[*keys, response])
        if extra.shape[1]:
            covariates["person"], extra = constant_within(extra, rows, persons)
            covariates["item"], extra = constant_within(extra, item_of, items)
            covariates["answer"] = extra.iloc[order].reset_index(drop=True)
        counts = Counts.of_persons(cells.with_steps(steps), unflatten(cells, scores[order]))
        data = _blank()._set(persons, items, scales, counts, column_item, **covariates)
        return data._attach(person_covariates, item_covariates)

    def to_frame(self, answers: Array | None = None) -> pd.DataFrame:
        """Return the scores as a wide table.

        Parameters
        ----------
        answers : array, optional
            Values to show in place of the scores: one per answer, person by person.

        Returns
        -------
        DataFrame
            Floats, with one row per person, one column per item and NaN for not answered. With
            facets there is one column for each combination of item and facets that occurs.
        """
        cells = self.counts.cells
        limits.CELLS.check(cells.shape[0] * cells.shape[1])
        values = np.full(cells.shape, np.nan)
        values[cells.coordinates()] = cells.flat(self.counts.points) if answers is None else answers
        columns = self.items
        if self.has_facets:
            levels = [self.items[self.column_item], *(c for _, c in self.facets.items())]
            columns = pd.MultiIndex.from_arrays(levels)
        return pd.DataFrame(values, self.persons, columns, copy=False)

    def select(self, persons: Any = None, items: Any = None) -> Responses:
        """Keep some of the persons and items, in their original order.

        Parameters
        ----------
        persons, items : labels or boolean mask, optional
            Those to keep; by default, all.

        Returns
        -------
        Responses

        Examples
        --------
        >>> gr.datasets.load("lsat6").select(items=["I1", "I2"]).shape
        (1000, 2)
        """
        rows = np.flatnonzero(label_mask(self.persons, persons))
        kept_items = label_mask(self.items, items)
        _check_shape(len(rows), int(kept_items.sum()))
        kept = kept_items[self.column_item]
        covariates = {
            "person": self.person_covariates.iloc[rows],
            "item": self.item_covariates.loc[kept_items],
            "column": self.facets.loc[kept].reset_index(drop=True),
        }
        if "answer" in self._covariates:
            row_of, column_of = self.counts.cells.coordinates()
            answers = np.isin(row_of, rows) & kept[column_of]
            covariates["answer"] = self._covariates["answer"].loc[answers].reset_index(drop=True)
        counts = self.counts.take(rows).keep_columns(kept)
        column_item = (np.cumsum(kept_items) - 1)[self.column_item[kept]]
        scales = self.scales and tuple(compress(self.scales, kept_items))
        labels = self.persons[rows], self.items[kept_items], scales
        data = _blank()._set(*labels, counts, column_item, **covariates)
        vars(data)["codes"] = self.codes
        return data

    def merge_categories(self, *groups: Iterable[Hashable], items: Any = None) -> Responses:
        """The same answers, with neighbouring categories joined and the scores closed up.

        Parameters
        ----------
        *groups : lists of codes or labels
            Each list becomes one category. An item merges those of the codes that it has. They
            are its own codes: on a reversed item, the lowest codes are the highest scores.
        items : labels or boolean mask, optional
            The items to change; by default, all.

        Returns
        -------
        Responses
            Its `categories` show a merged category as the tuple of its codes, so a calibration
            from it scores new answers that are in the original codes.

        Examples
        --------
        >>> data = gr.Responses(pd.DataFrame({"a": [1, 2, 3, 4]}), categories="1:4")
        >>> merged = data.merge_categories([2, 3])
        >>> merged.categories["a"], merged.to_frame()["a"].tolist()
        ((1, (2, 3), 4), [0.0, 1.0, 1.0, 2.0])
        """
        old = scale_by_item(self.items, self.scales)
        chosen = {item: old[item] for item in self.items[label_mask(self.items, items)]}
        scales = tuple((old | merged_scales(chosen, groups)).values())
        counts = rescored(self.counts, self.column_item, tuple(old.values()), scales)
        labels = self._persons, self._items, scales
        data = _blank()._set(*labels, counts, self.column_item, **self._covariates)
        vars(data).update(source=self.source, codes=self.codes)
        return data

    def __repr__(self) -> str:
        sizes = zip((*self.shape, self.n_answers), ("person", "item", "answer"), strict=True)
        persons, items, answers = (counted(*size) for size in sizes)
        names = self.covariate_names
        covariates = f"; covariates {listed(names)}" if names else ""
        sizes_told = f"{persons}, {items}{described(self.scales)}, {answers}"
        source = f"\n {self.source}" if self.source else ""
        return f"<Responses: {sizes_told}{covariates}{source}>"


def answer_labels(data: Responses) -> pd.MultiIndex:
    """The person, item and any facets of each answer, person by person."""
    rows, columns = data.counts.cells.coordinates()
    facets = {name: pd.factorize(column) for name, column in data.facets.items()}
    return pd.MultiIndex(
        [data.persons, data.items, *(levels for _, levels in facets.values())],
        [rows, data.column_item[columns], *(codes[columns] for codes, _ in facets.values())],
        names=["person", "item", *facets],
    )


def column_labels(data: Responses) -> pd.Index:
    """The items or, with facets, each item under each of its conditions."""
    return data.select(persons=data.persons[:1]).to_frame().columns


def _blank() -> Responses:
    return Responses.__new__(Responses)


def _check_shape(n_persons: int, n_items: int) -> None:
    if not n_persons or not n_items:
        raise RaschError(f"The data have no {'items' if n_persons else 'persons'}.")
    limits.ITEMS.check(n_items)
