"""Moves centres, widths and the metric to fit given targets, by variable projection.

The weights and the trend are linear, so they are solved for exactly at every step. The rest follows
Levenberg-Marquardt with Kaufman's Jacobian. For output o its columns are the shared columns G, each times
its centre's weight w[o], less their projection on the basis. So J'J = (G'PG) * (w w') elementwise, and a
step costs about the same for sixteen outputs as for one.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import lapack

from truecurve.dataset import Floats
from truecurve.numerics.damped_newton import Quadratic, minimise

# Limits that keep the centres within what 16-bit coordinates resolve, relative to the axes' extent.
_FARTHEST = 1.5
_WIDEST, _NARROWEST = 0.1, 3e4
_MOST_METRIC_COLUMNS, _MOST_PROJECTION_COLUMNS = 80, 260
# A step must gain this share of the squared error, and more for its work: wide models gain little from more.
_LEAST_GAIN, _GAIN_FOR_A_FLOP = 1.5e-3, 2e-10
_TREND_RIDGE = 1e-3  # of the centres' ridge, since the trend is evaluated in wide arithmetic


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise mean((emphasis * (fit - targets))**2) + ridge * sum(weights**2)."""

    t: Floats
    monomials: Floats
    targets: Floats
    emphasis: Floats  # rows x 1
    ridge: float

    @cached_property
    def trend(self) -> Floats:
        """Terms x rows."""
        return np.ascontiguousarray((self.monomials * self.emphasis).T)


@dataclass(frozen=True, eq=False)
class Layout:
    metric: Floats
    centres: Floats
    sharpness: Floats

    def gaussians(self, problem: Problem, out: Floats | None = None) -> Floats:
        """Centres x rows, with the rows' emphasis. With the squares expanded, one product forms them."""
        places = np.ones((self.centres.shape[1] + 2, len(problem.t)))
        along = np.matmul(self.metric.T, problem.t.T, out=places[2:])
        np.einsum("ki,ki->i", along, along, out=places[1])
        lengths = (self.centres**2).sum(axis=1)
        factors = np.column_stack([-lengths, -np.ones(len(lengths)), 2 * self.centres])
        values = np.matmul(factors * self.sharpness[:, None], places, out=out)
        # Denormal numbers would slow every matrix product that follows.
        np.exp(np.maximum(values, -60, out=values), out=values)
        return np.multiply(values, problem.emphasis.T, out=values)

    def bounded(self) -> "Layout":
        extent = np.abs(self.metric).sum(axis=0)
        room = _FARTHEST * np.maximum(extent, 0.3 * extent.max())
        sharpness = np.clip(self.sharpness, _WIDEST / (extent @ extent), _NARROWEST / (extent @ extent))
        return Layout(self.metric, np.clip(self.centres, -room, room), sharpness)


class Solution:
    """The best linear coefficients for one layout: the trend's, then the centres'. `cost` is a log."""

    def __init__(self, problem: Problem, layout: Layout) -> None:
        self.problem, self.layout = problem, layout
        self.terms = problem.monomials.shape[1]
        self.basis = np.empty((self.terms + len(layout.centres), len(problem.t)))  # functions x rows
        self.basis[: self.terms] = problem.trend
        layout.gaussians(problem, out=self.basis[self.terms :])
        targets = problem.targets * problem.emphasis
        self.ridges = np.full(len(self.basis), problem.ridge)
        self.ridges[: self.terms] *= _TREND_RIDGE
        self.ridges[0] = 0
        ridges = self.ridges * len(targets)
        self.factor, failed = lapack.dpotrf(self.basis @ self.basis.T + np.diag(ridges), lower=1)
        self.coefficients: Floats = lapack.dpotrs(self.factor, self.basis @ targets, lower=1)[0]
        self.residuals = targets - self.basis.T @ self.coefficients
        penalty = ridges @ (self.coefficients**2).sum(axis=1)
        squares = np.vdot(self.residuals, self.residuals) + penalty + 1e-300
        self.cost = np.inf if failed else float(np.log(squares))

    @property
    def step_flops(self) -> int:
        """About the work of one step that moves the centres."""
        return len(self.problem.t) * (self.layout.centres.size + len(self.layout.centres)) ** 2

    def losses_if_dropped(self) -> Floats:
        """For each centre, how much the cost would rise without it."""
        variances = lapack.dpotri(self.factor, lower=1)[0].diagonal()
        losses: Floats = ((self.coefficients**2).sum(axis=1) / variances)[self.terms :]
        return losses

    def unexplained_gram(self, functions: Floats) -> Floats:
        """The Gram matrix of `functions` (x rows) after the basis has explained what it can of them."""
        explained = lapack.dtrtri(self.factor, lower=1)[0] @ (self.basis @ functions.T)
        gram: Floats = functions @ functions.T - explained.T @ explained
        return gram


