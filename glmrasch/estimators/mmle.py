"""Marginal maximum likelihood, with abilities N(regressors @ slopes, sd²) integrated out.

Newton steps use the observed information, by Louis's identity: the posterior mean of the
complete-data information, less the posterior covariance of the complete-data score. The
parameters are the coefficients, the slopes and log sd. The boundary sd = 0 is a logistic
regression, fitted when the iteration heads there. Groups may each have an sd of their own.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from glmrasch._typing import Array, Matrix
from glmrasch.base.elimination import WORTHWHILE
from glmrasch.base.least_squares import Projection
from glmrasch.base.linear import Basis, ParameterMap
from glmrasch.base.matrices import indicator, scale_rows, side_by_side, to_dense, unit_columns
from glmrasch.data.counts import ScoreGroups
from glmrasch.errors import ConvergenceError, ExistenceError
from glmrasch.estimators import jmle
from glmrasch.estimators.abilities import rough_abilities
from glmrasch.estimators.kernels.categories import SURE, Chances
from glmrasch.estimators.kernels.curvature import Curvature, is_worthwhile, less_abilities
from glmrasch.estimators.kernels.mixture import Mixture
from glmrasch.estimators.kernels.posterior import Quadrature
from glmrasch.estimators.newton import Fit, Maximum, Point, Population, covariance, maximise
from glmrasch.estimators.sandwich import Persons, robust

_SMALL_SD = 0.05  # below this, look at the boundary
_ZERO_SD = 1e-3  # below this, rounding hides the curvature in log sd
_DIVERGED_SD = 30.0
_FLAT = 20.0  # a standard error of the variance, over 1 + variance, that marks a plateau


@dataclass(frozen=True, eq=False)
class Sample:
    groups: ScoreGroups
    basis: Basis
    regressors: Matrix
    spread: Array | None = None  # the number of each group's sd, if they differ
    items_known: bool = False  # then nothing needs their information
    nodes: Array | None = None  # a fixed grid, in place of the one that follows the data

    def unpack(self, params: Array) -> tuple[Array, Array, Array]:
        """The thresholds, the groups' prior means and the sds."""
        size, sds = self.basis.size, self.basis.size + self.regressors.shape[1]
        thresholds = self.basis.apply(params[:size])
        return thresholds, self.regressors @ params[size:sds], np.exp(params[sds:])

    @cached_property
    def quadrature(self) -> Quadrature:
        return Quadrature(self.groups.cells, self.groups.score, self.spread, self.nodes)

    @cached_property
    def members(self) -> Matrix:
        """Groups × sds: 1 for the group's own."""
        return (
            np.ones((len(self.groups.score), 1)) if self.spread is None else indicator(self.spread)
        )


class RegressionPoint(Point):
    def __init__(self, sample: Sample, params: Array) -> None:
        self.sample, self._params = sample, params

    def strides(self, step: Array) -> Array:
        size, strides = self.sample.basis.size, super().strides(step)
        end = size + self.sample.regressors.shape[1]
        # One far value of a regressor can make its unit much too large, so a slope may multiply.
        strides[size:end] /= np.maximum(np.abs(self._params[size:end]), 1)
        # An sd goes about halfway to where it is refused, which a mere overshoot must not reach.
        room = np.maximum((np.log(_DIVERGED_SD) - self._params[end:]) / 2, 0.3)
        strides[end:] = np.maximum(np.abs(strides[end:]), step[end:] / room)
        return strides


