"""How a structure becomes integers, for the final model and for each fold alike."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.diagnostics.typos import with_unproven
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.fitting.regression.structures.splines import Interpolant, straight_segments
from truecurve.fitting.regression.structures.structure import Structure, Training
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Folds
from truecurve.integer.quantise import Quantised
from truecurve.integer.regressor import quantise_regressor

_ROUNDING_PROBES = 1500


@dataclass(frozen=True, eq=False)
class Procedure:
    calibration: Calibration
    folds: Folds
    whole: Training
    of_folds: list[Training]
    probes: Floats  # where rounding is minimised and measured

    @classmethod
    def of(cls, calibration: Calibration, folds: Folds, whole: Training, probes: Floats) -> "Procedure":
        fitted = (with_unproven(rows, calibration.data.typos) for rows in calibration.fitted_rows(folds))
        of_folds = [replace(whole, rows=rows, is_fold=True) for rows in fitted]
        return cls(calibration, folds, whole, of_folds, probes[:_ROUNDING_PROBES])

    def quantise(self, curve: Curve, fine: bool) -> Quantised:
        return quantise_regressor(
            curve, self.calibration.extremes, self.probes, fine, not self.calibration.planned
        )

    def held_out(self, structure: Structure, on_device: bool = True) -> Floats:
        """Each reading as predicted by a fit that never saw it."""
        curves = (structure.fit(training) for training in self.of_folds)
        models = (self.quantise(curve, structure.fine).evaluate if on_device else curve for curve in curves)
        return self.folds.predict(models, self.calibration.data.x, self.calibration.data.y.shape[1])


def baselines(procedure: Procedure, polynomial: Polynomial | None) -> dict[str, Floats]:
    """The held-out predictions of what users would otherwise write, unhampered by the device's arithmetic."""
    calibration, data = procedure.calibration, procedure.calibration.data
    if not len(procedure.folds):
        return {}
    rivals: dict[str, Structure] = {"straight line": Polynomial(Transform(), calibration.plain_axes, 1)}
    if polynomial:
        rivals[f"best polynomial (degree {polynomial.degree})"] = polynomial
    held_out = {name: procedure.held_out(rival, on_device=False) for name, rival in rivals.items()}
    column = int(calibration.varying[0])
    if len(calibration.varying) == 1 and all(np.ptp(fold.rows.x[:, column]) for fold in procedure.of_folds):
        tables = (partial(straight_segments, fold.rows, column) for fold in procedure.of_folds)
        held_out["linear interpolation"] = procedure.folds.predict(tables, data.x, data.y.shape[1])
        held_out["PCHIP interpolation"] = procedure.held_out(Interpolant(column), on_device=False)
    return held_out
