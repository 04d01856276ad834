"""The program under signals, and with its streams closed or full."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from glmrasch.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and a shell")

DATA = str(Path(__file__).parents[2] / "data" / "del_pino_10x5.csv")
ENDINGS = "SIGINT", "SIGTERM", "SIGHUP"
# The tests may themselves have been started with signals ignored.
USUAL_HANDLERS = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
"""
AS_MODULE = "runpy.run_module('glmrasch', run_name='__main__')"
AS_SCRIPT = "from glmrasch.cli import main; sys.exit(main())"
INTERRUPTED_IMPORT = """
class Finder:
    def find_spec(name, *rest):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {reaction}
sys.meta_path.insert(0, Finder)
"""
INTERRUPTED_WRITE = """
import glmrasch.cli.job
def as_csv(table):
    yield "first "
    signal.raise_signal(signal.{name})
    yield "second"
glmrasch.cli.job.as_csv = as_csv
"""


def program(script, *arguments):
    command = [sys.executable, "-c", USUAL_HANDLERS + script, "fit", DATA, "-q", *arguments]
    child = subprocess.run(command, capture_output=True, text=True)
    return child.returncode, child.stdout + child.stderr


def redirected(redirection, *arguments):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "glmrasch"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    child = subprocess.run([*command, *arguments], capture_output=True, text=True, env=buffered)
    return child.returncode, child.stdout + child.stderr


@pytest.mark.parametrize("start", [AS_MODULE, AS_SCRIPT], ids=["module", "script"])
@pytest.mark.parametrize(
    ("module", "reaction", "status"),
    [
        ("glmrasch.base.signals", "raise", 130),
        ("numpy", "raise", -signal.SIGINT),
        ("numpy", "raise ImportError('initialization failed') from None", -signal.SIGINT),
        ("numpy", "pass", -signal.SIGINT),
    ],
)
def test_ctrl_c_during_an_import(start, module, reaction, status):
    script = INTERRUPTED_IMPORT.format(module=module, reaction=reaction)
    assert program(script + start) == (status, "")


@pytest.mark.parametrize("name", ENDINGS)
def test_a_signal_while_writing_leaves_the_old_file_and_nothing_else(name, tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("old")
    script = INTERRUPTED_WRITE.format(name=name) + AS_MODULE
    assert program(script, "-o", path) == (-signal.Signals[name], "")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_an_ignored_signal_stays_ignored(name, tmp_path):
    script = f"signal.signal(signal.{name}, signal.SIG_IGN)" + INTERRUPTED_WRITE.format(name=name)
    assert program(script + AS_MODULE, "-o", tmp_path / "items.csv") == (0, "")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first second"]


def test_ctrl_c_spares_a_process_that_calls_main(tmp_path):
    call = "print(glmrasch.cli.main(sys.argv[1:]))"
    script = INTERRUPTED_WRITE.format(name="SIGINT") + call
    assert program(script, "-o", tmp_path / "items.csv") == (0, "130\n")
    assert list(tmp_path.iterdir()) == []


def test_main_leaves_the_handlers_as_they_were_on_any_thread(tmp_path, monkeypatch):
    def handlers():
        return [signal.getsignal(signal.Signals[name]) for name in ENDINGS]

    arguments = ["fit", DATA, "-q", "-o", str(tmp_path / "items.csv")]
    monkeypatch.setattr(sys, "argv", ["glmrasch", *arguments])
    before = handlers()
    with ThreadPoolExecutor(1) as thread:
        assert [main(), main(arguments), *thread.map(main, [None, arguments])] == [0] * 4
    assert handlers() == before


@pytest.mark.parametrize("arguments", [("fit", DATA, "-q"), ("--help",)], ids=["fit", "help"])
def test_a_closed_stdout_is_an_error(arguments):
    assert redirected(">&-", *arguments) == (2, "glmrasch: Cannot write to stdout: it is closed.\n")


def test_an_output_file_needs_no_streams(tmp_path):
    path = tmp_path / "items.csv"
    assert redirected("<&- >&- 2>&-", "fit", DATA, "-o", path) == (0, "")
    assert path.read_text().startswith("item,")


@pytest.mark.parametrize("arguments", [("fit", "gone.csv"), ("fit",)], ids=["refusal", "usage"])
def test_errors_stay_off_stdout_when_stderr_is_closed(arguments):
    assert redirected("2>&-", *arguments) == (2, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_full_streams():
    status, message = redirected(">/dev/full", "fit", DATA, "-q")
    assert (status, len(message.splitlines())) == (2, 1)
    assert redirected("2>/dev/full", "fit", "gone.csv") == (2, "")
    assert redirected("2>/dev/full", "fit", DATA)[0] == 0
