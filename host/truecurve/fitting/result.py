"""A finished fit, and the parts of its provenance that every kind of model shares."""

import hashlib
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from truecurve.dataset import Column, Dataset, Floats
from truecurve.errors import FitError
from truecurve.fitting.diagnostics.notes import table_notes
from truecurve.fitting.options import FitOptions
from truecurve.fitting.validation.rows import Loss
from truecurve.model import Model
from truecurve.provenance import Errors, Provenance, figures


@dataclass(frozen=True, eq=False)
class Fit:
    """The predictions are of the table's rows, by fits that never saw them; NaN for rows never held out."""

    model: Model
    provenance: Provenance
    data: Dataset
    held_out: Floats  # one step ahead for a dynamic model; class indexes for a classifier
    free_run: Floats | None = None
    loss: Loss = field(default_factory=Loss)
    remembered: tuple[Floats, tuple[Column, ...]] | None = (
        None  # a dynamic model's rows, with lags or filters
    )

    def with_provenance(self, **changes: Any) -> "Fit":
        return replace(self, provenance=replace(self.provenance, **changes))


class ToleranceError(FitError):
    """No model meets the tolerance. `nearest` is the fit that came closest."""

    def __init__(self, message: str, nearest: Fit) -> None:
        super().__init__(message)
        self.nearest = nearest


def require_tolerance(result: Fit) -> None:
    if result.provenance.tolerance_met is False:
        raise ToleranceError(why_not_met(result), result)


def why_not_met(result: Fit) -> str:
    """For a fit that misses its tolerance, or can't confirm it."""
    provenance, model = result.provenance, result.model

    def worst(errors: Errors) -> str:
        return ", ".join(
            f"{value:.3g}{'%' if errors.worst_percent else f' {column.unit}'.rstrip()} in {column.name}"
            for value, column in zip(errors.worst_percent or errors.worst, model.outputs, strict=True)
        )

    if provenance.validated is None or (provenance.family and not model.has_band):
        return "The table is too small to validate, so no tolerance can be confirmed."
    if provenance.band and provenance.band.unchecked:
        return (
            f"Nothing was checked between the two levels of {' or '.join(provenance.band.unchecked)}, so no "
            "tolerance can be confirmed. Measure at a third level, or declare a --form. If it is a switch "
            "with no values between, fit each position alone with --per, or leave out --tolerance and "
            "read the validated worst error, which holds at both."
        )
    given = np.broadcast_to(np.array(provenance.options["tolerance"]), len(model.outputs))
    tolerance = given / (1 if result.loss.floor is None else 100)
    if provenance.between_levels and not provenance.between_levels.within(tolerance):
        return (
            "The table has too few levels to confirm the tolerance. Between them, the worst error is "
            f"estimated at {worst(provenance.between_levels)}. Measure at more levels, declare a --form, "
            f"or allow {worst(provenance.validated)}."
        )
    if provenance.family:
        nearest = provenance.family.nearest_to_tolerance()
        needs = Errors((), nearest.needs, (), nearest.needs if provenance.is_relative else ())
        return (
            f"No number of points meets the tolerance. The nearest is {nearest.points} a unit, with errors "
            f"and bands up to {worst(needs)}. Allow that much."
        )
    if provenance.tested and provenance.validated.within(tolerance):
        return (
            f"The tolerance is not met on the test table, whose worst error is {worst(provenance.tested)}. "
            f"The validated one is {worst(provenance.validated)}. Has the sensor changed, or does the test "
            "table go where the calibration didn't?"
        )
    return (
        f"No model meets the tolerance. The nearest, with {model.shape}, has a validated worst "
        f"error of {worst(provenance.validated)}. Allow that much, or add calibration points where the "
        "residuals are largest."
    )


def origin(data: Dataset, options: FitOptions, method: str, validation: str, *notes: str) -> Provenance:
    return Provenance(
        version=version("truecurve"),
        table_sha256=data.sha256 or hashlib.sha256(data.x.tobytes() + data.y.tobytes()).hexdigest(),
        rows=len(data.x),
        options=options.given | dict(data.reading),
        method=method,
        validation=validation,
        notes=(*table_notes(data), *notes),
    )


def measure(loss: Loss, y: Floats, predicted: Floats) -> Errors:
    """Over the rows that have a prediction."""
    plain, relative = Loss().rows(y, y), loss.rows(y, y)
    absolute = figures(plain.rms(predicted)), figures(plain.worst(predicted))
    if loss.floor is None:
        return Errors(*absolute)
    return Errors(*absolute, figures(100 * relative.rms(predicted)), figures(100 * relative.worst(predicted)))
