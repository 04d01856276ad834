"""Difficulties that follow a formula."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from glmrasch._typing import Array, Matrix
from glmrasch.base.least_squares import Projection, null_directions
from glmrasch.base.linear import Basis, Constraints, ParameterMap
from glmrasch.base.matrices import indicator, side_by_side
from glmrasch.data.responses import Responses
from glmrasch.design.crossing import Crossing
from glmrasch.design.formula import Formula
from glmrasch.design.items import ItemModel, standing_out
from glmrasch.design.origin import Origin
from glmrasch.design.population import Regression
from glmrasch.design.terms import INTERCEPT, Terms, term_name
from glmrasch.design.virtual import by_name, formula_columns, virtual_items
from glmrasch.errors import RaschError, listed, quoted


class FormulaItems(ItemModel):
    """Difficulties of virtual items as `matrix @ coefficients`."""

    data: Responses
    formula: Formula

    def __init__(self, data: Responses, text: str, origin: Origin, literal: bool = False) -> None:
        """If `literal`, the model is no more and no less than the terms that were written."""
        self._literal = literal
        self.data, self.items, self.origin = data, data.items, origin
        terms = Terms(text, formula_columns(data))
        self.virtual = virtual_items(data, terms.reads())
        self.counts, self.item_of = self.virtual.counts, self.virtual.item_of
        self.column_of = self.virtual.column_of
        self.formula = Formula(
            terms, self.virtual.described_by, [] if literal else list(by_name(data.item_covariates))
        )
        self.matrix = self.formula.matrix()
        self._of_person = set(by_name(data.person_covariates)) - {"item"}
        self.formula.require_full_rank()
        unused = [name for name in data.facets if str(name) not in terms.reads()]
        if unused and not literal:
            self.notes = (f"The model has no term for {listed(unused)}: add one with difficulty=.",)

    @property
    def labels(self) -> pd.Index:
        return pd.MultiIndex.from_frame(self.virtual.frame)

    @property
    def response_covariates(self) -> Matrix | None:
        reads, names = self.formula.terms.reads, set(self.virtual.answer_names)
        spans = [span for term, span in self.formula.spans.items() if names & set(reads(term))]
        return self.matrix[:, np.r_[tuple(spans)]] if spans else None

    def person_factors(self, term: tuple[str, ...]) -> tuple[str, ...]:
        """The factors of a term that read person covariates alone."""
        return self.formula.terms.reading_only(self._of_person, term)

    @property
    def person_terms(self) -> list[tuple[str, ...]]:
        return [term for term in self.formula.spans if term and self.person_factors(term) == term]

    @cached_property
    def person_directions(self) -> Array:
        directions = null_directions(self.matrix, self.virtual.stratum)
        numbers_vary_within = bool(self.formula.numeric_columns - self._of_person)
        if directions.size and numbers_vary_within and len(self._examples) > 1:
            self._require_exactly_absorbed(directions)
        return directions

    def _require_exactly_absorbed(self, directions: Array) -> None:
        """In `x:a`, with x far from zero, what varies within a person can pass for rounding.

        The differences within each stratum have no such large part, so they show it.
        """
        exact = self.formula.moving_alike(self._examples[self.virtual.stratum])
        if exact.shape[1] < directions.shape[1]:
            axes = np.linalg.qr(exact)[0]
            rest = directions - axes @ (axes.T @ directions)
            terms = self.formula.terms_moved(
                self.matrix, rest[:, np.abs(rest).sum(axis=0).argmax()]
            )
            raise RaschError(
                f"The term {listed(terms)} varies too little within each person, for its size, to "
                "be told from ability. Put center() around its covariate that is far from zero."
            )

    @cached_property
    def _examples(self) -> Array:
        """A virtual item of each stratum."""
        examples = np.zeros(self.virtual.person_stratum.max() + 1, dtype=np.intp)
        examples[self.virtual.stratum] = np.arange(len(self.item_of))
        return examples

    def by_person(self, directions: Array) -> Array:
        """How far each of `person_directions` moves each person's items."""
        return (self.matrix[self._examples] @ directions)[self.virtual.person_stratum]

    @cached_property
    def _crossing(self) -> Crossing:
        sides = self.virtual.sides(self.formula.terms.reads())
        return Crossing.of(self.formula, *sides, len(self.items))

    def item_rows(self, kept: Array) -> Matrix:
        """Each item's mean difficulty over the same conditions.

        A mean over the conditions that an item happened to meet would hold its raters' severity.
        """
        return self._crossing.item_means()

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.matrix)

    def spanned(self, sets: Array) -> Array:
        return (self._projection.explained(indicator(sets)) > np.bincount(sets) * (1 - 1e-7))[sets]

    def movable(self) -> list[Array]:
        """Whole items, and single virtual items, whose indicator lies in the formula's span."""
        partitions, free = [self.item_of], ~self.origin.anchored[self.item_of]
        if len(self.items) < len(self.item_of) <= 20 * self.matrix.shape[1]:
            partitions.append(np.arange(len(self.item_of)))
        return [np.where(self.spanned(sets) & free, sets, -1) for sets in partitions]

    def parameter_map(self, kept: Array, absorbed: Array) -> ParameterMap:
        """The map for the `kept` virtual items, where the abilities absorb some directions.

        Each such direction is fixed as the origin is: within every group of persons, the weighted
        difficulties sum to zero or, with anchors, to the same in each group.
        """
        origin, matrix = self.origin, self.matrix[kept]
        whole = np.bincount(self.item_of, ~kept, len(self.items)) == 0
        if not np.bincount(self.item_of, minlength=len(self.items))[origin.anchored].all():
            raise RaschError("Under this formula an anchored item needs at least one response.")
        weights = origin.weights_on(whole, self.items)
        features, sums = self._crossing.features, self._crossing.weighted_sums(weights)
        levels = features @ (sums @ absorbed)
        if origin.given and levels.size:  # the anchors fix the mean level
            centred = (levels - levels.mean(axis=0)) / np.linalg.norm(levels, axis=0)
            axes, sizes, _ = np.linalg.svd(centred, full_matrices=False)
            levels = axes[:, sizes > 1e-8]
        anchors = origin.anchors
        anchored = ~np.isnan(anchors) & (np.bincount(self.item_of, kept, len(anchors)) > 0)
        undetermined, fixed = self.undetermined(kept).T, self.item_rows(kept)[anchored].toarray()
        rows = np.vstack([undetermined, fixed, levels.T @ features @ sums])
        values = np.pad(anchors[anchored], (len(undetermined), levels.shape[1]))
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

    def unlinked(self, kept: Array, linked: Array) -> Array | None:
        stated = null_directions(self.matrix[kept], self.virtual.stratum[kept])
        flat = null_directions(self.matrix[kept], linked)
        if flat.shape[1] <= stated.shape[1]:
            return None
        flat -= stated @ np.linalg.lstsq(stated, flat, rcond=None)[0]
        return flat[:, np.abs(flat).sum(axis=0).argmax()]

    def describe(self, kept: Array, direction: Array) -> str:
        matrix = self.matrix[kept]
        frame = self.virtual.frame.loc[kept].loc[standing_out(matrix @ direction)]
        where = [" ".join(map(str, row)) for row in frame.head(4).itertuples(index=False)]
        terms = self.formula.terms_moved(matrix, direction)
        return f"the term {listed(terms)} (at {listed(where)}{', …' if len(frame) > 4 else ''})"

    def shown(self, kept: Array) -> tuple[pd.Index, Matrix | None]:
        names, rows = pd.Index(self.formula.names), self.formula.to_written
        shown = ~(rows @ self.undetermined(kept)).any(axis=1)
        if not self.origin.anchored.any():
            shown &= names != INTERCEPT  # it only restates the restriction
        return names[shown], rows[np.flatnonzero(shown)]

    def _person_parts(self) -> list[tuple[str, ...]]:
        """Each term's factors that read persons alone, and the person covariates in the others."""
        parts = []
        for term in self.formula.spans:
            parts.append(own := self.person_factors(term))
            mixed = self.formula.terms.reads([code for code in term if code not in own])
            names = (name for name in mixed if name in self._of_person)
            parts += [(name if name.isidentifier() else f"Q({name!r})",) for name in names]
        return [part for part in dict.fromkeys(parts) if part]

    def beside_abilities(self, ability: str | None) -> tuple[Regression | None, Array]:
        """Whatever the formula reads of the persons joins the regression.

        Left out, a true difference between groups in ability would be taken for DIF.
        """
        regression = Regression.of(self.data, ability or "1")
        answering = self.counts.cells.lengths > 0
        directions = self.person_directions
        levels = self.by_person(directions)[answering]
        for part in [] if self._literal else self._person_parts():
            name = term_name(part)
            columns = Regression.of(self.data, name).regressors[answering]
            present = _spans(regression.regressors[answering], columns)
            if part in self.person_terms:
                if present:
                    raise RaschError(
                        f"The term {quoted(name)} is in the ability formula, so MMLE cannot also "
                        "fit it as a difficulty. Keep it in one of the two."
                    )
            elif not present:
                ability = f"{ability} + {name}" if ability else name
                note = (
                    f"{quoted(name)} was added to the ability formula, so that a difference in "
                    "ability is not mistaken for DIF."
                )
                regression = Regression.of(self.data, ability, (*regression.notes, note))
        shared = null_directions(side_by_side([levels, regression.regressors[answering]]))
        return regression, directions @ shared[: directions.shape[1]]


def _spans(columns: Matrix, others: Matrix) -> bool:
    both = side_by_side([columns, others])
    return null_directions(both).shape[1] - null_directions(columns).shape[1] == others.shape[1]
