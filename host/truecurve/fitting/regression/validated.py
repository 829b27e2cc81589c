"""Turns any learner's curve of continuous outputs into a model, with its errors and notes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Dataset, Floats
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.band.build import add_band
from truecurve.fitting.diagnostics.notes import floor_notes, size_notes, worst_residuals
from truecurve.fitting.options import FitOptions
from truecurve.fitting.regression.between_levels import with_levels_held_out
from truecurve.fitting.result import Fit, measure, origin
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Folds
from truecurve.fitting.validation.levels import HeldOutLevels
from truecurve.integer.program import Program
from truecurve.integer.quantise import Quantised
from truecurve.integer.regressor import allowed_rounding
from truecurve.provenance import figures


class Outcome(NamedTuple):
    """What a learner ends with."""

    curve: Curve
    quantised: Quantised
    method: str  # for the user
    folds: Folds
    held_out: Floats | None  # its folds' predictions of the readings; None if there are no folds
    baselines: dict[str, Floats]  # the same of other methods, by name
    levels: Sequence[HeldOutLevels] = ()


def validated_fit(
    outcome: Outcome,
    calibration: Calibration,
    assembler: Assembler,
    options: FitOptions,
    test: Dataset | None,
) -> Fit:
    curve, quantised, method, folds, held_out, baselines, levels = outcome
    data, readings, tolerance = calibration.data, calibration.readings, options.budget.tolerance

    def size_of(program: Program) -> int:
        return assembler.size_of_program(program, curve.axes)

    banded = add_band(quantised.program, calibration, folds, held_out, options, size_of, levels)
    model, loss = assembler.model(banded.program, curve.axes), readings.loss
    fitted = model.predict(data.x)
    on_rows = measure(loss, data.y, fitted)
    validated = None if held_out is None else measure(loss, data.y, held_out).covering(on_rows)
    tested = None if test is None else measure(loss, test.y, model.predict(test.x))
    met = None
    if tolerance is not None:
        checked = validated is not None and not (banded.summary and banded.summary.unchecked)
        met = checked and all(errors.within(tolerance) for errors in (validated, tested) if errors)
    allowed = allowed_rounding(data.y, np.array(validated.rmse if validated else 0), curve)
    notes = [
        *size_notes(calibration),
        *banded.notes,
        *floor_notes(data, loss),
        *_rounding_notes(data, quantised.rounding, allowed),
        *assembler.notes(curve.axes),
    ]
    provenance = origin(data, options, method, folds.description, *notes)
    result = Fit(
        model, provenance, data, np.full_like(data.y, np.nan) if held_out is None else held_out, loss=loss
    )
    result = result.with_provenance(
        validated=validated,
        fitted=on_rows,
        rounding=figures(quantised.rounding),
        tested=tested,
        band=banded.summary,
        baselines={name: measure(loss, data.y, values) for name, values in baselines.items()},
        tolerance_met=met,
        worst_residuals=worst_residuals(calibration, fitted),
    )
    return with_levels_held_out(result, levels, options.budget)


def _rounding_notes(data: Dataset, rounding: Floats, allowed: Floats) -> list[str]:
    return [
        f"The device's arithmetic moves {column.name} by up to {f'{moved:.4g} {column.unit}'.rstrip()}. "
        "The errors shown include that."
        for column, moved, most in zip(data.outputs, rounding, allowed, strict=True)
        if moved > most
    ]
