from pathlib import Path

import pytest

import glmrasch as gr
from tests.support import simulated


@pytest.fixture(scope="session")
def r_output():
    return Path(__file__).parents[2] / "notebooks" / "r_output"


@pytest.fixture(scope="session")
def wide():
    return simulated(600, 10, seed=3).set_axis([f"Q{n}" for n in range(1, 11)], axis=1)


@pytest.fixture(scope="session")
def fits(wide):
    return {method: gr.Rasch(wide).fit(method) for method in ("jmle", "cmle", "mmle", "pmle")}
