"""Columns that take only a few values, as a table of three buffers at three temperatures does.

Holding out single rows then tests nothing between the levels, where a curve is free to swing.
"""

from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.validation.rows import Rows

_MOST_LEVELS, _MOST_COLUMNS = 8, 3
_LEAST_GAP = 0.03  # of the column's span; a level is narrower than this


class LevelError(NamedTuple):
    column: int  # among the inputs and then the outputs
    levels: int
    rmse: Floats  # of each output, with each inner level held out in turn


def few_levels(rows: Rows, most: int = _MOST_LEVELS, columns: int = _MOST_COLUMNS) -> list[tuple[int, Ints]]:
    """The first few such columns, among the inputs and then the outputs, each with every row's level."""
    found, most = [], min(most, len(rows) // 2)
    for index, column in enumerate(np.hstack([rows.x, rows.y]).T):
        values, gap = np.sort(column), _LEAST_GAP * np.ptp(column)
        exact = len(np.unique(values)) <= most
        ends = np.flatnonzero(np.diff(values) > (0 if exact else gap))
        widths = values[np.r_[ends, -1]] - values[np.r_[0, ends + 1]]
        if 3 <= len(widths) <= most and widths.max() < gap:
            found.append((index, np.searchsorted(values[ends], column)))
    return found[:columns]
