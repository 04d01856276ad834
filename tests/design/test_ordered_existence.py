"""What is set aside and what is refused, against a linear programme over every pattern."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import linprog

import glmrasch as gr
from glmrasch.design.existence import refusals
from glmrasch.errors import ExistenceError
from tests.support import METHODS, as_sparse, close, frame


def has_maximum(problem, likelihood):
    """No direction in the parameters makes each observed pattern a best one among its rivals."""
    counts, moves = problem.kept_counts(), problem.map.to_sparse().toarray()
    steps, (persons, columns) = counts.cells.steps, counts.cells.coordinates()
    points, n_persons = counts.cells.flat(counts.points).astype(int), counts.cells.shape[0]

    def cost(items, pattern):
        return sum(
            moves[steps.first[i] :][:x].sum(axis=0) for i, x in zip(items, pattern, strict=True)
        )

    rows = []
    for person in range(n_persons):
        mine = np.flatnonzero(persons == person)
        size = {"joint": 1, "pairwise": 2, "conditional": len(mine)}[likelihood]
        for some in map(list, combinations(mine, size)):
            items, own = columns[some], points[some]
            for rival in product(*(np.flatnonzero(steps.possible[:, i]) for i in items)):
                ability = (own.sum() - sum(rival)) * np.eye(n_persons)[person]
                if likelihood == "joint":
                    rows.append([*cost(items, rival) - cost(items, own), *ability])
                elif not ability.any():
                    rows.append(cost(items, rival) - cost(items, own))
    rows = np.array(rows)
    if not rows.shape[1]:
        return True
    best = linprog(-rows.sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1))
    return best.fun > -1e-7 and not null_space(rows).size


def small_test(seed):
    rng = np.random.default_rng(seed)
    n_items, common = rng.integers(2, 5), seed % 3 == 0
    tops = np.full(n_items, rng.integers(2, 4)) if common else rng.integers(1, 4, n_items)
    scores = rng.integers(0, tops + 1, (rng.integers(3, 13), n_items)).astype(float)
    scores[rng.random(scores.shape) < 0.15] = np.nan
    categories = {item: range(top + 1) for item, top in enumerate(tops)}
    return gr.Responses(scores, categories=categories), "common" if common else "item"


@settings(max_examples=250)
@given(st.integers(0, 10**6))
def test_small_data_fit_exactly_when_a_linear_programme_says_so(seed):
    data, steps = small_test(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refusals, "require_existence", lambda *_: None)
        try:
            screened = gr.Rasch(data, steps=steps).problem()
        except ExistenceError:
            return  # screening left nothing to decide on
    forms = data, as_sparse(data), gr.ScoreTable.of(data)
    for method, likelihood in {"jmle": "joint", "cmle": "conditional", "pmle": "pairwise"}.items():
        exists = has_maximum(screened, likelihood)
        for form in forms[: 2 if method == "pmle" else 3]:
            if exists:
                assert gr.Rasch(form, steps=steps).fit(method).fit.cov.max() < 1000
            else:
                with pytest.raises(ExistenceError):
                    gr.Rasch(form, steps=steps).fit(method)


def ratings(*rows):
    return gr.Responses(frame(*rows), categories="scores")


def test_jmle_can_exist_where_cmle_does_not():
    """Whoever could split two points as 1 and 1 never did."""
    data = ratings("20", "02", "10", "01", "21", "12")
    assert np.isfinite(gr.Rasch(data).fit("jmle").thresholds["se"]).all()
    for method in ("cmle", "pmle"):
        with pytest.raises(
            ExistenceError, match=r"item '[ab]' between categories \d and \d.*Merge"
        ):
            gr.Rasch(data).fit(method)


@pytest.mark.parametrize("method", METHODS)
def test_shared_steps_that_no_item_spans_are_refused(method):
    data = gr.Responses(frame("0.1", "1.2", "012", "121", "02."), categories=range(3))
    data = gr.Responses(data.to_frame().clip(upper=[1, 2, 2], lower=[0, 1, 1]), categories=range(3))
    with pytest.raises(ExistenceError):
        gr.Rasch(data, steps="common").fit(method)


@pytest.mark.parametrize("method", METHODS)
def test_disconnected_ratings_name_the_sets(method):
    rows = ["".join(pair) for pair in product("012", repeat=2)]
    with pytest.raises(ExistenceError, match=r"disconnected.*\{'a', 'b'\}; \{'c', 'd'\}"):
        gr.Rasch(ratings(*(f"{r}.." for r in rows), *(f"..{r}" for r in rows))).fit(method)


WIDE = gr.simulate(400, 5, categories=4, spread=1, seed=3).to_frame()


@pytest.mark.parametrize("method", METHODS)
def test_an_unused_end_category_leaves_fewer_thresholds(method):
    narrow = WIDE.assign(I1=WIDE["I1"].clip(1, 3), I2=WIDE["I2"].clip(0, 1))
    result = gr.Rasch(gr.Responses(narrow + 1, categories=range(1, 5))).fit(method)
    expected = gr.Rasch(gr.Responses(narrow - narrow.min(), categories="scores")).fit(method)
    assert result.thresholds.index.tolist()[:4] == [("I1", 2), ("I1", 3), ("I2", 1), ("I3", 1)]
    assert result.thresholds["category"].tolist()[:3] == [3, 4, 2]
    close(result.thresholds.iloc[:, :3], expected.thresholds.iloc[:, :3])
    close(result.items["difficulty"], result.thresholds["threshold"].groupby("item").mean())
    close(result.persons["score"], narrow.sum(axis=1))
    close(result.predict(), expected.predict() + narrow.min())
    assert "1 of item 'I1', 3 of item 'I2', 4 of item 'I2'" in result.notes[0]


@pytest.mark.parametrize("method", METHODS)
def test_an_unused_middle_category_keeps_the_scores(method):
    wide = WIDE.assign(I3=WIDE["I3"].replace(1, 0))
    result = gr.Rasch(gr.Responses(wide, categories=range(4))).fit(method)
    own = result.thresholds.loc["I3"]
    assert own["threshold"].tolist()[:2] == [np.inf, -np.inf] and own["count"].iloc[0] == 0
    assert own["status"].tolist() == ["unused category"] * 2 + ["estimated"]
    assert np.isfinite(result.items[["difficulty", "se"]]).all(axis=None)
    close(own["thurstonian"].iloc[0], own["thurstonian"].iloc[1])
    close(result.predict(1)["I3"], 0)
    close(sum(result.predict(score) for score in range(4)), 1)
    if method == "jmle":
        close([result.predict(k).sum() for k in range(4)], [(wide == k).sum() for k in range(4)])


@pytest.mark.parametrize("method", METHODS)
def test_shared_steps_lose_a_category_only_if_no_item_used_it(method):
    one = gr.Responses(WIDE.assign(I1=WIDE["I1"].clip(1, 2)), categories=range(4))
    result = gr.Rasch(one, steps="common").fit(method)
    assert len(result.threshold_estimates.params) == 15 and not result.notes
    wider = gr.Rasch(gr.Responses(WIDE, categories=range(-1, 5)), steps="common").fit(method)
    expected = gr.Rasch(gr.Responses(WIDE, categories=range(4)), steps="common").fit(method)
    close(wider.thresholds["threshold"], expected.thresholds["threshold"])
    assert wider.steps.index.tolist() == [("common", 2), ("common", 3), ("common", 4)]
    assert "used: -1, 4." in wider.notes[0]


def test_items_with_one_category_are_set_aside_under_partial_credit_alone():
    data = gr.Responses(WIDE.assign(top=3, middle=1, unseen=np.nan), categories=range(4))
    own, common = (gr.Rasch(data, steps=steps).fit() for steps in ("item", "common"))
    assert own.items["status"].tolist()[5:] == ["all correct", "one category", "no responses"]
    assert common.items["status"].tolist()[5:] == ["all correct", "estimated", "no responses"]
    close(own.params, gr.Rasch(gr.Responses(WIDE, categories="scores")).fit().params)
    assert own.thresholds.loc["top", "threshold"].tolist() == [-np.inf] * 3
