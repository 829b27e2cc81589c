"""Refines a curve of lagged values on its one-step error, its free-run error, or both.

A free run y solves y[t] = f(u[t], y[t-1], ...). Its derivative in anything is (I - A)^-1 times the direct
derivative, where the banded lower triangle A holds df[t]/dy[t-k]. The same banded solve gives the run
itself by Newton's method, so nothing here loops over time.
"""

import itertools
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from truecurve.curve import Curve, squared_distances
from truecurve.dataset import Floats
from truecurve.fitting.dynamic.series import Series
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.numerics.centres import Layout
from truecurve.numerics.damped_newton import Quadratic, minimise

_NEWTON_STEPS = 8
_CONVERGED = 1e-3  # in spans: Newton's next step would be about the square of this one
_UNBOUNDED = 30  # in spans: a prior on the trend that only keeps its equations solvable


def _unknowns(curve: Curve) -> Floats:
    scales = curve.metric.diagonal()
    parts = curve.trend, curve.weights, curve.centres / scales, np.log(curve.sharpness), np.log(scales)
    return np.concatenate([part.ravel() for part in parts])


def _with_unknowns(curve: Curve, unknowns: Floats) -> Curve:
    sizes = np.cumsum([curve.trend.size, curve.weights.size, curve.centres.size, len(curve.sharpness)])
    trend, weights, places, log_sharpness, log_scales = np.split(unknowns, sizes)
    curve = replace(curve, trend=trend.reshape(curve.trend.shape))
    if not len(weights):
        return curve
    scales, sharpness = np.exp(np.clip(log_scales, -7, 7)), np.exp(np.clip(log_sharpness, -30, 30))
    metric, centres = np.eye(*curve.metric.shape) * scales, places.reshape(curve.centres.shape) * scales
    layout = Layout(metric, centres, sharpness).bounded()
    return replace(curve, weights=weights.reshape(curve.weights.shape), **vars(layout))


class _OneStep:
    """A linear trend with centres on a diagonal metric, at rows `x`. Rows come last, which is faster."""

    def __init__(self, curve: Curve, x: Floats) -> None:
        self._curve, t = curve, curve.axes(x)
        self._z = curve.metric.T @ t.T
        bumps = np.exp(-curve.sharpness[:, None] * squared_distances(curve.centres, self._z.T))
        self._basis = np.vstack([np.ones(len(t)), t.T, bumps])
        self._pull = -2 * curve.sharpness[:, None] * bumps
        self.values = self._basis.T @ np.vstack([curve.trend, curve.weights])

    def slopes(self, first: int) -> Floats:
        """In the curve's inputs from `first` on: inputs x outputs x rows."""
        curve, to_axes = self._curve, self._curve.axes.matrix[first:]
        to_z = to_axes @ curve.metric
        of_rows = (to_z @ self._z)[:, None] * (curve.weights.T @ self._pull)
        of_centres = ((to_z @ curve.centres.T)[:, None] * curve.weights.T) @ self._pull
        return of_rows - of_centres + (to_axes @ curve.trend[1:])[:, :, None]

    def jacobian(self) -> Floats:
        """Unknowns x (rows x outputs)."""
        curve = self._curve
        offsets = (self._z - curve.centres[:, :, None])[..., None]  # centres x dimensions x rows x 1
        moves = offsets * (self._pull[:, :, None] * curve.weights[:, None])[:, None]
        stretches = offsets * moves
        moves *= -curve.metric.diagonal()[:, None, None]
        linear = self._basis[:, None, :, None] * np.eye(self.values.shape[1])[:, None]
        parts = linear, moves, stretches.sum(axis=1) / 2, stretches.sum(axis=0)
        return np.vstack([part.reshape(-1, self.values.size) for part in parts])


