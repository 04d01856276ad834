"""Sections on the data, the items and the persons."""

from collections.abc import Iterator

import numpy as np

from glmrasch import plots
from glmrasch.data.responses import Responses
from glmrasch.diagnostics.curves import ability_distribution
from glmrasch.diagnostics.fit_tables import person_fit
from glmrasch.diagnostics.reliability import reliability
from glmrasch.errors import counted, listed
from glmrasch.models.scoring import score_table
from glmrasch.models.tables import head_count
from glmrasch.report.blocks import MOST_ROWS, Block, Facts, Finding, Text, figure, table
from glmrasch.report.study import Study

# Rules of thumb for what deserves a reader's attention.
_MANY_SET_ASIDE, _LOW_RELIABILITY, _LARGE_DISPLACEMENT = 0.1, 0.7, 0.5
_PERSONS_SHOWN = 25


def data(study: Study) -> Iterator[Block]:
    result = study.result
    items, persons = result.items, ability_distribution(result)
    answers, everyone = items["answered"].sum(), persons.sum()
    given = f"{answers:,}, {items['correct'].sum() / answers:.0%} of them correct"
    yield Facts({**head_count(result.problem, items), "Answers": given})
    if isinstance(result.data, Responses) and result.data.source:
        yield Text(result.data.source)
    for note in result.notes:
        yield Finding(note) if note in result.cautions else Text(note)
    aside = items.loc[~np.isfinite(items["difficulty"]), "status"]
    for status, labels in aside.groupby(aside).groups.items():
        yield Finding(f"No finite difficulty ({status}): {listed(labels)}.")
    if unmeasured := persons[~np.isfinite(persons.index)].sum():
        yield Text(
            "A person with every answer right, every answer wrong or no answer has no finite "
            "ability, and says nothing about how the items differ."
        )
        if unmeasured > _MANY_SET_ASIDE * everyone:
            yield Finding(
                f"{counted(unmeasured, 'person')} ({unmeasured / everyone:.0%}) had a zero or "
                "perfect score, or no answers, and could not be measured."
            )


def scale(study: Study) -> Iterator[Block]:
    yield figure(
        "The Wright map: persons and items on one scale. A person level with an item has an even "
        "chance of getting it right.",
        plots.wright_map,
        study.result,
    )
    yield figure(
        "The test measures most precisely where its information is highest.",
        plots.information,
        study.result,
    )


def items(study: Study) -> Iterator[Block]:
    result, frame = study.result, study.result.items
    yield table("Difficulties in logits, with standard errors. Higher is harder.", frame)
    if result.model.difficulty:
        coefficients = result.to_frame().join(result.conf_int())
        yield table(f"The formula {result.model.difficulty}, with 95% intervals.", coefficients)
    if "displacement" in frame:
        gap = frame["displacement"].abs()
        if len(moved := frame.index[gap > _LARGE_DISPLACEMENT]):
            yield Finding(
                f"These data put {listed(moved)} more than {_LARGE_DISPLACEMENT} logits from the "
                "anchored value."
            )


def precision(study: Study) -> Iterator[Block]:
    frame = reliability(study.result)
    yield table(
        "Reliability is the share of the variance of the measures that is not error. "
        "The “real” figures count misfit as error too.",
        frame,
    )
    if (value := frame.loc["persons", "reliability"]) < _LOW_RELIABILITY:
        yield Finding(f"Person reliability is {value:.2f}: the test tells persons apart poorly.")


def persons(study: Study) -> Iterator[Block]:
    result = study.result
    if result.population is not None:
        yield table("The normal distribution of ability.", result.population)
    if isinstance(result.data, Responses):
        fit = person_fit(result)[["infit", "outfit", "infit_zstd"]]
        frame = result.persons.join(fit)
        caption = "Abilities in logits. Infit and outfit well above 1 mark surprising answers."
        if len(frame) > MOST_ROWS:
            caption += (
                f" The {_PERSONS_SHOWN} of {len(frame):,} persons with the highest infit ZSTD."
            )
            frame = frame.nlargest(_PERSONS_SHOWN, "infit_zstd")
        yield table(caption, frame)
    scores = score_table(result, "mle").join(score_table(result, "wle").add_suffix("_wle"))
    yield table(
        "From raw score to ability, for a person who answers every item with a finite difficulty. "
        "Warm's estimate (wle) is less biased, and finite for every score.",
        scores,
    )
