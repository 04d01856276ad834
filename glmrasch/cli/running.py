"""Run a command, and turn its failure into a message and an exit status."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from glmrasch.cli.parser import build_parser
from glmrasch.cli.streams import notes_on_stderr, standard_streams
from glmrasch.errors import RaschError

BAD_INPUT = 2
PIPE_CLOSED = 141  # what a shell reports for a program whose reader has gone


def run(argv: Sequence[str] | None) -> int:
    with standard_streams():
        try:
            status = _dispatch(argv)
            sys.stdout.flush()
        except BrokenPipeError:
            return PIPE_CLOSED
        except (RaschError, OSError, MemoryError) as error:
            cause = "There is not enough memory." if isinstance(error, MemoryError) else error
            with suppress(OSError):
                print(f"glmrasch: {cause}", file=sys.stderr)
            return BAD_INPUT
        return status


def _dispatch(argv: Sequence[str] | None) -> int:
    try:
        words = sys.argv[1:] if argv is None else argv
        with _kept_for_good() if argv is None else nullcontext():
            parser = build_parser(words)  # which imports all that the command needs
        arguments = parser.parse_args(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    with notes_on_stderr(arguments.quiet):
        return arguments.run(arguments)


@contextmanager
def _kept_for_good() -> Iterator[None]:
    """Modules last as long as the program, so the collector need not search them for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
