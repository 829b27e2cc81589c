"""Fits low-pass filters with a static curve before or after them: a Hammerstein or a Wiener model.

Each output is a weighted sum of the inputs and their filters. Nothing is fed back, so the model can't run
away, and least squares gives its free-run error directly. The weights are solved for at every trial of the
time constants and of the curve before them (variable projection).
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.polynomial import polyvander
from scipy.linalg import lapack

from truecurve.curve import Axes, Curve, Derived, monomials
from truecurve.dataset import Floats
from truecurve.fitting.dynamic.series import Filter, Memory, Record, Series, excerpt
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.numerics.damped_newton import Quadratic, minimise
from truecurve.spline import Spline
from truecurve_formats.fixed import KNOTS
from truecurve_formats.image import WHOLE_RATE

_NUDGE = 1e-5  # of an unknown, for its derivative
_STEEPEST = 8  # the log of a piece's slope: a bound that keeps the spline finite and rising


@dataclass(frozen=True)
class Blocks:
    filters: int  # of each input
    pieces: int = 0  # of a spline before them, on the input that matters most
    degree: int = 1  # of a polynomial after them


def fit_blocks(blocks: Blocks, record: Record) -> tuple[Memory, Curve]:
    sample = record[excerpt(len(record), TUNING.most_block_rows, 2)]
    # The start is the best on a grid of time constants, with no static curve.
    plain = _Problem(Blocks(blocks.filters), sample, record.x, np.ones((len(sample), 1)))
    grid = itertools.combinations(np.linspace(0, plain.log_slowest, TUNING.grid), blocks.filters)
    logs = min(map(np.array, grid), key=lambda logs: plain.at(logs).cost)
    # The rows' weights are fixed from here on, or a slow filter would lower the cost by discounting rows.
    problem = _Problem(blocks, sample, record.x, _settled_rows(sample, plain.memory(logs)))
    start = problem.at(np.r_[logs, np.zeros(blocks.pieces)])
    least_gain = TUNING.least_gain * len(sample)
    best = minimise(start, problem.quadratic, problem.moved, TUNING.steps, TUNING.damping, least_gain)
    memory = problem.memory(best.unknowns)
    stored = {Filter(item.column, item.stored_rate / WHOLE_RATE) for item in memory.filters}  # two can meet
    memory = replace(memory, filters=tuple(sorted(stored)))
    return memory, _curve(memory, record, problem.solve(memory)[0], blocks.degree)


def _settled_rows(record: Record, memory: Memory) -> Floats:
    """A column of weights: 0 where the filters know nothing of the past, and 1 once they have caught up."""
    return -np.expm1(-record.ages[:, None] / memory.slowest)


@dataclass(eq=False)
class _Point:
    unknowns: Floats  # the logs of the time constants, then those of the slopes of the curve's pieces
    errors: Floats  # weighted, rows x outputs
    sizes: Floats  # their RMS, for each output
    cost: float


class _Problem:
    def __init__(self, blocks: Blocks, record: Record, all_x: Floats, row_weights: Floats) -> None:
        self._blocks, self._record, self._row_weights = blocks, record, row_weights
        self._varying = np.flatnonzero(np.ptp(record.x, axis=0)).tolist()
        self.log_slowest = np.log(np.clip(TUNING.longest_memory * record.ages.max(), 2, WHOLE_RATE / 8))
        self._floor = (1e-6 * np.ptp(record.y, axis=0)) ** 2 + 1e-300
        if blocks.pieces:
            self._bent = _leading_input(record)
            bent = all_x[:, self._bent]
            self._knots = np.linspace(bent.min(), bent.max(), blocks.pieces + 1)
            self._to_slopes = spline_slopes(self._knots)

    def memory(self, unknowns: Floats) -> Memory:
        logs, log_slopes = unknowns[: self._blocks.filters], unknowns[self._blocks.filters :]
        filters = tuple(Filter(column, math.exp(-log)) for column in self._varying for log in logs)
        if not self._blocks.pieces:
            return Memory(filters=filters)
        values = np.append(0, np.cumsum(np.exp(log_slopes)))
        values = 2 * values / values[-1] - 1
        spline = Spline.smooth(self._knots, values, self._to_slopes @ values).without_overshoot()
        return Memory(filters=filters, bend=Derived(KNOTS, self._bent, self._bent, spline))

    def solve(self, memory: Memory) -> tuple[Floats, Floats]:
        """The weights of the inputs and their filters (columns x outputs), and the errors that are left."""
        record, row_weights = self._record, self._row_weights
        sources = memory.sources(record.x).T
        filters = [record.low_pass(sources[column], rate) for column, rate in memory.filters]
        features = np.array([*sources, *filters])
        spread = features.std(axis=1, keepdims=True)
        spread[spread <= 1e-13 * np.abs(features[:, :1])] = np.inf
        basis = np.vstack([np.ones(len(record)), (features - features.mean(axis=1)[:, None]) / spread]).T
        weights = _least_squares(basis, record.y, row_weights)
        fitted = basis @ weights
        for output in np.flatnonzero(np.ptp(record.y, axis=0)) if self._blocks.degree > 1 else ():
            weights[:, [output]], fitted[:, [output]] = _through_polynomial(
                basis, record.y[:, [output]], weights[:, [output]], self._blocks.degree, row_weights
            )
        return weights[1:] / spread, (fitted - record.y) * row_weights

    def at(self, unknowns: Floats) -> _Point:
        errors = self.solve(self.memory(unknowns))[1]
        variances = (errors**2).mean(axis=0) + self._floor
        return _Point(unknowns, errors, np.sqrt(variances), len(errors) * float(np.log(variances).sum()))

    def moved(self, point: _Point, step: Floats) -> _Point:
        logs, log_slopes = np.split(point.unknowns + step, [self._blocks.filters])
        return self.at(np.r_[np.clip(logs, 0, self.log_slowest), np.clip(log_slopes, -_STEEPEST, _STEEPEST)])

    def quadratic(self, point: _Point) -> Quadratic:
        nudged = (self.at(point.unknowns + nudge).errors for nudge in _NUDGE * np.eye(len(point.unknowns)))
        jacobian = np.array([((errors - point.errors) / point.sizes).ravel() for errors in nudged]) / _NUDGE
        hessian, gradient = jacobian @ jacobian.T, jacobian @ (point.errors / point.sizes).ravel()
        return Quadratic(hessian, gradient, hessian.diagonal() + 1)


def _leading_input(record: Record) -> int:
    """The input that explains most of the outputs by itself."""
    x, y = (values - values.mean(axis=0) for values in (record.x, record.y))
    shared = (x.T @ y) ** 2 / (np.outer((x**2).sum(axis=0), (y**2).sum(axis=0)) + 1e-300)
    return int(np.where(np.ptp(record.x, axis=0) > 0, shared.sum(axis=1), -1).argmax())


def spline_slopes(knots: Floats) -> Floats:
    """The matrix from values at the knots to the slopes there of a not-a-knot cubic spline.

    Local slopes leave a quiet sensor up to half as much error again. Importing SciPy's spline would add a
    sixth of a second to the command.
    """
    t, powers = (knots[:, None] - knots[0]) / np.ptp(knots), np.arange(4)
    beyond = np.maximum(t - t[2:-2].T, 0)
    basis = np.hstack([t**powers, beyond**3])
    slopes = np.hstack([powers * t ** np.maximum(powers - 1, 0), 3 * beyond**2])
    return np.linalg.solve(basis.T, slopes.T).T / np.ptp(knots)


def _least_squares(basis: Floats, y: Floats, row_weights: Floats) -> Floats:
    weighted = basis * row_weights
    normal = weighted.T @ weighted
    normal.flat[:: len(normal) + 1] += 1e-12 * normal.trace() + 1e-300
    return lapack.dposv(normal, weighted.T @ (y * row_weights))[1]


def _through_polynomial(
    basis: Floats, y: Floats, weights: Floats, degree: int, row_weights: Floats
) -> tuple[Floats, Floats]:
    """Weights whose sum leads best to the column `y` through a polynomial, by Gauss-Newton, and the fit."""
    level, scale = y.mean(), y.std() + 1e-300
    for steps_left in reversed(range(TUNING.polynomial_rounds)):
        powers = polyvander(((basis @ weights)[:, 0] - level) / scale, degree)
        coefficients = _least_squares(powers, y, row_weights)
        fitted = powers @ coefficients
        if steps_left:
            slope = powers[:, :-1] @ (coefficients[1:] * np.arange(1, degree + 1)[:, None]) / scale
            both = np.hstack([basis * slope, powers[:, 2:]])
            weights = weights + _least_squares(both, y - fitted, row_weights)[: len(weights)]
    return weights, fitted


def _curve(memory: Memory, record: Record, weights: Floats, degree: int) -> Curve:
    """With an axis for each output's weighted sum, and the powers of each axis as its terms."""
    x, directions = Series.of(record, memory).x, np.pad(weights, ((0, len(memory.derived)), (0, 0)))
    if memory.bend:
        directions[[memory.bend.first, -1]] = directions[[-1, memory.bend.first]]
    varying = np.flatnonzero(np.ptp(record.y, axis=0))
    axes = Axes.around(x, memory.derived, directions[:, varying])
    numbers = np.arange(axes.count * degree)
    terms = np.column_stack([np.where(numbers % degree, numbers, 0), numbers // degree])
    basis, row_weights = monomials(axes(x), terms), _settled_rows(record, memory)
    trend = np.zeros((1 + len(terms), record.y.shape[1]))
    trend[0] = record.y[0]
    for axis, output in enumerate(varying):
        own = np.r_[0, 1 + np.flatnonzero(terms[:, 1] == axis)]
        trend[own, output] = _least_squares(basis[:, own], record.y[:, [output]], row_weights)[:, 0]
    return Curve.polynomial(axes, terms, trend)