class MarginalPoint(RegressionPoint):
    """With d = (ability − mean)/sd, the complete-data scores are P(x ≥ h) − [x ≥ h] for a
    threshold, regressors × d/sd for the slopes, and d² − 1 for log sd."""

    small_step, negligible_step = 0.02, 2e-10

    def __init__(self, sample: Sample, params: Array) -> None:
        super().__init__(sample, params)
        groups, (thresholds, mean, sds) = sample.groups, sample.unpack(params)
        if sds.max() > _DIVERGED_SD:
            raise _diverging_sd()
        if sample.spread is not None and sds.min() < _ZERO_SD:
            raise NoSpread(int(sds.argmin()))
        self.mean = mean = mean if np.ptp(mean) > 1e-13 else mean[:1]
        self._sds = sds
        self.posteriors = list(sample.quadrature.at(thresholds, mean, sds))
        self.mixture = Mixture(groups.cells, thresholds, [at.piece for at in self.posteriors])
        self.sd, by_group = sample.members @ sds, np.empty((3, len(groups.score)))
        for at in self.posteriors:
            by_group[:, at.piece.block.rows] = at.log_marginal, at.first, at.second
        log_marginal, self.first, self.second = by_group
        self.llf = float(groups.weight @ log_marginal - groups.totals @ thresholds)
        self.gradient = np.concatenate(
            [
                sample.basis.pull(self.mixture.totals(groups.weight) - groups.totals),
                (groups.weight * self.first / self.sd) @ sample.regressors,
                (groups.weight * (self.second - 1)) @ sample.members,
            ]
        )

    @property
    def reached(self) -> Array:
        return self.mixture.reached

    def by_group(self) -> Matrix:
        """Each score group's gradient in the slopes and the log sds."""
        slopes = scale_rows(self.sample.regressors, self.first / self.sd)
        return side_by_side([slopes, scale_rows(self.sample.members, self.second - 1)])

    def information(self) -> Matrix:
        weight, basis = self.sample.groups.weight, self.sample.basis
        if self.sample.items_known:
            return _bordered(np.zeros((basis.size,) * 2), *self._border[:2])
        return _bordered(self.mixture.within_less_between(weight, basis), *self._border[:2])

    def curvature(self) -> Matrix | Curvature:
        """With many coefficients the curves are taken as straight over each posterior."""
        groups, basis = self.sample.groups, self.sample.basis
        if self.sample.items_known or not is_worthwhile(groups.cells, basis):
            return self.information()
        cross, lower, variance = self._border
        near = Chances(groups.cells, self.mean + self.sd * self.first, self.mixture.thresholds)
        within, share = (
            self.mixture.within_items(groups.weight),
            groups.weight * variance * self.sd**2,
        )
        coupling = groups.cells.step_matrix(near.coupling)
        # A curve is flatter on average over a posterior than at its mean.
        share *= (within.sum() / (groups.weight @ near.information)) ** 2
        return less_abilities(groups.cells, within, coupling, share, basis).bordered(cross, lower)

    @cached_property
    def _border(self) -> tuple[Array, Matrix, Array]:
        """The rows of the information for the population, in two parts; and each row's Var d."""
        sample, weight = self.sample, self.sample.groups.weight
        basis, regressors, members = sample.basis, sample.regressors, sample.members
        z = scale_rows(regressors, weight)
        cross = np.zeros((len(self.gradient) - basis.size, basis.size))
        variance, skew, fourth = moments = np.empty((3, len(weight)))
        for at in self.posteriors:
            rows, own = at.piece.block.rows, at.piece.block.own(basis)
            moments[:, rows] = at.moments()
            number = 0 if sample.spread is None else sample.spread[rows][0]
            cross[: z.shape[1]] -= to_dense(own.pull(at.with_d(z[rows]))) / self._sds[number]
            cross[z.shape[1] + number] -= own.pull(at.with_square(weight[rows]))

        slopes = z.T @ scale_rows(regressors, (1 - variance) / self.sd**2)
        mixed = to_dense(scale_rows(members, (2 * self.first - skew) / self.sd).T @ z)
        spreads = np.diag((weight * (2 * self.second - fourth)) @ members)
        return cross, _bordered(slopes, mixed, spreads), variance


class NoSpread(ExistenceError):
    """The sd of the group with this number is on the boundary."""


class BoundaryPoint(RegressionPoint):
    """Every ability at its mean."""

    def __init__(self, sample: Sample, params: Array) -> None:
        super().__init__(sample, params)
        groups, (self.thresholds, mean, _) = sample.groups, sample.unpack(params)
        # Further up, every answer is sure to be the highest, and the log-likelihood is linear.
        near = np.minimum(mean, self.thresholds.max() + SURE)
        self._beyond = (mean - near) * (groups.score - groups.cells.highest)
        self.chances = Chances(groups.cells, near, self.thresholds)
        self.excess, self.reached = groups.score - self.chances.expected, self.chances.reached
        expected = groups.cells.step_sums(self.chances.reached, groups.weight)
        by_slope = (groups.weight * self.excess) @ sample.regressors
        self.gradient = np.concatenate([sample.basis.pull(expected - groups.totals), by_slope])

    @cached_property
    def llf(self) -> float:
        groups = self.sample.groups
        return self.chances.llf(groups, self.thresholds) + groups.weight @ self._beyond

    def information(self) -> Matrix:
        groups, basis, z = self.sample.groups, self.sample.basis, self.sample.regressors
        coupling, sized = (
            groups.cells.step_matrix(self.chances.coupling),
            scale_rows(z, groups.weight),
        )
        slopes = sized.T @ scale_rows(z, self.chances.information)
        items = self.chances.item_information(groups.weight, basis)
        return _bordered(items, -to_dense(basis.pull(sized.T @ coupling)), slopes)

    def by_group(self) -> Matrix:
        return scale_rows(self.sample.regressors, self.excess)

    def variance_step(self) -> float:
        """A scoring step in the variance from 0: positive if the likelihood rises inwards."""
        size, information = self.sample.groups.weight, self.chances.information
        return float(size @ (self.excess**2 - information) / (size @ information**2))


