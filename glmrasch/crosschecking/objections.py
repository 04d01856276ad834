"""What an output says beside its estimates that rules out agreement."""

from collections.abc import Iterator

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.baseline import Baseline
from glmrasch.crosschecking.matching import Matching
from glmrasch.errors import listed
from glmrasch.readers.programs.output import Output


def objections(
    baseline: Baseline, output: Output, matching: Matching
) -> Iterator[tuple[str, Array]]:
    """Each is a sentence, and the items that it puts at fault."""
    items = baseline.data.items
    nobody = np.zeros(len(items), dtype=bool)
    if matching.foreign:
        yield f"The output has extra rows for {listed(matching.foreign)}.", nobody
    if output.other_terms:
        yield f"It is another model, with the further terms {listed(output.other_terms)}.", nobody
    slopes = () if output.slopes is None else output.slopes[np.isfinite(output.slopes)]
    if len(slopes) and np.ptp(slopes) > 1e-6:
        span = f"from {min(slopes):.2f} to {max(slopes):.2f}"
        yield f"It is a 2PL, not the Rasch model: the slopes run {span}.", nobody
    # Winsteps has a column G too, of whole numbers.
    if output.guessing is not None and ((output.guessing > 0) & (output.guessing < 1)).any():
        yield "It is not the Rasch model: it has a guessing parameter.", nobody
    if output.correct is not None and (differ := _other_totals(baseline, output, matching)).any():
        yield f"Their counts of correct answers differ for {listed(items[differ])}.", differ


def _other_totals(baseline: Baseline, output: Output, matching: Matching) -> Array:
    """Programs count either all persons, or those who are not extreme."""
    assert output.correct is not None
    theirs, kept = matching.take(output.correct), baseline.screened.kept_items
    given = np.isfinite(theirs) & kept
    if (theirs[given] % 1).any():  # shares, or weighted counts
        return np.zeros_like(given)
    screened = np.zeros(len(kept))
    screened[kept] = baseline.screened.groups.totals
    return min(
        (given & (theirs != ours) for ours in (baseline.grouping.groups.totals, screened)),
        key=np.sum,
    )
