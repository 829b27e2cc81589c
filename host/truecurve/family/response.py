"""The design's typical response: what the typical unit reads in a given state.

An input is a *reading*, which the truth determines, or a *condition*, such as temperature, which it doesn't.
A *state* is the true outputs and then the conditions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.numerics.kernels import Kernel

if TYPE_CHECKING:
    from truecurve.numerics.gp import Posterior

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Scaling:
    """Takes each column to about -1 to 1, through the logarithm of its height above `floor` if it has one."""

    floor: Floats  # NaN for a plain column
    centre: Floats
    half_span: Floats

    @classmethod
    def around(cls, values: Floats, floor: Floats) -> "Scaling":
        warped = cls(floor, np.zeros(len(floor)), np.ones(len(floor)))(values)
        low, high = warped.min(axis=0), warped.max(axis=0)
        return cls(floor, (low + high) / 2, np.where(high > low, (high - low) / 2, 1))

    def __call__(self, values: Floats) -> Floats:
        warped = np.where(np.isnan(self.floor), values, np.log(np.fmax(values - self.floor, _TINY)))
        return (warped - self.centre) / self.half_span

    def restore(self, scaled: Floats) -> Floats:
        warped = scaled * self.half_span + self.centre
        return np.where(np.isnan(self.floor), warped, np.exp(np.minimum(warped, 200)) + self.floor)

    def step(self, scaled: Floats) -> Floats:
        """The change in each value for a unit change in its scaled value."""
        return np.where(np.isnan(self.floor), 1, self.restore(scaled) - self.floor) * self.half_span


@dataclass(frozen=True, eq=False)
class Response:
    """The scaled readings, as mixes of Gaussian processes over the scaled states."""

    readings: Ints  # indexes of inputs
    conditions: Ints
    of_inputs: Scaling
    of_states: Scaling
    anchors: Floats  # states that stand for all that were characterised
    shares: Floats  # of the characterised points, for each anchor
    kernels: Floats  # processes x parameters
    weights: Floats  # (anchors, then the constant) x processes
    mixer: Floats  # readings x processes

    def states(self, x: Floats, y: Floats) -> Floats:
        return np.hstack([y, x[:, self.conditions]])

    def __call__(self, states: Floats) -> Floats:
        """The typical unit's scaled inputs."""
        inputs = np.ones((len(states), len(self.readings) + len(self.conditions)))
        inputs[:, self.conditions] = states[:, states.shape[1] - len(self.conditions) :]
        typical, scaled = self.of_inputs(inputs), self.of_states(states)
        processes = [
            Kernel(parameters, states.shape[1])(scaled, self.scaled_anchors) @ weights[:-1] + weights[-1]
            for parameters, weights in zip(self.kernels, self.weights.T, strict=True)
        ]
        typical[:, self.readings] = (self.mixer @ processes).T
        return typical

    def doubt(self, states: Floats) -> Floats:
        """Rows x readings x readings: the covariance of the typical readings. At an anchor it is zero."""
        scaled, variances = self.of_states(states), []
        for kernel, posterior in self._posteriors:
            variance = posterior.variance(kernel(scaled, self.scaled_anchors), kernel.diagonal(scaled))
            variances.append(np.maximum(variance - kernel.noise, 0) * posterior.scales)
        return self.mixer * np.transpose(variances)[:, None] @ self.mixer.T

    @cached_property
    def _posteriors(self) -> "list[tuple[Kernel, Posterior]]":
        from truecurve.numerics.gp import Posterior  # slow to import, and `plan` doesn't need it

        anchors, posteriors = self.scaled_anchors, []
        for parameters, alpha in zip(self.kernels, self.weights[:-1].T, strict=True):
            kernel = Kernel(parameters, anchors.shape[1])
            matrix = kernel(anchors, anchors)
            targets = matrix @ alpha + kernel.noise * alpha
            posteriors.append((kernel, Posterior(matrix, targets[:, None], kernel.noise)))
        return posteriors

    @cached_property
    def scaled_anchors(self) -> Floats:
        return self.of_states(self.anchors)

    @cached_property
    def at_anchors(self) -> Floats:
        return self(self.anchors)
