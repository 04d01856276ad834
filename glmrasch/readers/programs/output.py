"""What another program reported."""

from dataclasses import dataclass

import pandas as pd

from glmrasch._typing import Array


@dataclass(frozen=True, eq=False)
class Printed:
    """Numbers, and how far each may be from the one that was rounded to print it."""

    values: Array
    rounding: Array


@dataclass(frozen=True, eq=False)
class Output:
    source: str  # the file and column, for messages
    labels: pd.Index  # as text; the row numbers if the program gave none
    estimates: Printed
    errors: Printed | None = None
    correct: Array | None = None  # counts of correct answers
    slopes: Array | None = None
    guessing: Array | None = None
    of_persons: bool = False  # whether the output itself says so
    other_terms: tuple[str, ...] = ()  # of the model, beside the items

    def __len__(self) -> int:
        return len(self.labels)
