"""The five GLM forms of a screened problem.

A Poisson form has a row for each outcome that a cell could have had. With two outcomes it is the
same model as the binomial form, which keeps one row: the difference of the two.
"""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from glmrasch._typing import Array, ByPerson, Matrix, Restriction
from glmrasch.base.matrices import indicator, scale_rows
from glmrasch.data.counts import Counts
from glmrasch.data.table import Data, as_responses, require_right_wrong
from glmrasch.design.anchors import AnchorsLike
from glmrasch.design.formula_items import FormulaItems
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import OWN
from glmrasch.design.specification import Specification
from glmrasch.errors import RaschError, quoted
from glmrasch.glm.form import BINOMIAL, METHODS, POISSON, GlmForm, Predictor
from glmrasch.glm.frames import (
    FORMULA_FUNCTIONS,
    Entries,
    Source,
    factor,
    group_labels,
    grouped_frame,
    long_covariates,
    long_frame,
    safe_levels,
    with_covariates,
)
from glmrasch.glm.given_totals import divisions, patterns
from glmrasch.glm.sampling import weighted_table
from glmrasch.glm.selection import Selection, agreeing, merged_cells, shared
from glmrasch.glm.terms import ItemTerms

_BINOMIAL_OUTCOMES = {
    1: "response",
    2: "response",
    3: "correct + incorrect",
    "pairwise": "first_only + second_only",
}

# A frame, its linear predictor, and the covariates of which each row has one value.
_Parts = tuple[pd.DataFrame, Predictor, list[Source]]


def glm_form(
    data: Data,
    model: int | str = 3,
    *,
    restriction: Restriction | None = None,
    anchors: AnchorsLike | None = None,
    difficulty: str | None = None,
    steps: str = OWN,
    family: str | None = None,
    weights: ByPerson | None = None,
    clusters: ByPerson | None = None,
    missing: Literal["raise", "drop"] = "raise",
) -> GlmForm:
    """Write the Rasch model as a generalised linear model: a frame, a formula and a family.

    Models (1) to (3) are those of del Pino, San Martín, González and De Boeck, and all give the
    JMLE. A *score group* is the persons who answered the same items and have the same total score.
    Extreme persons and items have no finite estimate, so they are set aside and the scores are
    counted again.

    Parameters
    ----------
    data : Responses, ScoreTable, DataFrame or array
        The answers. A score table serves only for model 3.
    model : {1, 2, 3, "pairwise", "conditional"}, default 3
        The form to write.

        - 1: each answer, with one ability per person.
        - 2: each answer, with one ability per score group.
        - 3: the counts of each score group on each item, with one ability per score group.
        - "pairwise": the answers to each pair of items, given their total. It gives the PMLE.
        - "conditional": the count of each response pattern, given its score. It gives the CMLE, and
          suits only short tests.
    restriction, anchors, difficulty, steps : optional
        As in `Rasch`.
    family : {"binomial", "poisson"}, optional
        By default binomial, except that ordered categories and the conditional form need Poisson.
    weights, clusters, missing : optional
        As in `Rasch`.

    Returns
    -------
    GlmForm

    Examples
    --------
    >>> gr.glm_form(gr.datasets.load("raschdat1"), model=3).formula
    'correct + incorrect ~ 0 + C(score) + C(item, Sum)'
    >>> gr.glm_form(gr.datasets.load("verbal_aggression_ratings"), model=3).formula
    'count ~ 0 + C(cell) + category:(C(score) + C(item, Sum)) + C(middle)'
    """
    if model not in tuple(METHODS):
        raise RaschError(
            f"There is no model {quoted(model)}. There are 1, 2, 3, 'pairwise' and 'conditional'."
        )
    specification = Specification(
        data,
        restriction,
        anchors,
        difficulty,
        steps=steps,
        weights=weights,
        clusters=clusters,
        missing=missing,
    )
    if model != 3:
        as_responses(specification.data, f"The form {quoted(model)}")
    family = chosen_family(specification, model, family)
    problem = specification.problem(model if isinstance(model, str) else "joint")
    return FormBuilder(problem, family, specification.notes).build(model)


def chosen_family(specification: Specification, model: int | str, asked: str | None) -> str:
    """Binomial where that is possible, unless Poisson is asked for."""
    if not (asked is None or (isinstance(asked, str) and asked in (BINOMIAL, POISSON))):
        raise RaschError(f"The family is {BINOMIAL!r} or {POISSON!r}, not {quoted(asked)}.")
    if asked == BINOMIAL:
        require_right_wrong(specification.data, "The binomial family")
        if model == "conditional":
            raise RaschError("The conditional form counts response patterns, so it is Poisson.")
    two_outcomes = model != "conditional" and specification.data.counts.cells.steps.binary
    return asked or (BINOMIAL if two_outcomes else POISSON)


