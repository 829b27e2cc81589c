"""The forms that a user who knows the sensor can ask for."""

import math

import numpy as np

from truecurve.curve import Derived
from truecurve.errors import FitError
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.fitting.regression.structures.splines import Interpolant
from truecurve.fitting.regression.structures.structure import Structure
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration
from truecurve_formats.fixed import LOG
from truecurve_formats.image import MAX_TERMS

MAX_EXACT_POINTS = 1000  # 22 KB of pieces


def declared_structure(form: str, calibration: Calibration) -> Structure:
    if form == "exact":
        return _exact(calibration)
    x, degree = calibration.rows.x, int(form.removeprefix("poly")) if form.startswith("poly") else 1
    terms, points = math.comb(len(calibration.varying) + degree, degree), calibration.distinct
    if terms > MAX_TERMS:
        raise FitError(
            f"The form {form} of these inputs has {terms:,} terms, and the limit is {MAX_TERMS:,}."
        )
    if terms > points:
        raise FitError(f"The form {form} needs {terms} different points, and the table has {points}.")
    if form != "power":
        return Polynomial(Transform(), calibration.plain_axes, degree)
    _require_positive(calibration)
    transform = Transform(tuple(Derived(LOG, column, column) for column in calibration.varying.tolist()))
    return Polynomial(transform, transform.axes(x), 1, lift=np.zeros(calibration.data.y.shape[1]))


def _exact(calibration: Calibration) -> Structure:
    data, rows = calibration.data, calibration.rows
    if len(calibration.varying) > 1:
        raise FitError("The form exact is for one input. With several, leave the form out.")
    if len(rows) > MAX_EXACT_POINTS:
        raise FitError(
            f"The form exact takes at most {MAX_EXACT_POINTS:,} points, and the table has {len(rows):,}. "
            "For the smallest model within a given error, use a tolerance."
        )
    column = int(calibration.varying[0])
    rows = rows[np.argsort(rows.x[:, column], kind="stable")]
    clashes = np.flatnonzero((np.diff(rows.x[:, column]) == 0) & np.diff(rows.y, axis=0).any(axis=1))
    if len(clashes):
        first, second = map(data.line, rows.origins[clashes[0] : clashes[0] + 2])
        raise FitError(
            f"No curve passes through both lines {first} and {second}: they have the same "
            f"{data.inputs[column].name} and different outputs. Keep one, or leave the form out."
        )
    return Interpolant(column)


def _require_positive(calibration: Calibration) -> None:
    data = calibration.data
    inputs = [(data.inputs[index], data.x[:, index]) for index in calibration.varying]
    for column, values in [*inputs, *zip(data.outputs, data.y.T, strict=True)]:
        if values.min() <= 0:
            raise FitError(
                f"The form power needs values above zero, and {column.name} is {values.min():g} on line "
                f"{data.line(int(values.argmin()))}. Leave out that row, or the form."
            )
