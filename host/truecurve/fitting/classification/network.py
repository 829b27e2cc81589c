"""Fits a plane, shared movable centres and their metric to labelled rows, by the softmax loss."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2

from truecurve.curve import Axes, Curve, squared_distances, terms_up_to
from truecurve.dataset import Floats, Ints
from truecurve.fitting.classification.softmax import LEAST_EXPONENT, Reals, cross_entropy, descend
from truecurve.fitting.classification.tuning import TUNING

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


def train(architecture: Architecture, x: Floats, samples: list[Sample], steps: int, seed: int) -> list[Curve]:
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
    curves = network.curves(descend(network.cost, network.units, steps))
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
    with warnings.catch_warnings(action="ignore"):  # an emptied cluster keeps its place, which is harmless
        pairs = zip(distinct, shares, strict=True)
        return np.vstack([kmeans2(rows, n, 4, minit="points", seed=rng)[0] for rows, n in pairs if n])


class Network:
    """The penalised loss around a starting metric and centres. It runs in 32-bit floats, for speed.

    Every array has a first axis for the samples, whose losses are added.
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
            ((classes, 1), 1e-3, 1),
            # Beside centres the plane is held back, or it would decide far from the rows.
            ((classes, t.shape[2]), TUNING.ridge * (300 if count else 1), 1),
            ((classes, count), TUNING.ridge, 2),
            # Centres that strayed from the rows, or grew much wider than the rest, would hide novel inputs.
            ((count, size), 1, 0.5),
            ((count, 1), 20, 0.2),
            ((1, 1), 1, 0.2),
            ((size, 1), 0.1, 0.3),
            ((size, size * architecture.mixed), 50, 0.2),
        )
        self._shapes = [(samples, *shape) for shape, _, _ in layout]
        sizes = list(map(math.prod, self._shapes))
        self._places = [slice(end - n, end) for n, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
        self._penalties, self.units = np.repeat([row[1:] for row in layout], sizes, axis=0).T

    def _unpack(self, point: Reals) -> tuple[Parameters, Reals, Reals, Reals]:
        """The parameters, each input's scale, the map that follows the starting metric, and the sharpness."""
        now = Parameters(*(point[at].reshape(to) for at, to in zip(self._places, self._shapes, strict=True)))
        # The limits only keep a line search's wildest step finite.
        scales = np.exp(np.minimum(now.log_scales, 8))
        stretch = scales * (
            np.eye(scales.shape[1], dtype=point.dtype) + (now.mixing if now.mixing.size else 0)
        )
        return now, scales, stretch, np.exp(np.minimum(now.log_sharpness + now.common_log_sharpness, 8))

    def cost(self, point: Floats) -> tuple[float, Floats]:
        now, scales, stretch, sharpness = self._unpack(point.astype(np.float32))
        moved = self._centres + now.moves
        points, centres = stretch @ self._points, moved @ stretch.mT
        exponents = (2 * centres) @ points
        exponents -= np.einsum("sij,sij->sj", points, points)[:, None]
        exponents -= np.vecdot(centres, centres)[:, :, None]
        exponents *= sharpness
        kernel = np.exp(np.clip(exponents, LEAST_EXPONENT, 0, out=exponents))
        scores = now.weights @ kernel + now.plane @ self._standard + now.constants
        loss, by_scores = cross_entropy(scores, self._targets)

        pull = now.weights.mT @ by_scores
        pull *= kernel
        by_sharpness = np.vecdot(pull, exponents)
        pull *= 2 * sharpness
        by_points = centres.mT @ pull - points * pull.sum(axis=1, keepdims=True)
        by_centres = pull @ points.mT - centres * pull.sum(axis=2, keepdims=True)
        by_stretch = by_points @ self._points.mT + by_centres.mT @ moved
        gradient = Parameters(
            constants=by_scores.sum(axis=2),
            plane=by_scores @ self._standard.mT,
            weights=by_scores @ kernel.mT,
            moves=by_centres @ stretch,
            log_sharpness=by_sharpness,
            common_log_sharpness=by_sharpness.sum(axis=1),
            log_scales=(by_stretch * stretch).sum(axis=2, keepdims=True) + _SCALE_COST * scales,
            mixing=(by_stretch * scales)[:, :, : now.mixing.shape[2]],
        )
        restoring = self._penalties * point
        loss += _SCALE_COST * float(scales.sum()) + restoring @ point / 2
        return loss, np.concatenate([part.ravel() for part in gradient]) + restoring

    def curves(self, point: Floats) -> list[Curve]:
        now, _, stretch, sharpness = self._unpack(point)
        plane = (now.plane / self._spread).mT
        trend = np.concatenate([now.constants.mT - self._mean @ plane, plane], axis=1)
        # Turning the metric into a triangle changes no distance, and halves its bytes and its time.
        turn, triangle = np.linalg.qr(stretch @ self._metric.mT)
        centres = (self._centres + now.moves + self._mean @ self._metric) @ stretch.mT @ turn
        parts = zip(trend, triangle.mT, centres, sharpness[:, :, 0], now.weights.mT, strict=True)
        return [Curve(self._axes, terms_up_to(1, self._axes.count), *own) for own in parts]
