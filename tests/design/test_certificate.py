"""The proof of existence by Newton steps, against the linear programme."""

import numpy as np
import pandas as pd
import pytest

import glmrasch as gr
from glmrasch.design.existence import graphs, patterns, refusals
from tests.support import frame


def small_study(seed, categories):
    rng = np.random.default_rng(seed)
    data = gr.simulate(rng.integers(6, 24), 4, categories=categories, sd=2, seed=rng)
    long = gr.to_long(data)[["person", "item", "response"]]
    long["t"] = np.round(long["response"] * [0, 0, 2, 20][seed % 4] + rng.normal(size=len(long)))
    return gr.Responses.from_long(long, categories=categories and range(categories))


def verdict(model, likelihood):
    try:
        model.problem(likelihood)
    except gr.RaschError as error:
        return str(error)
    return "exists"


@pytest.mark.parametrize("likelihood", ["joint", "marginal"])
@pytest.mark.parametrize("categories", [None, 3])
def test_the_verdicts_are_those_of_the_linear_programme(monkeypatch, likelihood, categories):
    models = [
        gr.Rasch(small_study(seed, categories), difficulty="item + t", steps="common")
        for seed in range(40)
    ]
    found = [verdict(model, likelihood) for model in models]
    monkeypatch.setattr(refusals, f"{likelihood}_witness", lambda *_: None)
    assert found == [verdict(model, likelihood) for model in models]
    assert found.count("exists") >= 5
    assert sum("no finite estimate" in each for each in found) >= 3


@pytest.mark.parametrize("likelihood", ["conditional", "pairwise"])
@pytest.mark.parametrize("formula", [None, "item + t"])
def test_so_are_those_of_the_conditional_likelihoods(monkeypatch, likelihood, formula):
    models = [gr.Rasch(small_study(seed, 4), difficulty=formula) for seed in range(60)]
    expected = [verdict(model, likelihood) == "exists" for model in models]
    monkeypatch.setattr(patterns, "_MANY", 0)
    assert [verdict(model, likelihood) == "exists" for model in models] == expected
    pairs = zip(models, expected, strict=True)
    assert sum(expected) >= 5
    assert any(not exists and verdict(model, "joint") == "exists" for model, exists in pairs)


@pytest.mark.parametrize(
    "rows", [("30", "20", "32", "22", "22", "22", "33", "30"), ("322", "332", "330")]
)
def test_a_likelihood_that_is_flat_in_every_direction_proves_nothing(monkeypatch, rows):
    """Each score that occurs can be made in only one way."""
    model = gr.Rasch(gr.Responses(frame(*rows), categories=range(4)))
    monkeypatch.setattr(patterns, "_MANY", 0)
    assert verdict(model, "joint") == "exists"
    assert "ill-conditioned" in verdict(model, "conditional")


def test_strong_connection_gives_the_verdicts_of_the_proof(monkeypatch):
    def grouped(seed):
        wide = gr.simulate(14, 3 + seed % 2, sd=2, seed=seed).to_frame()
        return gr.Responses(wide, pd.DataFrame({"g": np.arange(14) % 2}, wide.index))

    models = [gr.Rasch(grouped(seed), difficulty="item + item:g") for seed in range(60)]
    found = [verdict(model, "joint") for model in models]
    monkeypatch.setattr(graphs, "holds_together", lambda *_: False)
    assert found == [verdict(model, "joint") for model in models]
    assert 5 <= found.count("exists") <= 55


@pytest.mark.parametrize("method", ["cmle", "mmle"])
def test_sound_data_never_reach_the_linear_programme(monkeypatch, method):
    long = gr.to_long(gr.simulate(600, 80, missing=0.8, seed=0))[["person", "item", "response"]]
    data = gr.Responses.from_long(long.assign(t=np.cos(np.arange(len(long)))))
    monkeypatch.delattr(graphs, "graph_direction")
    assert abs(gr.Rasch(data, difficulty="item + t").fit(method).tvalues["t"]) < 3


@pytest.mark.parametrize("method", ["jmle", "cmle", "pmle", "mmle"])
@pytest.mark.parametrize("formula", ["booklet", "mixture + w + v"])
def test_rounding_never_passes_for_information(method, formula):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        wide = pd.DataFrame(rng.integers(2, size=(200, 8)) * 1.0)
        wide.iloc[:100, :4] = wide.iloc[100:, 4:] = np.nan
        items = pd.DataFrame(rng.normal(size=(8, 2)), columns=["w", "v"])
        items["booklet"] = np.arange(8) // 4
        items["mixture"] = items["booklet"] + items["w"] + 1e-4 * items["v"]
        with pytest.raises(gr.RaschError, match="do not identify"):
            gr.Rasch(gr.Responses(wide, None, items), difficulty=formula).fit(method)


def test_nor_does_it_in_a_latent_regression():
    for seed in range(12):
        wide = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(200, 8)) * 1.0)
        wide.iloc[:100, :4] = wide.iloc[100:, 4:] = np.nan
        data = gr.Responses(wide, pd.DataFrame({"form": np.arange(200) // 100}))
        with pytest.raises(gr.RaschError, match="no finite estimate of the ability term"):
            gr.Rasch(data, ability="form").fit("mmle", equivalent_groups=True)


@pytest.mark.parametrize("method", ["cmle", "pmle", "mmle"])
def test_the_proof_gives_as_good_a_start_wherever_the_anchors_lie(method):
    long = gr.to_long(gr.simulate(100, 3, seed=0))[["person", "item", "response"]]
    data = gr.Responses.from_long(long.assign(t=np.cos(np.arange(len(long)))))
    near, far = (
        gr.Rasch(data, difficulty="item + t", anchors={"I1": at}).fit(method) for at in (0, 90)
    )
    assert far.fit.steps == near.fit.steps