class _FreeRun:
    """Each unbroken stretch starts from its measured lags. `values` is infinite if the run can't be found."""

    def __init__(self, curve: Curve, series: Series, guess: Floats) -> None:
        (rows, outputs), lags = series.y.shape, series.output_lags
        x, values, first = series.x.copy(), guess, series.x.shape[1] - lags * outputs
        self._band = np.zeros((rows, outputs, (lags + 1) * outputs))
        for _ in range(_NEWTON_STEPS):
            for lag, fed in enumerate(series.fed_back, 1):
                x[fed, first + (lag - 1) * outputs : first + lag * outputs] = values[fed - lag]
            self._step = _OneStep(curve, x)
            slopes = self._step.slopes(first).reshape(lags, outputs, outputs, rows)
            for (lag, fed), output in itertools.product(enumerate(series.fed_back, 1), range(outputs)):
                offset = (lags + 1 - lag) * outputs - 1 - output
                self._band[fed, output, offset : offset + outputs] = -slopes[lag - 1, :, output, fed]
            step = self._propagate((self._step.values - values).reshape(1, -1)).reshape(values.shape)
            values = self.values = values + step
            if (np.abs(step) <= _CONVERGED * series.spans).all():
                return
        self.values = np.full_like(guess, np.inf)

    def jacobian(self) -> Floats:
        return self._propagate(self._step.jacobian())

    def _propagate(self, direct: Floats) -> Floats:
        """The band is stored by rows, as the transpose of an upper triangle, which solves a third faster."""
        band = self._band.reshape(-1, self._band.shape[2])
        return lapack.dtbtrs(band.T, direct.T, uplo="U", trans="T", diag="U", overwrite_b=1)[0].T


class _Point:
    def __init__(
        self, curve: Curve, series: Series, free_run: bool, prior: tuple[Floats, Floats], guess: Floats
    ) -> None:
        self.curve, self._y, self.unknowns = curve, series.y, _unknowns(curve)
        self._precision, self._drift = prior[1], self.unknowns - prior[0]
        self.runs: list[_OneStep | _FreeRun] = [_OneStep(curve, series.x)]
        if free_run:
            self.runs.append(_FreeRun(curve, series, guess))
        shares = np.array(TUNING.run_weights if free_run else [1.0])[:, None]
        variances = np.array([((run.values - series.y) ** 2).mean(axis=0) for run in self.runs])
        variances += (1e-6 * series.spans) ** 2
        self._weights = shares / variances
        self.cost = float(self._precision @ self._drift**2 + len(series) * (shares * np.log(variances)).sum())

    def quadratic(self) -> Quadratic:
        normal, gradient = np.diag(self._precision), self._precision * self._drift
        for run, weights in zip(self.runs, self._weights, strict=True):
            jacobian = run.jacobian()
            gradient += jacobian @ ((run.values - self._y) * weights).ravel()
            for output, weight in enumerate(weights):
                own = np.ascontiguousarray(jacobian[:, output :: len(weights)])
                normal += weight * (own @ own.T)
        return Quadratic(normal, gradient, normal.diagonal())


def refine(
    start: Curve, series: Series, free_run: bool, keep_metric: bool = False, keep_trend: bool = False
) -> Curve:
    """Levenberg-Marquardt on the log of each output's mean squared errors, with priors around `start`."""
    error = (start(series.x) - series.y).std(axis=0) + 1e-9 * series.spans
    trend_spread = TUNING.trend_spread * error if keep_trend else _UNBOUNDED * series.spans
    spreads = [
        np.broadcast_to(trend_spread, start.trend.shape),
        np.broadcast_to(TUNING.weight_spread * error, start.weights.shape),
        np.full(start.centres.shape, TUNING.place_spread),
        np.full(len(start.sharpness), TUNING.sharpness_spread),
        np.full(start.metric.shape[1], 1e-4 if keep_metric else TUNING.scale_spread),
    ]
    prior = _unknowns(start), np.concatenate([spread.ravel() for spread in spreads]) ** -2.0

    def move(point: _Point, step: Floats) -> _Point:
        curve = _with_unknowns(point.curve, point.unknowns + step)
        return _Point(curve, series, free_run, prior, point.runs[-1].values)

    least_gain = (TUNING.least_run_gain if free_run else TUNING.least_gain) * series.y.size
    with np.errstate(all="ignore"):  # an unstable point overflows, and is then refused for its cost
        first = _Point(start, series, free_run, prior, series.y)
        if not np.isfinite(first.cost):
            return start
        return minimise(first, _Point.quadratic, move, TUNING.steps, TUNING.damping, least_gain).curve
