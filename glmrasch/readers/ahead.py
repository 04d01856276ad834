"""Work on the next chunks while this one is checked and counted."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_THREADS = 4  # each holds a chunk in memory


def map_ahead(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """`map` on a few threads, in order, and never more than a few tasks ahead."""
    n_threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(n_threads) as threads:
        coming: deque[Future[Result]] = deque()
        for task in tasks:
            coming.append(threads.submit(work, task))
            if len(coming) > n_threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
