"""How unsure a curve is at each place, from where the table's rows are."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from truecurve.curve import DATA_EDGE
from truecurve.dataset import Floats, Ints
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics import evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import METRIC, Kernel, Smoothness
from truecurve.numerics.warps import Warp

Coordinates = Callable[[Floats], Floats]


class Belief(NamedTuple):
    """Places x outputs, in the outputs' units."""

    mean: Floats
    doubt: Floats  # the expected squared error of the values given, but for noise
    noise: Floats  # the variance of one row about the curve


class Doubt(Protocol):
    @property
    def rows(self) -> Rows: ...

    def at(self, x: Floats, values: Floats) -> Belief:
        """`values` are the deployed curve's, at `x`."""

    def given(self, rows: Rows) -> "Doubt":
        """The same, had the table held only these rows."""


@dataclass(frozen=True, eq=False)
class Process:
    """A Gaussian process with a Matérn 5/2 kernel. A smoother one is far too sure of itself in a gap."""

    coordinates: Coordinates
    kernel: Kernel
    rows: Rows
    knee: Floats | None  # under relative loss, outputs are logarithmic above this

    @classmethod
    def of(cls, deployed: Deployed, rows: Rows, seed: int) -> "Process":
        rows = rows.sample(TUNING.rows_to_thin, seed)
        varying = np.flatnonzero(np.ptp(rows.x, axis=0))
        knee = None if rows.loss.floor is None else rows.loss.floor / 4
        if len(varying) == 1:
            coordinates = _straightened(rows.x, _warped(rows.y, knee), int(varying[0]))
        else:
            coordinates = deployed.axes
        support = spread_out(coordinates(rows.x), TUNING.support_rows)
        tuning = rows[np.random.default_rng(seed).permutation(support)[: TUNING.tuning_rows]]
        kernel = _tuned(coordinates(tuning.x), _warped(tuning.y, knee))
        return cls(coordinates, kernel, rows[np.sort(support)], knee)

    def given(self, rows: Rows) -> "Process":
        return replace(self, rows=rows)

    @cached_property
    def support(self) -> Floats:
        return self.coordinates(self.rows.x)

    @cached_property
    def posterior(self) -> Posterior:
        y = _warped(self.rows.y, self.knee)
        return Posterior(self.kernel(self.support, self.support), y - y[0], self.kernel.noise)

    def at(self, x: Floats, values: Floats) -> Belief:
        t, posterior = self.coordinates(x), self.posterior
        cross = self.kernel(t, self.support)
        stretch = np.ones_like(values) if self.knee is None else np.hypot(values, self.knee)
        strayed = posterior.mean(cross) + _warped(self.rows.y[0], self.knee) - _warped(values, self.knee)
        sizes = posterior.scales * stretch**2
        variance = posterior.variance(cross, self.kernel.diagonal(t))
        doubt = variance[:, None] * sizes + (strayed * stretch) ** 2
        return Belief(values + strayed * stretch, doubt, self.kernel.noise * sizes)


@dataclass(frozen=True, eq=False)
class Leverage:
    """The doubt of a declared form, whose only unknowns are its coefficients."""

    deployed: Deployed
    rows: Rows

    def given(self, rows: Rows) -> "Leverage":
        return replace(self, rows=rows)

    def at(self, x: Floats, values: Floats) -> Belief:
        rows, logarithmic = self.rows, bool(self.deployed.program.powers)
        weights = 1 / rows.y if logarithmic else rows.weights
        noise = (((self.deployed(rows.x) - rows.y) * weights) ** 2).mean(axis=0)
        design, terms = self.deployed.terms(rows.x), self.deployed.terms(x)
        leverages = [
            ((terms @ np.linalg.pinv(np.linalg.qr(design * own[:, None], mode="r"), 1e-9)) ** 2).sum(axis=1)
            for own in weights.T
        ]
        variance = np.column_stack(leverages) * noise * (values**2 if logarithmic else 1)
        return Belief(values, variance, np.zeros_like(values))


def spread_out(t: Floats, most: int) -> Ints:
    """At most `most` of the points, each in turn the farthest from those before it."""
    if len(t) <= most:
        return np.arange(len(t))
    chosen, nearest, lengths = [0], np.full(len(t), np.inf), (t * t).sum(axis=1)
    while len(chosen) < most:
        nearest = np.minimum(nearest, lengths + lengths[chosen[-1]] - 2 * t @ t[chosen[-1]])
        nearest[chosen[-1]] = -np.inf
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def _warped(y: Floats, knee: Floats | None) -> Floats:
    return y if knee is None else np.arcsinh(y / knee)


def _tuned(t: Floats, y: Floats) -> Kernel:
    start, y = Kernel.prior(t.shape[1], Smoothness.MATERN_5_2), y[:, np.ptp(y, axis=0) > 0]
    if not y.size:
        return start
    kernel = evidence.tune(start, t, (y - y.mean(axis=0)) / y.std(axis=0), TUNING.tuning_steps)[0]
    # An input that does little where it was swept may do more in company with another.
    parameters, scales = kernel.parameters.copy(), kernel.parameters[METRIC:]
    parameters[METRIC:] += TUNING.isotropy * (scales.max() - scales)
    return replace(kernel, parameters=parameters)


def _straightened(x: Floats, y: Floats, column: int) -> Coordinates:
    """One input, under the warp that brings the outputs nearest to a parabola."""
    low, span = x[:, column].min(), np.ptp(x[:, column])
    y = (y - y.mean(axis=0)) / np.maximum(y.std(axis=0), 1e-300)

    def under(warp: Warp, x: Floats) -> Floats:
        along = np.clip((x[:, [column]] - low) / span, -0.999 * warp.below, 1 + 0.999 * warp.above)
        return DATA_EDGE * (2 * warp(along) - 1)

    below, above = np.array(list(itertools.product(TUNING.poles, repeat=2))).T
    parabolas = np.linalg.qr(under(Warp(below, above), x).T[:, :, None] ** np.arange(3))[0]
    best = ((parabolas.mT @ y) ** 2).sum(axis=(1, 2)).argmax()
    return partial(under, Warp(below[best], above[best]))
