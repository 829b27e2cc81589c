"""What the rows' layout says of the places between them, whatever the curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Rows


@dataclass(frozen=True, eq=False)
class Brackets:
    """With one input and monotone outputs, the truth lies between the neighbouring rows' values."""

    column: int
    places: Floats  # of the rows, in ascending order
    y: Floats

    @classmethod
    def of(cls, rows: Rows, varying: Ints) -> "Brackets | None":
        if len(varying) != 1:
            return None
        places, at = np.unique(rows.x[:, varying[0]], return_inverse=True)
        y = np.column_stack([np.bincount(at, own) / np.bincount(at) for own in rows.y.T])
        steps = np.diff(y, axis=0)
        is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        return cls(int(varying[0]), places, y) if len(steps) and is_monotone.all() else None

    def largest_errors(self, x: Floats, values: Floats) -> Floats:
        """That the `values` at `x` can have, but for noise. Past the ends there is no limit."""
        along = x[:, self.column]
        after = np.clip(np.searchsorted(self.places, along), 1, len(self.places) - 1)
        errors = np.maximum(np.abs(values - self.y[after - 1]), np.abs(values - self.y[after]))
        errors[(along < self.places[0]) | (along > self.places[-1])] = np.inf
        return errors


@dataclass(frozen=True, eq=False)
class Grid:
    """A table with a row at every combination of its set points. It has no gaps."""

    columns: list[int]  # among the inputs and then the outputs
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Rows, varying: Ints) -> "Grid | None":
        table = np.hstack([rows.x, rows.y])
        columns: list[int] = []
        cells, size = np.empty((len(rows), 0)), 1
        for column, levels in few_levels(rows, TUNING.grid_levels, table.shape[1]):
            steps = np.diff(np.bincount(levels, table[:, column]) / np.bincount(levels))
            finer, finer_size = np.column_stack([cells, levels]), size * (len(steps) + 1)
            is_full = equal_rows(finer).max() + 1 >= TUNING.grid_fullness * finer_size
            if is_full and steps.max() <= TUNING.widest_step * np.median(steps):
                columns, cells, size = [*columns, column], finer, finer_size
        if len(columns) < max(len(varying), 2):
            return None
        return cls(columns, table[:, columns].min(axis=0), table[:, columns].max(axis=0))

    def holds(self, x: Floats, values: Floats) -> NDArray[np.bool_]:
        settings = np.hstack([x, values])[:, self.columns]
        return np.asarray(((settings >= self.low) & (settings <= self.high)).all(axis=1))
