"""Verdicts in plain sentences."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from glmrasch._typing import Array
from glmrasch.crosschecking.comparison import Agreement
from glmrasch.crosschecking.conventions import EXACT
from glmrasch.crosschecking.persons import ROOM_FOR_EXTREMES
from glmrasch.crosschecking.ranking import Ranking
from glmrasch.crosschecking.search import Candidate
from glmrasch.crosschecking.standard_errors import error_kind, origin, our_errors
from glmrasch.errors import RaschError, counted, listed, quoted
from glmrasch.models.estimators import ESTIMATORS

_MOST_DESCRIBED = 8
_MODELS = {"item": "partial credit", "common": "rating scale"}
_OF_AN_ESTIMATOR = "estimator", "model", "correction", "unit"
_UNSETTLED = "an estimator that these data and digits cannot settle"
_SLIGHT = 0.25  # standard errors; another sample of the same size would leave gaps of about 1


def logits(value: float) -> str:
    if 0 < abs(value) < 1e-6:
        return "under 0.000001 logits"
    return f"{np.format_float_positional(value, 2, fractional=False, trim='-')} logits"


def conventions(candidate: Candidate) -> dict[str, str]:
    """By name, those that apply."""
    found, model, of_items = candidate.comparison, candidate.fits.model, candidate.matched.of_items
    named = {
        "estimator": candidate.estimator.name,
        "model": _MODELS.get(model.steps, f"steps by {model.steps}") if model.step_sets else "",
        "parameterisation" if of_items else "persons": found.expected.name,
        "correction": candidate.correction.phrase,
        "unit": candidate.unit.phrase,
    }
    if of_items:
        named["sign"] = "difficulties" if found.slope > 0 else "easinesses (the sign is reversed)"
        elsewhere = f"with the mean item at {found.shift * found.slope:.4g}"
        named["origin"] = origin(candidate)[0] or elsewhere
    return {name: text for name, text in named.items() if text}


def identified(ranking: Ranking) -> dict[str, str]:
    """The conventions of the best or, if it may not be named, those that are not left open."""
    named, *others = map(conventions, ranking.possible)
    if ranking.names_best:
        return named
    shared = {key: text for key, text in named.items() if all(o.get(key) == text for o in others)}
    if not ranking.search.may_name:
        shared = {}
    elif ranking.method:
        shared.setdefault("estimator", f"{ranking.method.upper()} or a variant of it")
    if "persons" in named:
        shared["persons"] = " or ".join(dict.fromkeys(each["persons"] for each in (named, *others)))
    return shared


def _joined(named: dict[str, str], *names: str) -> str:
    return ", ".join(named[name] for name in names if name in named)


def _described(named: dict[str, str]) -> str:
    measure = f"{named['persons']} on the difficulties of " if "persons" in named else ""
    return measure + _joined({"estimator": _UNSETTLED} | named, *_OF_AN_ESTIMATOR)


def short_name(candidate: Candidate) -> str:
    return _joined(conventions(candidate), *_OF_AN_ESTIMATOR)


def description(candidate: Candidate) -> str:
    return _described(conventions(candidate))


def finding(ranking: Ranking) -> str:
    return _described(identified(ranking))


def _formula(found: Agreement) -> str:
    """What takes their numbers to ours."""
    offset, slope = round(found.shift * found.slope, 4), found.slope
    times = " × step" * bool((found.expected.loading > 1).any())
    text = f"(theirs {'+' if offset < 0 else '−'} {abs(offset):.7g}{times})" if offset else "theirs"
    text = text.strip("()") if slope == 1 else text + f" / {abs(slope):.5g}" * (slope != -1)
    return f"ours = {'−' * (slope < 0)}{text}"


def _remainder(ranking: Ranking, among: str = "") -> Iterator[str]:
    """The largest gap, and what else the items may come from."""
    found = ranking.best.comparison
    gap = logits(np.abs(found.gaps[found.inside]).max(initial=0))
    within = ", which is their rounding" if found.rounding > 1e-6 > found.excess else ""
    names = [f"{short_name(c)} ({_formula(c.comparison)})" for c in (ranking.best, *ranking.rivals)]
    if ranking.names_best or not ranking.best.matched.of_items:
        yield f"With {_formula(found)}, the largest gap{among} is {gap}{within}."
        if ranking.names_best and ranking.rivals:
            yield f"These data and digits cannot tell that from {' or from '.join(names[1:])}."
        return
    yield f"They fit {'; '.join(names)}."
    if misses := "; ".join(map(short_name, ranking.near_misses)):
        yield f"On slightly different data, such as with a person left out, they may fit {misses}."
    if found.rounding > found.excess:
        yield "Export them with more digits."


def agreement(ranking: Ranking) -> list[str]:
    if not (best := ranking.best).matched.of_items:
        opening = f"The persons' measures are {finding(ranking)}."
        return [opening, *_remainder(ranking), *_extreme_persons(best.comparison)]
    if best.is_all_anchored:
        return ["Every item is at its anchor, so the items cannot identify an estimator."]
    named = identified(ranking)
    form = [f"Their {key}: {named[key]}." for key in ("model", "parameterisation") if key in named]
    if not ranking.names_best:
        opening = f"The estimates agree with {named.get('estimator', _UNSETTLED)}."
        return [opening, *form, *_remainder(ranking), *_rows(best)]
    estimator = best.estimator
    likelihood = f"{ESTIMATORS[estimator.method].likelihood} maximum likelihood ({estimator.name})"
    name = estimator.name if estimator.variant else likelihood
    return [
        f"The estimates agree with {name}{estimator.programs and ', as in '}{estimator.programs}.",
        *form,
        f"They are {_joined(named, 'sign', 'correction', 'unit', 'origin')}.",
        *_remainder(ranking),
        *_from_exact(best),
        *_rows(best),
        *_errors(best),
    ]


def inconclusive(best: Candidate) -> list[str]:
    return [
        f"The check is inconclusive. The estimates fit {description(best)}, but so few values "
        "with so few digits could do that by chance. Export them with more digits."
    ]


def _from_exact(best: Candidate) -> Iterator[str]:
    """A variant's distance from the exact estimator."""
    with suppress(RaschError):
        pair = best.solution, best.fits.of(EXACT[best.estimator.method].solve)
        both = pair[0].problem.screened.kept_steps & pair[1].problem.screened.kept_steps
        gaps = np.subtract(
            *(each.thresholds[both[each.problem.screened.kept_steps]] for each in pair)
        )
        if best.estimator.variant:
            exact, gap = best.estimator.method.upper(), logits(np.abs(gaps - gaps.mean()).max())
            yield f"Here 'ours' is that variant; exact {exact} differs from it by up to {gap}."


