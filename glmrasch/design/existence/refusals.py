"""Refuse a model that has no finite estimates, naming the cause and the way out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.least_squares import flat_directions
from glmrasch.data.counts import ScoreGroups
from glmrasch.design.existence import graphs
from glmrasch.design.existence.certificate import joint_witness, marginal_witness
from glmrasch.design.existence.patterns import Likelihood, conditional_direction
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.items import ItemModel, standing_out
from glmrasch.design.problem import Problem
from glmrasch.design.sharing import OWN
from glmrasch.design.thresholds import ThresholdModel
from glmrasch.errors import ExistenceError, counted, listed, quoted
from glmrasch.estimators.jmle import correction_factor

_MOST_UNRAVELLED = 0.2  # of the persons
_MOST_SETS = 5  # that a message names
_ENOUGH_TO_GUESS = 10  # answers to a virtual item
_ATTENUATION = 1.17  # of a logistic regression that leaves out abilities with an sd of 1

EQUIVALENT_ADVICE = (
    "If the groups of persons are equivalent in ability, as when booklets are handed out at "
    "random, MMLE can fit this: fit('mmle', equivalent_groups=True)."
)


def require_something_left(groups: ScoreGroups, screened: Screened) -> None:
    if groups.cells.lengths.max() < 2:
        raise ExistenceError(
            "No person answered more than one item, so no two items can be compared. "
            "The Rasch model needs at least two."
        )
    if screened.groups.cells.lengths.max(initial=0) < 2:
        raise ExistenceError(
            "Nothing is left to estimate once extreme persons and items are set aside: every "
            "score is zero or perfect, or the responses form a perfect Guttman scale, where nobody "
            "fails an item and passes a harder one. More persons or items are needed."
        )


def require_no_unravelling(items: ItemModel, groups: ScoreGroups, screened: Screened) -> None:
    """On nearly Guttman data each round of screening makes the next, and little is left.

    A threshold that truly everyone or nobody reached starts no such round, whoever goes with it.
    """
    if screened.kept_steps.all():
        return
    steps = groups.cells.steps
    mixed = (groups.totals > 0) & (groups.totals < groups.answered[steps.column_of])
    if not (late := mixed & ~screened.kept_steps).any():
        return
    plain = np.where(mixed | screened.kept_steps, -1, np.arange(len(mixed)))
    lost = groups.weight @ (screen(groups, [plain]).kept_groups & ~screened.kept_groups)
    everyone = float(groups.weight @ (groups.cells.lengths > 0))
    if lost > _MOST_UNRAVELLED * everyone:
        names = listed(items.items[np.unique(items.item_of[steps.column_of[late]])])
        raise ExistenceError(
            f"The data are ill-conditioned, being nearly a Guttman scale: {names} cannot be placed "
            "against the other items, since only persons with extreme scores bear on that. Setting "
            f"such items aside would leave {int(lost):,} of {counted(everyone, 'person')} with no "
            "finite ability, though their scores are mixed. Add persons, leave out or anchor those "
            "items, or try fit('mmle')."
        )


def named_sets(sets: list[Array], labels: pd.Index) -> str:
    named = "; ".join(f"{{{listed(labels[members])}}}" for members in sets[:_MOST_SETS])
    more = len(sets) - _MOST_SETS
    return f"{named}; and {more:,} more sets" if more > 0 else named


def _disconnected(sets: list[Array], items: pd.Index) -> ExistenceError:
    return ExistenceError(
        f"The data are disconnected: no person's answers compare these {len(sets)} sets of items: "
        f"{named_sets(sets, items)}. Add common items or persons, fit the sets apart, or anchor "
        f"an item in each set and use JMLE, CMLE or PMLE. {EQUIVALENT_ADVICE}"
    )


def _obstructed(obstacle: graphs.Obstacle, items: pd.Index) -> ExistenceError:
    if obstacle.kind == "disconnected":
        return _disconnected(obstacle.sets, items)
    did, did_not = ("passed", "failed") if obstacle.kind == "harder" else ("failed", "passed")
    others = items.delete(obstacle.sets[0])
    return ExistenceError(
        f"The data are ill-conditioned: nobody {did} one of {named_sets(obstacle.sets, items)} and "
        f"{did_not} one of {{{listed(others)}}}, so the first set is infinitely {obstacle.kind}. "
        "Add persons, anchor an item in each set, fit the sets apart, or try fit('mmle')."
    )


def require_existence(model: ThresholdModel, conditional: Likelihood | None) -> Array | None:
    """For JMLE and, given a `conditional` likelihood, for that.

    Returns coefficients near the maximum, if the proof has found them.
    """
    items, screened = model.items, model.screened
    obstacle, kept, steps = None, screened.kept_items, screened.groups.cells.steps
    if items.formula is None:
        joined = ~np.isnan(items.origin.anchors[kept][steps.column_of]) & (model.sets is None)
        obstacle = graphs.find_obstacle(items.counts, screened.remaining, joined)
        if obstacle and model.sets is None:
            raise _obstructed(obstacle, items.items[kept])
    start = _require_no_direction(model) if obstacle or items.formula else None
    if conditional and start is not None:  # without the bias of JMLE
        start = model.map.stretched(start, correction_factor(screened.groups))
    if conditional and steps.most > 1:
        started = replace(model.map, start=start)
        direction, nearer = conditional_direction(items.counts, screened, started, conditional)
        if direction is not None:
            raise _diverging_model(model, direction)
        start = start if nearer is None else nearer
    return start


def _require_no_direction(model: ThresholdModel) -> Array | None:
    items, screened = model.items, model.screened
    cells, kept = screened.groups.cells, screened.kept_items
    linked = graphs.linked_sets(cells)
    flat = flat_directions(model.map, linked[cells.steps.column_of])
    if flat.size and items.formula is None:
        raise _disconnected(graphs.members(linked), items.items[kept])
    if flat.size:
        change = model.map.constraints.lift(flat[:, 0])[: model.n_difficulty]
        raise _unlinked(items.describe(kept, change))
    if graphs.holds_together(items.counts, screened.remaining, screened.groups, cells):
        return None
    if (start := joint_witness(screened.groups, model.map)) is not None:
        return start
    direction = graphs.find_direction(items.counts, screened.remaining, model.map)
    if direction is not None:
        raise _diverging_model(model, direction)
    return None


def require_marginal_existence(problem: Problem, equivalent_groups: bool) -> Array | None:
    """Returns coefficients near the maximum, if the proof has found better ones than a guess."""
    model, regression = problem.thresholds, problem.regression
    items, screened = model.items, model.screened
    if len(model.map.constraints.free) and not equivalent_groups:
        _require_one_population(items, screened)
    if regression is None and not items.origin.given and (not model.sets or model.sets.name == OWN):
        return None
    groups, parameters = screened.groups, model.map
    if _is_bounded_by_mixed_scores(problem):
        return None
    is_identified = graphs.identifies(groups.cells, parameters, problem.regressors)
    start = marginal_witness(groups, model.map, problem.regressors) if is_identified else None
    if start is not None:
        if groups.answered.mean() >= _ENOUGH_TO_GUESS:
            return None
        return model.map.stretched(start[: model.map.basis.size], _ATTENUATION)
    regressors = regression.regressors if regression else np.ones((items.counts.cells.shape[0], 1))
    direction = graphs.find_marginal_direction(
        items.counts, screened.remaining, parameters, regressors
    )
    if direction is None:
        return None
    of_items, slopes = np.split(direction, [len(parameters.constraints.free)])
    if regression and np.ptp(regressors @ slopes) > 1e-6 * np.abs(regressors @ slopes).max():
        raise _diverging(
            f"the ability term {listed(regression.formula.terms_moved(regressors, slopes))}"
        )
    if (items.formula or model.sets) and np.ptp(parameters.moves(of_items)) > 0:
        raise _diverging_model(model, of_items)
    raise _diverging("the mean ability against the anchors")


def _is_bounded_by_mixed_scores(problem: Problem) -> bool:
    """Where the items hold together, such a person's ability can only move as they all do."""
    screened, groups = problem.screened, problem.screened.groups
    mixed = np.flatnonzero((groups.score > 0) & (groups.score < groups.cells.highest))
    cells = groups.cells.take(mixed)[0]
    return (
        len(mixed) > 0
        and graphs.holds_together(problem.items.counts, screened.remaining, groups, cells)
        and graphs.identifies(cells, problem.thresholds.map, problem.regressors[mixed])
    )


