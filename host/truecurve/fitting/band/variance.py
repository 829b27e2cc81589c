"""A variance that changes smoothly over the range, learnt from squared errors."""

from dataclasses import dataclass

import numpy as np

from truecurve.curve import squared_distances
from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import spread_out
from truecurve.fitting.band.tuning import TUNING

_MOST_STEPS = 30


class Covariates:
    """What a variance may follow: the output's size, a lone input's steepness, and bumps among the rows."""

    def __init__(self, deployed: Deployed, x: Floats, values: Floats, points: int) -> None:
        self._deployed, cells = deployed, np.hstack([x, values])
        # The outputs are part of a place, so that a steep stretch gets its share of the bumps.
        self._origin, self._spans = cells[0], np.maximum(np.ptp(cells, axis=0), 1e-300)
        places = (cells - self._origin) / self._spans
        count = min(max(points // TUNING.points_for_a_bump, 2), TUNING.most_bumps)
        self._sites = places[spread_out(places, count)]
        nearest = np.sort(squared_distances(self._sites, self._sites), axis=1)[:, 1]
        self._width = 1.5 * np.median(nearest) + 1e-12
        self._smallest = np.maximum(np.quantile(np.abs(values), 0.1, axis=0), deployed.resolution)
        self._has_one_input = np.count_nonzero(np.ptp(x, axis=0)) == 1
        self._at_rows = self._trends(x, values)

    def __call__(self, x: Floats, values: Floats) -> list[Floats]:
        """For each output, places x covariates, with a constant first."""
        places = (np.hstack([x, values]) - self._origin) / self._spans
        bumps = np.exp(-squared_distances(places, self._sites) / self._width)
        seen = self._at_rows
        trends = np.clip(self._trends(x, values), seen.min(axis=0), seen.max(axis=0)) - seen.mean(axis=0)
        return [np.column_stack([np.ones(len(x)), own, bumps]) for own in trends.swapaxes(0, 1)]

    def _trends(self, x: Floats, values: Floats) -> Floats:
        """Places x outputs x trends. A slope of 1 makes a deviation proportional to one."""
        trends = [np.hypot(values, self._smallest)]
        if self._has_one_input:
            trends.append(self._deployed.steepness(x, values))
        return 2 * np.log(np.stack(trends, axis=2))


@dataclass(frozen=True, eq=False)
class VarianceField:
    """Its logarithm is linear in a basis whose first column is constant: a gamma regression."""

    level: float
    coefficients: Floats
    covariance: Floats  # of the coefficients, by Laplace's approximation
    cost: float  # minus the log evidence

    @classmethod
    def of(cls, basis: Floats, squares: Floats, weight: float) -> "VarianceField":
        """The evidence says how freely it may vary. Each of the `squares` counts as `weight` rows."""
        fields = [cls._fitted(basis, squares, weight, freedom) for freedom in TUNING.variance_freedoms]
        return min(fields, key=lambda field: field.cost)

    @classmethod
    def _fitted(cls, basis: Floats, squares: Floats, weight: float, freedom: float) -> "VarianceField":
        """Newton's method. No row's curvature is taken below half its expectation, which damps the steps."""
        level, half = max(float(squares.mean()), 1e-300), weight / 2
        prior = np.diag(np.r_[0, np.full(basis.shape[1] - 1, freedom**-2)])
        coefficients, squares = np.zeros(basis.shape[1]), np.maximum(squares / level, 1e-12)
        for _ in range(_MOST_STEPS):
            ratios = squares * np.exp(-basis @ coefficients)
            hessian = half * (basis.T * np.maximum(ratios, 0.5)) @ basis + prior
            step = np.linalg.solve(hessian, half * (ratios - 1) @ basis - prior @ coefficients)
            largest = np.abs(basis @ step).max()
            coefficients += step / max(1, largest / 2)
            if largest < 0.05:
                break
        logarithms, information = basis @ coefficients, half * basis.T @ basis + prior
        misfit = (
            half * (logarithms + squares * np.exp(-logarithms)).sum()
            + coefficients @ prior @ coefficients / 2
        )
        occam = np.linalg.slogdet(information)[1] / 2 + (basis.shape[1] - 1) * np.log(freedom)
        return cls(level, coefficients, np.linalg.inv(information), float(misfit + occam))

    def __call__(self, basis: Floats) -> Floats:
        """The posterior mean, which is larger where few rows speak for it."""
        unsure = ((basis @ self.covariance) * basis).sum(axis=1)
        return self.level * np.exp(basis @ self.coefficients + np.minimum(unsure, 2) / 2)
