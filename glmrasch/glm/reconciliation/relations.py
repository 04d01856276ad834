"""The relations of del Pino et al., each as a gap between two separate fits."""

from collections.abc import Iterator, Mapping

import numpy as np

from glmrasch._typing import Array
from glmrasch.data.cells import blocks
from glmrasch.data.counts import Counts
from glmrasch.glm.form import POISSON
from glmrasch.glm.reconciliation.fits import ModelFit
from glmrasch.glm.reconciliation.gaps import Gaps, gap, inverse_gap, seeded_sample, worst

WHOLE_INVERSE = 2000  # persons


def between_models(
    fits: Mapping[int, ModelFit], group_of: Array, table: Counts, constants: tuple[float, float]
) -> Gaps:
    """Every relation's gap. `group_of` is by person; `table` and `constants` are model (3)'s."""
    size = np.bincount(group_of)
    yield from _estimates(fits, group_of)
    yield from _information(fits, group_of, size)
    yield from _variances(fits, group_of, size)
    yield from _whole_inverse(fits[1], fits[3], group_of, size)
    yield from _likelihoods(fits, table, *constants)


def _estimates(fits: Mapping[int, ModelFit], group_of: Array) -> Gaps:
    joint, by_score = fits[1], (fits[2], fits[3])
    yield (
        "JMLE = SSBE: difficulties",
        worst(gap(fit.coefficients, joint.coefficients, 1) for fit in by_score),
    )
    yield (
        "JMLE = SSBE: abilities",
        worst(gap(fit.levels[group_of], joint.levels, 1) for fit in by_score),
    )


def _information(fits: Mapping[int, ModelFit], group_of: Array, size: Array) -> Gaps:
    joint, by_score, n = fits[1], (fits[2], fits[3]), size[group_of]
    yield (
        "(4) information: abilities",
        worst(gap(f.level_information[group_of] / n, joint.level_information) for f in by_score),
    )
    yield (
        "(4) information: items",
        worst(gap(fit.item_information, joint.item_information) for fit in by_score),
    )

    def cross_gaps() -> Iterator[float]:
        pieces = len(n) * len(joint.item_information) // (1 << 20) + 1
        for persons in np.array_split(np.argsort(group_of, kind="stable"), pieces):
            groups, member = np.unique(group_of[persons], return_inverse=True)
            expected = joint.cross_information(persons)
            for fit in by_score:
                each = fit.cross_information(groups) / size[groups, None]
                yield gap(each[member], expected, joint.level_information.max())

    yield "(4) information: abilities with items", worst(cross_gaps())


def _variances(fits: Mapping[int, ModelFit], group_of: Array, size: Array) -> Gaps:
    joint, by_score = fits[1], (fits[2], fits[3])
    yield (
        "(5) covariance of the difficulties",
        worst(gap(fit.coefficient_cov, joint.coefficient_cov) for fit in by_score),
    )
    rebuilt = (fit.level_variance + (size - 1) / fit.level_information for fit in by_score)
    yield (
        "(6) variances of the abilities",
        worst(gap(variance[group_of], joint.level_variance) for variance in rebuilt),
    )
    quotient = np.sqrt(joint.level_variance / fits[3].level_variance[group_of])
    lower, upper = (bound[group_of] for bound in quotient_bounds(fits[3], size))
    yield "(7) bounds on the quotient", gap(quotient, np.clip(quotient, lower, upper))


def quotient_bounds(grouped: ModelFit, size: Array) -> tuple[Array, Array]:
    """Relation (7), by score group."""
    return (grouped.level_information / size * grouped.level_variance) ** -0.5, np.sqrt(size)


def _whole_inverse(joint: ModelFit, grouped: ModelFit, group_of: Array, size: Array) -> Gaps:
    persons = seeded_sample(len(group_of), WHOLE_INVERSE)
    groups, count = group_of[persons], len(persons)
    rebuilt = grouped.inverse(groups)
    # Within a group, (n_t·δ − 1)/I_tt is added; every other entry is one of model (3)'s.
    within = np.diag(size[groups]) - (groups == groups[:, None])
    rebuilt[:count, :count] += within / grouped.level_information[groups]
    yield "inverse information of (1) from (3)", inverse_gap(rebuilt, joint.inverse(persons), count)


def table_constants(table: Counts, family: str) -> tuple[float, float]:
    """How far model (3)'s log-likelihood lies above (1)'s, and Σ N log(N/n) over its counts N.

    The first is Σ log n! − Σ log N! for the binomial family, with nⁿ in place of n! for Poisson.
    """
    from scipy.special import gammaln, xlogy

    constant = saturated = 0.0
    for part in map(table.take, blocks(table.cells, 1 << 18)):
        counts = np.array([part.cells.flat(each) for each in part.by_category])
        n = counts.sum(axis=0)
        of_totals = xlogy(n, n) if family == POISSON else gammaln(n + 1)
        constant += (of_totals - gammaln(counts + 1).sum(axis=0)).sum()
        saturated += xlogy(counts, counts / n).sum()
    return float(constant), float(saturated)


def _likelihoods(
    fits: Mapping[int, ModelFit], table: Counts, constant: float, saturated: float
) -> Gaps:
    one, two, three = fits[1], fits[2], fits[3]
    yield "log-likelihood: (2) = (1)", gap(two.llf, one.llf, 1)
    yield "log-likelihood: (3) = (1) + constant", gap(three.llf - constant, one.llf, 1)
    yield "deviance: (2) = (1)", gap(two.deviance, one.deviance, 1)
    yield "deviance: (3) = (1) + constant", gap(three.deviance - 2 * saturated, one.deviance, 1)
    merged, cells = np.asarray(table.count) - 1, table.cells
    constants, rows = 0 * cells.lengths, cells.lengths  # of one person, by group
    if three.family == POISSON:
        constants, rows = cells.lengths, cells.weighted_lengths(cells.steps.possible.sum(axis=0))
    differences = (
        two.df_resid - one.df_resid - (merged * (1 + constants)).sum(),
        two.df_resid - three.df_resid - merged @ rows,
    )
    yield "degrees of freedom", float(np.abs(differences).max())
