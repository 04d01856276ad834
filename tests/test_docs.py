"""Every example in the README, the manual and the docstrings runs and prints what it shows."""

import doctest
import importlib
import pkgutil
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from tests.printed import NumberChecker

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(gr.__path__, "glmrasch.")]
NAMES = {"gr": gr, "np": np, "pd": pd}


@pytest.fixture
def run(tmp_path, monkeypatch):
    for folder in ("data", "notebooks/r_output"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    options = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    runner = doctest.DocTestRunner(NumberChecker(), optionflags=options)
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        yield runner.run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```pycon" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples_in_a_page(page, run):
    text = re.sub(r"(?m)^```.*", "", page.read_text("utf-8"))
    failed, attempted = run(
        doctest.DocTestParser().get_doctest(text, dict(NAMES), page.name, page.name, 0)
    )
    assert attempted and not failed


def test_examples_in_docstrings(run):
    modules = map(importlib.import_module, MODULES)
    finder = doctest.DocTestFinder()
    results = [run(test) for module in modules for test in finder.find(module, extraglobs=NAMES)]
    assert sum(r.attempted for r in results) and not sum(r.failed for r in results)


@pytest.mark.parametrize(
    ("shown", "printed", "passes"),
    [
        ("-0.0", "0.0", True),
        ("(0.0, 1.25)", "(-0.0, 1.25)", True),
        ("array([ 0.5, -0. ])", "array([0.5, 0. ])", True),
        ("I1  0.124\n<BLANKLINE>\nI2 -0.000", "I1 0.125\n\nI2 0.000", True),
        ("0.13", "0.129", True),
        ("9.9e-05", "1.0e-04", True),
        ("a ... 0.50 ... 0.12... -0.0", "a 0.70 0.51 b 0.1234 0.0", True),
        ("0.124", "0.126", False),
        ("0.13", "0.125", False),
        ("0.124", "-0.124", False),
        ("0.0", "0.1", False),
        ("316.0", "317.0", False),
        ("1.5e-05", "1.5e-04", False),
        ("0.124", "nan", False),
        ("0.124", "10.124", False),
        ("0.124", "0.124 0.124", False),
        ("0.12...", "0.1301", False),
        ("a ... 0.50", "a 0.50 0.70", False),
        ("a ... 0.50", "a b -0.50", False),
        ("316 persons 0.0", "317 persons 0.0", False),
        ("3", "3.0", False),
        ("CMLE 0.0", "JMLE 0.0", False),
        ("Q1.25", "Q1.26", False),
        ("version 0.11.0", "version 0.12.0", False),
    ],
)
def test_only_rounding_is_forgiven(shown, printed, passes, run):
    example = f">>> print({printed!r})\n{shown}"
    test = doctest.DocTestParser().get_doctest(example, {}, "example", None, 0)
    assert run(test) == (not passes, 1)


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [*gr.__all__, *(f"plots.{name}" for name in gr.plots.__all__)]
    assert [name for name in names if not re.search(rf"`gr\.{name}\b", page)] == []
    assert [name for name in gr.__all__ if not getattr(gr, name).__doc__] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text("utf-8")
