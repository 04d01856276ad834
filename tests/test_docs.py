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
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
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
