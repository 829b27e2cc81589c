"""Columns that take only a few values, as a table of three buffers at three temperatures does.

A row that is held out alone is vouched for by the rest of its level. That tests nothing between the levels,
where a curve is free to swing, so whole levels are held out too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.validation.rows import Rows

_MOST_LEVELS, _MOST_COLUMNS = 8, 3
_LEAST_GAP = 0.03  # of the column's span; a level is narrower than this
_HALVED_GAP = 1 / 4  # of an interpolation's error is left when its gap is halved


class HeldOutLevels(NamedTuple):
    """One column's inner levels, each as predicted from the others."""

    column: int  # among the inputs and then the outputs
    levels: Floats  # their values, with the two outer ones
    rows: Rows  # at the inner ones
    predicted: Floats

    @property
    def expected(self) -> Floats:
        """`predicted`, with errors as large as those between the levels when none is held out."""
        return self.rows.y + _HALVED_GAP * (self.predicted - self.rows.y)


def hold_out_levels(rows: Rows, held_out: Callable[[Ints], Floats]) -> list[HeldOutLevels]:
    """`held_out` takes a number for each of `rows`, and predicts each from those with another."""
    table, found = np.hstack([rows.x, rows.y]), []
    for column, levels in few_levels(rows, columns=table.shape[1]):
        counts, inner = np.bincount(levels), (levels > 0) & (levels < levels.max())
        # Where inputs are moved one at a time, holding out the resting level takes most of the table.
        if counts.max() < len(rows) / 2:
            values = np.bincount(levels, table[:, column]) / counts
            found.append(HeldOutLevels(column, values, rows[inner], held_out(levels)[inner]))
    return found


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
