"""Stdout and stderr, which may be closed, full, or a pipe that nobody reads."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TextIO

from glmrasch.errors import RaschError, RaschWarning


class _ClosedStdout(io.StringIO):
    def write(self, text: str) -> int:
        raise RaschError("Cannot write to stdout: it is closed.")


@contextmanager
def standard_streams() -> Iterator[None]:
    """Notes with nowhere to go are dropped. A result with nowhere to go is an error."""
    with ExitStack() as stack:
        # A file opened later would take the number of a closed stream, and be written to as such.
        nulls = [
            stack.enter_context(Path(os.devnull).open("w", encoding="utf-8", errors="replace"))
            for stream in (sys.stdin, sys.stdout, sys.stderr)
            if stream is None
        ]
        stack.enter_context(redirect_stdout(sys.stdout or _ClosedStdout()))
        stack.enter_context(redirect_stderr(sys.stderr or nulls[-1]))
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a label must not depend on the locale
        for stream in sys.stdout, sys.stderr:
            stack.callback(_flush_or_discard, stream)
        yield


def _flush_or_discard(stream: TextIO) -> None:
    """Python flushes again at exit, where a failure would be printed and change the status."""
    try:
        stream.flush()
    except OSError:
        with Path(os.devnull).open("wb") as null:
            os.dup2(null.fileno(), stream.fileno())


@contextmanager
def notes_on_stderr(quiet: bool) -> Iterator[None]:
    log, handler = logging.getLogger("glmrasch"), logging.StreamHandler(sys.stderr)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        with warnings.catch_warnings(action="default", category=RaschWarning):
            warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
