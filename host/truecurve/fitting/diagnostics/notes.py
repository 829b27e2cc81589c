"""What is worth telling the user about a table. Nothing here changes the fit."""

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.rows import Loss
from truecurve.provenance import Residual
from truecurve.text import counted, passed_over, some_numbers

_FEW_POINTS = 8


def table_notes(data: Dataset) -> list[str]:
    notes = list(data.notes)
    if data.skipped_lines:
        count, lines = len(data.skipped_lines), some_numbers("line", data.skipped_lines)
        notes.append(f"Left out {counted(count, 'row')} with missing values: {lines}.")
    if data.ignored_lines:
        notes.append(passed_over(data.ignored_lines))
    for columns, values, effect in (
        (data.inputs, data.x, "The model ignores it, and flags any other value."),
        (data.outputs, data.y, "The model always gives that value."),
    ):
        for column, series in zip(columns, values.T, strict=True):
            if not np.ptp(series):
                notes.append(f"Column {column.name} is constant, at {series[0]:g}. {effect}")
    return notes + (_rare_label_notes(data) if data.classes else [])


def _rare_label_notes(data: Dataset) -> list[str]:
    """A rare label is odd only where most rows have common ones."""
    labels, notes = data.y[:, 0].astype(np.int64), []
    counts = np.bincount(labels)
    for index in np.flatnonzero((counts > 0) & (counts <= 2)) if np.median(counts[labels]) > 3 else ():
        lines = some_numbers("line", [data.line(row) for row in np.flatnonzero(labels == index).tolist()])
        notes.append(f"The label {data.classes[index]!r} is only on {lines}. Is it mistyped?")
    return notes


def size_notes(calibration: Calibration) -> list[str]:
    if not calibration.can_validate:
        return ["The table is too small to validate, so the error between its points is unknown."]
    if calibration.points < _FEW_POINTS:
        return [
            f"With {calibration.points} points the table is too small to validate well: the error is rough."
        ]
    return []


def worst_residuals(calibration: Calibration, fitted: Floats, count: int = 3) -> tuple[Residual, ...]:
    data, readings = calibration.data, calibration.readings
    errors, sizes = fitted - data.y, np.abs(readings.errors(fitted)) / readings.span
    rows = np.argsort(-sizes.max(axis=1), kind="stable")[:count]
    return tuple(
        Residual(
            data.line(row),
            data.outputs[j].name,
            float(data.y[row, j]),
            float(f"{errors[row, j]:.4g}"),
        )
        for row, j in zip(rows, sizes[rows].argmax(axis=1), strict=True)
    )


def floor_notes(data: Dataset, loss: Loss) -> list[str]:
    if loss.floor is None:
        return []
    return [
        f"Percentages count {column.name} below {floor:g} as {floor:g}: they are too near zero."
        for column, values, floor in zip(data.outputs, data.y.T, loss.floor, strict=True)
        if (np.abs(values) < floor).any()
    ]
