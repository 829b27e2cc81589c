"""The dense model's kernel: local detail of a chosen smoothness, plus polynomials of degree 1 to 3."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from truecurve.curve import squared_distances
from truecurve.dataset import Floats

# The parameters are logarithms, in this order, and then the metric's entries.
DETAIL, LINEAR, SQUARE, CUBE, NOISE, TAIL, METRIC = range(7)
JITTER = 1e-12  # of the kernel's diagonal: what a Cholesky factorisation in doubles needs
_PRIOR_MEAN = np.array([-1.0, 0.0, -2.5, -4.0, -8.0, 1.5])
_PRIOR_SPREAD = np.array([4.0, 2.0, 3.0, 3.0, 8.0, 2.0])
_SCALE_SPREAD, _SKEW_SPREAD = 1.3, 0.7
_NO_DETAIL = -30, 0.1  # the mean and spread that hold its size below any noise


class Smoothness(Enum):
    MATERN_3_2 = "Matérn 3/2"  # its curves have a slope, and may bend sharply
    MATERN_5_2 = "Matérn 5/2"  # they have a curvature too
    SMOOTH = "smooth"  # the rational quadratic: Gaussians of many widths, or of one if the tail is large

    def correlation(self, squares: Floats, tail: float) -> Floats:
        """At squared distances. Only a smooth kernel has a `tail`."""
        if self is Smoothness.SMOOTH:
            return np.exp(-tail * np.log1p(squares / tail))
        if self is Smoothness.MATERN_3_2:
            reach = np.sqrt(6 * squares)
            return (1 + reach) * np.exp(-reach)
        reach = np.sqrt(10 * squares)
        return (1 + reach + reach * reach / 3) * np.exp(-reach)

    def decay_rate(self, squares: Floats, tail: float) -> Floats:
        """Minus the derivative of the correlation's logarithm in the squared distance."""
        if self is Smoothness.SMOOTH:
            return tail / (tail + squares)
        if self is Smoothness.MATERN_3_2:
            return 3 / (1 + np.sqrt(6 * squares))
        reach = np.sqrt(10 * squares)
        return 5 * (1 + reach) / (3 + 3 * reach + reach * reach)


class KernelParts(NamedTuple):
    squares: Floats  # of the distances under the metric
    detail: Floats
    inner: Floats  # the products whose powers are the polynomial parts
    total: Floats


@dataclass(frozen=True, eq=False)
class Kernel:
    parameters: Floats
    axes: int
    smoothness: Smoothness = Smoothness.SMOOTH
    has_detail: bool = True  # without it, only the polynomials are left, which can't follow a step
    zoom: Floats | float = 1.0  # multiplies each axis for the detail, and so moves the prior on its scale

    @classmethod
    def prior(cls, axes: int, smoothness: Smoothness = Smoothness.SMOOTH) -> "Kernel":
        return cls(np.r_[_PRIOR_MEAN, np.full(axes, -0.5 * np.log(axes))], axes, smoothness)

    def prior_moments(self) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each parameter."""
        skews = len(self.parameters) - METRIC - self.axes
        spread = np.r_[_PRIOR_SPREAD, np.full(self.axes, _SCALE_SPREAD), np.full(skews, _SKEW_SPREAD)]
        mean = np.pad(Kernel.prior(self.axes).parameters, (0, skews))
        if not self.has_detail:
            mean[DETAIL], spread[DETAIL] = _NO_DETAIL
        return mean, spread

    def on_axes(self, axes: int) -> "Kernel":
        """A start for other axes: the same sizes and noise, and the mean of the scales."""
        scale = self.parameters[METRIC : METRIC + self.axes].mean()
        return replace(self, parameters=np.r_[self.parameters[:METRIC], np.full(axes, scale)], axes=axes)

    def without_detail(self) -> "Kernel":
        kernel = replace(self, has_detail=False)
        return replace(kernel, parameters=kernel.prior_moments()[0])

    def skewed(self) -> "Kernel":
        """With a lower triangle in its metric, which lets it lean across the axes."""
        missing = METRIC + self.axes * (self.axes + 1) // 2 - len(self.parameters)
        return replace(self, parameters=np.pad(self.parameters, (0, missing)))

    @property
    def metric_entries(self) -> tuple[list[int], list[int]]:
        """The row and column of each of the metric's parameters: the diagonal, then any skews."""
        entries = [(axis, axis) for axis in range(self.axes)]
        if len(self.parameters) > METRIC + self.axes:
            entries += [(row, column) for row in range(self.axes) for column in range(row)]
        return [row for row, _ in entries], [column for _, column in entries]

    @property
    def metric(self) -> Floats:
        metric = np.zeros((self.axes, self.axes))
        metric[self.metric_entries] = self.parameters[METRIC:]
        np.fill_diagonal(metric, np.exp(metric.diagonal()))
        return (metric.T * self.zoom).T

    @property
    def noise(self) -> float:
        return float(np.exp(self.parameters[NOISE]) + JITTER * np.exp(self.parameters[:NOISE]).sum())

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return self.parts(a, b).total

    def diagonal(self, t: Floats) -> Floats:
        """Each point's value with itself: its prior variance."""
        return self._combine(np.zeros(len(t)), (t * t).sum(axis=1) * (2 / self.axes)).total

    def parts(self, a: Floats, b: Floats) -> KernelParts:
        metric = self.metric
        return self._combine(squared_distances(a @ metric, b @ metric), (a * (2 / self.axes)) @ b.T)

    def _combine(self, squares: Floats, inner: Floats) -> KernelParts:
        size, linear, square, cube, _, tail = np.exp(self.parameters[:METRIC])
        detail = size * self.smoothness.correlation(squares, tail)
        polynomials = ((cube * inner + square) * inner + linear) * inner
        return KernelParts(squares, detail, inner, detail + polynomials)
