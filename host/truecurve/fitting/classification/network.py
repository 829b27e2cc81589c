"""Fits a plane, shared movable centres and their metric to labelled rows, by the softmax loss."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from truecurve.curve import Axes, Curve, squared_distances, terms_up_to
from truecurve.dataset import Floats, Ints
from truecurve.fitting.classification.descent import descend
from truecurve.fitting.classification.softmax import LEAST_EXPONENT, Reals, cross_entropy
from truecurve.fitting.classification.tuning import TUNING, Effort

_SCALE_COST = 1.0  # makes an input earn its place in the metric

Sample = tuple[Ints, Floats]  # rows, and their targets as classes x rows


@dataclass(frozen=True)
class Architecture:
    axes: Axes
    centres: int
    mixed: bool = False  # the metric may combine the inputs, as well as scale each
    plane_only: bool = False  # the centres have no weights: they only tell when an input is unlike the rows

    def describe(self, centres: int) -> str:
        parts = [
            "softmax of a plane" if self.plane_only else f"softmax of a plane and {centres} movable centres"
        ]
        if self.plane_only and centres:
            parts.append(f"{centres} centres that only mark where the rows are")
        if self.axes.derived:
            parts.append(f"logarithms of {len(self.axes.derived)} of the inputs")
        return ", ".join([*parts, "mixed inputs"] if self.mixed else parts)


class Parameters(NamedTuple):
    """What is fitted. Each is zero at the start, and is pulled back toward zero."""

    constants: Reals
    plane: Reals
    weights: Reals
    moves: Reals
    log_sharpness: Reals
    common_log_sharpness: Reals
    log_scales: Reals
    mixing: Reals


def train(
    architecture: Architecture, x: Floats, samples: list[Sample], effort: Effort, seed: int
) -> list[Curve]:
    """A curve for each sample. They descend together, since a small one's time is nearly all overhead."""
    t, most = architecture.axes(x), max(len(rows) for rows, _ in samples)
    without_centres = np.empty((len(samples), t.shape[1], 0)), np.empty((len(samples), 0, 0))
    metrics, centres = without_centres
    # To make the samples alike in size, centres are repeated, and so are rows, with no weight.
    if architecture.centres:
        starts = [_start(t[rows], targets, architecture.centres, seed) for rows, targets in samples]
        shape = max(own.shape for _, own in starts)
        metrics = np.array([metric for metric, _ in starts])
        centres = np.array([np.resize(own, shape) for _, own in starts])
    filled = np.array([t[np.resize(rows, most)] for rows, _ in samples])
    targets = np.array([np.pad(own, ((0, 0), (0, most - len(rows)))) for rows, own in samples])
    start = without_centres if architecture.plane_only else (metrics, centres)
    network = Network(architecture, filled, targets, *start)
    curves = network.curves(descend(network.cost, network.units, *effort))
    if not architecture.plane_only:
        return curves
    sharpness, weights = np.ones(centres.shape[1]), np.zeros((centres.shape[1], targets.shape[1]))
    return [
        replace(curve, metric=metric, centres=own, sharpness=sharpness, weights=weights)
        for curve, metric, own in zip(curves, metrics, centres, strict=True)
    ]


