"""Data and independent calculations that several test files share."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import glmrasch as gr
from glmrasch.data.cells import SparseCells
from glmrasch.data.counts import Counts

METHODS = ("jmle", "cmle", "mmle", "pmle")
# gnm stops some 1e-7 short whatever its tolerance: it gives 0.69314716 for ln 2.
GNM = 1e-6


@cache
def reference(name):
    """Values made by the R script of the same name."""
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


def with_holes(wide):
    i, j = np.ogrid[1 : wide.shape[0] + 1, 1 : wide.shape[1] + 1]
    return wide.mask((7 * i**2 + 13 * j**2 + 3 * i * j) % 97 < 10)


def matrix(name):
    """A data set as a wide frame; with the suffix `_holes`, a tenth of it is missing."""
    wide = gr.datasets.load(name.removesuffix("_holes")).to_frame()
    return with_holes(wide) if name.endswith("_holes") else wide


def simulated(persons=120, items=7, seed=0, **options):
    return gr.simulate(persons, items, seed=seed, **{"spread": 1.5, **options}).to_frame()


def melted(wide):
    long = wide.rename_axis(index="person", columns=None).reset_index()
    return long.melt("person", var_name="item", value_name="response")


def frame(*rows):
    """A wide frame from rows such as '10.', with items named a, b, c and so on."""
    values = [[np.nan if mark == "." else int(mark) for mark in row] for row in rows]
    return pd.DataFrame(values, columns=list("abcdefgh"[: len(rows[0])]))


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(np.asarray(found, float), expected, atol=tolerance, rtol=0)


def ordered_case(name):
    """The cases of `reference/ordered_common.R`."""
    if name == "wide5":
        first = pd.read_csv(Path(__file__).parents[1] / "data" / "essay_ratings.csv")
        return gr.Responses.from_long(
            first.drop_duplicates(["person", "item"]), categories="scores"
        )
    wide = matrix("verbal_aggression_ratings" + "_holes" * name.endswith("holes"))
    if name.startswith("mixed"):
        wide.iloc[:, ::3] = wide.iloc[:, ::3].clip(upper=1)
    return gr.Responses(wide, categories="scores")


def as_sparse(data):
    """The same responses in the layout of a sparse log."""
    cells = data.counts.cells
    starts = np.concatenate([[0], np.cumsum(cells.lengths)])
    sparse = SparseCells(cells.shape, starts, cells.coordinates()[1], cells.ordered)
    counts = Counts.of_persons(sparse, cells.flat(data.counts.points))
    return gr.Responses.from_counts(data.persons, data.items, counts, data.scales)
