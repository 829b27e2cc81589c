"""The doubt between a column's few levels, as between the temperatures of a table of sweeps."""

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.validation.levels import HeldOutLevels


def doubt_between(held_out: HeldOutLevels, x: Floats, values: Floats) -> Floats:
    """Places x outputs, as variances.

    An interpolation's error grows with the product of the distances to the levels on either side.
    """
    column, levels, rows, predicted = held_out
    along, steps = np.hstack([x, values])[:, column], np.diff(levels)
    above = np.clip(np.searchsorted(levels, along), 1, len(steps))
    products = (along - levels[above - 1]) * (levels[above] - along)
    when_held_out = np.mean((steps[:-1] * steps[1:]) ** 2)
    squares = ((predicted - rows.y) ** 2).mean(axis=0)
    return np.outer(products**2 / when_held_out, (TUNING.between_levels / len(levels)) ** 2 * squares)
