"""How work is spread over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from threading import Lock
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_THREADS = 4  # each holds a chunk in memory
_THREADED_BLAS = 2500  # the side of a matrix from which BLAS's own threads pay

_limited = Lock()


@cache
def _libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads_for(size: int) -> Iterator[None]:
    """Keep BLAS to one thread while the matrices are no more than `size` square.

    NumPy and SciPy each bring a pool of spinning threads. On small products the two fight over
    the cores, which makes a fit several times slower. The limit is process-wide, so only the
    outermost caller sets and restores it.
    """
    if size >= _THREADED_BLAS or not _limited.acquire(blocking=False):
        yield
        return
    before = []
    try:
        for library in _libraries():
            before.append((library, library.num_threads))
            library.set_num_threads(1)
        yield
    finally:
        for library, count in before:
            library.set_num_threads(count)
        _limited.release()


def map_ahead(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """`map` on a few threads, in order, and never more than a few tasks ahead."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    n_threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(n_threads) as threads:
        coming: deque[Future[Result]] = deque()
        for task in chain(first, tasks):
            coming.append(threads.submit(work, task))
            if len(coming) > n_threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
