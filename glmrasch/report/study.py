"""What the sections of a report share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from glmrasch.diagnostics.fit_tables import item_fit
from glmrasch.models.results import Results


@dataclass(frozen=True, eq=False)
class Study:
    result: Results
    options: dict[str, Any]  # the restriction, anchors and difficulty formula
    equivalent_groups: bool
    by: Any

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        return item_fit(self.result)
