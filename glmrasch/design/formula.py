"""Patsy formulas over covariates. Labels are only ever data: they never enter the formula."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch import limits
from glmrasch._typing import Array, Matrix
from glmrasch.errors import RaschError, listed, quoted

INTERCEPT = "Intercept"
_CHUNK_CELLS = 1 << 22


@contextmanager
def _patsy(text: str, columns: Collection[str]) -> Iterator[Any]:
    import patsy

    try:
        yield patsy
    except (patsy.PatsyError, SyntaxError) as error:
        raise RaschError(
            f"Cannot use the formula {text!r}: {getattr(error, 'message', error)}. It can use "
            f"{listed(columns, 20) or 'no columns, since the data have no covariates'}; put a "
            "name with spaces or signs in `backticks`."
        ) from error


class Terms:
    """A parsed right-hand side, and the columns that each factor reads."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        if not isinstance(text, str):
            raise RaschError(f"A formula is text such as 'a + b', not {type(text).__name__}.")
        self.text, self.columns = text, list(columns)
        code = f"`{text}`" if text in columns and not text.isidentifier() else text
        code = re.sub(r"""("[^"]*"|'[^']*')|`([^`]+)`""", lambda m: m[1] or f"Q({m[2]!r})", code)
        with _patsy(text, columns) as patsy:
            parsed = patsy.ModelDesc.from_formula(code)
            self.factors = [tuple(f.code for f in term.factors) for term in parsed.rhs_termlist]
            self._reads = {code: self._columns_in(code) for term in self.factors for code in term}
        if parsed.lhs_termlist:
            raise RaschError(f"Give only the right-hand side of the formula {text!r}.")

    def _columns_in(self, code: str) -> set[str]:
        nodes = list(ast.walk(ast.parse(code)))
        calls = [n for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)]
        called = {id(call.func) for call in calls}
        names = {n.id for n in nodes if isinstance(n, ast.Name) and id(n) not in called}
        names |= {
            str(argument.value)
            for call in calls
            for argument in call.args
            if ast.unparse(call.func) == "Q" and isinstance(argument, ast.Constant)
        }
        return names & set(self.columns)

    def reads(self, factors: Collection[str] | None = None) -> list[str]:
        """The columns that `factors` read; by default, all that the formula reads."""
        used = [self._reads[code] for code in (self._reads if factors is None else factors)]
        return [name for name in self.columns if any(name in names for names in used)]

    def reading_only(self, names: Collection[str], term: tuple[str, ...]) -> tuple[str, ...]:
        """The factors of a term that read some of `names`, and nothing else."""
        return tuple(code for code in term if self._reads[code] and self._reads[code] <= set(names))


class Formula:
    """Terms whose levels and centring were learnt from one frame. It always spans a constant."""

    def __init__(self, terms: Terms, frame: pd.DataFrame, of_items: Collection[str] = ()) -> None:
        self.terms = terms
        self.frame = pd.DataFrame({n: _plain(frame[n]) for n in terms.reads()}, index=frame.index)
        # With a term for the item, its levels stand for the intercept: one difficulty each.
        by_item = [term for term in terms.factors if term in (("item",), ("C(item)",))]
        self._factors = by_item + [
            t for t in terms.factors if t not in by_item and (t or not by_item)
        ]
        # The item also stands for its covariates: `item + gender:mode` has no column for mode.
        parts = (terms.reading_only(of_items, term) for term in terms.factors if by_item)
        written = [set(term) for term in terms.factors]
        self._implied = [part for part in dict.fromkeys(parts) if part and set(part) not in written]
        if () not in self._factors and not self._has_full_factor():
            self._factors.insert(0, ())
            vars(self).pop("_info", None)

    def _has_full_factor(self) -> bool:
        infos = self._info.factor_infos if self._factors else {}
        return any(
            all(infos[factor].type == "categorical" for factor in term.factors)
            for term in (self._info.terms if infos else ())
        )

    @cached_property
    def _info(self) -> Any:
        with _patsy(self.terms.text, self.terms.columns) as patsy:
            terms, implied = (
                [patsy.Term([patsy.EvalFactor(code) for code in term]) for term in listing]
                for listing in (self._factors, self._implied)
            )
            with np.errstate(all="ignore"):
                info = patsy.design_matrix_builders(
                    [terms + implied],
                    lambda: iter([self.frame]),
                    patsy.EvalEnvironment([{"np": np}]),
                    patsy.NAAction(NA_types=[]),  # or a label "Nan" would be a missing value
                )[0]
            return info.subset([term for term in info.terms if term in terms])

    def __getstate__(self) -> dict[str, Any]:
        """Patsy's objects do not pickle; they are built again on first use."""
        return {name: value for name, value in vars(self).items() if name != "_info"}

    @property
    def names(self) -> list[str]:
        return list(self._info.column_names)

    @property
    def spans(self) -> dict[tuple[str, ...], slice]:
        """The columns of each term."""
        slices = self._info.term_slices.items()
        return {tuple(factor.code for factor in term.factors): span for term, span in slices}

    def matrix(self, frame: pd.DataFrame | None = None) -> Matrix:
        """The sparse design matrix of the original frame, or of new rows."""
        frame = self.frame if frame is None else self._like_original(frame)
        limits.DESIGN_CELLS.check(len(frame) * len(self.names))
        step = max(_CHUNK_CELLS // len(self.names), 1)
        with _patsy(self.terms.text, self.terms.columns) as patsy, np.errstate(all="ignore"):
            keep = patsy.NAAction(NA_types=[])
            chunks = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
            built = (patsy.build_design_matrices([self._info], rows, keep)[0] for rows in chunks)
            matrix = sparse.vstack([sparse.csr_array(np.asarray(b)) for b in built], format="csr")
        if not np.isfinite(matrix.data).all():
            name = self.names[matrix.indices[~np.isfinite(matrix.data)][0]]
            raise RaschError(f"The formula gives {quoted(name)} a value that is not finite.")
        return sparse.csr_array(matrix)

    def _like_original(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, original in self.frame.items():
            columns[name] = column = _plain(frame[name])
            if isinstance(original.dtype, pd.CategoricalDtype):
                known = column.isin(original.cat.categories)
                if not known.all():
                    unseen = listed(column[~known].unique())
                    raise RaschError(f"The fit has no level {unseen} of {quoted(name)}.")
                columns[name] = (
                    column.cat.set_categories(original.cat.categories)
                    if (isinstance(column.dtype, pd.CategoricalDtype))
                    else column.astype(original.dtype)
                )
        return pd.DataFrame(columns, index=frame.index)

    def terms_moved(self, matrix: Matrix, direction: Array) -> list[str]:
        """The terms whose share of `matrix @ direction` is not constant."""
        spread = {t: np.ptp(matrix[:, span] @ direction[span]) for t, span in self.spans.items()}
        return [term_name(t) for t, size in spread.items() if size > 1e-6 * max(spread.values())]


def term_name(factors: tuple[str, ...]) -> str:
    return ":".join(factors) or INTERCEPT


def _plain(column: pd.Series) -> pd.Series:
    """A column in a dtype that patsy takes, with no unused category."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        return column.astype({"b": bool, "f": float}.get(column.dtype.kind, np.int64))
    return column.astype("category")
