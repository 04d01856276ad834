"""The package's names load on first use. Most of that shows only in a new interpreter."""

import inspect
import pickle
import subprocess
import sys

import pytest

import glmrasch as gr


def printed(script, given=b""):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout.decode()


def test_nothing_loads_before_the_command_line_is_in_charge():
    script = "import sys, glmrasch.cli; print(*(m for m in sys.modules if 'glmrasch' in m))"
    assert sorted(printed(script).split()) == ["glmrasch", "glmrasch.cli"]


def test_names_and_submodules_are_there_before_their_first_use():
    script = (
        "import glmrasch as gr\n"
        "print({'Rasch', 'errors', 'plots', '__version__'} <= set(dir(gr)))\n"
        "print(gr.errors.ExistenceError.__name__, gr.plots.dif.__name__, gr.datasets.__name__)\n"
        "from glmrasch import *\n"
        "print(Rasch.__name__, __version__, 'errors' in dir())"
    )
    expected = f"True ExistenceError dif glmrasch.datasets Rasch {gr.__version__} False"
    assert printed(script).split() == expected.split()


def test_a_pickle_loads_in_a_new_interpreter():
    result = gr.Rasch(gr.datasets.load("lsat6")).fit("cmle")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).llf)"
    assert float(printed(script, pickle.dumps(result))) == result.llf


def test_no_submodule_hides_a_public_name():
    modules = [name for name in gr.__all__ if inspect.ismodule(getattr(gr, name))]
    assert modules == ["datasets", "plots"]


@pytest.mark.parametrize("name", ["rasch", "data.table", ""])
def test_an_unknown_name(name):
    with pytest.raises(AttributeError, match="'glmrasch' has no attribute"):
        getattr(gr, name)
