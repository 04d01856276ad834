"""Model (1)'s estimates against the answers themselves, and against `Rasch.fit("jmle")`.

The answers are read one to a row, and never through a total, a score or a score group. Of the
parameter map only the numbers are read, and none of its methods.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.design.problem import Problem
from glmrasch.design.terms import INTERCEPT
from glmrasch.glm.reconciliation.equations import Rows, evaluate
from glmrasch.glm.reconciliation.fits import ModelFit
from glmrasch.glm.reconciliation.gaps import Gaps, gap, inverse_gap, sampled_persons, worst
from glmrasch.models.results import Results

_CHUNK = 1 << 17  # answers
WHOLE_INVERSE = 300  # persons


def against_the_answers(joint: ModelFit) -> Gaps:
    from statsmodels.genmod.families import Binomial

    problem, cov = joint.problem, joint.coefficient_cov
    chosen = sampled_persons(len(joint.units), WHOLE_INVERSE)
    found = evaluate(_rows(problem), Binomial(), joint.levels, joint.coefficients, cov, chosen)
    yield "answers: only extremes set aside", _wrongly_set_aside(problem)

    constraints = problem.map.constraints
    free, lift = constraints.free, _lift(problem)
    free_cov = cov[np.ix_(free, free)]
    obeyed = (
        gap(constraints.offset + lift @ joint.coefficients[free], joint.coefficients, 1),
        gap(lift @ (lift @ free_cov).T, cov),
        _origin_gap(problem, joint.coefficients),
    )
    yield "answers: restriction or anchors", worst(obeyed)

    # A score is measured by the Newton step that it calls for, which is in logits.
    steps = (
        (joint.levels, found.level_score / found.level_information),
        (joint.coefficients, cov @ found.score),
    )
    yield "answers: score equations", worst(gap(at + step, at, 1) for at, step in steps)

    information = lift.T @ (lift.T @ found.information).T
    scale = np.sqrt(np.abs(information.diagonal()))  # so that a covariate's unit does not matter
    excess = information @ free_cov
    excess[np.diag_indices_from(excess)] -= 1
    yield "answers: information × covariance = I", gap(excess * scale / scale[:, None], 0, 1)

    of_abilities = (
        gap(joint.level_information / found.level_information, 1),
        gap(joint.level_variance / found.level_variance, 1),
        inverse_gap(joint.inverse(chosen), found.inverse, len(chosen)),
    )
    yield "answers: covariance of the abilities", worst(of_abilities)
    yield "answers: log-likelihood", gap(joint.llf, found.llf, 1)


def against_the_estimator(joint: ModelFit, result: Results) -> Gaps:
    shown = joint.problem.label(joint.coefficients, joint.coefficient_cov)
    persons = result.persons.iloc[joint.problem.kept_rows]
    yield 'fit("jmle"): difficulties', gap(result.values, shown.values, 1)
    yield 'fit("jmle"): covariance', gap(result.cov, shown.cov)
    yield 'fit("jmle"): abilities', gap(persons["ability"].to_numpy(), joint.levels, 1)
    errors = persons["se"].to_numpy() / np.sqrt(joint.level_variance)
    yield 'fit("jmle"): errors of the abilities', gap(errors, 1)
    yield 'fit("jmle"): log-likelihood', gap(result.llf, joint.llf, 1)


def _answers(problem: Problem, persons: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
    """The long frame in chunks: some persons, then each answer's person among them, item, value."""
    counts = problem.items.counts
    for some in np.array_split(persons, counts.cells.lengths[persons].sum() // _CHUNK + 1):
        part = counts.take(some)
        yield some, *part.cells.coordinates(), part.cells.flat(part.points).astype(float)


def _rows(problem: Problem) -> Iterator[Rows]:
    kept, basis, first = problem.screened.kept_items, problem.map.basis, 0
    position = np.cumsum(kept) - 1
    design = -sparse.csr_array(
        sparse.eye_array(basis.size) if basis.matrix is None else basis.matrix
    )
    for persons, person, item, response in _answers(problem, problem.kept_rows):
        used = kept[item]
        units, count = first + np.arange(len(persons)), int(used.sum())
        first += len(persons)
        loading = sparse.csr_array(
            (np.ones(count), person[used], np.arange(count + 1)), (count, len(units))
        )
        yield Rows(units, loading, design[position[item[used]]], response[used])


def _wrongly_set_aside(problem: Problem) -> float:
    """How many persons and items were set aside with both kinds of answer among those kept."""
    kept, persons = problem.screened.kept_items, np.arange(problem.items.counts.cells.shape[0])
    by_item, mixed = np.zeros((len(kept), 2), dtype=bool), 0
    for some, person, item, response in _answers(problem, np.delete(persons, problem.kept_rows)):
        by_person = np.zeros((len(some), 2), dtype=bool)
        by_person[person[kept[item]], response[kept[item]].astype(int)] = True
        mixed += int(by_person.all(axis=1).sum())
    if not kept.all():
        for _, _, item, response in _answers(problem, problem.kept_rows):
            by_item[item, response.astype(int)] = True
    return float(mixed + by_item[~kept].all(axis=1).sum())


def _lift(problem: Problem) -> Matrix:
    """The derivative of the coefficients in the free parameters."""
    constraints = problem.map.constraints
    free, (row, column) = constraints.free, np.nonzero(constraints.ties)
    values = np.concatenate([np.ones(len(free)), constraints.ties[row, column]])
    at = (
        np.concatenate([free, constraints.tied[row]]),
        np.concatenate([np.arange(len(free)), column]),
    )
    return sparse.csr_array((values, at), (len(constraints.offset), len(free)))


def _origin_gap(problem: Problem, coefficients: Array) -> float:
    """How far the difficulties are from the anchors or the restriction, as the user gave them."""
    items, origin, kept = problem.items, problem.items.origin, problem.screened.kept_items
    difficulty = items.item_rows(kept) @ coefficients
    floats = items.formula is None or INTERCEPT in items.formula.names
    if origin.anchored.any():
        return gap(difficulty[origin.anchored], origin.anchors[origin.anchored], 1)
    weights = origin.weights * (np.bincount(items.item_of, ~kept, len(difficulty)) == 0)
    # A formula with no intercept may fix the origin itself.
    return gap(weights @ difficulty / np.abs(weights).sum(), 0, 1) if floats else 0.0
