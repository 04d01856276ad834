"""What a file leaves open, and the one refusal that asks about all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from glmrasch.errors import RaschError
from glmrasch.readers.options import Options, as_list, spelled

_LISTS = ("missing", "wrong", "correct", "skip", "covariates", "exclude")


@dataclass(frozen=True)
class Doubt:
    text: str  # the place, the cause and the readings
    likeliest: dict[str, Any] = field(default_factory=dict)  # the options that settle it


def asking(where: str, doubts: Sequence[Doubt], given: Options) -> RaschError:
    """Every doubt, and one line of options that adds to those `given` and settles them all."""
    line: dict[str, Any] = {}
    for doubt in doubts:
        for name, value in doubt.likeliest.items():
            if name in _LISTS:
                values = [*as_list(line.get(name, getattr(given, name))), *as_list(value)]
                texts = list(dict.fromkeys(map(str, values)))
                value = values[0] if len(texts) == 1 else ",".join(texts)
            line[name] = value
    if len(doubts) == 1:
        lines = [f"{where}, {doubts[0].text}"]
    else:
        lines = [f"{where} leaves {len(doubts)} things open:", *(f"- {d.text}" for d in doubts)]
    if line:
        lines.append(f"For the likeliest reading, give {spelled(**line)}.")
    return RaschError((" " if len(doubts) == 1 else "\n").join(lines))
