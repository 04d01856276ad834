"""Residuals, and their correlations between items."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.matrices import to_dense
from glmrasch.data.cells import SparseCells, unflatten
from glmrasch.data.responses import Responses, column_labels
from glmrasch.data.table import as_responses
from glmrasch.diagnostics.design_check import require_equal_weights, testable
from glmrasch.diagnostics.dimensions.dependence import dependence_p_values
from glmrasch.diagnostics.fitted import Fitted, correlation
from glmrasch.diagnostics.refit import free_refit
from glmrasch.errors import RaschError
from glmrasch.models.results import Results, as_result

_MOST_CELLS_FROM_SPARSE = 20_000_000
_LARGE_Q3 = 0.2
_MOST_TESTED = 100  # pairs
_MOST_LISTED = 10


def residuals(result: Results, *, standardised: bool = True, long: bool = False) -> pd.DataFrame:
    """Return the residual of each answer: its score minus its expected score.

    The expectation is taken at the person's maximum-likelihood ability, whatever the method.

    Parameters
    ----------
    result : Results
        A fit to responses, not to a score table.
    standardised : bool, default True
        Whether to divide each residual by its standard deviation under the model.
    long : bool, default False
        Whether to return one row per answer, which suits sparse data.

    Returns
    -------
    DataFrame
        Persons by items or, with `long`, the columns `person`, `item`, any facets and `residual`.
        Missing answers, and persons and items with no finite estimate, have NaN.

    Examples
    --------
    >>> gr.residuals(gr.Rasch(gr.datasets.load("lsat6")).fit(), long=True).columns.tolist()
    ['person', 'item', 'residual']
    """
    data = as_responses(as_result(result).data, "A table of residuals")
    cells = data.counts.cells
    too_wide = isinstance(cells, SparseCells) and np.prod(cells.shape) > _MOST_CELLS_FROM_SPARSE
    if too_wide and not long:
        raise RaschError("A table of persons by items would be nearly empty. Use long=True.")
    values, present = _residuals(result, data, standardised)
    answers = cells.flat(np.where(present, values, np.nan))
    if not long:
        return data.to_frame(answers)
    rows, columns = cells.coordinates()
    frame = column_labels(data)[columns].to_frame(index=False)
    frame.insert(0, "person", data.persons[rows], allow_duplicates=True)
    frame.insert(frame.shape[1], "residual", answers, allow_duplicates=True)
    return frame


def q3(result: Results, *, adjusted: bool = False, min_persons: int = 10) -> pd.DataFrame:
    """Return Yen's (1984) Q3: the correlation between the raw residuals of each pair of items.

    A high value suggests that two items depend on each other beyond what ability explains. Under
    the model Q3 averages about −1/(L − 1) on a test of L items.

    Parameters
    ----------
    result : Results
        A fit to responses, not to a score table, and without unequal sampling weights.
    adjusted : bool, default False
        Whether to subtract the mean of all the correlations.
    min_persons : int, default 10
        The fewest persons who must have a residual on both items of a pair.

    Returns
    -------
    DataFrame
        Items by items. The diagonal, and pairs with too few persons, have NaN.

    Examples
    --------
    >>> gr.q3(gr.Rasch(gr.datasets.load("lsat6")).fit()).shape
    (5, 5)
    """
    matrix, _, labels = _q3(result, adjusted, min_persons)
    return pd.DataFrame(matrix, labels, labels)


def dependent_pairs(result: Results) -> pd.DataFrame:
    """The pairs of items whose adjusted Q3 stands out most, given their number of persons.

    A pair is `flagged` above 0.2, if that is also beyond chance among so many pairs, given
    the scores. Flagged pairs come first.
    """
    testable(result, "The test of dependence")
    matrix, n, labels = _q3(result, adjusted=True, min_persons=10)
    first, second = np.nonzero(np.triu(~np.isnan(matrix)))
    value, n = matrix[first, second], n[first, second]
    top = np.argsort(-value * np.sqrt(n))[:_MOST_TESTED]
    large, flagged = top[value[top] > _LARGE_Q3], np.zeros(len(value), dtype=bool)
    if len(large):
        p = dependence_p_values(free_refit(result), first[large], second[large])
        flagged[large] = p < 0.05 / len(value)
    top = top[np.argsort(~flagged[top], kind="stable")][:_MOST_LISTED]
    names = labels.to_flat_index()
    columns = {
        "item": names[first[top]],
        "with": names[second[top]],
        "q3": value[top],
        "persons": n[top].astype(int),
        "flagged": flagged[top],
    }
    return pd.DataFrame(columns)


def _q3(result: Results, adjusted: bool, min_persons: int) -> tuple[Array, Array, pd.Index]:
    require_equal_weights(result, "Q3")
    data = as_responses(result.data, "Q3")
    values, present = _residuals(result, data, standardised=False)
    x, squares, taken = map(data.counts.cells.matrix, (values, values**2, present.astype(float)))
    n, sums, of_squares = (to_dense(m.T @ taken) for m in (taken, x, squares))
    pairs = np.triu(n >= min_persons, 1)  # in a sparse log, a small share of them all
    terms = n, sums, sums.T, of_squares, of_squares.T, to_dense(x.T @ x)
    value, matrix = correlation(*(term[pairs] for term in terms)), np.full(n.shape, np.nan)
    if adjusted and not np.isnan(value).all():
        value -= np.nanmean(value)
    matrix[pairs] = matrix.T[pairs] = value
    return matrix, n, column_labels(data)


def _residuals(result: Results, data: Responses, standardised: bool) -> tuple[Array, Array]:
    """Cell values of the data: the residuals, zero where there is none, and where there is one."""
    expected, scale = centre_and_scale(result, data, standardised)
    return (data.counts.points - expected) * scale, scale > 0


def centre_and_scale(result: Results, data: Responses, standardised: bool) -> tuple[Array, Array]:
    """Cell values of the data that give a residual as (score − centre) × scale; 0 for none."""
    fitted, counts = Fitted.of(result), result.problem.items.counts
    chances, lowest = fitted.chances, result.problem.screened.lowest
    expected = chances.mean if lowest is None else chances.mean + fitted.cells.by_column(lowest)
    scale = np.maximum(chances.variance, 1e-300) ** -0.5 if standardised else fitted.cells.answered
    found = [fitted.by_answer(values) for values in (expected, scale)]
    if counts is not data.counts:
        found = [unflatten(data.counts.cells, counts.cells.flat(values)) for values in found]
    return found[0], found[1]
