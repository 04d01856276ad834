"""Which estimator to use when the user names none, and which ones share a scale."""

from dataclasses import dataclass
from typing import Self

from glmrasch.base.methods import CORRECTED
from glmrasch.design.origin import Origin
from glmrasch.errors import RaschError


@dataclass(frozen=True)
class Choice:
    method: str
    bias_correction: bool = False
    reason: str | None = None  # None where the user named the method

    @classmethod
    def named(cls, name: str, reason: str | None = None) -> Self:
        return cls("jmle", True, reason) if name == CORRECTED else cls(name, False, reason)

    @property
    def name(self) -> str:
        """As a calibration records it."""
        return CORRECTED if self.bias_correction else self.method

    def __str__(self) -> str:
        return in_prose(self.name) + (f", chosen because {self.reason}" if self.reason else "")


def in_prose(name: str) -> str:
    return "bias-corrected JMLE" if name == CORRECTED else name.upper()


def default_choice(
    origin: Origin, *, bias_correction: bool, has_regression: bool, equivalent_groups: bool
) -> Choice:
    """An option that only one method has decides; then the anchors' method; and else CMLE."""
    if bias_correction:
        choice = Choice("jmle", True, "the bias correction is for JMLE")
    elif has_regression:
        choice = Choice("mmle", reason="only MMLE fits an ability formula")
    elif equivalent_groups:
        choice = Choice("mmle", reason="only MMLE can use equivalent groups")
    elif origin.method:
        choice = Choice.named(origin.method, "the anchors were calibrated by it")
    else:
        choice = Choice("cmle", reason="it is consistent whatever the distribution of ability")
    if clash := scale_clash(origin, choice):
        raise RaschError(f"{clash} To fit it all the same, name the method.")
    return choice


def scale_clash(origin: Origin, choice: Choice) -> str | None:
    """Plain JMLE stretches the scale. The other methods estimate the same difficulties."""
    if origin.method is None or (origin.method == "jmle") == (choice.name == "jmle"):
        return None
    return (
        f"The anchors were calibrated by {in_prose(origin.method)}, and this fit is by "
        f"{in_prose(choice.name)}. Plain JMLE stretches the scale, so the two differ: sound "
        "anchors will seem to have drifted, and the other estimates will be off. "
        "Use one method for both."
    )
