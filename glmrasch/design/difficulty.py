"""The model for the difficulties: every item free, or a formula."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.linear import Basis, Constraints, ParameterMap, indicator, null_directions
from glmrasch.data.counts import Counts
from glmrasch.data.responses import Responses
from glmrasch.design.crossing import Crossing
from glmrasch.design.formula import Formula
from glmrasch.design.origin import Origin
from glmrasch.design.terms import Terms, term_name
from glmrasch.design.virtual import by_name, formula_columns, virtual_items
from glmrasch.errors import RaschError, listed, quoted


class FreeItems:
    """One difficulty an item. Virtual items are the items themselves."""

    def __init__(self, items: pd.Index, counts: Counts, origin: Origin) -> None:
        self.items, self.counts, self.origin = items, counts, origin
        self.item_of = np.arange(len(items))

    def movable(self) -> list[Array]:
        return [np.where(self.origin.anchored, -1, self.item_of)]

    def parameter_map(self, kept: Array) -> ParameterMap:
        if self.origin.anchored.any():
            constraints = Constraints.fixing(self.origin.anchors[kept])
        else:
            constraints = Constraints.summing_to_zero(
                self.origin.weights_on(kept, self.items)[kept]
            )
        return ParameterMap(Basis(int(kept.sum())), constraints)


class FormulaItems:
    """Difficulties of virtual items as `matrix @ coefficients`."""

    def __init__(self, data: Responses, text: str, origin: Origin) -> None:
        self.items, self.origin = data.items, origin
        terms = Terms(text, formula_columns(data))
        self.virtual = virtual_items(data, terms.reads())
        self.counts, self.item_of = self.virtual.counts, self.virtual.item_of
        self.formula = Formula(
            terms, self.virtual.described_by, list(by_name(data.item_covariates))
        )
        self.matrix = self.formula.matrix()
        self._of_person = set(by_name(data.person_covariates)) - {"item"}
        require_full_rank(self.formula, self.matrix)

    def person_factors(self, term: tuple[str, ...]) -> tuple[str, ...]:
        """The factors of a term that read person covariates alone."""
        return self.formula.terms.reading_only(self._of_person, term)

    @property
    def person_terms(self) -> list[tuple[str, ...]]:
        return [term for term in self.formula.spans if term and self.person_factors(term) == term]

    @cached_property
    def person_directions(self) -> Array:
        """Changes of the coefficients that move all of each person's items alike."""
        return null_directions(self.matrix, self.virtual.stratum)

    def by_person(self, directions: Array) -> Array:
        """How far each of `person_directions` moves each person's items."""
        example = np.zeros(self.virtual.person_stratum.max() + 1, dtype=np.intp)
        example[self.virtual.stratum] = np.arange(len(self.item_of))
        return (self.matrix[example] @ directions)[self.virtual.person_stratum]

    @cached_property
    def _crossing(self) -> Crossing:
        sides = self.virtual.sides(self.formula.terms.reads())
        return Crossing.of(self.formula, *sides, len(self.items))

    @cached_property
    def item_rows(self) -> Matrix:
        """Takes the coefficients to each item's mean difficulty over the same conditions.

        A mean over the conditions that an item happened to meet would hold its raters' severity.
        """
        return self._crossing.item_means()

    def movable(self) -> list[Array]:
        """Whole items, and single virtual items, whose indicator lies in the formula's span."""
        length = np.sqrt((self.matrix**2).sum(axis=0))
        unit = self.matrix @ sparse.diags_array(1 / length)
        inverse = np.linalg.inv(Basis(len(length)).gram(unit))
        partitions = [self.item_of]
        if len(self.items) < len(self.item_of) <= 20 * len(length):
            partitions.append(np.arange(len(self.item_of)))
        found = []
        for sets in partitions:
            sums = (indicator(sets).T @ unit).toarray()
            spanned = ((sums @ inverse) * sums).sum(axis=1) > np.bincount(sets) * (1 - 1e-7)
            found.append(np.where(spanned[sets] & ~self.origin.anchored[self.item_of], sets, -1))
        return found

    def parameter_map(self, kept: Array, absorbed: Array) -> ParameterMap:
        """The map for the `kept` virtual items, where the abilities absorb some directions.

        Each such direction is fixed as the origin is: within every group of persons, the weighted
        difficulties sum to zero, or to the sum of the anchors.
        """
        origin, matrix = self.origin, self.matrix[kept]
        anchors, anchored = np.nan_to_num(origin.anchors), origin.anchored
        whole = np.bincount(self.item_of, ~kept, len(self.items)) == 0
        if not np.bincount(self.item_of, minlength=len(self.items))[anchored].all():
            raise RaschError("Under this formula an anchored item needs at least one response.")
        weights = origin.weights_on(whole, self.items)
        features, sums = self._crossing.features, self._crossing.weighted_sums(weights)
        levels = features @ (sums @ absorbed) / features.shape[0]
        undetermined = self.undetermined(kept).T
        fixed = self.item_rows[anchored].toarray()
        rows = np.vstack([undetermined, fixed, levels.T @ features @ sums])
        at_anchors = levels.sum(axis=0) * (weights @ anchors)
        values = np.concatenate([np.zeros(len(undetermined)), anchors[anchored], at_anchors])
        constraints = Constraints.solving(rows, values)
        missed = np.abs(fixed @ constraints.offset - anchors[anchored]) > 1e-6
        if missed.any():
            raise RaschError(
                f"The formula cannot meet the anchors of {listed(self.items[anchored][missed])} "
                "along with the others. Anchor fewer items, or add terms."
            )
        return ParameterMap(Basis(matrix.shape[1], matrix), constraints)

    def undetermined(self, kept: Array) -> Array:
        """Changes of the coefficients that move only what was set aside."""
        if kept.all():
            return np.zeros((self.matrix.shape[1], 0))
        return null_directions(self.matrix[kept])

    def require_no_person_term(self, method: str) -> None:
        if names := [term_name(term) for term in self.person_terms]:
            raise RaschError(
                f"{method.upper()} absorbs the term {listed(names)} into the abilities: it is "
                f"constant within each person. MMLE can fit it: move it to "
                f"ability={quoted(' + '.join(names))} and use fit('mmle')."
            )


def require_full_rank(formula: Formula, matrix: Matrix) -> None:
    flat = null_directions(matrix)
    if flat.size:
        involved = abs(formula.to_written) @ np.abs(flat).sum(axis=1) > 0
        terms = [term_name(t) for t, span in formula.spans.items() if involved[span].any()]
        raise RaschError(
            f"No estimator can identify the term {quoted(terms[-1])} in {formula.terms.text!r}: "
            f"the columns {listed(np.array(formula.names)[involved].tolist())} are empty or "
            "determine one another. Remove or recode it."
        )
