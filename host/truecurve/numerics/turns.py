"""Splits a noisy series into rises and falls."""

import math
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints


class Turns(NamedTuple):
    rows: Ints  # the farthest of each rise and fall
    directions: Floats  # each row's: 1 from a rise until the next fall shows, then -1; 0 before either


def find_turns(values: Floats, least: float) -> Turns:
    """A turn shows once the values have come back by more than `least`."""
    rows: list[int] = []
    directions, direction, farthest = [], 0.0, float(values[0])
    for row, value in enumerate(values.tolist()):
        if (value - farthest) * direction > 0:
            rows[-1], farthest = row, value
        elif abs(value - farthest) > least:
            direction, farthest = math.copysign(1, value - farthest), value
            rows.append(row)
        directions.append(direction)
    return Turns(np.array(rows, np.int64), np.array(directions))
