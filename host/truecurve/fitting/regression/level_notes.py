"""Says when the validated error holds only at a column's few levels."""

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.committee import Committee
from truecurve.fitting.regression.dense import Dense
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.levels import few_levels

_NOTABLE = 4  # times the validated error: holding out a level doubles the gap, which alone costs about this


def level_notes(calibration: Calibration, dense: Dense, held_out: Floats) -> list[str]:
    """For the column between whose levels the error is least certain."""
    if not calibration.can_validate or not isinstance(dense, Committee):
        return []
    data, rows = calibration.data, dense.rows
    validated = np.sqrt(np.nanmean((held_out - data.y) ** 2, axis=0)) + 1e-4 * np.ptp(data.y, axis=0) + 1e-300
    notes = {}
    for column, levels in few_levels(rows):
        inner = (levels > 0) & (levels < levels.max())
        errors = np.sqrt(((dense.held_out(levels) - rows.y)[inner] ** 2).mean(axis=0))
        output = int((errors / validated).argmax())
        notes[(errors / validated)[output]] = (
            f"Column {(data.inputs + data.outputs)[column].name} has only {levels.max() + 1} levels, and the "
            f"validated error is at those. With a whole level held out, the RMSE of "
            f"{data.outputs[output].name} is {errors[output]:.2g}, so it may be larger between them."
        )
    return [notes[max(notes)]] if max(notes, default=0) > _NOTABLE else []
