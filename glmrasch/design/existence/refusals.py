"""Refuse a model that has no finite estimates, naming the cause and the way out."""

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.base.linear import ParameterMap, null_directions
from glmrasch.data.counts import ScoreGroups
from glmrasch.design.existence import graphs as existence
from glmrasch.design.existence.screening import Screened, screen
from glmrasch.design.items import ItemModel
from glmrasch.design.population import Regression
from glmrasch.errors import ExistenceError, counted, listed

_MOST_UNRAVELLED = 0.2  # of the persons
_EQUIVALENT = (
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

    An item that truly everyone passed or failed starts no such round, however many go with it.
    """
    mixed = (groups.totals > 0) & (groups.totals < groups.answered)
    if not (mixed & ~screened.kept_items).any():
        return
    plain = np.where(mixed | screened.kept_items, -1, np.arange(len(mixed)))
    lost = groups.weight @ (screen(groups, [plain]).kept_groups & ~screened.kept_groups)
    everyone = float(groups.weight @ (groups.cells.lengths > 0))
    if lost > _MOST_UNRAVELLED * everyone:
        names = listed(items.items[np.unique(items.item_of[mixed & ~screened.kept_items])])
        raise ExistenceError(
            f"The data are ill-conditioned, being nearly a Guttman scale: {names} cannot be placed "
            "against the other items, since only persons with extreme scores bear on that. Setting "
            f"such items aside would leave {int(lost):,} of {counted(everyone, 'person')} with no "
            "finite ability, though their scores are mixed. Add persons, leave out or anchor those "
            "items, or try fit('mmle')."
        )


def named_sets(sets: list[Array], labels: pd.Index, most: int = 5) -> str:
    named = "; ".join(f"{{{listed(labels[members])}}}" for members in sets[:most])
    return named if len(sets) <= most else f"{named}; and {len(sets) - most:,} more sets"


def _disconnected(sets: list[Array], items: pd.Index) -> ExistenceError:
    return ExistenceError(
        f"The data are disconnected: no person's answers compare these {len(sets)} sets of items: "
        f"{named_sets(sets, items)}. Add common items or persons, fit the sets apart, or anchor "
        f"an item in each set and use JMLE, CMLE or PMLE. {_EQUIVALENT}"
    )


def _obstructed(obstacle: existence.Obstacle, items: pd.Index) -> ExistenceError:
    if obstacle.kind == "disconnected":
        return _disconnected(obstacle.sets, items)
    did, did_not = ("passed", "failed") if obstacle.kind == "harder" else ("failed", "passed")
    others = items.delete(obstacle.sets[0])
    return ExistenceError(
        f"The data are ill-conditioned: nobody {did} one of {named_sets(obstacle.sets, items)} and "
        f"{did_not} one of {{{listed(others)}}}, so the first set is infinitely {obstacle.kind}. "
        "Add persons, anchor an item in each set, fit the sets apart, or try fit('mmle')."
    )


def require_existence(items: ItemModel, screened: Screened, model: ParameterMap) -> None:
    """For JMLE, CMLE and PMLE, which exist together."""
    kept = screened.kept_items
    if model.basis.matrix is None:
        obstacle = existence.find_obstacle(items.counts, kept, items.origin.anchored[kept])
        if obstacle:
            raise _obstructed(obstacle, items.items[kept])
        return
    moves = model.to_sparse()
    flat = null_directions(moves, existence.linked_sets(screened.groups.cells))
    if flat.size:
        raise _unlinked(items.describe(kept, model.constraints.lift(flat[:, 0])))
    direction = existence.find_direction(items.counts, kept, moves)
    if direction is not None:
        raise _diverging(items.describe(kept, model.constraints.lift(direction)))


def require_marginal_existence(
    items: ItemModel,
    screened: Screened,
    model: ParameterMap,
    regression: Regression | None,
    equivalent_groups: bool,
) -> None:
    kept = screened.kept_items
    if len(model.constraints.free) and not equivalent_groups:
        _require_one_population(items, screened)
    if regression is None and not items.origin.anchored.any():
        return
    regressors = regression.regressors if regression else np.ones((items.counts.cells.shape[0], 1))
    moves = model.to_sparse()
    direction = existence.find_marginal_direction(items.counts, kept, moves, regressors)
    if direction is None:
        return
    of_items, slopes = np.split(direction, [moves.shape[1]])
    if regression and np.ptp(regressors @ slopes) > 1e-6 * np.abs(regressors @ slopes).max():
        raise _diverging(
            f"the ability term {listed(regression.formula.terms_moved(regressors, slopes))}"
        )
    if items.formula and np.ptp(moves @ of_items) > 0:
        raise _diverging(items.describe(kept, model.constraints.lift(of_items)))
    raise _diverging("the mean ability against the anchors")


def _require_one_population(items: ItemModel, screened: Screened) -> None:
    """MMLE gives unlinked groups one mean ability, which anchors do not justify."""
    groups, kept = screened.groups, screened.kept_items
    linked = existence.linked_sets(groups.cells)
    if items.formula:
        if (flat := items.unlinked(kept, linked)) is not None:
            raise _unlinked(items.describe(kept, flat))
    elif np.ptp(linked[answered := groups.answered > 0]):
        raise _disconnected(existence.members(linked[answered]), items.items[kept][answered])


def _unlinked(what: str) -> ExistenceError:
    return ExistenceError(
        f"The data do not identify {what} apart from the abilities: no person's answers compare "
        f"its levels. Link them through common persons, or remove it. {_EQUIVALENT}"
    )


def _diverging(what: str) -> ExistenceError:
    return ExistenceError(
        f"There is no finite estimate of {what}: the likelihood never falls as it grows, as when "
        "every response at one level is right, or every one wrong, or there is none. Merge or "
        "leave out that level, simplify the model, or add responses."
    )
