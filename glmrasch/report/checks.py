"""Sections on whether the model fits."""

from collections.abc import Iterator

import pandas as pd

from glmrasch import plots
from glmrasch.diagnostics.andersen import andersen_test
from glmrasch.diagnostics.dif import dif
from glmrasch.diagnostics.residuals import dependent_pairs
from glmrasch.errors import listed, quoted
from glmrasch.report.blocks import ROWS_IN_VIEW, Block, Finding, Text, figure, p_value, table
from glmrasch.report.study import Study

_CURVES = 4


def item_fit(study: Study) -> Iterator[Block]:
    fit = study.item_fit
    yield figure(
        "Under the model, both mean squares lie near 1. Above it an item tells persons apart less "
        "sharply than the rest, and below it more sharply.",
        plots.item_fit,
        fit,
    )
    shown = ["conditional_infit", "conditional_outfit", "p_adjusted", "point_measure"]
    yield table(
        "A marked item departs from the model by more than chance. In a large sample that can be "
        "by very little, so judge the mean squares too. Plain infit and outfit are those that "
        "other programs print.",
        _flagged_first(fit[[*shown, "infit", "outfit", "flagged"]]),
    )
    if len(reversed_items := fit.index[fit["point_measure"] < 0]):
        yield Finding(f"Abler persons did worse on {listed(reversed_items)}. Check the answer key.")
    flagged = fit[fit["flagged"]].sort_values("p_adjusted")
    noisy = flagged["conditional_infit"].where(flagged["infit_p"] <= flagged["outfit_p"])
    noisy = noisy.fillna(flagged["conditional_outfit"]) > 1
    for labels, how in ((flagged.index[noisy], "noisier"), (flagged.index[~noisy], "more regular")):
        if len(labels):
            yield Finding(f"The answers to {listed(labels)} are {how} than the model expects.")


def item_curves(study: Study) -> Iterator[Block]:
    yield figure(
        "Lines are the model, and markers the proportions observed among persons of like ability.",
        plots.item_curves,
        study.result,
    )
    fit = study.item_fit
    if len(worst := fit[fit["flagged"]].nsmallest(_CURVES, "p_adjusted").index):
        yield figure("The items that fit worst.", plots.item_curves, study.result, worst)


def invariance(study: Study) -> Iterator[Block]:
    test = andersen_test(study.result)
    outcome = f"LR = {test.statistic:.1f} on {test.df} df, corrected {p_value(test.pvalue)}"
    yield Text(
        "Under the model, low and high scorers give the items the same difficulties. "
        f"Andersen's likelihood-ratio test of that, split at the median: {outcome}."
    )
    if test.pvalue < 0.05:
        yield Finding(f"The difficulties differ between low and high scorers ({outcome}).")


def dependence(study: Study) -> Iterator[Block]:
    pairs = dependent_pairs(study.result)
    yield table(
        "The pairs of items whose residuals go together most: Yen's Q3, less its mean. A marked "
        "pair is above 0.2 and beyond chance, as when one item gives away the other.",
        pairs.set_index(["item", "with"]),
    )
    flagged = pairs[pairs["flagged"]]
    if len(flagged):
        named = "; ".join(f"{quoted(a)} and {quoted(b)}" for a, b, *_ in flagged.to_numpy()[:3])
        named += "; and other pairs" if len(flagged) > 3 else ""
        yield Finding(f"Answers go together more than ability explains on {named}.")


def groups(study: Study) -> Iterator[Block]:
    if study.by is None:
        return
    frame = dif(study.result, study.by)
    reference = quoted(frame["reference"].iloc[0])
    yield figure(
        f"How much harder each item is than for group {reference} at the same ability, with 95% "
        "intervals.",
        plots.dif,
        frame,
    )
    shown = ["group", "difference", "se", "wald_p_adjusted", "mh_difference", "mh_p_adjusted"]
    left_out = frame.index[~frame["anchor"]].unique()
    matching = f"all the items but {listed(left_out)}" if len(left_out) else "all the items"
    yield table(
        f"Wald and Mantel-Haenszel (mh) tests, with the groups matched on {matching}. "
        "ETS classes: A negligible, B moderate, C large.",
        _flagged_first(frame[[*shown, "ets", "flagged"]].astype({"group": str})),
    )
    flagged = frame[frame["flagged"]].sort_values("difference", key=abs, ascending=False)
    for group, rows in flagged.groupby("group"):
        yield Finding(
            f"At the same ability, groups {quoted(group)} and {reference} differ on "
            f"{listed(rows.index)}, by up to {abs(rows['difference'].iloc[0]):.2f} logits."
        )


def _flagged_first(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that scrolls, or is cut short, must not hide its flagged rows."""
    if len(frame) <= ROWS_IN_VIEW:
        return frame
    return frame.sort_values("flagged", ascending=False, kind="stable")
