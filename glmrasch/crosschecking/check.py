"""`crosscheck`: read their output, match it to the data, judge it and report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from glmrasch._typing import Array, ByPerson
from glmrasch.crosschecking.fits import Fits
from glmrasch.crosschecking.matching import INTERCEPTS, OTHER_TERM, Matched, matches, with_steps
from glmrasch.crosschecking.result import CrossCheck, result_of
from glmrasch.crosschecking.search import Candidate, Search
from glmrasch.crosschecking.verdicts import Verdict, judge
from glmrasch.data.responses import Responses
from glmrasch.data.table import Data, as_responses
from glmrasch.design.anchors import AnchorsLike
from glmrasch.errors import RaschError
from glmrasch.models.rasch import Rasch
from glmrasch.models.results import Results
from glmrasch.readers.programs.output import Output
from glmrasch.readers.programs.reading import read_output
from glmrasch.readers.words import word

MODEL = ("steps", "anchors", "difficulty", "ability", "variance", "weights")


def crosscheck(
    data: Data,
    output: Any,
    *,
    persons: Any = None,
    column: str | None = None,
    scale: float | None = None,
    steps: str | None = None,
    anchors: AnchorsLike | None = None,
    difficulty: str | None = None,
    ability: str | None = None,
    variance: str | None = None,
    weights: ByPerson | None = None,
) -> CrossCheck:
    """Explain another program's estimates for these data, or say how far they disagree.

    Parameters
    ----------
    data : Responses, DataFrame or array
        The responses that the program was given.
    output : path, DataFrame, Series, list or fit
        Its estimates of the items, or its measures of the persons. A list holds the parts of one
        output, such as Winsteps' item and step files. A fit is statsmodels' or one of ours.
    persons : path, DataFrame or Series, optional
        The persons' measures of the same run, to check with the items.
    column : str, optional
        The column of `output` that holds the estimates.
    scale : float, optional
        The units per logit of a user scale.
    steps, anchors, difficulty, ability, variance, weights : optional
        The model of their run, as in `Rasch`. Without `steps`, both the partial-credit and the
        rating-scale model are tried. Anchors that the output marks as such need not be given.

    Returns
    -------
    CrossCheck
        True if a known program's conventions reproduce every number.

    Examples
    --------
    >>> check = crosscheck(gr.datasets.load("raschdat1"), "notebooks/r_output/erm.csv")
    >>> check.agrees, check.method
    (True, 'cmle')
    """
    if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
        raise RaschError(f"scale is the number of units in a logit: above 0, not {scale!r}.")
    stated = zip(MODEL, (steps, anchors, difficulty, ability, variance, weights), strict=True)
    keywords = {name: value for name, value in stated if value is not None}
    if isinstance(output, Results):
        output, keywords = _tables_of(output), _model_of(output.model) | keywords
    models = _models(as_responses(data, "A cross-check"), keywords)
    first = read_output(output, column)
    if persons is None and _is_of_persons(first, models[0].data):
        return result_of(None, _check_persons(first, models, scale, None, True))
    items = _check_items(first, models, scale)
    if persons is None and items.best and items.best.is_all_anchored and "anchors" not in keywords:
        raise RaschError(
            f"Every item in {first.source} is anchored, so it has no estimates to check. Give the "
            "persons' measures of that run with persons= (--persons)."
        )
    ranking = None if items.change else items.ranking
    tied, may_name = ranking.possible if ranking else [], bool(ranking and ranking.names_best)
    if persons is not None:
        measures = read_output(persons.persons if isinstance(persons, Results) else persons)
        found = (
            _check_persons(measures, models, scale, each, may_name) for each in tied or (None,)
        )
        return result_of(items, _best(found))
    return result_of(items, _check_terms(tied[0], scale, may_name) if tied else None)


def _tables_of(result: Results) -> list[Any]:
    tables = [result.items] if result.steps is None else [result.items, result.thresholds]
    terms = result.to_frame().filter(regex="^(?!.*item)", axis=0)
    return [*tables, terms] if result.problem.items.formula and len(terms) else tables


def _model_of(model: Rasch) -> dict[str, Any]:
    keywords = {name: getattr(model, name, None) for name in MODEL}
    keywords |= {"weights": model.survey and model.survey.weights}
    # A response formula is no keyword of `Rasch`.
    return {name: v for name, v in keywords.items() if v is not None and type(model) is Rasch}


def _models(data: Responses, keywords: dict[str, Any]) -> list[Fits]:
    """The model as stated and, unless that settles the steps, the rating scale too."""
    models, top = [first := Fits(data, keywords)], data.counts.cells.steps.top
    if first.model.survey:  # by label, so that they follow the persons into other data
        keywords["weights"] = first.model.survey.weights
    if "steps" not in keywords and (top > 1).sum() > 1 and np.ptp(top[top > 1]) == 0:
        models.append(Fits(data, keywords | {"steps": "common"}))
    return models


def _is_of_persons(output: Output, data: Responses) -> bool:
    (n_persons, n_items), size = data.shape, len(output)
    if output.of_persons:
        return output.by_score or size != n_items or n_items == n_persons
    if output.steps.any() or output.labels.str.contains("item", case=False).any():
        return False
    # A regression can have as many other terms as steps, but never half as many as persons.
    return size == n_persons != n_items or size > max(
        2 * data.counts.cells.steps.size, n_persons / 2
    )


def _check_items(output: Output, models: list[Fits], scale: float | None) -> Verdict:
    def searches(models: list[Fits]) -> Iterator[Search]:
        items = models[0].data.items
        rows = with_steps(output, items) if models[0].model.step_sets else output
        for matched in matches(rows, items, models[0].limits == 0):
            yield Search(matched, _anchored(models, matched, scale or 1), scale)

    def on(data: Responses) -> Search:
        return next(searches([Fits(data, fits.keywords) for fits in models]))

    return _best(judge(search, on) for search in searches(models))


def _anchored(models: list[Fits], matched: Matched, scale: float) -> list[Fits]:
    """With the anchors that the output marks, unless others were stated."""
    values, steps, anchors = matched.output.estimates.values / scale, matched.output.steps, {}
    for row in np.flatnonzero(matched.output.anchored & (matched.owner >= 0) & np.isfinite(values)):
        anchors[(matched.name(row), steps[row]) if steps[row] else matched.name(row)] = values[row]
    if not anchors or "anchors" in models[0].keywords:
        return models
    return [Fits(fits.data, fits.keywords | {"anchors": anchors}) for fits in models]


def _check_persons(
    output: Output, models: list[Fits], scale: float | None, items: Candidate | None, may_name: bool
) -> Verdict:
    data, output = models[0].data, replace(output, steps=0 * output.steps)
    if not output.by_score:
        ways = matches(output, data.persons, _estimable(models[0]))
    elif data.counts.cells.complete and output.labels.is_unique:
        rows = output.labels.astype(int).get_indexer(data.counts.score)
        owner = np.flatnonzero(rows >= 0)
        ways = [Matched.of(output.take(rows[owner]), data.persons, owner, "by their scores")]
    else:
        raise RaschError(f"{output.source}: a score table needs one dimension and complete data.")
    return _best(judge(Search(matched, models, scale, items, may_name)) for matched in ways)


def _estimable(fits: Fits) -> Array:
    return fits.screened.screened.kept_groups[fits.screened.grouping.group_of]


def _check_terms(items: Candidate, scale: float | None, may_name: bool) -> Verdict | None:
    """The persons' coefficients in a GLM, if it has them. Its intercept is part of their origin."""
    terms = items.matched.output.take(np.flatnonzero(items.matched.owner == OTHER_TERM))
    words, found = terms.labels.map(word).astype(object), items.comparison
    rows = np.flatnonzero(~words.str.contains("score|cell|middle") & ~words.isin(INTERCEPTS))
    if items.estimator.method != "jmle" or len(rows) < max(_estimable(items.fits).sum() - 1, 1):
        return None
    shift = found.shift - terms.estimates.values[words.isin(INTERCEPTS)].sum()
    items = replace(items, comparison=replace(found, shift=shift))
    return _check_persons(terms.take(rows), [items.fits], scale, items, may_name)


def _best(verdicts: Iterable[Verdict]) -> Verdict:
    """Of the ways to match: the first that agrees, or else the first that explains the most."""
    seen = []
    for verdict in verdicts:
        if verdict.agrees:
            return verdict
        seen.append(verdict)
    return min(seen, key=lambda verdict: (verdict.best is None, len(verdict.faults)))
