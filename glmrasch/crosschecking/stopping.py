"""JMLE that stopped early. Its cycles crawl along the scale, so the estimates fall short alike."""

from dataclasses import replace

import numpy as np

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.accounts import Account
from glmrasch.crosschecking.faults import free_line
from glmrasch.crosschecking.joint import item_step
from glmrasch.crosschecking.verdicts import Verdict, agreement
from glmrasch.estimators.abilities import solve_abilities

_USUAL_STEP = 0.005  # logits; Winsteps stops when no estimate moves further in a cycle
_NEAR_ENOUGH = 0.05  # logits from the maximum
_LEAST_SPREAD = 0.9  # as a share of the converged one


def stopped_early(tried: list[Account]) -> Verdict | None:
    """It agrees only if it met the usual rule for stopping, and is near the maximum."""
    joint = [a for a in tried if a.estimator.name == "JMLE" and not a.correction.phrase]
    if not joint or not (line := free_line(joint)).agrees:
        return None
    slope = line.alignment.slope
    account = min(joint, key=lambda a: (abs(a.alignment.slope - slope), a.faults.sum()))
    fit = account.alignment.centred()
    account, spread = replace(account, alignment=fit), slope / fit.slope
    distance = float(np.nanmax(np.abs(fit.gaps)))
    shortfall = f"their spread is {spread:.3f} times the converged one"
    if distance <= _NEAR_ENOUGH and _next_step(account) <= _USUAL_STEP + 2 * fit.rounding:
        tolerances = np.full(len(fit.gaps), _NEAR_ENOUGH)
        near = replace(fit, tolerances=tolerances, inside=np.isfinite(fit.gaps))
        remark = f"The fit stopped early, but near the maximum: {shortfall}."
        return agreement([replace(account, alignment=near)], remark)
    if not _LEAST_SPREAD < spread < 1:
        return None
    sentences = [
        f"The estimates disagree. They look like JMLE that stopped early: {shortfall}, and no "
        f"convention gives that slope. They fall short by up to {wording.logits(distance)}.",
        "If the fit did not converge, run it again with a tighter criterion.",
    ]
    return Verdict(False, sentences, account.faults, account, "jmle")


def _next_step(account: Account) -> float:
    """The furthest that one more cycle would move an item from their values."""
    groups, kept = account.claim.baseline.screened.groups, account.solution.finite
    difficulty = (account.solution.difficulty + account.alignment.gaps)[kept]
    ability = solve_abilities(groups.cells, groups.score, difficulty).ability
    step = item_step(groups, ability, difficulty, groups.totals)
    return float(np.abs(step - step.mean()).max())
