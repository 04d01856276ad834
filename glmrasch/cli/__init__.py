"""The command line. Results go to stdout, notes and progress to stderr.

Exit status: 0 done, 1 a check disagreed, 2 bad input.
"""

import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from glmrasch.cli.parser import build_parser
from glmrasch.errors import RaschError

BAD_INPUT = 2
# What a shell reports for a program ended by Ctrl-C, or by a reader that has gone.
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        status = _run(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except (RaschError, OSError, MemoryError) as error:
        cause = "There is not enough memory." if isinstance(error, MemoryError) else error
        print(f"glmrasch: {cause}", file=sys.stderr)
        return BAD_INPUT
    return status


def _run(argv: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a label must not depend on the locale
    try:
        arguments = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    with _notes_on_stderr(arguments.quiet):
        return arguments.run(arguments)


@contextmanager
def _notes_on_stderr(quiet: bool) -> Iterator[None]:
    log, handler = logging.getLogger("glmrasch"), logging.StreamHandler(sys.stderr)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
