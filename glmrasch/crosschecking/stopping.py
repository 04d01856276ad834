"""JMLE that stopped early. Its cycles crawl along the scale, so the estimates fall short alike."""

from dataclasses import replace

import numpy as np

from glmrasch.crosschecking import wording
from glmrasch.crosschecking.faults import free_line
from glmrasch.crosschecking.item_candidates import ItemCandidate
from glmrasch.crosschecking.joint import item_step
from glmrasch.crosschecking.verdicts import ItemVerdict, agreement, identified
from glmrasch.estimators.abilities import solve_abilities

_USUAL_STEP = 0.005  # logits; Winsteps stops when no estimate moves further in a cycle
_NEAR_ENOUGH = 0.05  # logits from the maximum
_LEAST_SPREAD = 0.9  # as a share of the converged one


def stopped_early(tried: list[ItemCandidate]) -> ItemVerdict | None:
    """It agrees only if it met the usual rule for stopping, and is near the maximum."""
    joint = [c for c in tried if c.estimator.name == "JMLE" and not c.correction.phrase]
    if not joint or not (line := free_line(joint)).agrees:
        return None
    slope = line.alignment.slope
    candidate = min(joint, key=lambda c: (abs(c.alignment.slope - slope), c.faults.sum()))
    fit = candidate.alignment.centred()
    candidate, spread = replace(candidate, alignment=fit), slope / fit.slope
    distance = float(np.nanmax(np.abs(fit.gaps)))
    shortfall = f"their spread is {spread:.3f} times the converged one"
    if distance <= _NEAR_ENOUGH and _next_step(candidate) <= _USUAL_STEP + 2 * fit.rounding:
        tolerances = np.full(len(fit.gaps), _NEAR_ENOUGH)
        near = replace(fit, tolerances=tolerances, inside=np.isfinite(fit.gaps))
        remark = f"The fit stopped early, but near the maximum: {shortfall}."
        return agreement([replace(candidate, alignment=near)], remark)
    if not _LEAST_SPREAD < spread < 1:
        return None
    sentences = [
        f"The estimates disagree. They look like JMLE that stopped early: {shortfall}, and no "
        f"convention gives that slope. They fall short by up to {wording.logits(distance)}.",
        "If the fit did not converge, run it again with a tighter criterion.",
    ]
    return identified(False, sentences, candidate.faults, candidate)


def _next_step(candidate: ItemCandidate) -> float:
    """The furthest that one more cycle would move an item from their values."""
    groups, kept = candidate.reported.baseline.screened.groups, candidate.solution.finite
    difficulty = (candidate.solution.difficulty + candidate.alignment.gaps)[kept]
    ability = solve_abilities(groups.cells, groups.score, difficulty).ability
    step = item_step(groups, ability, difficulty, groups.totals)
    return float(np.abs(step - step.mean()).max())