def _start(t: Floats, targets: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """A metric and centres, scaled so that a typical row is 1 from its second nearest centre."""
    bulk = np.clip(t, *np.quantile(t, [0.02, 0.98], axis=0)).std(axis=0)
    metric = np.diag(1 / np.maximum(np.maximum(bulk, t.std(axis=0) / 4), TUNING.least_spread))
    centres = _cluster(t @ metric, targets, count, np.random.default_rng(seed))
    reach = np.sqrt(np.sort(squared_distances(t @ metric, centres), axis=1)[:, :2].max(axis=1))
    width = max(np.median(reach), np.mean(reach) / 2) or 1.0
    return metric / width, centres / width


def _cluster(points: Floats, targets: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` means of k-means within the classes. Each class has one before any has two."""
    totals, marks = targets.sum(axis=1), points @ rng.random(points.shape[1])  # equal rows have equal marks
    drawn = [rng.choice(len(points), TUNING.rows_to_cluster, p=own / own.sum()) for own in targets]
    distinct = [points[rows[np.unique(marks[rows], return_index=True)[1]]] for rows in drawn]
    shares, room = np.zeros(len(totals), int), np.array([len(rows) for rows in distinct])
    for _ in range(min(count, room.sum())):
        shares[np.where(shares < room, totals**0.25 / (shares + 1e-6), -1).argmax()] += 1
    return np.vstack([_means(rows, n, rng) for rows, n in zip(distinct, shares, strict=True) if n])


def _means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A few rounds of k-means. An emptied cluster keeps its place."""
    means = rng.permutation(points)[:count]
    for _ in range(TUNING.cluster_rounds):
        members = squared_distances(points, means).argmin(axis=1) == np.arange(count)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=means, where=sizes > 0)
    return means


class Network:
    """The penalised loss around a starting metric and centres. It runs in 32-bit floats, for speed.

    Every array has a first axis for the samples.
    """

    def __init__(
        self, architecture: Architecture, t: Floats, targets: Floats, metric: Floats, centres: Floats
    ) -> None:
        self._axes, self._metric = architecture.axes, metric
        self._mean = t.mean(axis=1, keepdims=True)
        self._spread = np.maximum(t.std(axis=1, keepdims=True), TUNING.least_spread)
        if architecture.plane_only:  # a class far from the others would squeeze them under the penalty
            low, self._mean, high = np.quantile(t, [0.25, 0.5, 0.75], axis=1, keepdims=True)
            self._spread = np.where(high > low, high - low, self._spread)
        self._standard = np.ascontiguousarray(((t - self._mean) / self._spread).mT, np.float32)
        self._points = np.ascontiguousarray(((t - self._mean) @ metric).mT, np.float32)
        self._centres = (centres - self._mean @ metric).astype(np.float32)
        self._targets = targets.astype(np.float32)
        classes, (samples, count, size) = targets.shape[1], centres.shape
        layout = (  # shape, penalty, unit
            ((classes, 1), 1e-3, 0.6),
            # Beside centres the plane is held back, or it would decide far from the rows.
            ((classes, t.shape[2]), TUNING.ridge * (300 if count else 1), 0.5),
            ((classes, count), TUNING.ridge, 4),
            # Centres that strayed from the rows, or grew much wider than the rest, would hide novel inputs.
            ((count, size), 1, 0.5),
            ((count, 1), 20, 0.2),
            ((1, 1), 1, 0.4),
            ((size, 1), 0.1, 0.6),
            ((size, size * architecture.mixed), 50, 0.2),
        )
        self._shapes = [(samples, *shape) for shape, _, _ in layout]
        sizes = [math.prod(shape) for shape, _, _ in layout]
        self._places = [slice(end - n, end) for n, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
        self._penalties, units = np.repeat(np.array([row[1:] for row in layout], np.float32).T, sizes, axis=1)
        self.units = np.tile(units, (samples, 1))

    def _unpack(self, point: Reals) -> Parameters:
        parts = zip(self._places, self._shapes, strict=True)
        return Parameters(*(point[:, place].reshape(shape) for place, shape in parts))

    def cost(self, point: Reals) -> tuple[Reals, Reals]:
        now = self._unpack(point)
        layer = _Layer(now, self._points, self._centres)
        # Less their mean over the rows, the centres don't compete with the constants, which saves steps.
        scores = _centred(now.weights @ layer.kernel) + now.plane @ self._standard + now.constants
        loss, by_scores = cross_entropy(scores, self._targets)
        by_sums = _centred(by_scores)
        by_sharpness, by_points, by_centres = layer.gradients(now.weights.mT @ by_sums)
        by_stretch = by_points @ self._points.mT + by_centres.mT @ layer.moved
        gradient = Parameters(
            constants=by_scores.sum(axis=2),
            plane=by_scores @ self._standard.mT,
            weights=by_sums @ layer.kernel.mT,
            moves=by_centres @ layer.stretch,
            log_sharpness=by_sharpness,
            common_log_sharpness=by_sharpness.sum(axis=1),
            log_scales=(by_stretch * layer.stretch).sum(axis=2, keepdims=True) + _SCALE_COST * layer.scales,
            mixing=(by_stretch * layer.scales)[:, :, : now.mixing.shape[2]],
        )
        restoring = self._penalties * point
        loss += _SCALE_COST * layer.scales.sum(axis=(1, 2)) + np.vecdot(restoring, point) / 2
        return loss, np.concatenate([part.reshape(len(point), -1) for part in gradient], axis=1) + restoring

    def curves(self, point: Reals) -> list[Curve]:
        now = self._unpack(point.astype(float))
        layer, plane = _Layer(now, self._points, self._centres), (now.plane / self._spread).mT
        constants = now.constants - now.weights @ layer.kernel.mean(axis=2, keepdims=True)
        trend = np.concatenate([constants.mT - self._mean @ plane, plane], axis=1)
        # Turning the metric into a triangle changes no distance, and halves its bytes and its time.
        turn, triangle = np.linalg.qr(layer.stretch @ self._metric.mT)
        centres = (layer.moved + self._mean @ self._metric) @ layer.stretch.mT @ turn
        parts = zip(trend, triangle.mT, centres, layer.sharpness[:, :, 0], now.weights.mT, strict=True)
        return [Curve(self._axes, terms_up_to(1, self._axes.count), *own) for own in parts]


class _Layer:
    """The centres' values at the rows, for given parameters and the starting `points` and `centres`."""

    def __init__(self, now: Parameters, points: Reals, centres: Reals) -> None:
        # The limits only keep the wildest step finite.
        self.scales = np.exp(np.minimum(now.log_scales, 8))
        self.sharpness = np.exp(np.minimum(now.log_sharpness + now.common_log_sharpness, 8))
        identity = np.eye(points.shape[1], dtype=points.dtype)
        self.stretch = self.scales * (identity + now.mixing if now.mixing.size else identity)
        self.moved = centres + now.moves
        self._points = points = self.stretch @ points
        self._centres = centres = self.moved @ self.stretch.mT

        # -|c - p|² is (2c, -|c|², -1) . (p, 1, |p|²), so one product gives every exponent.
        squares = np.einsum("sij,sij->sj", points, points)[:, None]
        self._of_points = np.concatenate([points, np.ones_like(squares), squares], axis=1)
        squares = np.vecdot(centres, centres)[:, :, None]
        self._of_centres = self.sharpness * np.concatenate(
            [2 * centres, -squares, -np.ones_like(squares)], axis=2
        )
        exponents = self._of_centres @ self._of_points
        self.kernel = np.exp(exponents.clip(LEAST_EXPONENT, 0, out=exponents), out=exponents)

    def gradients(self, by_kernel: Reals) -> tuple[Reals, Reals, Reals]:
        """By the log of each sharpness, and by the stretched points and centres. `by_kernel` is used up."""
        by_exponents = np.multiply(by_kernel, self.kernel, out=by_kernel)
        on_points, on_centres = self._of_centres.mT @ by_exponents, by_exponents @ self._of_points.mT
        by_points = on_points[:, :-2] + 2 * on_points[:, -1:] * self._points
        by_centres = 2 * self.sharpness * (on_centres[:, :, :-2] - on_centres[:, :, -2:-1] * self._centres)
        return np.vecdot(on_centres, self._of_centres), by_points, by_centres


def _centred(values: Reals) -> Reals:
    return values - values.sum(axis=2, keepdims=True) / values.shape[2]
