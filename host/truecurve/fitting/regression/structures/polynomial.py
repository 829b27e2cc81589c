"""Polynomials of transformed inputs."""

from dataclasses import dataclass, replace

import numpy as np

from truecurve.curve import Axes, Curve, term_degrees, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.regression.structures.structure import Structure
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.ridge import Moments

LEAST_RIDGE = 1e-13  # settles collinear inputs


@dataclass(frozen=True, eq=False)
class WithTrend(Structure):
    """A structure that has a polynomial of transformed inputs, alone or under centres."""

    transform: Transform
    axes: Axes
    degree: int
    ridge: float = LEAST_RIDGE

    @property
    def blank(self) -> Curve:
        return Curve.polynomial(self.axes, terms_up_to(self.degree, self.axes.count), np.empty((0, 0)))


@dataclass(frozen=True, eq=False)
class Polynomial(WithTrend):
    @property
    def ridges(self) -> Floats:
        """The ridge falls on the curvature, and not on the plane."""
        degrees = term_degrees(self.blank.terms)
        return np.where(degrees > 1, self.ridge, LEAST_RIDGE * degrees)

    def _solve(self, rows: Rows) -> Curve:
        return with_coefficients(self.blank, rows, self.ridges)

    def _describe(self, names: list[str]) -> tuple[str, str]:
        shape = "straight line" if self.degree == 1 else f"polynomial of degree {self.degree}"
        return shape, self.transform.describe(names)


def with_coefficients(curve: Curve, rows: Rows, ridges: Floats) -> Curve:
    mean = rows.y.mean(axis=0)
    coefficients = Moments.of(curve.basis, curve.axes(rows.x), rows.y - mean, rows.weights).solve(ridges)
    coefficients[0] += mean
    trend, weights = np.split(coefficients, [1 + len(curve.terms)])
    return replace(curve, trend=trend, weights=weights)
