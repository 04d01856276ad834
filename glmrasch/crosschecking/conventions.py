"""What programs do: one row for each estimator, bias correction and unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmrasch.crosschecking import joint, marginal, pairwise
from glmrasch.crosschecking.baseline import Baseline, CentredSolution
from glmrasch.estimators.jmle import correction_factor
from glmrasch.models.estimators import ESTIMATORS as OURS


@dataclass(frozen=True)
class KnownEstimator:
    """An estimator as some program runs it."""

    family: str
    variant: str  # how it departs from the family's exact estimator
    programs: str
    solve: Callable[[Baseline], CentredSolution | None]  # None where it adds nothing on these data
    tolerance_share: float = 0.25  # of the stopping tolerance; most variants stop tightly

    @property
    def name(self) -> str:
        return f"{self.family.upper()} {self.variant}".strip()

    @property
    def description(self) -> str:
        likelihood = f"{OURS[self.family].likelihood} maximum likelihood ({self.family.upper()})"
        return self.name if self.variant else likelihood


def _exact(family: str, programs: str) -> KnownEstimator:
    return KnownEstimator(
        family, "", programs, lambda baseline: baseline.exact(family), tolerance_share=1
    )


EXACT = (
    _exact("jmle", "Winsteps, sirt and GLMs"),
    _exact("cmle", "eRm and psychotools"),
    _exact("mmle", "ConQuest, TAM and mirt"),
    _exact("pmle", "choix and BradleyTerry2"),
)
VARIANTS = (
    KnownEstimator(
        "jmle",
        "with extreme scores moved in by 0.3 and kept in the fit",
        "TAM's tam.jml",
        joint.extremes_kept,
    ),
    KnownEstimator(
        "jmle",
        "with the abilities forced to variance 1 at each cycle",
        "girth's rasch_jml",
        joint.abilities_standardised,
    ),
    KnownEstimator("mmle", "with the ability variance fixed at 1", "", marginal.unit_variance),
    KnownEstimator("mmle", "by the Laplace approximation", "lme4's glmer", marginal.laplace),
    KnownEstimator(
        "mmle",
        "on a grid of 21 nodes over ±6",
        "TAM's tam.mml",
        partial(marginal.on_grid, count=21),
    ),
    KnownEstimator(
        "mmle", "on a grid of 61 nodes over ±6", "mirt", partial(marginal.on_grid, count=61)
    ),
    KnownEstimator(
        "mmle",
        "from each item's share correct, with the ability variance fixed at 1",
        "girth's rasch_mml",
        partial(marginal.margins, sd=1.0),
    ),
    KnownEstimator("mmle", "from each item's share correct", "girth's onepl_mml", marginal.margins),
    KnownEstimator("pmle", "with a constant added to the counts", "raschpy", pairwise.smoothed),
    KnownEstimator(
        "pmle", "by minimum chi-square", "sirt's rasch.pairwise", pairwise.minimum_chi_square
    ),
    KnownEstimator(
        "pmle", "by mean log ratios of the cubed table", "R's pairwise", pairwise.mean_log_ratios
    ),
)


@dataclass(frozen=True)
class Multiplier:
    """A bias correction or a unit, by which the logits are multiplied."""

    value: float = 1.0
    phrase: str = ""


def corrections(baseline: Baseline, estimator: KnownEstimator) -> list[Multiplier]:
    """The bias corrections of JMLE, after none."""
    if estimator.family != "jmle":
        return [Multiplier()]
    rows = {
        "(k − 1)/k for k items": 1 - 1 / np.count_nonzero(baseline.grouping.groups.answered),
        "(L − 1)/L for L answers a person": correction_factor(baseline.screened.groups),
    }
    distinct = {round(value, 12): name for name, value in reversed(rows.items())}
    return [Multiplier()] + [
        Multiplier(value, f"multiplied by {value:.4g}, the bias correction {name}")
        for value, name in reversed(distinct.items())
    ]


def user_scale(value: float) -> Multiplier:
    return Multiplier(value, f"on a user scale of {value:.5g} units a logit")


_UNITS = (
    *(
        Multiplier(1 / d, f"in the normal-ogive metric, logits divided by {d}")
        for d in (1.7, 1.702)
    ),
    *(Multiplier(d, f"multiplied by the normal-ogive constant {d}") for d in (1.7, 1.702)),
    # 4.55 and 9.1 are the CHIP and WIT scales, on which 5 and 10 units treble the odds.
    *map(user_scale, (4.55, 5, 9.1, 10, 15, 20, 25, 50, 100, 1000)),
)


def units(solution: CentredSolution, scale: float | None, ratio: float) -> list[Multiplier]:
    """Logits, and the units near the `ratio` of their spread to ours.

    A `scale` that the user states is the only unit.
    """
    if scale is not None:
        return [Multiplier() if scale == 1 else user_scale(scale)]
    others = [*_UNITS]
    if sd := solution.sd:
        others.append(Multiplier(1 / sd, f"in units of the ability SD, {sd:.4f} logits"))
    return [Multiplier(), *(unit for unit in others if 0.4 < ratio / unit.value < 1.5)]
