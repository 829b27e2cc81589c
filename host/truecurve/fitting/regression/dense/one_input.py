"""The dense model of a table with one input: three views of each output, blended by held-out error.

One view is the output as a curve of the reading. The second is the sensor itself, the reading as a curve
of the output, which is then inverted: a sensor that saturates is smooth that way round. The third is PCHIP.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform, logarithms
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.knots import interpolate, monotone
from truecurve.numerics.warped_gp import WarpedCurve
from truecurve.spline import Spline

_INVERSION_POINTS = 200
_LEAST_CORRELATION = 0.9  # of ranks: a table that is less ordered has no inverse
_WIDEST_REPEATS = 0.2  # their standard deviation, in steps to the next standard; an even spread has 0.29
_PCHIP_REACH = 5  # rows this far apart can be held out together without affecting each other


@dataclass(frozen=True, eq=False)
class OneInput:
    rows: Rows  # in order of the input, which differs in each
    transform: Transform  # for polynomials to try
    column: int
    low: Floats  # the input's, then each output's: these and the spans scale the whole table from 0 to 1
    spans: Floats
    views: tuple["_Views", ...]
    seed: int

    @classmethod
    def of(cls, calibration: Calibration, seed: int) -> "OneInput":
        rows, column = calibration.rows, int(calibration.varying[0])
        low, high = np.column_stack([calibration.reach, [rows.y.min(axis=0), rows.y.max(axis=0)]])
        spans = np.where(high > low, high - low, 1)
        rows, rng = _summary(rows, column), np.random.default_rng(seed)
        x, *outputs = _scaled(rows, column, low, spans)
        views = (
            _Views.sampled(x, y, weights, TUNING.sampling_rounds, rng)
            for y, weights in zip(outputs, rows.weights.T, strict=True)
        )
        transform = Transform(tuple(logarithms(calibration.data.x)))
        return cls(rows, transform, column, low, spans, tuple(views), seed)

    def __call__(self, x: Floats) -> Floats:
        along = np.clip((x[:, self.column] - self.low[0]) / self.spans[0], 0, 1)
        return np.column_stack([views(along) for views in self.views]) * self.spans[1:] + self.low[1:]

    def held_out(self) -> Floats:
        return np.column_stack([views.held_out() for views in self.views]) * self.spans[1:] + self.low[1:]

    def refitted(self, rows: Rows) -> "OneInput":
        rows, rng = _summary(rows, self.column), np.random.default_rng(self.seed)
        x, *outputs = _scaled(rows, self.column, self.low, self.spans)
        parts = zip(self.views, outputs, rows.weights.T, strict=True)
        return replace(
            self, rows=rows, views=tuple(v.refitted(x, y, weights, rng) for v, y, weights in parts)
        )


def in_order(rows: Rows, column: int, most: float = np.inf) -> Rows:
    """Averaged at each value of the input, or in `most` bins of which the two ends are their own."""
    ranks = np.unique(rows.x[:, column], return_inverse=True)[1]
    if ranks.max() >= most:
        ranks = np.where(ranks < ranks.max(), np.ceil(ranks / ranks.max() * (most - 2)), most - 1)
    return rows.averaged(ranks.astype(np.int64))


def _summary(rows: Rows, column: int) -> Rows:
    """In order, with each standard's readings averaged, since a curve through them would be a staircase.

    Equal outputs over a stretch that is as wide as the steps between standards are a dead zone, and stay.
    """
    x, standards = rows.x[:, column], equal_rows(rows.y)
    counts = np.bincount(standards)
    means = np.bincount(standards, x) / counts
    spreads = np.sqrt(np.bincount(standards, (x - means[standards]) ** 2) / counts)
    steps = np.diff(np.sort(means), prepend=-np.inf, append=np.inf)
    room = np.minimum(steps[:-1], steps[1:])[np.argsort(np.argsort(means))]
    repeated = (spreads < _WIDEST_REPEATS * room)[standards] & (len(counts) > 1)
    labels = np.where(repeated, standards, len(counts) + np.arange(len(x)))
    return in_order(rows.averaged(labels), column, TUNING.one_input_rows)


def _scaled(rows: Rows, column: int, low: Floats, spans: Floats) -> Floats:
    return np.clip((np.column_stack([rows.x[:, column], rows.y]) - low) / spans, 0, 1).T


@dataclass(frozen=True, eq=False)
class _Views:
    """Of one output. Both axes run from 0 to 1."""

    forward: WarpedCurve
    sensor: WarpedCurve | None
    weights: Floats

    @classmethod
    def sampled(
        cls, x: Floats, y: Floats, weights: Floats, rounds: int, rng: np.random.Generator
    ) -> "_Views":
        sensor = WarpedCurve.sampled(y, x, rounds, rng) if _direction(y) else None
        return cls(WarpedCurve.sampled(x, y, rounds, rng), sensor, weights)

    def refitted(self, x: Floats, y: Floats, weights: Floats, rng: np.random.Generator) -> "_Views":
        """With the same sample of processes, unless the rows are so few that a held-out one swayed it."""
        if len(x) < TUNING.resampling_rows:
            return self.sampled(x, y, weights, TUNING.sampling_rounds // 3, rng)
        sensor = replace(self.sensor, x=y, y=x) if self.sensor and _direction(y) else None
        return _Views(replace(self.forward, x=x, y=y), sensor, weights)

    def __call__(self, x: Floats) -> Floats:
        rows = self.forward
        if len(rows.x) < 3 or not np.ptp(rows.y):
            return np.interp(x, rows.x, rows.y)
        inside, ranks = np.clip(x, rows.x[0], rows.x[-1]), np.interp(x, rows.x, np.arange(len(rows.x)))
        views = self._views(inside)
        values = np.average(views, axis=0, weights=self._shares(ranks))
        beyond = x != inside
        if beyond.any():  # only the forward view can bend there, so the blend carries on as that does
            values[beyond] += self.forward(x[beyond]) - views[1, beyond]
        return values

    def held_out(self) -> Floats:
        if len(self.forward.x) < 3 or not np.ptp(self.forward.y):
            return self.forward.y
        return np.average(
            self._held_out, axis=0, weights=self._shares(np.arange(len(self.weights), dtype=float))
        )

    @cached_property
    def _held_out(self) -> Floats:
        """Views x rows."""
        x, y, ranks = self.forward.x, self.forward.y, np.arange(len(self.weights))
        interpolated = np.empty(len(x))
        for turn in range(_PCHIP_REACH):
            held = ranks % _PCHIP_REACH == turn
            interpolated[held] = interpolate(x[~held], y[~held])(x[held])
        views = [interpolated, self.forward.held_out()]
        if self.sensor:  # its miss in the reading, carried over to the output
            views.append(self._inverse(self.sensor(y) + x - self.sensor.held_out()))
        return np.array(views)

    def _views(self, x: Floats) -> Floats:
        """Views x places."""
        views = [interpolate(self.forward.x, self.forward.y)(x), self.forward(x)]
        return np.array([*views, self._inverse(x)] if self.sensor else views)

    @cached_property
    def _errors(self) -> Floats:
        """Views x rows, held out. At an end that would be an extrapolation, so there it is the miss."""
        errors, ends = np.abs(self._held_out - self.forward.y), [0, -1]
        misses = np.abs(self._views(self.forward.x[ends]) - self.forward.y[ends])
        errors[:, ends] = np.maximum(misses, errors[:, [1, -2]])
        return errors * self.weights / self.weights.min()

    @cached_property
    def _swings(self) -> Floats:
        """Views x gaps: how far each leaves the span of the two rows around it, which no row can check."""
        x, y = self.forward.x, self.forward.y
        inside = x[:-1] + np.diff(x) * np.array([[0.2], [0.5], [0.8]])
        values = self._views(inside.ravel()).reshape(-1, *inside.shape)
        bounded = np.clip(values, np.minimum(y[:-1], y[1:]), np.maximum(y[:-1], y[1:]))
        return np.abs(values - bounded).max(axis=1) * self.weights[1:] / self.weights.min()

    def _shares(self, ranks: Floats) -> Floats:
        """Views x places."""
        nearness = np.exp(-(((ranks[:, None] - np.arange(len(self.weights))) / TUNING.view_reach) ** 2) / 2)
        nearby = self._errors @ nearness.T / nearness.sum(axis=1)
        overall = self._errors[:, 1:-1].mean(axis=1, keepdims=True)
        errors = TUNING.view_locality * (nearby - overall) + overall
        swings = self._swings[:, np.minimum(ranks.astype(int), len(self.weights) - 2)] * (ranks % 1 > 0)
        shares = (np.maximum(errors, swings / TUNING.view_swing) + 1e-9) ** -TUNING.view_power
        shares[0] *= TUNING.interpolant_prior
        return shares

    @cached_property
    def _inverse(self) -> Spline:
        assert self.sensor
        y, direction = np.sort(self.forward.y), _direction(self.forward.y)
        among_rows = np.interp(np.linspace(0, len(y) - 1, _INVERSION_POINTS), np.arange(len(y)), y)
        outputs = np.unique(np.r_[among_rows, np.linspace(0, 1, _INVERSION_POINTS // 8)])[::direction]
        readings = monotone(self.sensor(outputs), 1)
        readings, index, counts = np.unique(readings.round(12), return_inverse=True, return_counts=True)
        if len(readings) < 2:
            return interpolate(self.forward.x, self.forward.y)
        return interpolate(readings, np.bincount(index, outputs) / counts)


def _direction(y: Floats) -> int:
    """1 for values that mostly rise, -1 for those that mostly fall, and 0 otherwise."""
    if len(y) < 3 or not np.ptp(y):
        return 0
    correlation = np.corrcoef(np.searchsorted(np.sort(y), y), np.arange(len(y)))[0, 1]
    return int(np.sign(correlation)) if abs(correlation) > _LEAST_CORRELATION else 0
