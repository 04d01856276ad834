"""A formula's design matrix."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch import limits
from glmrasch._typing import Array, Matrix
from glmrasch.design.factors import Factor
from glmrasch.design.terms import Terms, term_name, using_patsy
from glmrasch.errors import RaschError, quoted

_CHUNK_CELLS = 1 << 22

# For some column names: the rows that those columns describe, and the one behind each design row.
Source = Callable[[list[str]], tuple[pd.DataFrame, Array]]


class Formula:
    """Terms with the levels and centring of one data set. It always spans a constant."""

    def __init__(self, terms: Terms, source: Source, of_items: Collection[str] = ()) -> None:
        self.terms, self._source = terms, source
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
        return {name: v for name, v in vars(self).items() if name not in ("_info", "_factors")}

    @property
    def names(self) -> list[str]:
        return list(self._info.column_names)

    @property
    def spans(self) -> dict[tuple[str, ...], slice]:
        """The columns of each term."""
        slices = self._info.term_slices.items()
        return {tuple(factor.name() for factor in term.factors): span for term, span in slices}

    def matrix(self, frame: pd.DataFrame | None = None) -> Matrix:
        """The sparse design matrix of the original rows, or of those in `frame`."""
        if not self._factors:
            count = len(self._source([])[1] if frame is None else frame)
            return sparse.csr_array(np.ones((count, 1)))
        values = self._values()
        if frame is not None:
            values = {code: factor.on(frame) for code, (factor, _) in self._factors.items()}
        count, step = len(next(iter(values.values()))), max(_CHUNK_CELLS // len(self.names), 1)
        limits.DESIGN_CELLS.check(count * len(self.names))
        chunks = ({c: v[at : at + step] for c, v in values.items()} for at in range(0, count, step))
        with using_patsy(self.terms.text, self.terms.columns) as patsy, np.errstate(all="ignore"):
            keep = patsy.NAAction(NA_types=[])
            built = (patsy.build_design_matrices([self._info], rows, keep)[0] for rows in chunks)
            matrix = sparse.vstack([sparse.csr_array(np.asarray(b)) for b in built], format="csr")
        if not np.isfinite(matrix.data).all():
            name = self.names[matrix.indices[~np.isfinite(matrix.data)][0]]
            raise RaschError(f"The formula gives {quoted(name)} a value that is not finite.")
        return sparse.csr_array(matrix)

    def terms_moved(self, matrix: Matrix, direction: Array) -> list[str]:
        """The terms whose share of `matrix @ direction` is not constant."""
        spread = {t: np.ptp(matrix[:, span] @ direction[span]) for t, span in self.spans.items()}
        return [term_name(t) for t, size in spread.items() if size > 1e-6 * max(spread.values())]
