"""The fit of each item and of each person."""

import pandas as pd

from glmrasch.data.table import as_responses
from glmrasch.design.sharing import OWN
from glmrasch.diagnostics.design_check import testable
from glmrasch.diagnostics.fit import mean_squares
from glmrasch.diagnostics.fit.conditional_fit import conditional_fit
from glmrasch.diagnostics.fitted import Fitted
from glmrasch.diagnostics.refit import conditional_refit
from glmrasch.diagnostics.significance import flagged, holm, simes
from glmrasch.errors import RaschError, warn
from glmrasch.models.results import Results, as_result


def item_fit(result: Results, alpha: float = 0.05) -> pd.DataFrame:
    """Measure and test how well each item fits the model.

    *Outfit* is the mean of an item's squared standardised residuals, and *infit* is the same mean
    weighted by the variance of each answer. Values above 1 mean that the answers are less
    predictable than the model expects. The tests need a refit by CMLE. If the data are too few for
    that, a warning says so and the conditional statistics and p-values are NaN.

    Parameters
    ----------
    result : Results
        A fit by any method.
    alpha : float, default 0.05
        The chance of any false flag in the table.

    Returns
    -------
    DataFrame
        One row per item.

        - `infit`, `outfit`: the mean squares at the result's estimates, as other programs give.
        - `infit_zstd`, `outfit_zstd`: their standardised forms (ZSTD). These are not valid tests,
          because they drift as the sample grows.
        - `point_measure`: the correlation of the item's scores with the abilities.
        - `conditional_infit`, `conditional_outfit`: the mean squares given each person's total
          score, which centre on 1 under the model. `infit_p` and `outfit_p` test that.
        - `p_adjusted`: those two p-values combined by Simes's rule, and adjusted over the items by
          Holm's method. `flagged` says whether it is below `alpha`.

    Examples
    --------
    >>> fit = gr.item_fit(gr.Rasch(gr.datasets.load("lsat6")).fit("jmle"))
    >>> fit["outfit"].round(2).tolist()
    [1.06, 0.98, 1.01, 0.99, 1.02]
    """
    testable(as_result(result), "Item fit")
    columns = mean_squares.of_items(Fitted.of(result))
    items, item_of = result.data.items, result.problem.items.item_of
    own_steps = result.model.steps == OWN
    try:
        parts = conditional_refit(result)
    except RaschError as error:
        warn(f"The items have mean squares but no tests. {error}")
        parts = []
    columns |= conditional_fit(parts, item_of, len(items), own_steps)
    adjusted = holm(simes(columns["infit_p"], columns["outfit_p"]))
    return pd.DataFrame(
        {**columns, "p_adjusted": adjusted, "flagged": flagged(adjusted, alpha)}, items
    )


def person_fit(result: Results) -> pd.DataFrame:
    """Measure how well each person's answers fit the model.

    Parameters
    ----------
    result : Results
        A fit to responses, not to a score table.

    Returns
    -------
    DataFrame
        One row per person, with NaN for those who gave only one answer or have no finite
        maximum-likelihood ability.

        - `infit`, `infit_zstd`, `outfit`, `outfit_zstd`: as in `item_fit`, over a person's answers.
        - `point_measure`: the correlation of the person's scores with the items' easiness.

    Examples
    --------
    >>> gr.person_fit(gr.Rasch(gr.datasets.load("raschdat1")).fit()).shape
    (100, 5)
    """
    persons = as_responses(as_result(result).data, "Person fit").persons
    return pd.DataFrame(mean_squares.of_persons(Fitted.of(result)), persons)
