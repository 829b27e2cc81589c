"""The dense model's error between a column's few levels, where the validated error says nothing."""

from collections.abc import Sequence

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.regression.dense import Dense
from truecurve.fitting.regression.dense.committee import Committee
from truecurve.fitting.validation.levels import LevelError, few_levels

_NOTABLE = 4  # times the validated error: holding out a level doubles the gap, which alone costs about this


def level_errors(dense: Dense) -> list[LevelError]:
    if not isinstance(dense, Committee):
        return []
    errors = []
    for column, levels in few_levels(dense.rows):
        misses = (dense.held_out(levels) - dense.rows.y)[(levels > 0) & (levels < levels.max())]
        errors.append(LevelError(column, int(levels.max()) + 1, np.sqrt((misses**2).mean(axis=0))))
    return errors


def level_notes(data: Dataset, errors: Sequence[LevelError], held_out: Floats | None) -> list[str]:
    """For the column between whose levels the error is least certain."""
    if held_out is None or not errors:
        return []
    validated = np.sqrt(np.nanmean((held_out - data.y) ** 2, axis=0)) + 1e-4 * np.ptp(data.y, axis=0) + 1e-300
    column, levels, rmse = max(errors, key=lambda error: (error.rmse / validated).max())
    output = int((rmse / validated).argmax())
    if rmse[output] <= _NOTABLE * validated[output]:
        return []
    return [
        f"Column {(data.inputs + data.outputs)[column].name} has only {levels} levels, and the validated "
        f"error is at those. With a whole level held out, the RMSE of {data.outputs[output].name} is "
        f"{rmse[output]:.2g}, so it may be larger between them."
    ]