def _rows(best: Candidate) -> Iterator[str]:
    """What was not compared."""
    matched, model, compared = best.matched, best.fits.model, np.isfinite(best.comparison.gaps)
    if len(reference := matched.owners(compared & ~matched.listed)):
        yield f"The omitted item {listed(reference)} is their reference."
    if model.items.origin.given:
        yield f"The run is anchored at {listed(matched.labels[model.items.origin.anchored])}."
    if len(aside := matched.labels.difference(matched.owners(compared), sort=False)):
        yield f"There is no finite difficulty to compare for {listed(aside)}."
    if model.step_sets and not matched.output.steps.any():
        yield "The output has no steps, so only the difficulties were checked."


def _errors(best: Candidate) -> Iterator[str]:
    theirs = best.matched.output.errors.values / best.unit.value
    if kind := error_kind(best):
        yield f"Their standard errors are {kind}."
    elif (theirs > 0).any() and (rows := (theirs > 0) & ((ours := our_errors(best)) > 0)).any():
        ratio = np.median(theirs[rows] / ours[rows])
        yield f"Their standard errors are of an unknown kind, and about {ratio:.2f} times ours."


def _extreme_persons(found: Agreement) -> Iterator[str]:
    extreme = np.isinf(found.expected.ours)
    if (rows := extreme & np.isfinite(found.theirs)).any():
        gaps = np.abs(np.abs(found.converted - found.expected.inner)[rows] - ROOM_FOR_EXTREMES)
        usual = "measured in the same way" if "WLE" in found.expected.name else "moved in by 0.3"
        is_usual = (gaps <= found.tolerances[rows]).all()
        yield f"Extreme scores are {usual if is_usual else 'given values of their own'}."
    elif extreme.any():
        yield "Extreme scores have no finite measure."


