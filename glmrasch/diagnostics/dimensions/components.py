"""The principal components of the residuals, against those of answers that fit the model.

No fixed bound suits the first eigenvalue: it grows with the number of items, falls with the number
of persons, and depends on the missing answers and on the estimated abilities. So the reference is
simulated with all of those as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from glmrasch._typing import Array, Matrix, Seed
from glmrasch.base.limits import Limit
from glmrasch.base.linear import Basis
from glmrasch.base.progress import with_progress
from glmrasch.base.threads import blas_threads_for
from glmrasch.data.cells import unflatten
from glmrasch.data.responses import column_labels
from glmrasch.data.table import as_responses
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.dimensions.residuals import centre_and_scale
from glmrasch.diagnostics.fitted import ratio
from glmrasch.diagnostics.nulls.draws import draws_given_scores
from glmrasch.diagnostics.refit import conditional_refit
from glmrasch.errors import RaschError
from glmrasch.models.results import Results, as_result

_TASK = "The analysis of residual components"
_COLUMNS = Limit(
    2_000,
    "items in the residual components",
    "Each draw takes time that grows with their cube. Fit and test a part of the items.",
)
# With many answers, a few simulated data sets are recombined in blocks of persons.
_MANY_ANSWERS = 200_000
_MOST_STORED = 1 << 26  # sums of products, unless the answers are more
_SIMULATED, _BLOCKS = 19, 8


@dataclass(frozen=True, eq=False, repr=False)
class ResidualComponents:
    """The principal components of the residuals, as `residual_pca` returns them.

    Attributes
    ----------
    eigenvalues : DataFrame
        By component: the `eigenvalue`, its `share` of the residual variance, and the mean
        (`expected`) and 95th percentile (`upper`) of the simulated eigenvalues.
    loadings : DataFrame
        Items by components. Opposite signs mark the items that a component contrasts.
    pvalue : float
        The p-value of the first eigenvalue. A small one suggests a second dimension.
    draws : int
        The number of simulated data sets.
    """

    eigenvalues: pd.DataFrame
    loadings: pd.DataFrame
    pvalue: float
    draws: int

    def __repr__(self) -> str:
        first = self.eigenvalues.iloc[0]
        return (
            f"First residual component: eigenvalue {first['eigenvalue']:.2f}, expected "
            f"{first['expected']:.2f}, p = {self.pvalue:.3g} ({self.draws:,} draws)"
        )


def residual_pca(
    result: Results, components: int = 5, *, draws: int = 199, seed: Seed = 0
) -> ResidualComponents:
    """Look for a second dimension in the principal components of the standardised residuals.

    The components are those of the correlations between the items' residuals, to which a missing
    answer adds nothing. Their eigenvalues are compared with those of simulated data that fit the
    model. In these, each person answers the same items and has the same total score, and the item
    parameters come from a refit by CMLE.

    Parameters
    ----------
    result : Results
        A fit by any method. With facets, each item under each condition counts as an item.
    components : int, default 5
        The largest number of components to return.
    draws : int, default 199
        The number of simulated data sets. The smallest possible p-value is 1/(draws + 1).
    seed : int, Generator or None, default 0
        The seed of the simulation. The default gives the same result each time.

    Returns
    -------
    ResidualComponents
        With `eigenvalues`, `loadings` and the `pvalue` of the first eigenvalue.

    Examples
    --------
    >>> result = gr.Rasch(gr.datasets.load("verbal_aggression")).fit()
    >>> gr.residual_pca(result).pvalue
    0.005
    """
    for name, value in (("components", components), ("draws", draws)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise RaschError(f"{name} is a whole number from 1 up, not {value!r}.")
    data = as_responses(as_result(result).data, _TASK)
    testable(result, _TASK)
    cells = data.counts.cells
    _COLUMNS.check(cells.shape[1])
    centre, scale = centre_and_scale(result, data, standardised=True)
    present = scale > 0
    n = cells.column_sums(present)

    def residuals(scores: Array) -> Matrix:
        values = (scores - centre) * scale
        values -= cells.by_column(cells.column_sums(values) / np.maximum(n, 1)) * present
        return cells.matrix(values)

    observed = _correlations(_products(residuals(data.counts.points)))
    varies = observed.diagonal() > 0
    if varies.sum() < 3:
        raise RaschError(f"{_TASK} needs three or more items whose residuals vary.")
    count = min(components, varies.sum())
    top = len(n) - count, len(n) - 1
    values, vectors = (each[..., ::-1] for each in eigh(observed, subset_by_index=top))
    values = np.maximum(values, 0)
    vectors *= np.sign(vectors[np.abs(vectors).round(9).argmax(axis=0), np.arange(count)])

    parts, rng = conditional_refit(result), np.random.default_rng(seed)

    def simulated(number: int) -> Iterator[Matrix]:
        drawn = draws_given_scores(result.problem.items.counts, parts, number, rng)
        for scores in with_progress(drawn, "Simulating", "draws"):
            yield residuals(unflatten(cells, scores))

    def eigenvalues(products: Iterator[Array]) -> Array:
        with blas_threads_for(len(n)):
            found = [
                eigh(c, eigvals_only=True, subset_by_index=top)
                for c in map(_correlations, products)
            ]
        return np.array(found)[:, ::-1]

    shape = _SIMULATED + 1, _BLOCKS, len(n), len(n)
    pays = draws > _SIMULATED and data.n_answers >= max(_MANY_ANSWERS, 2 * len(n) ** 2)
    if pays and np.prod(shape) <= max(_MOST_STORED, data.n_answers):
        blocks = np.array_split(rng.permutation(cells.shape[0]), _BLOCKS)
        samples = chain([residuals(data.counts.points)], simulated(_SIMULATED))
        pool = np.empty(shape, np.float32)
        for stored, sample in zip(pool, samples, strict=True):
            stored[:] = [_products(sample[rows]) for rows in blocks]
        # Under the model a block's own answers are one more draw, so with them in the pool this is
        # a permutation test. They would carry any second dimension into the expected values.
        null, rivals = (eigenvalues(_recombined(each, draws, rng)) for each in (pool[1:], pool))
    else:
        null = rivals = eigenvalues(map(_products, simulated(draws)))
    index = pd.RangeIndex(1, count + 1, name="component")
    columns = {
        "eigenvalue": values,
        "share": values / varies.sum(),
        "expected": null.mean(axis=0),
        "upper": np.quantile(null, 0.95, axis=0),
    }
    loadings = np.where(varies[:, None], vectors * np.sqrt(values), np.nan)
    return ResidualComponents(
        pd.DataFrame(columns, index),
        pd.DataFrame(loadings, column_labels(data), index),
        float((1 + np.sum(rivals[:, 0] > values[0] - 1e-9)) / (1 + draws)),
        int(draws),
    )


def _products(residuals: Matrix) -> Array:
    """Items × items: the sums over the persons of the products of their residuals."""
    return Basis(residuals.shape[1]).gram(residuals)


def _correlations(products: Array) -> Array:
    squares = products.diagonal()
    unit = np.nan_to_num(ratio(1.0 * (squares > 1e-12), np.sqrt(squares)))
    return products * np.outer(unit, unit)


def _recombined(pool: Array, number: int, rng: np.random.Generator) -> Iterator[Array]:
    """Sums over the blocks, each from a random data set. `pool` is by data set and block."""
    for chosen in rng.integers(len(pool), size=(number, _BLOCKS)):
        yield pool[chosen, np.arange(_BLOCKS)].sum(axis=0, dtype=float)
