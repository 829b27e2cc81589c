"""The dense model: as accurate as the table allows, but too large for a board.

On a small noisy table, moving centres or knots to fit the rows overfits badly. A Gaussian process doesn't,
and it can then be asked about as many points as a small model needs.

Either kind can be called on inputs, and has the `rows` that it saw, the `transform` under which it found them
simplest, their `held_out` predictions, and a copy `refitted` to a fold's rows.
"""

from truecurve.fitting.regression.dense.committee import Committee
from truecurve.fitting.regression.dense.one_input import OneInput
from truecurve.fitting.regression.dense.scaling_search import find_members
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.levels import HeldOutLevels, hold_out_levels

Dense = OneInput | Committee


def fit_dense(calibration: Calibration, seed: int) -> Dense:
    if len(calibration.varying) == 1:
        return OneInput.of(calibration, seed)
    return Committee.of(find_members(calibration, seed), calibration.rows, seed)


def held_out_levels(dense: Dense) -> list[HeldOutLevels]:
    """With one input there are none: each level is a calibration point, which a fold holds out whole."""
    return hold_out_levels(dense.rows, dense.held_out) if isinstance(dense, Committee) else []
