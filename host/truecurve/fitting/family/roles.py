"""Tells a family's readings from its conditions, and spreads its standards evenly."""

from collections.abc import Sequence

import numpy as np

from truecurve.dataset import Dataset, Floats, Ints
from truecurve.family.basis import exponents_up_to, monomials
from truecurve.family.response import Scaling
from truecurve.fitting.family.tuning import TUNING


def find_conditions(units: Sequence[Dataset]) -> Ints:
    """The inputs that vary freely of the truth, over about the same range in every unit."""
    x, y = np.vstack([unit.x for unit in units]), np.vstack([unit.y for unit in units])
    means = np.array([unit.x.mean(axis=0) for unit in units])
    swings = np.array([unit.x.std(axis=0) for unit in units]).mean(axis=0)
    varies = swings > 1e-12 * np.abs(x).max(axis=0)
    swings = np.where(varies, swings, 1)
    within = (x - np.repeat(means, [len(unit.x) for unit in units], axis=0)) / swings
    unlikeness = means.std(axis=0) / swings
    conditions = np.flatnonzero(np.ptp(x, axis=0) == 0).tolist()
    while len(conditions) < x.shape[1] - 1:
        states = np.hstack([y, x[:, conditions]])
        unexplained = _unexplained(state_scaling(states)(states), within)
        free = varies & (unexplained > TUNING.unexplained) & (unlikeness < 1)
        free[conditions] = False
        if not free.any():
            break
        # A reference channel that only follows the temperature is as free as that is, but differs by unit.
        conditions.append(int(np.where(free, unexplained - unlikeness, -np.inf).argmax()))
    return np.array(sorted(conditions), np.int64)


def _unexplained(states: Floats, values: Floats) -> Floats:
    degree = 3 if states.shape[1] <= 3 else 1
    terms = monomials(states, exponents_up_to(degree, states.shape[1]))
    residuals = values - terms @ np.linalg.lstsq(terms, values)[0]
    return residuals.var(axis=0) / np.maximum(values.var(axis=0), 1e-300)


def state_scaling(states: Floats) -> Scaling:
    """Standards that crowd at their low end, as 0, 1, 2, 5, 10, 20 do, are spread evenly."""
    low, span = states.min(axis=0), np.ptp(states, axis=0)
    middle = np.clip(_median_place(states), 1e-4, None)
    crowded = (middle < TUNING.crowded) & (span > 0)
    depth = middle**2 / (1 - 2 * np.minimum(middle, TUNING.crowded))  # puts the median halfway
    return Scaling.around(states, np.where(crowded, low - depth * span, np.nan))


def _median_place(values: Floats) -> Floats:
    """Where each column's median lies, from 0 at its lowest to 1 at its highest."""
    return (np.median(values, axis=0) - values.min(axis=0)) / np.maximum(np.ptp(values, axis=0), 1e-300)