def faults(ranking: Ranking, off: Array) -> list[str]:
    """Their count, a sentence for each of the first few, and what the rest agree with."""
    best = ranking.best
    matched, noun = best.matched, str(best.matched.labels.name)
    count, omitted = len(matched.owners(off)), off & ~matched.listed
    sentences = [f"The estimates disagree{f' on {counted(count, noun)}' * bool(count)}."]
    if omitted.any():
        sentences.append(f"The output has no row for {listed(matched.owners(omitted))}.")
    left = np.flatnonzero(off & ~omitted).tolist()
    while left and len(sentences) <= _MOST_DESCRIBED:
        text = _fault(best, left)
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    if left:
        sentences.append(
            f"The others at fault are {listed(dict.fromkeys(map(matched.name, left)))}."
        )
    rest = f"The rest agree with {finding(ranking)}."
    return [*sentences, rest, *_remainder(ranking, " among them")]


def _fault(best: Candidate, left: list[int]) -> str:
    """Of the first row that is left, and of any that it was swapped with. They are taken off."""
    matched, found, row = best.matched, best.comparison, left.pop(0)
    ours, converted, gap = found.expected.ours, found.converted, found.gaps[row]

    def name(at: int) -> str:
        step, label = matched.output.steps[at], matched.name(at)
        owner = f"{matched.labels.name if matched.owner[at] >= 0 else 'row'} {quoted(label)}"
        return f"step {step}{f' of {owner}' * (label != '')}" if step else owner

    def fits(value: float, at: int) -> bool:
        return bool(np.isfinite(ours[at]) and abs(value - ours[at]) <= 2 * found.tolerances[at])

    if partners := [at for at in left if fits(converted[row], at) and fits(converted[at], row)]:
        left.remove(partners[0])
        return f"{name(row)} and {name(partners[0])} are swapped"
    if not np.isfinite(gap):
        has = "a value that no extreme score has" if np.isinf(ours[row]) else "no finite estimate"
        return f"{name(row)} has {has} there"
    if fits(converted[row] - 2 * found.theirs[row] / found.slope, row):
        return f"{name(row)} has its sign reversed"
    ways = ("easier", "harder") if matched.of_items else ("lower", "higher")
    return f"{name(row)} is {abs(gap):.3f} logits {ways[int(gap > 0)]} there"


def distance(closest: Candidate) -> str:
    sizes = np.abs(closest.comparison.gaps)
    return (
        f"The closest is {description(closest)}: the gaps reach {logits(np.nanmax(sizes))}, and "
        f"half are above {logits(np.nanmedian(sizes))}."
    )


def unexplained(closest: Candidate, lines: Sequence[Candidate]) -> list[str]:
    """How large the difference is, and what to check."""
    sizes, of_items = np.abs(closest.comparison.gaps), closest.matched.of_items
    if lines and closest.fits.model.items.origin.given and abs(lines[0].unit.value - 1) < 0.01:
        advice = (
            f"They are those of {lines[0].estimator.name} but for a shift of "
            f"{logits(lines[0].comparison.shift)}. Check the values of the anchors."
        )
    elif lines:
        advice = (
            f"They lie on a straight line, of slope {lines[0].comparison.slope:.4g} on "
            f"{lines[0].estimator.name}, but no convention gives that slope. Check whether the fit "
            "stopped early or had a penalty. State a user scale with scale= (--scale)."
        )
    elif not of_items:
        advice = "Check whether they come from another run, or are in another order."
    elif np.nanmedian(sizes / closest.comparison.expected.error) < _SLIGHT:
        advice = (
            "Most gaps are far below sampling error, so check for slightly different data, such as "
            "a person left out or another key for an item, and for a fit that stopped early."
        )
    else:
        advice = (
            "Check for other data or keys, and for another model. State any anchors, weights, "
            "latent regression or facets with the keywords of Rasch."
        )
    failed = "; ".join(dict.fromkeys(closest.fits.failed))
    return [
        f"The {'estimates' if of_items else 'persons'} disagree, and the gap is unexplained.",
        distance(closest),
        advice,
        *[f"These did not converge here, so are not ruled out: {failed}."] * bool(failed),
    ]
