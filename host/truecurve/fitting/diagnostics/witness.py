"""A quick Gaussian process of the rows that are trusted, which says how odd any row is."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics import evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import NOISE, Kernel, Smoothness
from truecurve.numerics.warps import Warp

_STRAIGHT = 1e3


class Witness:
    """Unlike the dense model it takes milliseconds, extrapolates, and knows its own standard deviation."""

    def __init__(self, rows: Rows, reach: Floats) -> None:
        """No warp has its pole among the inputs in `reach`."""
        self.rows, stretches = rows, list(_Stretch.choices(rows.y))
        targets = np.hstack([stretch(rows.y) for stretch in stretches])
        jacobians = np.array([stretch.log_jacobian(rows.y) for stretch in stretches])
        prior = Kernel.prior(rows.x.shape[1], Smoothness.SMOOTH)

        def likeliest(
            places: list[_Stretch], kernels: list[Kernel]
        ) -> tuple[_Stretch, _Stretch, Kernel, float]:
            trials = []
            for place, kernel in itertools.product(places, kernels):
                t = place(rows.x)
                matrix = kernel(t, t)
                for noise in TUNING.noises:
                    gains = Posterior(matrix, targets, noise).log_evidence().reshape(len(stretches), -1)
                    gains = gains.sum(axis=1) + jacobians
                    trials.append((gains.max(), (place, stretches[gains.argmax()], kernel, noise)))
            return max(trials, key=lambda trial: trial[0])[1]

        # The inputs' warp is chosen under one kernel, which takes a third of the time.
        place = likeliest(_placements(reach), [prior])[0]
        kernels = [replace(prior, smoothness=smoothness) for smoothness in Smoothness]
        self._place, self._stretch, kernel, noise = likeliest([place], kernels)
        self._support, self._targets = self._place(rows.x), self._stretch(rows.y)
        start = replace(kernel, parameters=kernel.parameters.copy())
        start.parameters[NOISE] = np.log(noise)
        kernel, cost = evidence.tune(start, self._support, self._targets, TUNING.tuning_steps)
        self._kernel = kernel
        self._posterior = Posterior(kernel(self._support, self._support), self._targets, kernel.noise)
        # The log density of the rows' outputs, with the constant that makes it comparable between tables.
        self.evidence = self._stretch.log_jacobian(rows.y) - cost - rows.y.size * np.log(2 * np.pi * np.e) / 2

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        """The outputs that rows at `x` should have, and their standard deviations."""
        expected, deviations = self._predict(x)
        inside = np.clip(x, self.rows.x.min(axis=0), self.rows.x.max(axis=0))
        past = (inside != x).any(axis=1)
        if past.any():
            deviations[past] += TUNING.past_the_end * np.abs(expected[past] - self._predict(inside[past])[0])
        return expected, deviations

    def expected(self, x: Floats) -> Floats:
        """The outputs alone, which is quicker."""
        return self._stretch.inverse(self._posterior.mean(self._kernel(self._place(x), self._support)))

    def _predict(self, x: Floats) -> tuple[Floats, Floats]:
        t = np.clip(self._place(x), -1e3, 1e3)
        cross = self._kernel(t, self._support)
        variances = self._posterior.variance(cross, self._kernel.diagonal(t)) + self._kernel.noise
        return self._restored(self._posterior.mean(cross), variances)

    def held_out(self) -> tuple[Floats, Floats]:
        """The same for each of its own rows, from the others."""
        variances = 1 / self._posterior.precision.diagonal()
        return self._restored(self._targets - self._posterior.alpha * variances[:, None], variances)

    def _restored(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        deviations, restore = np.sqrt(np.outer(variances, self._posterior.scales)), self._stretch.inverse
        return restore(means), (restore(means + deviations) - restore(means - deviations)) / 2 + 1e-100


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Warps columns to run from -1 to 1, and carries on straight past their ends."""

    low: Floats
    span: Floats
    warp: Warp

    @classmethod
    def choices(cls, values: Floats) -> Iterator["_Stretch"]:
        low, span = values.min(axis=0), np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
        logarithm = np.where(low > 0, np.clip(low / span, 1e-7, _STRAIGHT), TUNING.poles[0] / 10)
        warps = [Warp(_STRAIGHT, _STRAIGHT), Warp(logarithm, _STRAIGHT)]
        for pole in TUNING.poles:
            warps += [Warp(pole, _STRAIGHT), Warp(_STRAIGHT, pole), Warp(pole, pole)]
        return (cls(low, span, warp) for warp in warps)

    def __call__(self, values: Floats) -> Floats:
        shares = (values - self.low) / self.span
        inside = np.clip(shares, 0, 1)
        return 2 * (self.warp(inside) + self.warp.slope(inside) * (shares - inside)) - 1

    def inverse(self, warped: Floats) -> Floats:
        inside = np.clip(warped, -1, 1)
        shares = self.warp.inverse((inside + 1) / 2)
        return self.low + self.span * (shares + (warped - inside) / 2 / self.warp.slope(shares))

    def log_jacobian(self, values: Floats) -> float:
        """Makes the evidence under one warp comparable with another's."""
        slopes = 2 * self.warp.slope((values - self.low) / self.span) / self.span
        return float((len(values) - 1) * np.log(slopes).mean(axis=0).sum())


def _placements(x: Floats) -> list[_Stretch]:
    """Several inputs have too many warps to try: they are all straight, or all logarithmic."""
    return list(_Stretch.choices(x))[: None if x.shape[1] == 1 else 2]