def _bordered(upper: Matrix, cross: Array, lower: Matrix) -> Matrix:
    """Sparse where a factor with many levels has made a corner so."""
    if any(part.shape[0] > WORTHWHILE and sparse.issparse(part) for part in (upper, lower)):
        upper, cross, lower = map(sparse.coo_array, (upper, cross, lower))
        return sparse.block_array([[upper, cross.T], [cross, lower]], format="csr")
    size = cross.shape[1]
    whole = np.empty((size + len(cross),) * 2)
    whole[:size, :size], whole[size:, size:] = to_dense(upper), to_dense(lower)
    whole[size:, :size], whole[:size, size:] = cross, cross.T
    return whole


def _diverging_sd() -> ExistenceError:
    return ExistenceError(
        "MMLE has no finite estimate: the data do not bound the standard deviation of ability, as "
        "when the responses form a perfect Guttman scale. More persons or items are needed."
    )


class _NearZero(Exception):
    pass


def fit(
    groups: ScoreGroups,
    model: ParameterMap,
    regressors: Matrix,
    spread: Array | None = None,
    persons: Persons | None = None,
) -> Fit:
    """`spread` numbers each score group's sd, if they differ. At sd = 0 its variance is NaN."""
    regressors, units = in_own_units(regressors)
    sample = Sample(groups, model.basis, regressors, spread, not len(model.constraints.free))
    start, size = first_guess(sample, model), model.basis.size
    if spread is None:
        best = _maximise(sample, model, start)
    else:
        best = maximise(partial(MarginalPoint, sample), model.extended(len(start) - size), start)

    count = len(best.coefficients)
    params = best.coefficients.copy()
    try:
        cov = covariance(best.point.information(), model.extended(count - size))
    except ConvergenceError as error:  # the rest is known to be determined
        raise _diverging_sd() from error
    logs = np.s_[size + regressors.shape[1] :]
    sds = np.exp(params[logs])
    if (2 * sds**2 * cov.diagonal()[logs] ** 0.5 > _FLAT * (1 + sds**2)).any():
        raise _diverging_sd()
    if persons:
        cov = robust(
            cov, persons, groups.cells, best.point.reached, model.basis, best.point.by_group()
        )
    derivatives = np.append(1 / units, sds)
    cov[size:] *= derivatives[:, None]
    cov[:, size:] *= derivatives
    if isinstance(best.point, BoundaryPoint):
        sds, cov = np.zeros(1), np.pad(cov, (0, 1), constant_values=np.nan)
    population = Population(params[size : logs.start] / units, sds, cov)
    return Fit(params[:size], cov[:size, :size], best.point.llf, best.steps, None, population)


def in_own_units(regressors: Matrix) -> tuple[Matrix, Array]:
    """Each divided by its usual size where it is not 0, so that a slope is about in logits."""
    count = np.maximum(np.ravel((regressors != 0).sum(axis=0)), 1)
    units = unit_columns(regressors)[1] / np.sqrt(count)
    is_dense = isinstance(regressors, np.ndarray)
    return regressors / units if is_dense else regressors @ sparse.diags_array(1 / units), units


def first_guess(sample: Sample, model: ParameterMap) -> Array:
    groups = sample.groups
    share = groups.weight / groups.weight.sum()
    coefficients = jmle.first_guess(groups, model)
    thresholds = model.basis.apply(coefficients)
    ability = rough_abilities(groups.cells, groups.score, thresholds)
    slopes = Projection(scale_rows(sample.regressors, share**0.5)).coefficients(
        share**0.5 * ability
    )
    spread = share @ ((ability - sample.regressors @ slopes) ** 2 - 6 / groups.cells.highest)
    log_sds = np.full(sample.members.shape[1], np.log(max(spread, 0.5)) / 2)
    return np.concatenate([coefficients, slopes, log_sds])


def _maximise(sample: Sample, model: ParameterMap, start: Array) -> Maximum:
    inner, seen = model.extended(len(start) - model.basis.size), [(-np.inf, start)]

    def until_near_zero(params: Array) -> MarginalPoint:
        if params[-1] < np.log(_SMALL_SD):
            raise _NearZero
        point = MarginalPoint(sample, params)
        seen.append((point.llf, params))
        return point

    try:
        return maximise(until_near_zero, inner, start)
    except ConvergenceError as error:
        if seen[-1][1][-1] > np.log(2):  # it was creeping up a ridge
            raise _diverging_sd() from error
        raise
    except _NearZero:
        llf, start = max(seen, key=lambda entry: entry[0])
    edge = maximise(
        lambda x: BoundaryPoint(sample, x), model.extended(sample.regressors.shape[1]), start[:-1]
    )
    if edge.point.llf >= llf:
        variance = edge.point.variance_step()
        if variance < _ZERO_SD**2:
            return edge
        start = np.append(edge.coefficients, np.log(variance) / 2)
    return maximise(lambda x: MarginalPoint(sample, x), inner, start)
