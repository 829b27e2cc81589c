"""A curve through a few points, as the average of Gaussian processes on warped axes.

A few points can't settle how smooth a curve is, where it has a knee, which axes straighten it or where
its noise comes from. So these are sampled from their posterior, and not tuned. Both axes run from 0 to 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats
from truecurve.numerics import population
from truecurve.numerics.gp import Posterior
from truecurve.numerics.warps import Warp


class Parameters(NamedTuple):
    """Each is a column with a row for each process. All but the knee's place and the kinds are logarithms."""

    x_below: Floats  # the poles of the warps
    x_above: Floats
    y_below: Floats
    y_above: Floats
    length: Floats  # of the detail
    size: Floats
    knee_place: Floats
    knee_width: Floats
    knee_size: Floats
    noise: Floats
    smoothness: Floats  # picks a kind, by _SMOOTHNESS_CUTS
    noise_source: Floats  # picks y, warped y or x, by _NOISE_CUTS


# The mean and standard deviation of each parameter, and the bounds that keep the kernel matrix sound.
_POLE = (1.0, 2.5, -16, 9)
_PRIOR = np.array(
    [
        *[_POLE] * 4,
        (-0.7, 1.0, -6, 4),
        (-2.0, 2.0, -16, 1.5),
        (0.5, 0.4, -2, 3),
        (-3.5, 2.0, -12, 2),
        (-3.0, 2.5, -20, 1),
        (-7.0, 2.5, -20, 0),
        *[(0, 1, -9, 9)] * 2,
    ]
)
_SMOOTHNESS_CUTS, _NOISE_CUTS = (-0.6, 0.1), (0.3, 0.9)
# Matérn 3/2, Matérn 5/2 and a Gaussian in one form, so that a whole population takes one pass.
# Each row is (a, b, c) of the correlation (1 + a r + b r²) exp(-a r - c r²), at r lengths.
_SMOOTHNESSES = np.array([(3**0.5, 0, 0), (5**0.5, 5 / 3, 0), (0, 0, 1 / 2)])
_JITTER = 1e-12
_LEAST_EXPONENT = -80  # denormal numbers would slow the factorisation
_POPULATION, _AVERAGED = 48, 16
_MOST_POINTS_TO_SAMPLE = 48  # an evaluation's time grows with their square


@dataclass(frozen=True, eq=False)
class WarpedCurve:
    x: Floats
    y: Floats
    sample: Floats  # processes x parameters, in units of the prior

    @classmethod
    def sampled(cls, x: Floats, y: Floats, rounds: int, rng: np.random.Generator) -> "WarpedCurve":
        return cls(x, y, population.sample(_likelihood(x, y), (_POPULATION, len(_PRIOR)), rounds, rng))

    def __call__(self, x: Floats) -> Floats:
        crosses = self._processes.kernels(x, self.x)
        means = [
            posterior.mean(cross)[:, 0] for posterior, cross in zip(self._posteriors, crosses, strict=True)
        ]
        return self._processes.y_warp.inverse(np.array(means)).mean(axis=0)

    def held_out(self) -> Floats:
        """Each point's prediction from the others. A process that owes its place to the point counts less."""
        precisions = np.array([posterior.precision.diagonal() for posterior in self._posteriors])
        residuals = np.array([posterior.alpha[:, 0] for posterior in self._posteriors]) / precisions
        warp = self._processes.y_warp
        log_densities = np.log(precisions * warp.slope(self.y) ** 2) / 2 - residuals**2 * precisions / 2
        weights = np.exp(log_densities.min(axis=0) - log_densities)
        return np.average(warp.inverse(warp(self.y) - residuals), axis=0, weights=weights)

    @cached_property
    def _processes(self) -> "_Processes":
        return _Processes(self.sample[:: _POPULATION // _AVERAGED])

    @cached_property
    def _posteriors(self) -> list[Posterior]:
        processes = self._processes
        kernels, noises = processes.kernels(self.x, self.x), processes.noises(self.y, _slopes(self.x, self.y))
        return list(map(Posterior, kernels, processes.y_warp(self.y)[:, :, None], noises))


class _Processes:
    """Arrays here have a first axis for the processes."""

    def __init__(self, sample: Floats) -> None:
        mean, spread, lowest, highest = _PRIOR.T
        self._of = of = Parameters(*np.clip(mean + spread * sample, lowest, highest).T[:, :, None])
        self._x_warp = Warp(np.exp(of.x_below), np.exp(of.x_above))
        self.y_warp = Warp(np.exp(of.y_below), np.exp(of.y_above))

    def kernels(self, first: Floats, second: Floats) -> Floats:
        """Local detail, plus a line and a knee of any size."""
        of, along = self._of, self._x_warp(np.concatenate([first, second]))
        places, trends, split = along * np.exp(-of.length), self._trends(along), len(first)
        reach = np.abs(places[:, :split, None] - places[:, None, split:])
        a, b, c = _SMOOTHNESSES[np.digitize(of.smoothness, _SMOOTHNESS_CUTS)].T[:, 0, :, None, None]
        detail = np.exp(np.maximum(2 * of.size[:, None] - reach * (a + c * reach), _LEAST_EXPONENT))
        detail *= 1 + reach * (a + b * reach)
        return detail + trends[:, :split] @ trends[:, split:].mT

    def noises(self, y: Floats, slopes: Floats) -> Floats:
        """Each point's variance, in warped y."""
        stretch, source = self.y_warp.slope(y), np.digitize(self._of.noise_source, _NOISE_CUTS)
        gain = np.choose(source, [stretch, np.ones_like(stretch), stretch * slopes])
        return (np.exp(self._of.noise) * gain) ** 2 + _JITTER

    def _trends(self, u: Floats) -> Floats:
        of = self._of
        knee = np.sqrt((u - of.knee_place) ** 2 + np.exp(2 * of.knee_width)) * np.exp(of.knee_size)
        return np.stack([np.ones_like(u), u, knee], axis=2)


def _likelihood(x: Floats, y: Floats) -> population.LogLikelihood:
    some = np.argsort(x)[np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS_TO_SAMPLE)).round().astype(int)]
    x, y, slopes, rows = x[some], y[some], _slopes(x, y)[some], np.arange(len(some))

    def likelihood(sample: Floats) -> Floats:
        # Bordered by y, each matrix's Cholesky factor ends in the whitened y, so one call solves them all.
        processes, bordered = _Processes(sample), np.full((len(sample), len(x) + 1, len(x) + 1), 1e30)
        bordered[:, :-1, :-1], bordered[:, -1, :-1] = processes.kernels(x, x), processes.y_warp(y)
        bordered[:, rows, rows] += processes.noises(y, slopes) + 1e-13 * bordered[:, rows, rows]
        factors = np.linalg.cholesky(bordered)
        densities = np.log(processes.y_warp.slope(y) / factors[:, rows, rows]) - factors[:, -1, :-1] ** 2 / 2
        return densities.sum(axis=1)

    return likelihood


def _slopes(x: Floats, y: Floats) -> Floats:
    """How far noise in each x moves y: the size of the slope across its neighbours."""
    order, reach = np.argsort(x), max(len(x) // 10, 1)
    ranks = np.argsort(order)
    before, after = order[np.maximum(ranks - reach, 0)], order[np.minimum(ranks + reach, len(x) - 1)]
    return np.abs(y[after] - y[before]) / (x[after] - x[before] + 1e-9) + 1e-3