def _diverging_model(model: ThresholdModel, direction: Array) -> ExistenceError:
    items, screened = model.items, model.screened
    coefficients = model.map.constraints.lift(direction)
    of_items, of_steps = np.split(coefficients, [model.n_difficulty])
    change = model.map.basis.apply(coefficients)
    only_items = np.abs(of_steps).max(initial=0) <= 1e-6 * np.abs(change).max()
    if model.sets is None or (items.formula and only_items):
        return _diverging(items.describe(screened.kept_items, of_items))
    raw, moved = items.counts.cells.steps, np.flatnonzero(screened.kept_steps)[standing_out(change)]
    places = dict.fromkeys(
        zip(items.item_of[raw.column_of[moved]], raw.level_of[moved], strict=True)
    )
    categories = items.data.categories
    named = [
        f"item {quoted(items.items[item])} between categories "
        + " and ".join(map(quoted, categories.iloc[item][level : level + 2]))
        for item, level in list(places)[:4]
    ]
    more = f"; and {len(places) - 4:,} more" if len(places) > 4 else ""
    share = "share steps between items (steps='common'), " if model.sets.name == OWN else ""
    return ExistenceError(
        f"The data are ill-conditioned: no answers place these thresholds against the others, so "
        f"they have no finite estimate: {'; '.join(named)}{more}. Merge those categories, {share}"
        "add persons, anchor the thresholds, or try another method."
    )


def _require_one_population(items: ItemModel, screened: Screened) -> None:
    """MMLE gives unlinked groups one mean ability, which anchors do not justify."""
    groups, kept = screened.groups, screened.kept_items
    linked = graphs.linked_sets(groups.cells)
    if items.formula:
        if (flat := items.unlinked(kept, linked)) is not None:
            raise _unlinked(items.describe(kept, flat))
    elif np.ptp(linked[answered := groups.answered > 0]):
        raise _disconnected(graphs.members(linked[answered]), items.items[kept][answered])


def _unlinked(what: str) -> ExistenceError:
    return ExistenceError(
        f"The data do not identify {what} apart from the abilities: no person's answers compare "
        f"its levels. Link them through common persons, or remove it. {EQUIVALENT_ADVICE}"
    )


def _diverging(what: str) -> ExistenceError:
    return ExistenceError(
        f"There is no finite estimate of {what}: the likelihood never falls as it grows, as when "
        "every response at one level is right, or every one wrong, or there is none. Merge or "
        "leave out that level, simplify the model, or add responses."
    )
