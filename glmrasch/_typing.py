"""Type aliases."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A NumPy array or a SciPy sparse array: anything with `@` and `.T`.
Matrix: TypeAlias = Any
