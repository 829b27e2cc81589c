"""The structures that are a piecewise cubic of one input."""

from dataclasses import dataclass

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.regression.dense.one_input import in_order
from truecurve.fitting.regression.structures.structure import Structure
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.knots import fit_spline, interpolate, place_knots


@dataclass(frozen=True, eq=False)
class Knots(Structure):
    column: int
    places: tuple[Floats, ...]  # each output's knots
    directions: Floats  # for each output: 1 if it must only rise, -1 if it must only fall, or 0

    @classmethod
    def placed(cls, probes: Rows, column: int, pieces: int, directions: Floats) -> "Knots":
        """Where they follow `probes` best. Those must be in order."""
        outputs = zip(probes.y.T, probes.weights.T, directions, strict=True)
        places = tuple(
            place_knots(probes.x[:, column], y, w, pieces, direction) for y, w, direction in outputs
        )
        return cls(column, places, directions, probes=probes.x)

    def _solve(self, rows: Rows) -> Curve:
        outputs = zip(self.places, rows.y.T, rows.weights.T, self.directions, strict=True)
        splines = [fit_spline(knots, rows.x[:, self.column], y, w, way) for knots, y, w, way in outputs]
        return Curve.of_splines(splines, self.column, rows.x.shape[1])

    def _describe(self, names: list[str]) -> tuple[str, str]:
        kind = "monotone spline" if self.directions.all() else "spline"
        return f"{kind} of {max(map(len, self.places))} knots", ""


@dataclass(frozen=True, eq=False)
class Interpolant(Structure):
    """Through every point, with no overshoot."""

    column: int

    def _solve(self, rows: Rows) -> Curve:
        rows = in_order(rows, self.column)
        splines = [interpolate(rows.x[:, self.column], y) for y in rows.y.T]
        return Curve.of_splines(splines, self.column, rows.x.shape[1])

    def _describe(self, names: list[str]) -> tuple[str, str]:
        return "a knot at every point", ""


def straight_segments(rows: Rows, column: int, x: Floats) -> Floats:
    """Linear interpolation, as a look-up table would do it."""
    rows = in_order(rows, column)
    return np.column_stack([np.interp(x[:, column], rows.x[:, column], y) for y in rows.y.T])