class FormBuilder:
    """What remains of the data once the extremes are set aside, grouped anew."""

    def __init__(self, problem: Problem, family: str, notes: tuple[str, ...] = ()) -> None:
        if not len(problem.kept_rows):
            raise RaschError(
                "Every item is anchored and every score is extreme, so a GLM has nothing to fit."
            )
        self.problem, self.family, self.poisson = problem, family, family == POISSON
        self.selection = chosen = Selection.without_extremes(problem)
        self.counts, self._lowest = chosen.counts, chosen.lowest
        self.grouping = self.counts.group()
        self.items = pd.Categorical.from_codes(chosen.item_of, safe_levels(problem.items.items))
        self.weight = problem.sampled.weight if problem.sampled else None  # by person
        self._notes = notes
        self._terms: dict[bool, ItemTerms] = {}

    @cached_property
    def table(self) -> Counts:
        """Model (3)'s counts."""
        if self.weight is None:
            return self.counts.merge(self.grouping)
        return weighted_table(self.counts, self.grouping, self.weight)

    def mean_weight(self, model: int | str) -> Array:
        """Of the persons in each unit of model (1), (2) or (3)."""
        if model == 1:
            return np.ones(len(self.persons)) if self.weight is None else self.weight
        if self.weight is None:
            return np.ones(len(self.groups))
        return np.bincount(self.grouping.group_of, self.weight) / self.grouping.count

    @cached_property
    def groups(self) -> pd.Index:
        """Scores on complete data; otherwise a score means nothing without its set of items."""
        if self.grouping.answered_set.any():
            return group_labels(self.grouping)
        return pd.Index(self.grouping.groups.score, name="score")

    @cached_property
    def persons(self) -> pd.Index:
        return as_responses(self.problem.data, "Model (1)").persons[self.problem.kept_rows]

    def terms(self, model: int | str) -> ItemTerms:
        if (one_item_a_row := model in (1, 2, 3)) not in self._terms:
            self._terms[one_item_a_row] = ItemTerms(self.problem, self.items, one_item_a_row)
        return self._terms[one_item_a_row]

    def formula(self, model: int | str) -> str:
        """The form's formula, which takes no frame to write."""
        terms, unit = self.terms(model), "person" if model == 1 else self.groups.name
        factors = [] if model == "pairwise" else [f"C({unit})", *terms.item_factors]
        if not factors and not terms.others:
            raise RaschError("With every item anchored, the pairwise form has nothing to fit.")
        if self.poisson and model in (1, 2, 3):
            slope = " + ".join(factors)
            factors = [f"category:({slope})" if terms.item_factors else f"category:{slope}"]
        if self.poisson and model != "conditional":
            factors.insert(0, "C(cell)")
        outcome = "count" if self.poisson else _BINOMIAL_OUTCOMES[model]
        return f"{outcome} ~ {' + '.join(['0', *factors, *terms.others])}"

    def design_shape(self, model: int) -> tuple[int, int]:
        """The rows and columns of the design of model (1), (2) or (3), which takes no frame."""
        persons, groups = self.counts.cells, self.grouping.groups.cells
        observed, units = groups if model == 3 else persons, persons if model == 1 else groups
        columns = units.shape[0] + len(self.problem.map.constraints.free)
        if not self.poisson:
            return int(observed.lengths.sum()), columns
        rows = observed.weighted_lengths(observed.steps.possible.sum(axis=0))
        return int(rows.sum()), columns + int(units.lengths.sum())

    def build(self, model: int | str) -> GlmForm:
        formula, parameters = self.formula(model), self.problem.map
        if model == "pairwise":
            frame, predictor, sources = self._pairwise()
        elif model == "conditional":
            frame, predictor, sources = self._conditional()
        else:
            frame, predictor, sources = self._joint(model)
        if (terms := self.terms(model)).numeric:
            frame = pd.concat([frame, terms.numeric_columns(predictor.item_rows)], axis=1)
        sources = [(_without(source, terms.covariates), at) for source, at in sources]
        frame, offset = with_covariates(frame, sources, FORMULA_FUNCTIONS), None
        if parameters.constraints.offset.any():
            offset = predictor.item_rows @ parameters.basis.apply(parameters.constraints.offset)
        is_weighted = self.weight is not None and model in (1, 2)
        weights = frame["weight"].to_numpy() if is_weighted else None
        notes = *self._notes, *self.problem.notes
        return GlmForm(
            model, frame, formula, self.family, offset, weights, notes, self.problem, predictor
        )

    def _item_rows(self, column: Array, score: Array) -> Matrix:
        """A row for each answer, with −1 for every threshold that it reaches."""
        steps, starts = self.counts.cells.steps, np.append(0, np.cumsum(score))
        reached = np.repeat(steps.first[column] - starts[:-1], score) + np.arange(starts[-1])
        return sparse.csr_array((-np.ones(starts[-1]), reached, starts), (len(score), steps.size))

    def _joint(self, model: int | str) -> _Parts:
        entries = Entries.of(self.table if model == 3 else self.counts, self._lowest, self.poisson)
        if model == 3:
            frame = grouped_frame(entries, self.grouping, self.items)
            sources = self._grouped_covariates(entries)
        else:
            frame = long_frame(entries, self.grouping, safe_levels(self.persons), self.items)
            sources = long_covariates(self.selection, entries)
            if self.weight is not None:
                frame["weight"] = self.weight[entries.row]
            if (survey := self.problem.survey) and survey.clusters is not None:
                frame["cluster"] = survey.clusters.iloc[self.selection.rows[entries.row]].array
        units, column = self.persons if model == 1 else self.groups, entries.column
        unit = self.grouping.group_of[entries.row] if model == 2 else entries.row
        category = entries.outcome.get("category", np.ones_like(column))
        score, cells = category - self._lowest[column], _no_columns(frame)
        if self.poisson:
            cell = np.unique(unit * len(self.items) + column, return_inverse=True)[1]
            frame["cell"], cells = cell + 1, indicator(cell)
        for name, levels in self.terms(model).factor_columns(column, category).items():
            frame[name] = levels
        loading = scale_rows(indicator(unit, len(units)), score)
        rows = self._item_rows(column, score)
        return frame, Predictor(cells, rows, loading, units, self.mean_weight(model)), sources

    def _grouped_covariates(self, entries: Entries) -> list[Source]:
        chosen, of_answers = self.selection, self.selection.of_answers
        if len(of_answers):
            of_answers = shared(of_answers, merged_cells(self.counts, self.grouping))
        return [
            (shared(chosen.of_persons, self.grouping.group_of), entries.row),
            (chosen.of_columns, entries.column),
            (of_answers, entries.cell),
        ]

    def _pair_covariates(self, first: Array, second: Array) -> list[Source]:
        """A pair pools all who answered it, so of theirs it has only what a formula reads."""
        known, items = self.selection.of_columns, self.problem.items
        if isinstance(items, FormulaItems):
            read = items.virtual.frame.loc[self.selection.kept].reset_index(drop=True)
            known = pd.concat(
                [known, read[[*items.virtual.persons, *items.virtual.answer_names]]], axis=1
            )
        return [(agreeing(known, first, second), first)]

    def _pairwise(self) -> _Parts:
        ways = divisions(self.counts, self.weight)
        rows = self._item_rows(ways.first, ways.first_score)
        rows += self._item_rows(ways.second, ways.second_score)
        frame = pd.DataFrame({"first": self.items[ways.first], "second": self.items[ways.second]})
        if self.poisson:
            frame["first_category"] = self._lowest[ways.first] + ways.first_score
            frame["second_category"] = self._lowest[ways.second] + ways.second_score
            frame["count"], frame["cell"] = ways.count, ways.cell + 1
            cells = indicator(ways.cell)
        else:
            frame = frame.iloc[::2].reset_index(drop=True)
            frame["first_only"], frame["second_only"] = ways.count[1::2], ways.count[::2]
            cells, rows = _no_columns(frame), rows[1::2] - rows[::2]
        at = slice(None, None, 1 if self.poisson else 2)
        sources = self._pair_covariates(ways.first[at], ways.second[at])
        return frame, Predictor.without_abilities(cells, rows), sources

    def _conditional(self) -> _Parts:
        ways, groups = patterns(self.counts, self.grouping, self.weight), self.grouping.groups
        answered = np.zeros(groups.cells.shape, dtype=bool)
        answered[groups.cells.coordinates()] = True
        shown = ways.scores + answered[ways.group] * self._lowest
        separator = "" if shown.max(initial=0) < 10 else " "
        frame = pd.DataFrame(
            {
                "score": groups.score[ways.group],
                "group": factor(ways.group, group_labels(self.grouping)),
                "pattern": [separator.join(map(str, row)) for row in shown.tolist()],
                "count": ways.count,
            }
        )
        row, column = np.nonzero(ways.scores)
        of_answers = self._item_rows(column, ways.scores[row, column].astype(np.intp))
        rows = sparse.csr_array(indicator(row, len(frame)).T @ of_answers)
        predictor = Predictor.without_abilities(indicator(ways.group), rows)
        of_groups = shared(self.selection.of_persons, self.grouping.group_of)
        return frame, predictor, [(of_groups, ways.group)]


def _without(covariates: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return covariates.loc[:, ~covariates.columns.map(str).isin(names)]


def _no_columns(frame: pd.DataFrame) -> Matrix:
    return sparse.csr_array((len(frame), 0))
