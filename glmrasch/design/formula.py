"""A formula's design matrix. patsy chooses the coding, and the columns are built sparse."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import qr

from glmrasch._typing import Array, Matrix
from glmrasch.base import limits
from glmrasch.base.least_squares import null_directions
from glmrasch.base.matrices import every_entry, row_products, side_by_side
from glmrasch.design.conditioning import standardising
from glmrasch.design.factors import Factor
from glmrasch.design.terms import Terms, term_name, using_patsy
from glmrasch.errors import RaschError, listed, quoted

# For some column names: the rows that those columns describe, and the one behind each design row.
Source = Callable[[list[str]], tuple[pd.DataFrame, Array]]


def every_row(frame: pd.DataFrame, _: list[str]) -> tuple[pd.DataFrame, Array]:
    """The source of a formula over the rows of one frame."""
    return frame, np.arange(len(frame))


@dataclass(frozen=True, eq=False)
class FactorColumns:
    """One factor's columns in one term: its numbers, or a contrast of its levels."""

    factor: Factor
    at: Array  # the factor's row behind each design row
    width: int
    levels: pd.Index | None = None
    contrast: Matrix | None = None

    @property
    def entries(self) -> int:
        """The most values other than 0 in one row."""
        return self.width if self.contrast is None else int((self.contrast != 0).sum(axis=1).max())

    def columns(self, frame: pd.DataFrame | None = None) -> Matrix:
        """For the original rows, or for those in `frame`."""
        values = self.factor.values[self.at] if frame is None else self.factor.on(frame)
        if self.levels is None:
            return every_entry(np.asarray(values, dtype=float).reshape(len(values), -1))
        codes, seen = pd.factorize(values, use_na_sentinel=False)
        positions = self.levels.get_indexer(_labels(seen))
        if (positions < 0).any():
            unknown = listed(_labels(seen)[positions < 0])
            raise RaschError(f"The term {quoted(self.factor.code)} has no level {unknown}.")
        return sparse.csr_array(self.contrast)[positions[codes]]


def _labels(values: Any) -> pd.Index:
    return pd.Index(list(values), dtype=object, tupleize_cols=False)


def product(codings: list[FactorColumns], count: int, frame: pd.DataFrame | None = None) -> Matrix:
    """The columns of an interaction on `count` rows. The first factor varies fastest."""
    limits.DESIGN_ENTRIES.check(count * math.prod(coding.entries for coding in codings))
    if not codings:
        return every_entry(np.ones((count, 1)))
    return reduce(row_products, (coding.columns(frame) for coding in codings))


