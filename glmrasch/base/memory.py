"""How freed memory is kept for the next step of an iteration."""

from functools import cache

import numpy as np


@cache
def reuse_freed_memory() -> None:
    """Free one large block, which is never touched and so costs nothing.

    glibc hands memory back to the system once twice the largest block that it has freed lies idle,
    counting blocks of up to 32 MB. Fetching it again at every step takes a third of a fit's time.
    """
    np.empty(31 << 20, dtype=np.uint8)
