"""End the process quietly on a signal, and leave nothing half done."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def ending_on_interrupt() -> AbstractContextManager[None]:
    """Let Ctrl-C end the process, and raise no `KeyboardInterrupt`.

    That exception cannot be relied on to arrive: a compiled module that is loading may print it
    or turn it into an `ImportError`, and a finaliser prints it and carries on.
    """
    return _handling([signal.SIGINT], _end, instead_of=[signal.default_int_handler])


@contextmanager
def cleaning_up(clean_up: Callable[[], None]) -> Iterator[None]:
    """Like `finally`, but also before a signal ends the process. `clean_up` may run twice."""

    def clean_up_and_end(number: int, frame: object) -> None:
        clean_up()
        _end(number, frame)

    with _handling(_ENDINGS, clean_up_and_end, instead_of=[signal.SIG_DFL, _end]):
        try:
            yield
        finally:
            clean_up()


def _end(number: int, frame: object) -> None:
    """Die of the signal, which tells a shell to stop its loop as well."""
    if os.name == "posix":
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process survives its own signal


@contextmanager
def _handling(
    numbers: Iterable[int], handler: Callable[[int, object], None], instead_of: list[object]
) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, or that has another handler, is left alone."""
    with ExitStack() as restore:
        with suppress(ValueError):  # only the main thread may set handlers
            for number in numbers:
                if signal.getsignal(number) in instead_of:
                    restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
