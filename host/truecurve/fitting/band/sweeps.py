"""The doubt between a column's few levels, as between the temperatures of a table of sweeps.

A row that is held out alone is vouched for by the rest of its sweep, so it says nothing of that doubt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.validation.levels import LevelError, few_levels
from truecurve.fitting.validation.rows import Rows


@dataclass(frozen=True, eq=False)
class Sweeps:
    """An interpolation's error grows with the product of the distances to the levels on either side."""

    column: int  # among the inputs and then the outputs
    levels: Floats
    held_out_rmse: Floats  # of each output, with each inner level held out in turn

    def doubt(self, x: Floats, values: Floats) -> Floats:
        """Places x outputs, as variances."""
        along, steps = np.hstack([x, values])[:, self.column], np.diff(self.levels)
        above = np.clip(np.searchsorted(self.levels, along), 1, len(steps))
        products = (along - self.levels[above - 1]) * (self.levels[above] - along)
        when_held_out = np.mean((steps[:-1] * steps[1:]) ** 2)
        return np.outer(
            products**2 / when_held_out, (TUNING.between_levels / len(self.levels) * self.held_out_rmse) ** 2
        )


def find_sweeps(rows: Rows, errors: Sequence[LevelError]) -> Iterator[Sweeps]:
    table, rmse = np.hstack([rows.x, rows.y]), {error.column: error.rmse for error in errors}
    for column, levels in few_levels(rows):
        counts = np.bincount(levels)
        # Where inputs are moved one at a time, holding out the resting level takes most of the table.
        if column in rmse and counts.max() < len(rows) / 2:
            yield Sweeps(column, np.bincount(levels, table[:, column]) / counts, rmse[column])
