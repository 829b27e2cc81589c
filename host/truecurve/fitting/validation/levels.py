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
_APART = 2  # times the widest level's width: a chamber wanders, and a scatter has such gaps only by chance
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
        # Where inputs are moved one at a time, the others have no row off the resting level.
        if counts[[0, -1]].min() > 1:
            values = np.bincount(levels, table[:, column]) / counts
            found.append(HeldOutLevels(column, values, rows[inner], held_out(levels)[inner]))
    return found


def few_levels(rows: Rows, most: int = _MOST_LEVELS, columns: int = _MOST_COLUMNS) -> list[tuple[int, Ints]]:
    """The first few such columns, among the inputs and then the outputs, each with every row's level."""
    found, most = [], min(most, len(rows) // 2)
    for index, column in enumerate(np.hstack([rows.x, rows.y]).T):
        if len(tops := _level_tops(np.sort(column), most)):
            found.append((index, np.searchsorted(tops, column)))
    return found[:columns]


def _level_tops(values: Floats, most: int) -> Floats:
    """Each one's highest, in the finest split of sorted `values` into 3 to `most` levels. Empty if none."""
    gaps = np.diff(values)
    widest = np.argsort(-gaps, kind="stable")[: most - 1]
    for count in range(len(widest), 1, -1):
        ends = np.sort(widest[:count])
        widths = values[np.r_[ends, -1]] - values[np.r_[0, ends + 1]]
        if gaps[ends].min() > _APART * widths.max():
            return values[ends]
    return values[:0]
