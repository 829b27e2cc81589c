"""The doubt between an input's few levels, as between the temperatures of a table of sweeps.

A row that is held out alone is vouched for by the rest of its sweep, so it says nothing of that doubt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import Doubt
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.validation.levels import LevelError, few_levels


@dataclass(frozen=True, eq=False)
class Sweeps:
    column: int
    levels: Floats
    discount: Floats  # for each output: the actual doubt over the process's, going by whole levels held out

    def nearest(self, x: Floats) -> Floats:
        """Each place, moved onto the nearest level."""
        moved = x.copy()
        moved[:, self.column] = self.levels[np.abs(x[:, [self.column]] - self.levels).argmin(axis=1)]
        return moved


def find_sweeps(doubt: Doubt, deployed: Deployed, errors: Sequence[LevelError]) -> Iterator[Sweeps]:
    rows, rmse = doubt.rows, {error.column: error.rmse for error in errors}
    for column, levels in few_levels(rows):
        if column in rmse and column < rows.x.shape[1]:
            inner = [levels == level for level in range(1, levels.max())]
            beliefs = [doubt.given(rows[~held]).at(rows.x[held], deployed(rows.x[held])) for held in inner]
            expected = np.vstack([belief.variance + belief.noise for belief in beliefs]).mean(axis=0)
            places = np.bincount(levels, rows.x[:, column]) / np.bincount(levels)
            yield Sweeps(column, places, TUNING.level_share * rmse[column] ** 2 / (expected + 1e-300))
