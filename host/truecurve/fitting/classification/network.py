"""Fits a plane, shared movable centres and their metric to labelled rows, by the softmax loss."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truecurve.curve import Axes, Curve, squared_distances, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.classification.softmax import LEAST_EXPONENT, Reals, cross_entropy, descend
from truecurve.fitting.classification.tuning import TUNING, Effort
from truecurve.fitting.validation.labels import Sample, classes_in_turn


@dataclass(frozen=True)
class Architecture:
    axes: Axes
    centres: int
    mixed: bool = False  # the metric may combine the inputs, as well as scale each
    plane_only: bool = False  # the centres have no weights: they only tell when an input is unlike the rows

    def describe(self) -> str:
        role = "centres that only mark where the rows are" if self.plane_only else "movable centres"
        parts = [f"softmax of a plane and {self.centres} {role}" if self.centres else "softmax of a plane"]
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
    log_scales: Reals
    mixing: Reals


def train(
    architecture: Architecture, x: Floats, samples: list[Sample], effort: Effort, seed: int
) -> list[Curve]:
    """A curve for each sample. They descend together, since a small one's time is nearly all overhead."""
    t, most = architecture.axes(x), max(len(rows) for rows, _ in samples)
    starts = [_start(t[rows], targets, architecture.centres, seed) for rows, targets in samples]
    # To make the samples alike in size, rows are repeated, with no weight.
    filled = np.array([t[np.resize(rows, most)] for rows, _ in samples])
    targets = np.array([np.pad(own, ((0, 0), (0, most - len(rows)))) for rows, own in samples])
    network = Network(architecture, filled, targets, *map(np.array, zip(*starts, strict=True)))
    steps, least_gain = effort
    return network.curves(descend(network.cost, network.units, steps, least_gain * len(samples)))


def _start(t: Floats, targets: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """A metric and centres, scaled so that a typical row is 1 from its second nearest centre."""
    if not count:
        return np.empty((t.shape[1], 0)), np.empty((0, 0))
    metric = np.diag(1 / np.maximum(t.std(axis=0), TUNING.least_spread))
    points, labels = t @ metric, targets.argmax(axis=0)
    order = classes_in_turn(labels, seed)
    marks = points[order] @ np.random.default_rng(seed).random(len(metric))  # equal rows have equal marks
    seeds = np.resize(order[np.sort(np.unique(marks, return_index=True)[1])], count)
    # One round of k-means within the classes is enough, since the centres move afterwards.
    distances = np.where(labels[:, None] == labels[seeds], squared_distances(points, points[seeds]), np.inf)
    members = (distances.argmin(axis=1) == np.arange(count)[:, None]) & np.isfinite(distances.T)
    centres = (points[seeds] + members @ points) / (1 + members.sum(axis=1, keepdims=True))
    reach = np.sqrt(np.sort(squared_distances(points, centres), axis=1)[:, :2].max(axis=1))
    width = max(np.median(reach), np.mean(reach) / 2) or 1.0
    return metric / width, centres / width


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
        shapes = (classes, 1), (classes, t.shape[2]), (classes, count), (count, size), (count, 1)
        self._shapes = [*shapes, (size, 1), (size, size * architecture.mixed)]
        sizes = list(map(math.prod, self._shapes))
        self._places = [slice(end - n, end) for n, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
        priors = TUNING.plane_priors if architecture.plane_only else TUNING.priors
        self._penalties, units = np.repeat(np.array(priors, np.float32).T, sizes, axis=1)
        self.units = np.tile(units, (samples, 1))

    def cost(self, point: Reals) -> tuple[float, Reals]:
        now, sharpness, stretch = self._unpack(point)
        moved = self._centres + now.moves
        points, centres = stretch @ self._points, moved @ stretch.mT
        exponents = _exponents(centres, sharpness, points)
        kernel = np.exp(exponents)
        # Less their mean over the rows, the centres don't compete with the constants, which saves steps.
        scores = _centred(now.weights @ kernel) + now.plane @ self._standard + now.constants
        loss, by_scores = cross_entropy(scores, self._targets)

        by_sums = _centred(by_scores)
        by_exponents = now.weights.mT @ by_sums * kernel
        by_points = 2 * ((sharpness * centres).mT @ by_exponents - points * (sharpness.mT @ by_exponents))
        by_centres = (
            2 * sharpness * (by_exponents @ points.mT - centres * by_exponents.sum(axis=2)[:, :, None])
        )
        by_stretch = by_points @ self._points.mT + by_centres.mT @ moved
        gradient = Parameters(
            constants=by_scores.sum(axis=2),
            plane=by_scores @ self._standard.mT,
            weights=by_sums @ kernel.mT,
            moves=by_centres @ stretch,
            log_sharpness=np.vecdot(by_exponents, exponents),
            log_scales=(by_stretch * stretch).sum(axis=2),
            mixing=(by_stretch * _bounded_exp(now.log_scales))[:, :, : now.mixing.shape[2]],
        )
        restoring = self._penalties * point
        loss += float(np.vdot(restoring, point)) / 2
        return loss, np.concatenate([part.reshape(len(point), -1) for part in gradient], axis=1) + restoring

    def curves(self, point: Floats) -> list[Curve]:
        now, sharpness, stretch = self._unpack(point)
        centres, plane = (self._centres + now.moves) @ stretch.mT, (now.plane / self._spread).mT
        means = np.exp(_exponents(centres, sharpness, stretch @ self._points)).mean(axis=2, keepdims=True)
        trend = np.concatenate([(now.constants - now.weights @ means).mT - self._mean @ plane, plane], axis=1)
        # Turning the metric into a triangle changes no distance, and halves its bytes and its time.
        turn, triangle = np.linalg.qr(stretch @ self._metric.mT)
        centres = (centres + self._mean @ self._metric @ stretch.mT) @ turn
        parts = zip(trend, triangle.mT, centres, sharpness[:, :, 0], now.weights.mT, strict=True)
        return [Curve(self._axes, terms_up_to(1, self._axes.count), *own) for own in parts]

    def _unpack(self, point: Reals) -> tuple[Parameters, Reals, Reals]:
        """With each centre's sharpness, and the whole map that follows the starting metric."""
        parts = zip(self._places, self._shapes, strict=True)
        now = Parameters(*(point[:, place].reshape(len(point), *shape) for place, shape in parts))
        identity = np.eye(now.mixing.shape[1], dtype=point.dtype)
        stretch = _bounded_exp(now.log_scales) * (identity + now.mixing if now.mixing.size else identity)
        return now, _bounded_exp(now.log_sharpness), stretch


def _exponents(centres: Reals, sharpness: Reals, points: Reals) -> Reals:
    exponents: Reals = squared_distances(centres, points.mT)
    exponents *= -sharpness
    return exponents.clip(LEAST_EXPONENT, 0, out=exponents)


def _bounded_exp(logarithms: Reals) -> Reals:
    return np.exp(np.minimum(logarithms, 8))  # the limit only keeps the wildest step finite


def _centred(values: Reals) -> Reals:
    return values - values.sum(axis=2, keepdims=True) / values.shape[2]
