"""How a family's units differ, as a prior for a new one. docs/production-line.md has the method.

A unit's scaled readings are the typical ones, plus basis @ coefficients, plus noise. The coefficients are
Gaussian across units, so a new unit's follow from its points by one linear solve.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.family.basis import Basis, exponents_up_to, monomials
from truecurve.family.response import Response


@dataclass(frozen=True, eq=False)
class Noise:
    """What the basis leaves unexplained. Its size follows the typical inputs."""

    # Takes from each reading what it shares with those before it: a lamp's flicker moves every detector.
    decorrelator: Floats  # readings x readings
    log_sizes: Floats  # (terms of `features`) x readings
    limits: Floats  # (smallest, largest) x readings

    @staticmethod
    def features(typical: Floats) -> Floats:
        inputs = typical.shape[1]
        return monomials(typical, exponents_up_to(2 if inputs <= 3 else 1, inputs))

    def sizes(self, typical: Floats) -> Floats:
        """Rows x readings: standard deviations, once decorrelated."""
        return np.exp(np.clip(self.features(typical) @ self.log_sizes, *np.log(self.limits)))

    def whiteners(self, typical: Floats) -> Floats:
        """Rows x readings x readings: each makes its row's noise independent, and of size 1."""
        return self.decorrelator / self.sizes(typical)[:, :, None]


class Belief(NamedTuple):
    """Of a unit's coefficients."""

    mean: Floats
    covariance: Floats

    def given(self, information: Floats, evidence: Floats) -> "Belief":
        """After whitened points `design @ coefficients = values`: pass design' design and design' values."""
        system = np.eye(len(self.mean)) + self.covariance @ information
        solved = np.linalg.solve(
            system, np.column_stack([self.mean + self.covariance @ evidence, self.covariance])
        )
        return Belief(solved[:, 0], (solved[:, 1:] + solved[:, 1:].T) / 2)


class Observed(NamedTuple):
    """A unit's points, whitened: `design @ coefficients = values`, but for noise of size 1."""

    design: Floats  # points x readings x shapes
    values: Floats  # points x readings

    @property
    def normal_equations(self) -> tuple[Floats, Floats]:
        design = self.design.reshape(-1, self.design.shape[2])
        return design.T @ design, design.T @ self.values.ravel()

    def averaged(self, labels: Ints) -> "Observed":
        """One point for each label."""
        counts = np.bincount(labels)
        design, values = (
            np.zeros((len(counts), *self.design.shape[1:])),
            np.zeros((len(counts), self.values.shape[1])),
        )
        np.add.at(design, labels, self.design)
        np.add.at(values, labels, self.values)
        return Observed(design / counts[:, None, None], values / counts[:, None])

    def only(self, points: Ints) -> "Observed":
        return Observed(self.design[points], self.values[points])


@dataclass(frozen=True, eq=False)
class Family:
    response: Response
    basis: Basis
    noise: Noise
    prior: Belief

    def design(self, typical: Floats) -> Floats:
        return self.noise.whiteners(typical) @ self.basis(typical)

    def deviations(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The typical scaled inputs at these rows, and how far the readings are from them, whitened."""
        response = self.response
        typical = response(response.states(x, y))
        deviations = (response.of_inputs(x) - typical)[:, response.readings, None]
        return typical, (self.noise.whiteners(typical) @ deviations)[:, :, 0]

    def observe(self, x: Floats, y: Floats) -> Observed:
        """Between the characterised states the typical response is unsure, so a row there counts for less."""
        typical, values = self.deviations(x, y)
        scaling = self.discounts(self.response.states(x, y), typical)
        return Observed(scaling @ self.design(typical), (scaling @ values[:, :, None])[:, :, 0])

    def discounts(self, states: Floats, typical: Floats) -> Floats:
        """Rows x readings x readings: each takes whitened noise and the response's doubt back to size 1."""
        whiteners = self.noise.whiteners(typical)
        doubt = whiteners @ self.response.doubt(states) @ whiteners.mT
        return np.linalg.inv(np.linalg.cholesky(np.eye(doubt.shape[1]) + doubt)).astype(float)

    def belief(self, observed: Observed) -> Belief:
        return self.prior.given(*observed.normal_equations)

    def surprise(self, observed: Observed) -> float:
        """The points' squared Mahalanobis distance from the family: about one for each value, in a member."""
        design = observed.design.reshape(-1, len(self.prior.mean))
        gaps = observed.values.ravel() - design @ self.prior.mean
        return float(gaps @ (observed.values.ravel() - design @ self.belief(observed).mean))

    def inputs_of(self, coefficients: Floats, typical: Floats) -> Floats:
        """What a unit with these coefficients reads where the typical one's scaled inputs are `typical`."""
        scaled = typical.copy()
        scaled[:, self.response.readings] += self.basis(typical) @ coefficients
        return self.response.of_inputs.restore(scaled)

    def gains(self, coefficients: Floats) -> Floats:
        """Each reading's swing in the unit with these coefficients, over the typical unit's."""
        return 1 + self._gain_map @ coefficients

    @cached_property
    def shapes_at_anchors(self) -> Floats:
        return self.basis(self.response.at_anchors)

    @cached_property
    def _gain_map(self) -> Floats:
        response = self.response
        swings = response.at_anchors[:, response.readings]
        swings = swings - response.shares @ swings
        moments = np.einsum("a,ar,ars->rs", response.shares, swings, self.shapes_at_anchors)
        return moments / np.maximum(response.shares @ swings**2, 1e-12)[:, None]
