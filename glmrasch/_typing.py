"""Type aliases."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

# A NumPy array or a SciPy sparse array: anything with `@` and `.T`.
Matrix: TypeAlias = Any

# What users give.
Frame: TypeAlias = pd.DataFrame | ArrayLike  # persons in rows, items in columns
# The name of a person covariate, a Series by person, or one value for each person in order.
ByPerson: TypeAlias = Hashable | pd.Series | ArrayLike
Restriction: TypeAlias = Hashable | Mapping[Hashable, float] | pd.Series | Sequence[float]
Hypotheses: TypeAlias = (
    str | Sequence[str] | Mapping[Hashable, float] | pd.Series | pd.DataFrame | ArrayLike
)
# Codes or labels in order, text such as "1:5" or "scores", or a mapping from item to those.
Categories: TypeAlias = str | Iterable[Hashable] | Mapping[Hashable, str | Iterable[Hashable]]
Seed: TypeAlias = int | np.random.Generator | None
