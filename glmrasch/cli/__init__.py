"""The command line. Results go to stdout, notes and progress to stderr.

Exit status: 0 done, 1 a check disagreed, 2 bad input.
"""

from collections.abc import Sequence
from contextlib import nullcontext

INTERRUPTED = 130  # what a shell reports for a program ended by Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status.

    Without `argv` this is the program itself, and Ctrl-C ends the process.
    """
    # The imports are here so that Ctrl-C is dealt with while they run.
    try:
        from glmrasch.base.signals import ending_on_interrupt

        with ending_on_interrupt() if argv is None else nullcontext():
            from glmrasch.cli.running import run

            return run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