def refine(start: Solution, steps: int) -> Solution:
    """Move the centres for up to `steps` steps."""
    if not len(start.layout.centres):  # none helps a constant output
        return start
    free = _free_metric_entries(start)

    def move(solution: Solution, step: Floats) -> Solution:
        return Solution(solution.problem, _moved(solution.layout, step, free))

    least_gain = _LEAST_GAIN + _GAIN_FOR_A_FLOP * start.step_flops
    return minimise(start, partial(_quadratic, free=free), move, steps, 0.3, least_gain, patience=2)


def _free_metric_entries(solution: Solution) -> tuple[list[int], list[int]]:
    """The lower triangle where that is affordable, else the diagonal. The first entry only sets the scale."""
    (axes, dimensions), outputs = solution.layout.metric.shape, solution.residuals.shape[1]
    if dimensions < axes:  # a projection: each entry counts
        rows, columns = np.indices((axes, min(dimensions, _MOST_PROJECTION_COLUMNS // (axes * outputs))))
        return rows.ravel()[1:].tolist(), columns.ravel()[1:].tolist()
    for rows, columns in (np.tril_indices(axes), np.diag_indices(axes)):
        if len(rows) * outputs <= _MOST_METRIC_COLUMNS:
            return rows[1:].tolist(), columns[1:].tolist()
    return [], []


def _quadratic(solution: Solution, free: tuple[list[int], list[int]]) -> Quadratic:
    """The unknowns: each centre's move in units of its width, log sharpnesses, the metric's entries."""
    layout, t = solution.layout, solution.problem.t
    weights, gaussians = solution.coefficients[solution.terms :], solution.basis[solution.terms :]
    (count, dimensions), outputs, entries = layout.centres.shape, weights.shape[1], len(free[0])
    shared = count * (dimensions + 1)
    columns = np.empty((shared + entries * outputs, len(t)))
    root = np.sqrt(layout.sharpness)[:, None]
    moves, widths = columns[: shared - count].reshape(dimensions, count, -1), columns[shared - count : shared]
    np.subtract((t @ layout.metric).T[:, None], layout.centres.T[:, :, None], out=moves)
    moves *= root
    np.einsum("kci,kci->ci", moves, moves, out=widths)
    widths *= -gaussians
    moves *= 2 * gaussians
    # The metric's columns are sums over the centres, so each output has its own.
    slopes = (weights * root).T @ moves
    own = -slopes[free[1]] * (t * _entry_units(layout.metric)).T[free[0], None]
    columns[shared:] = own.reshape(-1, len(t))

    factors = np.vstack([np.tile(weights, (dimensions + 1, 1)), np.tile(np.eye(outputs), (entries, 1))])
    normal = solution.unexplained_gram(columns) * (factors @ factors.T)
    gradient = ((columns @ solution.residuals) * factors).sum(axis=1)
    if outputs > 1 and entries:
        starts = np.r_[:shared, shared : len(columns) : outputs]
        normal = np.add.reduceat(np.add.reduceat(normal, starts, axis=0), starts, axis=1)
        gradient = np.add.reduceat(gradient, starts)
    return Quadratic(normal, -gradient, np.exp(solution.cost))


def _entry_units(metric: Floats) -> Floats:
    scales = np.linalg.norm(metric, axis=1)
    units: Floats = 0.3 * np.maximum(scales, 0.2 * scales.max())
    return units


def _moved(layout: Layout, step: Floats, free: tuple[list[int], list[int]]) -> Layout:
    count, dimensions = layout.centres.shape
    moves, widths, entries = np.split(step, [count * dimensions, count * (dimensions + 1)])
    metric = layout.metric.copy()
    metric[free] += entries * _entry_units(layout.metric)[free[0]]
    centres = layout.centres + moves.reshape(dimensions, count).T / np.sqrt(layout.sharpness)[:, None]
    return Layout(metric, centres, layout.sharpness * np.exp(np.clip(widths, -2, 2))).bounded()
