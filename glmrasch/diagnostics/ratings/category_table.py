"""How each category of a rating scale works."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.steps import Steps
from glmrasch.design.sharing import OWN
from glmrasch.diagnostics.fit.mean_squares import precision_of
from glmrasch.diagnostics.fitted import Fitted, ratio
from glmrasch.diagnostics.ratings.threshold_order import disorder_p_values
from glmrasch.diagnostics.significance import flagged, holm
from glmrasch.errors import RaschError, warn
from glmrasch.models.results import Results, as_result


def category_table(result: Results, alpha: float = 0.05) -> pd.DataFrame:
    """Describe the use, fit and threshold of each category, and test the thresholds' order.

    Thresholds are *disordered* where one lies above the next. The category between them is then not
    the most likely answer at any ability.

    Parameters
    ----------
    result : Results
        A fit by any method.
    alpha : float, default 0.05
        The chance of any false flag in the table.

    Returns
    -------
    DataFrame
        One row per score of each item, or of each set of items that share steps. For a set,
        abilities and thresholds are measured from each item's difficulty.

        - `category`, `count`, `share`: the code or label, and its number and share of the answers.
        - `mean_ability`, `expected_ability`: the mean ability of those who gave that answer, and
          the value that the model expects.
        - `infit`, `outfit`: the squared residuals of those answers, relative to their expectation.
        - `threshold`, `se`: the threshold between the category below and this one.
        - `advance`: the next threshold minus this one. `ordered` is False where that is negative.
        - `disorder_p`: a one-sided test of that, from a refit by CMLE with no anchors. `p_adjusted`
          is adjusted by Holm's method, and `flagged` says whether it is below `alpha`.

    Examples
    --------
    >>> data = gr.datasets.load("verbal_aggression_ratings")
    >>> table = gr.category_table(gr.Rasch(data, steps="common").fit())
    >>> table.loc["common", ["count", "threshold", "ordered"]].round(2)
           count  threshold  ordered
    score
    0       3973        NaN     True
    1       2081      -0.29     True
    2       1530       0.29     True
    """
    sets = _Sets(as_result(result))
    counts = result.problem.grouping.groups.by_category
    count = sets.gathered(counts, np.ones(counts.shape[1], dtype=bool), 0)
    threshold, se = sets.thresholds()
    advance = _advances(threshold)
    p = sets.p_values()
    adjusted = holm(p)
    columns = {
        "count": count.astype(np.int64),
        "share": ratio(count, count.sum(axis=0)),
        **_fit(Fitted.of(result), sets),
        "threshold": threshold,
        "se": se,
        "advance": advance,
        "ordered": ~(advance < -1e-9),  # equal anchors differ by rounding
        "disorder_p": p,
        "p_adjusted": adjusted,
        "flagged": flagged(adjusted, alpha),
    }
    of_set, score = np.nonzero(sets.steps.possible.T)
    name = "set" if sets.labels.name == "score" else sets.labels.name
    index = pd.MultiIndex(
        [sets.labels, np.arange(len(count))], [of_set, score], names=[name, "score"]
    )
    table = pd.DataFrame({key: values[score, of_set] for key, values in columns.items()}, index)
    table.insert(0, "category", [label for labels in sets.categories() for label in labels])
    return table


def _advances(threshold: Array) -> Array:
    """Each next threshold less this one, and −∞ throughout a run of unused middle categories."""
    with np.errstate(invalid="ignore"):
        advance = np.diff(threshold, axis=0, append=np.nan)
    # A run starts at a threshold of +∞ and ends at one of −∞, with NaN for any between them.
    latest = pd.DataFrame(threshold).ffill().to_numpy()
    following = pd.DataFrame(threshold).shift(-1).bfill().to_numpy()
    return np.where((latest == np.inf) & (following == -np.inf), -np.inf, advance)


class _Sets:
    """What the table goes by: the items, or else the sets that share steps.

    Its arrays are scores × sets.
    """

    def __init__(self, result: Results) -> None:
        self.result, items, shared = result, result.problem.items, result.problem.thresholds.sets
        self.by_item = shared is None or shared.name == OWN
        if shared is None or self.by_item:
            self.labels, self.set_of = result.data.items, items.item_of
            self.steps: Steps = items.data_steps
            difficulty = result.items["difficulty"].to_numpy()
            self.origin = np.where(np.isfinite(difficulty), difficulty, np.nan)
        else:
            self.labels, self.set_of, self.steps = shared.labels, shared.set_of, shared.steps
            self.origin = np.zeros(len(self.labels))

    def gathered(self, values: Array, columns: Array, lowest: Array | int) -> Array:
        """Sums by set, from the scores × `columns` whose first row is their `lowest` score."""
        score = np.minimum(lowest + np.indices(values.shape)[0], self.steps.most)
        # The last column takes the right/wrong items, which are in no set.
        sums = np.zeros((self.steps.most + 1, len(self.labels) + 1))
        np.add.at(sums, (score, self.set_of[columns]), values)
        return sums[:, :-1]

    def categories(self) -> list[tuple]:
        """Each set's codes or labels: those of its first item that is not reversed, if any is."""
        data, item_of = self.result.data, self.result.problem.items.item_of
        if self.by_item or data.scales is None:
            return list(data.categories)
        found: dict[int, tuple] = {}
        for at in np.argsort([data.scales[item].reversed for item in item_of], kind="stable"):
            found.setdefault(self.set_of[at], data.scales[item_of[at]].by_score)
        return [found[at] for at in range(len(self.labels))]

    def thresholds(self) -> Array:
        """The thresholds and their standard errors, each at the score that it leads to."""
        steps = self.result.steps
        table = self.result.thresholds if steps is None or self.by_item else steps
        found = np.full((2, *self.steps.possible.shape), np.nan)
        of_set, level = table.index.codes
        found[:, level + 1, of_set] = table.iloc[:, :2].to_numpy().T
        return found

    def p_values(self) -> Array:
        p, shared = np.full(self.steps.possible.shape, np.nan), self.result.problem.thresholds.sets
        if shared is not None:
            try:
                p[:, self.labels.get_indexer(shared.labels)] = disorder_p_values(self.result)
            except RaschError as error:
                warn(f"The order of the thresholds is not tested: that needs a CMLE refit. {error}")
        return p


def _fit(fitted: Fitted, sets: _Sets) -> dict[str, Array]:
    """From the answers of the persons with finite abilities."""
    cells, chances, lowest = fitted.cells, fitted.chances, fitted.result.problem.screened.lowest
    weights = cells.by_row(fitted.weights()) * cells.ones
    moved = sets.origin[sets.set_of[fitted.kept]] - fitted.difficulty
    ability = cells.by_row(fitted.ability) + cells.by_column(moved)
    precision = precision_of(fitted)

    def totals(by_category: list[Array]) -> list[Array]:
        sums = []
        for score, answers in enumerate(by_category):
            squares = (score - chances.mean) ** 2
            terms = 1.0, ability, squares, squares * precision
            sums.append([cells.column_sums(answers * t, 1.0 * fitted.measured) for t in terms])
        start = 0 if lowest is None else lowest
        return [sets.gathered(each, fitted.kept, start) for each in np.swapaxes(sums, 0, 1)]

    observed, expected = totals(fitted.by_category), totals(list(chances.by_category * weights))
    used = np.where(observed[0] > 0, 1, np.nan)
    return {
        "mean_ability": ratio(observed[1], observed[0]),
        "expected_ability": ratio(expected[1], expected[0]),
        "infit": ratio(observed[2], expected[2]) * used,
        "outfit": ratio(observed[3], expected[3]) * used,
    }
