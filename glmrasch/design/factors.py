"""The values of a formula's factors.

A factor is evaluated on the rows that it describes, so that `center(age)` or `age > age.median()`
is over the persons, however few distinct ages they have.
"""

from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base import limits
from glmrasch.design.terms import Terms, using_patsy
from glmrasch.design.virtual import row_ranks
from glmrasch.errors import RaschError, listed, quoted


class Factor:
    """One factor's `values` on `rows`, and any contrast or levels that `C(...)` gave it."""

    def __init__(self, terms: Terms, code: str, rows: pd.DataFrame) -> None:
        self.terms, self.code = terms, code
        self.rows = pd.DataFrame({n: _plain(rows[n]) for n in terms.reads([code])}, rows.index)
        with using_patsy(terms.text, terms.columns) as patsy:
            self._factor, self._state = patsy.EvalFactor(code), dict[str, Any]()
            environment = patsy.EvalEnvironment([{"np": np}])
            for turn in range(self._factor.memorize_passes_needed(self._state, environment)):
                self._factor.memorize_chunk(self._state, turn, self.rows)
                self._factor.memorize_finish(self._state, turn)
            self.values, coding = self._evaluate(self.rows)
            self._check_levels()
            self.lookup = patsy.LookupFactor(code, **coding)

    def _check_levels(self) -> None:
        """Before patsy makes their contrast, which is a dense square."""
        if isinstance(self.values, pd.Categorical):
            limits.COEFFICIENTS.check(len(self.values.categories))

    def _evaluate(self, rows: pd.DataFrame) -> tuple[Any, dict[str, Any]]:
        with using_patsy(self.terms.text, self.terms.columns), np.errstate(all="ignore"):
            values, coding = self._factor.eval(self._state, rows), {}
        if hasattr(values, "contrast"):
            coding = {
                "force_categorical": True,
                "contrast": values.contrast,
                "levels": values.levels,
            }
            values = values.data
            if coding["levels"] is None and np.ndim(values) == 1:
                values = pd.Categorical(values)  # or a level would be named as np.int64(2)
        if np.shape(values)[:1] != (len(rows),):
            raise RaschError(f"The term {quoted(self.code)} does not give one value for each row.")
        is_category = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
        return pd.Categorical(values) if is_category else np.asarray(values), coding

    def on(self, new_rows: pd.DataFrame) -> Any:
        """The values for other rows, with the centring and cut points of the original ones."""
        count, known = len(self.rows), self.rows.reset_index(drop=True)
        new = {name: _like(new_rows[name], column) for name, column in known.items()}
        if self.code in new and self.values.dtype == float:  # a plain column needs no matching
            return np.asarray(new[self.code])
        both = pd.concat([known, pd.DataFrame(new)], ignore_index=True)
        numbers = row_ranks(both)
        seen = np.full(numbers.max() + 1, -1)
        seen[numbers[:count]] = np.arange(count)
        if (seen >= 0).all():
            return self.values[seen[numbers[count:]]]
        values = self._evaluate(both)[0]
        if not _same(np.asarray(values[:count]), np.asarray(self.values)):
            raise RaschError(
                f"The term {quoted(self.code)} depends on the whole sample, so it has no value for "
                "new data. Use center() or standardize(), or make it a column before fitting."
            )
        return values[count:]


def _same(first: Array, second: Array) -> bool:
    if first.dtype.kind == "f":
        return np.allclose(first, second, rtol=1e-10, atol=1e-12)
    return np.array_equal(first, second)


def _plain(column: pd.Series) -> pd.Series:
    """A column in a dtype that patsy takes, with no unused category."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        return column.astype({"b": bool, "f": float}.get(column.dtype.kind, np.int64))
    return column.astype("category")


def _like(column: pd.Series, original: pd.Series) -> Any:
    if not isinstance(original.dtype, pd.CategoricalDtype):
        column = _plain(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            raise RaschError(
                f"The model was fitted with numbers in {quoted(column.name)}, but these values are "
                "not numbers."
            )
        return column.array
    codes, labels = pd.factorize(column)
    positions = original.cat.categories.get_indexer(pd.Index(list(labels), tupleize_cols=False))
    if (positions < 0).any():
        raise RaschError(
            f"The fit has no level {listed(labels[positions < 0])} of {quoted(column.name)}."
        )
    return pd.Categorical.from_codes(positions[codes], dtype=original.dtype)
