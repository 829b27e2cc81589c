"""A first plan, from the ranges alone."""

from collections.abc import Mapping

import numpy as np

from truecurve.curve import DATA_EDGE
from truecurve.dataset import Column, Floats, Plan
from truecurve.errors import FitError
from truecurve.fitting.planning.greedy import Variances
from truecurve.fitting.planning.plan import require_count, rounded
from truecurve.fitting.planning.tuning import TUNING
from truecurve.numerics.kernels import Kernel, Smoothness

MAX_RANGES = 8


def first_plan(ranges: Mapping[Column, tuple[float, float]], count: int) -> Plan:
    """The rows are sorted so that the last range, such as a chamber's temperature, changes least often."""
    require_count(count)
    if not 1 <= len(ranges) <= MAX_RANGES:
        raise FitError(f"A first plan takes from 1 to {MAX_RANGES} ranges.")
    if count <= len(ranges):
        raise FitError(f"Even a straight line needs {len(ranges) + 1} points here. Ask for more.")
    low, high = np.array(list(ranges.values()), float).T
    if not (np.isfinite(high - low) & (low < high)).all():
        raise FitError("Each range must go from a lower number to a higher one.")
    shares = np.linspace(0, 1, count)[:, None] if len(ranges) == 1 else _spread(len(ranges), count)
    points = low + shares * (high - low)
    for column in np.flatnonzero((low > 0) & (high >= TUNING.widest_even_range * low)):
        points[:, column] = low[column] * (high[column] / low[column]) ** shares[:, column]
    points = rounded(np.where(shares == 1, high, points), low, high)
    return Plan(tuple(ranges), points[np.lexsort(points.T)])


def _spread(dimensions: int, count: int) -> Floats:
    """From 0 to 1, on a lattice that has at least three levels each way, so that settings are shared."""
    levels = 3
    while levels**dimensions < 1.5 * count:
        levels = 2 * levels - 1
    lattice = np.indices((levels,) * dimensions).reshape(dimensions, -1).T / (levels - 1)
    kernel = Kernel.prior(dimensions, Smoothness.MATERN_5_2)
    variances = Variances(kernel, DATA_EDGE * (2 * lattice - 1), count)
    return lattice[variances.choose(count, np.ones(len(lattice), bool))]