class Formula:
    """Terms with one data set's levels and centring. Unless `as_written`, it spans a constant.

    `matrix` is well conditioned whatever the covariates' origin and unit. Its coefficients are
    for fitting, and `to_written @ coefficients` are those of the formula as it was written.
    """

    def __init__(
        self, terms: Terms, source: Source, of_items: Collection[str] = (), as_written: bool = False
    ) -> None:
        self.terms, self._source = terms, source
        self._listed, self._implied = terms.factors, list[tuple[str, ...]]()
        if not as_written:
            self._span_a_constant(of_items)

    def _span_a_constant(self, of_items: Collection[str]) -> None:
        terms = self.terms
        # With a term for the item, its levels stand for the intercept: one difficulty each.
        by_item = [term for term in terms.factors if term in (("item",), ("C(item)",))]
        others = [term for term in terms.factors if term not in by_item and (term or not by_item)]
        self._listed = by_item + others
        # The item also stands for its covariates: `item + gender:mode` has no column for mode.
        parts = (terms.reading_only(of_items, term) for term in terms.factors if by_item)
        written = [set(term) for term in terms.factors]
        self._implied = [part for part in dict.fromkeys(parts) if part and set(part) not in written]
        if () not in self._listed and not self._has_full_factor():
            self._listed.insert(0, ())
            vars(self).pop("_info", None)

    def _has_full_factor(self) -> bool:
        return bool(self._listed) and any(
            all(self._info.factor_infos[factor].type == "categorical" for factor in term.factors)
            for term in self._info.terms
        )

    @cached_property
    def _factors(self) -> dict[str, tuple[Factor, Array]]:
        codes = dict.fromkeys(code for term in self.terms.factors for code in term)
        found = {code: self._source(self.terms.reads([code])) for code in codes}
        return {code: (Factor(self.terms, code, rows), at) for code, (rows, at) in found.items()}

    def _values(self) -> dict[str, Any]:
        return {code: factor.values[at] for code, (factor, at) in self._factors.items()}

    @cached_property
    def _info(self) -> Any:
        with using_patsy(self.terms.text, self.terms.columns) as patsy:
            listed, implied = (
                [patsy.Term([self._factors[code][0].lookup for code in term]) for term in terms]
                for terms in (self._listed, self._implied)
            )
            info = patsy.design_matrix_builders(
                [listed + implied],
                lambda: iter([self._values()]),
                patsy.EvalEnvironment([]),
                patsy.NAAction(NA_types=[]),  # or a label "Nan" would be a missing value
            )[0]
            return info.subset([term for term in info.terms if term in listed])

    def __getstate__(self) -> dict[str, Any]:
        """Patsy's objects do not pickle; they are built again on first use."""
        return {
            name: v for name, v in vars(self).items() if name not in ("_info", "_factors", "_own")
        }

    @property
    def names(self) -> list[str]:
        return list(self._info.column_names)

    @property
    def spans(self) -> dict[tuple[str, ...], slice]:
        """The columns of each term."""
        slices = self._info.term_slices.items()
        return {tuple(factor.name() for factor in term.factors): span for term, span in slices}

    def codings(self) -> Iterator[list[FactorColumns]]:
        """The factors of each run of columns, in the order of the columns."""
        for subterms in self._info.term_codings.values():
            for subterm in subterms:
                yield [self._coding(factor, subterm) for factor in subterm.factors]

    def _coding(self, factor: Any, subterm: Any) -> FactorColumns:
        info, (own, at) = self._info.factor_infos[factor], self._factors[factor.name()]
        if info.type == "numerical":
            return FactorColumns(own, at, info.num_columns)
        contrast = subterm.contrast_matrices[factor].matrix
        return FactorColumns(own, at, contrast.shape[1], _labels(info.categories), contrast)

    def _as_written(self, frame: pd.DataFrame | None) -> Matrix:
        count = len(self._source([])[1] if frame is None else frame)
        limits.COEFFICIENTS.check(len(self.names))
        with np.errstate(all="ignore"):
            runs = [product(codings, count, frame) for codings in self.codings()]
        matrix = side_by_side(runs)
        matrix.eliminate_zeros()
        if not np.isfinite(matrix.data).all():
            name = self.names[matrix.indices[~np.isfinite(matrix.data)][0]]
            raise RaschError(f"The formula gives {quoted(name)} a value that is not finite.")
        return matrix

    @property
    def _numeric(self) -> list[slice]:
        infos, slices = self._info.factor_infos, self._info.term_slices
        numeric = [t for t in slices if any(infos[f].type == "numerical" for f in t.factors)]
        return [slices[term] for term in numeric]

    @property
    def numeric_columns(self) -> set[str]:
        """The columns of the data that its numeric factors read."""
        infos = self._info.factor_infos
        codes = [c for c, (f, _) in self._factors.items() if infos[f.lookup].type == "numerical"]
        return set(self.terms.reads(codes))

    @cached_property
    def _own(self) -> tuple[Matrix, Matrix]:
        return standardising(self._as_written(None), self._numeric)

    @property
    def to_written(self) -> Matrix:
        return self._own[1]

    def matrix(self, frame: pd.DataFrame | None = None) -> Matrix:
        """The sparse design matrix of the original rows, or of those in `frame`."""
        return self._own[0] if frame is None else self._as_written(frame) @ self.to_written

    def moving_alike(self, partners: Array) -> Array:
        """Changes of the coefficients that move each row just as they move its partner.

        The rows are compared as written, where what they share cancels with no rounding.
        """
        from scipy.sparse.linalg import spsolve_triangular

        written = self._as_written(None)
        gaps, is_level = written - written[partners], np.ones(written.shape[1], dtype=bool)
        for span in self._numeric:
            is_level[span] = False
        # Centring on levels that determine one another would make the columns dense.
        levels, kept = np.flatnonzero(is_level), np.ones(len(is_level))
        flat = null_directions(gaps[:, levels])
        order = qr(flat.T, mode="r", pivoting=True)[1] if flat.size else levels[:0]
        spare = levels[order[: flat.shape[1]]]
        kept[spare] = 0
        gaps, change = standardising(gaps @ sparse.diags_array(kept), self._numeric)
        others = np.flatnonzero(kept)
        found = change[:, others] @ null_directions(gaps[:, others])
        both = np.hstack([np.zeros((len(kept), len(spare))), found])
        both[levels, : len(spare)] = flat
        return spsolve_triangular(sparse.csr_array(self.to_written), both, lower=False)

    def require_full_rank(self) -> None:
        flat = null_directions(self.matrix())
        if flat.size:
            involved = abs(self.to_written) @ np.abs(flat).sum(axis=1) > 0
            terms = [term_name(t) for t, span in self.spans.items() if involved[span].any()]
            raise RaschError(
                f"No estimator can identify the term {quoted(terms[-1])} in {self.terms.text!r}: "
                f"the columns {listed(np.array(self.names)[involved].tolist())} are empty or "
                "determine one another. Remove or recode it, or use center() if it is far from 0."
            )

    def terms_moved(self, matrix: Matrix, direction: Array) -> list[str]:
        """The terms whose share of `matrix @ direction` is not constant."""
        spread = {t: np.ptp(matrix[:, span] @ direction[span]) for t, span in self.spans.items()}
        return [term_name(t) for t, size in spread.items() if size > 1e-6 * max(spread.values())]
